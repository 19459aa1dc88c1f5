import json

import pytest

from qagym.datasets import load
from qagym.errors import DatasetError


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def read(tmp_path, warnings):
    """Saves bytes, text or a JSON value as a file, and loads it."""

    def read(content, name="quiz.csv", settings=""):
        if isinstance(content, dict | list):
            content, name = json.dumps(content, indent=1), "quiz.json"
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(f"{path}{settings}", warnings.append)

    return read


@pytest.fixture
def refusal(read, tmp_path):
    """The message that a file is refused with, less its folder."""

    def refusal(*args):
        with pytest.raises(DatasetError) as caught:
            read(*args)
        return str(caught.value).removeprefix(f"{tmp_path}/")

    return refusal

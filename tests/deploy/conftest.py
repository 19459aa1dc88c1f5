import os

import pytest

from tests import needs
from tests.deploy.stack import Stack, free_ports, run


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """The image of this checkout, or the one that QAGYM_IMAGE names. It is left behind, as the next build's cache."""
    if any(
        run(needs.program("docker"), *words, check=False).returncode for words in (["info"], ["compose", "version"])
    ):
        needs.lacking("needs a Docker engine and `docker compose`")
    if given := os.environ.get("QAGYM_IMAGE"):
        return given
    Stack(tmp_path_factory.mktemp("build"), QAGYM_IMAGE="qagym:test").compose("build")
    return "qagym:test"


@pytest.fixture(scope="session")
def new_stack(image, tmp_path_factory):
    return lambda **variables: Stack(
        tmp_path_factory.mktemp("checkout"), QAGYM_IMAGE=image, **free_ports(), **variables
    )

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qagym.datasets import Source, load, sources_in
from qagym.errors import DatasetError

TEXT = st.text("ab/.?&=% é", min_size=1)


def test_settings_are_read_from_the_text():
    assert Source.parse("trivia_qa?split=train&config=rc&max_questions=100") == Source("trivia_qa", "train", "rc", 100)
    assert Source.parse("why?.csv") == Source("why?.csv")


@settings(derandomize=True, database=None, deadline=None)
@given(TEXT.filter(str.strip), st.none() | TEXT, st.none() | TEXT, st.none() | st.integers(1, 10**9))
def test_a_source_parses_back_from_its_text(location, split, config, cap):
    source = Source(location, split, config, cap)
    assert Source.parse(str(source)) == source


def test_a_path_object_never_means_the_hub():
    assert Source.parse("squad").on_hub
    assert not Source.parse(str(Source.parse(Path("squad")))).on_hub


@pytest.mark.parametrize(
    ("text", "name"),
    [("a/dev-v1.1.json", "dev-v1.1"), ("My Quiz.CSV.gz", "My_Quiz"), ("trivia_qa?split=train", "trivia_qa-train")],
)
def test_the_default_name_is_short_and_plain(text, name):
    assert Source.parse(text).name == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no data set"),
        ("squad?splt=train", "'splt' is unknown; the settings are split, config, max_questions"),
        ("squad?max_questions=0", "1 or more"),
        ("squad?max_questions=ten", "1 or more"),
        ("squad?split=", "split is empty"),
        ("faq.csv?corpus=docs?supporting=none", "join settings with &"),
        ("sqaud", "no such file or folder; give a path, or one of squad, squad_v2, trivia_qa"),
        (f"{__file__}?split=train", "a file is read whole"),
    ],
)
def test_a_bad_source_is_told_what_is_accepted(text, message):
    with pytest.raises(DatasetError, match=message):
        load(text)


def test_a_folder_names_its_data_sets_and_ignores_the_rest(tmp_path):
    expected = {
        "dev-v1.1": "dev-v1.1.json.gz",
        "quiz.csv": "quiz.csv",
        "quiz.jsonl": "quiz.jsonl",
        "a_b.csv": "a b.csv",
        "a_b.csv-2": "a_b.csv",
        "web-dev": "triviaqa/qa/web-dev.json",
        "wikipedia-train": "qa/wikipedia-train.json",
    }
    ignored = ["README.md", "readme.json", ".hidden.csv", "~$quiz.xlsx", "bert.answers.json", "notes.txt"]
    ignored += ["triviaqa/qa/web-test-without-answers.json", "triviaqa/evidence/web/1/1.txt", "images/meta.json"]
    for name in [*expected.values(), *ignored]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert sources_in(tmp_path) == {name: Source(str(tmp_path / file)) for name, file in expected.items()}


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(DatasetError, match="the folder cannot be read"):
        sources_in(tmp_path / "absent")


def test_importing_the_package_loads_no_reader():
    code = "import sys, qagym.datasets; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "qagym.datasets.loader" in modules
    assert not modules & {"qagym.datasets.kinds", "qagym.datasets.formats", "pyarrow", "huggingface_hub", "numpy"}

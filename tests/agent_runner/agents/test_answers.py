import re

import pytest

from agent_runner.agents.answers import AnswersAgent
from qagym.errors import InvalidInput
from qagym.tasks import get_task
from tests.agent_runner.command import lines_of, qagym, squad_file


def test_a_missing_or_null_answer_never_abstains_and_is_counted_aloud(grader_address, tmp_path):
    questions = {name: (f"Is it {name}?", None) for name in ("empty", "null", "missing")} | {"year": ("When?", "1969")}
    (tmp_path / "answers.json").write_text('{"empty": "", "null": null, "year": 1969, "x": "", "y": ""}')
    flags = ("--agent", "answers:answers.json", "--grader", grader_address, "--out", "run")
    done = qagym("run", "--dataset", squad_file(tmp_path / "quiz.json", questions), *flags, cwd=tmp_path)
    assert [(line["score"], line["metrics"]["f1"]) for line in lines_of(tmp_path / "run")] == [
        (1, 100),
        (0, 0),
        (0, 0),
        (1, 100),
    ]
    for words in ("1 missing id scored 0 ('missing')", "1 answer scored 0", "2 extra ids"):
        assert words in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
async def test_any_unicode_encoding_is_read_and_numbers_stay_as_typed(encoding, tmp_path):
    (tmp_path / "a.json").write_text('{"a": "Zürich", "b": 3.10, "c": ["Bern"], "d": true, "e": NaN}', encoding)
    agent = AnswersAgent(tmp_path / "a.json")
    actions = [(await agent.player(get_task("text_qa"), name, ()).act({}, None)).action for name in "abcde"]
    assert [action.answer.answer for action in actions[:2]] == ["Zürich", "3.10"]
    assert all(action.HasField("unparsed") for action in actions[2:])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "line 1, column 1"),
        (b'["Bern"]', "give one JSON object"),
        (b'{"a": "x"}\n{"b": "y"}', "line 2"),
        (b'{"a": "Z\xfcrich"}', "byte 9 is not UTF-8"),
        (b'{"a": "x", "a": "y"}', "'a' has both 'x' and 'y'"),
        (b'{"predictions": {"a": "x"}}', "no answer is text"),
        pytest.param(b"[" * 100_000, "nested too deep", id="deep"),
    ],
)
def test_a_file_of_another_shape_is_explained(data, words, tmp_path):
    (tmp_path / "a.json").write_bytes(data)
    with pytest.raises(InvalidInput, match=re.escape(words)):
        AnswersAgent(tmp_path / "a.json")

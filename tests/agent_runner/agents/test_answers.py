import json
import random
import re

import pytest

from agent_runner.agents.answers import AnswersAgent
from qagym.datasets import load
from qagym.errors import InvalidInput
from qagym.tasks import get_task
from tests import needs
from tests.agent_runner.command import lines_of, qagym, squad_file
from tests.datasets.saving import FORMS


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
    (tmp_path / "a.json").write_text('{"a": "Zürich", "b": 3.10, "c": ["Bern"], "d": {}, "e": NaN}', encoding)
    agent = AnswersAgent(tmp_path / "a.json")
    actions = [(await agent.player(get_task("text_qa"), name, ()).act({}, None)).action for name in "abcde"]
    assert [action.answer.answer for action in actions[:2]] == ["Zürich", "3.10"]
    assert all(action.HasField("unparsed") for action in actions[2:])


async def replies(path, ids, question=""):
    agent = AnswersAgent(path)
    players = [agent.player(get_task("text_qa"), name, ()) for name in ids]
    return [(await player.act({"question": question}, None)).action.answer.answer for player in players]


@pytest.mark.parametrize("form", FORMS)
async def test_rows_in_any_format_give_the_same_answers(form, tmp_path):
    rng = random.Random(9)
    for name, column in (("id", "prediction_text"), ("Question ID", "Answer"), ("_id", "response"), ("nr", "said")):
        answers = {f"q{n}": "x" + "".join(rng.choices("a ,;\n\"'é[", k=6)) + "y" for n in range(20)}
        gold = {} if column == "Answer" else {"answer": "the key"}
        content = FORMS[form]([{name: key, **gold, column: text} for key, text in answers.items()])
        (tmp_path / form).write_bytes(content.encode() if isinstance(content, str) else content)
        path = tmp_path / (form + "?id=nr&answer=said" * (name == "nr"))
        assert await replies(path, answers) == list(answers.values())


@pytest.mark.parametrize(
    "document",
    [
        {"answer": {"a": "x", "b": 7}, "sp": {"a": [["Title", 0]]}},
        {"model": "m", "predictions": [{"id": "a", "prediction": "x"}, {"id": "b", "prediction": 7}]},
        {"a": {"answer": "x", "score": 0.5}, "b": {"answer": 7}},
        {"a": "x", "b": 7, "id": "an id like any other"},
    ],
)
async def test_answers_may_be_wrapped_and_fenced(document, tmp_path):
    (tmp_path / "a.txt").write_text(f"```json\n{json.dumps(document)}\n```\n")
    assert await replies(tmp_path / "a.txt", "ab") == ["x", "7"]


async def test_a_boolean_is_said_in_the_words_that_the_question_asks_for(tmp_path):
    (tmp_path / "a.json").write_text('{"a": true, "b": false}')
    assert await replies(tmp_path / "a.json", "ab", "Are both mills?") == ["yes", "no"]
    assert await replies(tmp_path / "a.json", "ab", "True or false: both are mills.") == ["true", "false"]


@pytest.mark.parametrize("name", ["predictions.jsonl", "predictions.csv", "fenced.answers.json", "hotpot.answers.json"])
async def test_the_shared_answers_files_are_right(name):
    questions = load(
        needs.shared_data("layouts/hotpot.json" if "hotpot" in name else "layouts/flashrag.jsonl")
    ).questions
    given = await replies(needs.shared_data(f"layouts/{name}"), [question.source_id for question in questions])
    assert given == [question.answers[0] for question in questions]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "the file is empty"),
        (b'["Bern"]', "give one JSON object"),
        (b'{"a": "x"}\n{"a": "y"}', "line 2, a: 'a' has both 'x' and 'y'"),
        (b'{"a": "x",}', "delete the comma"),
        (b'[{"question": "Who?", "prediction": "x"}]', "there is no id among 'question', 'prediction'; add ?id=COLUMN"),
        (b'[{"id": "a", "prediction": "x", "output": "y"}]', "add ?answer=prediction or ?answer=output"),
        (b'{"a": "x", "a": "y"}', "'a' has both 'x' and 'y'"),
        (b'{"a": ["x", "y"]}', "no answer is text"),
        pytest.param(b"[" * 100_000, "nested too deep", id="deep"),
    ],
)
def test_a_file_of_another_shape_is_explained(data, words, tmp_path):
    (tmp_path / "a.json").write_bytes(data)
    with pytest.raises(InvalidInput, match=re.escape(words)):
        AnswersAgent(tmp_path / "a.json")


def test_generated_problems_are_not_called_missing_ids(tmp_path):
    (tmp_path / "a.json").write_text('{"a": "Oslo"}')
    said = " ".join(AnswersAgent(tmp_path / "a.json").remarks(["", ""]))
    assert "Give --dataset" in said and "missing" not in said

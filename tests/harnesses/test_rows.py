"""A trainer's rows, and the plan that each holds. None of this needs a trainer installed."""

import io
import json
import warnings
from pathlib import Path

import pytest
from PIL import Image

from qagym.chat import Chat, Problems
from qagym.datasets import Source
from qagym.errors import Mismatch, QagymError
from qagym.harnesses.plan import Plan
from qagym.harnesses.verl import compute_score, write_prompts
from qagym.problems import FewProblemsWarning, UndividedWarning
from qagym.tasks import all_tasks
from tests import needs
from tests.agent_runner.command import lines_of, qagym


@pytest.fixture
def written(tmp_path):
    parquet = needs.package("pyarrow.parquet")

    def write(*arguments, **options):
        count = write_prompts(tmp_path / "rows.parquet", *arguments, **options)
        rows = parquet.read_table(tmp_path / "rows.parquet").to_pylist()
        assert len(rows) == count
        return rows

    return write


@pytest.fixture
def gates(tmp_path):
    path = tmp_path / "gates.csv"
    path.write_text("question,context,answer\n" + "".join(f"Gate {n}?,It is door {n}.,door {n}\n" for n in range(300)))
    return path


def paid(row, reply):
    return compute_score(row["data_source"], reply, "", row["extra_info"])


@pytest.mark.parametrize("task", all_tasks())
def test_every_task_has_rows_with_the_prompt_of_its_chat(written, task):
    chat = Chat(Problems(task).open(7, 1), tools=False)
    row = written(task, 2, seed=7)[1]
    assert [m["content"].removeprefix("<image>") for m in row["prompt"]] == [m["content"] for m in chat.text_messages]
    assert row.get("images") == (chat.jpeg and [{"bytes": chat.jpeg}])


def test_a_pictures_size_is_an_option(written):
    (row,) = written("photo_review", 1, image_size=128)
    assert max(Image.open(io.BytesIO(row["images"][0]["bytes"])).size) == 128


def test_a_sample_is_the_one_that_the_runner_draws(written, gates, tmp_path):
    qagym("run", "text_qa", "--dataset", gates, "--sample", 5, "--seed", 3, "--out", tmp_path / "run")
    rows = written("text_qa", dataset=gates, sample=5, seed=3, split="test")
    assert [row["extra_info"]["index"] for row in rows] == [line["index"] for line in lines_of(tmp_path / "run")]


def test_the_sides_of_a_divided_set_share_no_row_and_lose_none(written, gates):
    source = Source.parse(f"{gates}?holdout=0.1")
    train, test = (written("text_qa", dataset=source, split=side) for side in ("train", "test"))
    assert len({row["prompt"][1]["content"] for row in train + test}) == len(train) + len(test) == 300
    with pytest.warns(UndividedWarning) as caught:
        assert len(written("text_qa", dataset=gates)) == 300
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore::qagym.problems.UndividedWarning")
@pytest.mark.parametrize(
    ("options", "credited"),
    [({}, False), ({"split": "test"}, True), ({"partial": "lenient"}, True), ({"split": None}, False)],
)
def test_training_takes_the_strict_rule_and_testing_the_lenient_one(written, gates, options, credited):
    row = written("text_qa", 5, dataset=gates, **options)[4]
    assert paid(row, "door 4") == {"score": 1, "acc": 1}
    assert paid(row, "") == paid(row, "door 5") == {"score": 0, "acc": 0}
    assert (paid(row, "Having looked at all that was written here, you should take door 4")["acc"] > 0) == credited


def test_asking_for_more_problems_than_there_are_warns(written, gates):
    options = {"dataset": f"{gates}?max_questions=2", "split": "test"}
    with pytest.warns(FewProblemsWarning, match="only 2 problems in the test split, so episodes=3 repeats"):
        assert len(written("text_qa", 3, **options)) == 3
    with pytest.warns(FewProblemsWarning, match="sample=3 takes them all"):
        assert len(written("text_qa", sample=3, **options)) == 2
    with warnings.catch_warnings(action="error", category=FewProblemsWarning):
        assert len(written("text_qa", 2, **options)) == 2


def test_a_row_is_scored_from_any_folder(written, gates, monkeypatch):
    monkeypatch.chdir(gates.parent)
    (row,) = written("text_qa", 1, dataset=gates.name, split="test")
    monkeypatch.chdir(gates.parent.parent)
    assert paid(row, "door 0")["acc"] == 1


def test_every_path_of_a_plan_is_absolute_and_a_name_stays_a_name(tmp_path, monkeypatch):
    def stored(dataset, **options):
        return json.loads(Plan.of("text_qa", dataset=dataset, **options).to_json())["dataset"]

    for name in ("photos", "set/gold/shots"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    source = Source.parse(stored("set/a.json?holdout=0.3&images=photos&reference=gold%3Fimages%3Dshots"))
    assert source.location == f"{tmp_path}/set/a.json"
    assert source.settings == {
        "holdout": "0.3",
        "images": f"{tmp_path}/photos",
        "reference": f"{tmp_path}/set/gold?images={tmp_path}/set/gold/shots",
    }
    assert stored("squad?corpus=set") == f"squad?corpus={tmp_path}/set"
    assert stored("photos", address="127.0.0.1:1") == "photos"


def test_rows_are_refused_once_their_data_has_changed(written, gates):
    (row,) = written("text_qa", 1, dataset=gates, split="test")
    gates.write_text(gates.read_text().replace("door 0", "hatch 0"))
    with pytest.raises(Mismatch, match="its data has changed"):
        paid(row, "door 0")


def test_a_row_that_cannot_be_scored_from_one_reply_is_refused(written):
    (row,) = written("search_qa", 1)
    with pytest.raises(QagymError, match="takes several steps"):
        paid(row, "<answer>Paris</answer>")
    for extra_info in (None, {"index": 0}, row["extra_info"] | {"qagym_plan": None}):
        with pytest.raises(QagymError, match="make qagym's rows with write_prompts"):
            paid(row | {"extra_info": extra_info}, "Paris")


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        ("serch_qa", {}, "search_qa"),
        ("search_qa", {}, "say how many"),
        ("search_qa", {"episodes": 0}, "episodes is 0"),
        ("search_qa", {"sample": "5"}, "sample is '5'"),
        ("search_qa", {"episodes": 1, "sample": 1}, "give one of them"),
        ("search_qa", {"episodes": 1, "hop": 2}, "no option 'hop'; its settings are hops"),
        ("search_qa", {"episodes": 1, "hops": 99}, "the setting hops is '99'"),
        ("search_qa", {"episodes": 1, "hops": 2, "settings": {"hops": 3}}, "give it once"),
        ("search_qa", {"episodes": 1, "tools": True}, "leave tools out"),
        ("text_qa", {"split": "dev"}, "split is 'dev'"),
        ("text_qa", {"seed": -1}, "seed is -1"),
        ("text_qa", {"rules_version": 99}, "99"),
        ("text_qa", {"dataset": 2024}, "dataset is 2024"),
        ("text_qa", {"dataset": Path("absent.csv")}, "absent.csv"),
        ("text_qa", {"user_template": {"question": None}}, "put it in quotes"),
        ("photo_review", {"episodes": 1, "boxes": "round"}, "'round'"),
        ("photo_review", {"episodes": 1, "image_size": "big"}, "'big'"),
    ],
)
def test_a_mistake_is_named_and_the_old_file_stays(tmp_path, task, options, words):
    needs.package("pyarrow.parquet")
    path = tmp_path / "rows.parquet"
    path.write_text("old")
    with pytest.raises(QagymError, match=words):
        write_prompts(path, task, **options)
    assert [*tmp_path.iterdir()] == [path] and path.read_text() == "old"

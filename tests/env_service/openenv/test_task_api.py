"""OpenEnv's Task API, and the routes under a task's name."""

import pytest

from qagym.chat import Problems
from qagym.tasks import all_tasks, problem_digest
from tests.env_service.openenv.fronts import Front, generic_client, with_word_task


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    path = tmp_path_factory.mktemp("task_api") / "rows.csv"
    path.write_text("question,context,answer\n" + "".join(f"Gate {n}?,It is door {n}.,door {n}\n" for n in range(40)))
    return path


@pytest.fixture(scope="module")
def front(rows):
    datasets = ("--dataset", f"train={rows}", "--dataset", f"divided={rows}?holdout=0.25")
    with Front(*datasets, env=with_word_task(rows.parent)) as service:
        yield service


def test_every_task_is_an_environment_with_its_own_schema(front):
    _, names = front.get("/list_environments")
    assert names == [*all_tasks(), "word_guess"]
    for name in names:
        assert front.get(f"/{name}/schema") == front.get(f"/schema?task={name}")
    assert front.get("/no_such_task/splits")[0] == 404


def test_only_what_is_divided_has_a_train_split(front, rows):
    def splits(task):
        return {split["name"]: (split["type"], split["num_tasks"]) for split in front.get(f"/{task}/splits")[1]}

    sizes = {side: Problems("text_qa", dataset=f"{rows}?holdout=0.25", split=side).size for side in ("train", "test")}
    assert 0 < sizes["test"] < sizes["train"]
    assert splits("text_qa") == {
        "test": ("test", 33),
        "train/all": ("validation", 40),
        **{f"divided/{side}": (side, size) for side, size in sizes.items()},
    }
    assert splits("fix_bboxes") == {"train": ("train", 100_000), "test": ("test", 100_000)}
    assert front.post("/text_qa/num_tasks", {"split": "divided/train"}) == (200, {"num_tasks": sizes["train"]})


@pytest.mark.parametrize(
    ("task", "split"), [("fix_classes", "train"), ("text_qa", "divided/train"), ("text_qa", "divided/test")]
)
def test_a_listed_problem_is_the_one_that_a_reset_and_every_other_client_gets(front, rows, task, split):
    dataset, _, side = split.rpartition("/")
    problems = Problems(task, dataset=f"{rows}?holdout=0.25" if dataset else None, split=side, partial="lenient")
    expected = problem_digest(problems.open(index=2).close().problem)
    _, listed = front.post(f"/{task}/task", {"split": split, "index": 2})
    assert front.reset(**listed["task"], partial="lenient")["metadata"]["problem_digest"] == expected


def test_the_splits_of_a_divided_set_share_no_problem_and_lose_none(front):
    def questions(split):
        _, listed = front.post("/text_qa/tasks", {"split": split})
        return [front.reset(**fields)["observation"]["question"] for fields in listed["tasks"]]

    assert sorted(questions("divided/train") + questions("divided/test")) == sorted(questions("train/all"))


@pytest.mark.parametrize(("start", "stop"), [(None, None), (3, 7), (-2, None), (30, 10**30), (7, 3)])
def test_a_range_is_a_slice(front, start, stop):
    _, listed = front.post("/text_qa/task_range", {"split": "test", "start": start, "stop": stop})
    assert [fields["index"] for fields in listed["tasks"]] == [*range(33)][start:stop]


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/text_qa/num_tasks", {"split": "train"}, "text_qa has test, train/all, divided/train, divided/test"),
        ("/text_qa/tasks", {"split": ["test"]}, "split is ['test']"),
        ("/text_qa/task", {"split": "test", "index": 33}, "indexes 0 to 32"),
        ("/text_qa/task", {"split": "test"}, "index is None"),
        ("/text_qa/task_range", {"split": "test", "stop": 2.5}, "stop is 2.5"),
        ("/text_qa/task_range", {"split": "test", "end": 2}, "no field 'end'"),
        ("/reset", {"split": "divided/dev"}, "split is 'dev'"),
        ("/reset", {"split": "divided/test", "dataset": "train"}, "not of the data set 'train'"),
    ],
)
def test_a_mistake_is_named(front, path, body, words):
    status, reply = front.post(path, body)
    assert status == 422 and words in reply["detail"]


@pytest.mark.peer
def test_openenvs_client_plays_only_the_task_that_its_address_names(front):
    with generic_client(f"{front.url}/text_qa") as env:
        assert env.reset(split="train/all", index=3).observation["question"] == "Gate 3?"
        assert env.step({"answer": "door 3"}).reward == 1
        with pytest.raises(RuntimeError, match="this address plays text_qa"):
            env.reset(task="fix_bboxes")


def test_each_documented_route_answers(front):
    body = {"split": "test"}
    assert front.post("/text_qa_hard/tasks", body)[1].keys() == {"tasks", "env_name"}
    documented = front.get("/openapi.json")[1]["paths"]
    for route in ("splits", "num_tasks", "tasks", "task", "task_range"):
        (method,) = documented[f"/{{task}}/{route}"]
        asked = None if method == "get" else body | ({"index": 0} if route == "task" else {})
        assert front.request(method.upper(), f"/text_qa_hard/{route}", asked)[0] == 200

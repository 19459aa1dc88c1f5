import pytest

from agent_runner.selection import Selection
from qagym.errors import QagymError
from qagym.v1.env_pb2 import ListTasksResponse

LISTING = ListTasksResponse(
    tasks=[{"name": "text_qa", "size": 33, "rules_version": 1}, {"name": "fix_bboxes", "rules_version": 1}],
    datasets=[{"name": "quiz", "digest": "d1", "sizes": {"text_qa": 50}}],
)


def select(*tasks, **flags):
    unset = dict.fromkeys(("dataset", "config", "max_questions", "episodes", "split"))
    return Selection(tasks, **unset | {"seed": 0, "partial": "lenient", "own_env": False} | flags)


def test_a_list_runs_whole_and_a_task_named_twice_runs_once():
    assert select("text_qa", "fix_bboxes", "text_qa").resolve(LISTING)[0]["episodes"] == {
        "text_qa": 33,
        "fix_bboxes": 20,
    }
    settings, pins = select(dataset="quiz", max_questions=7).resolve(LISTING)
    assert (settings["episodes"], pins["dataset_digest"]) == ({"text_qa": 7}, "d1")


@pytest.mark.parametrize(
    ("flags", "source"),
    [
        ({"dataset": "squad"}, "squad?split=validation"),
        ({"dataset": "squad?split=train"}, "squad?split=train"),
        ({"dataset": "trivia_qa", "split": "train", "config": "rc"}, "trivia_qa?split=train&config=rc"),
        ({"dataset": "boxes.json", "split": "train", "max_questions": 5}, "boxes.json?max_questions=5"),
    ],
)
def test_split_chooses_a_hub_split_and_never_divides_a_file(flags, source):
    assert str(select(own_env=True, **flags).source) == source


@pytest.mark.parametrize(
    ("tasks", "flags", "words"),
    [
        (["fix_bboxes"], {"dataset": "quiz"}, "it is for text_qa"),
        (["batch_audit"], {}, "it has text_qa, fix_bboxes"),
        ([], {"split": "validation"}, "give test or train"),
        ([], {"sample": 3, "episodes": 3}, "give one of them"),
        ([], {"max_questions": 3}, "need --dataset"),
        ([], {"dataset": "quiz", "config": "rc"}, "cannot change the data at --env"),
    ],
)
def test_flags_that_cannot_be_met_are_explained(tasks, flags, words):
    with pytest.raises(QagymError, match=words):
        select(*tasks, **flags).resolve(LISTING)


@pytest.mark.parametrize(
    ("flags", "played", "words"),
    [
        ({"episodes": 7}, 7, "only the first 7 of its 50"),
        ({"max_questions": 7}, 7, "keeps only the start"),
        ({"max_questions": 20, "sample": 7}, 7, "keeps only the start"),
        ({"sample": 70}, 50, "plays them all"),
        ({"episodes": 70}, 70, "more than once"),
        ({"sample": 7}, 7, ""),
        ({"episodes": 50, "max_questions": 50}, 50, ""),
    ],
)
def test_a_run_says_when_it_takes_only_the_start_of_a_list(flags, played, words, capsys):
    assert select(dataset="quiz", **flags).resolve(LISTING)[0]["episodes"] == {"text_qa": played}
    said = capsys.readouterr().err
    assert words in said and bool(said) == bool(words) and ("--sample instead" in said) == ("only the" in words)


def test_a_data_sets_setting_that_is_given_as_a_tasks_is_pointed_to_its_place():
    with pytest.raises(QagymError, match=r"--dataset 'PATH\?corpus="):
        select(dataset="quiz", settings={"corpus": "docs"}).resolve(LISTING)

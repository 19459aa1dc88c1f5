"""`--judge` on `run`, `grade` and `merge`."""

import json
import shutil
import signal
from types import SimpleNamespace

import psutil
import pytest

from agent_runner import evaluate, model
from tests.agent_runner.command import launch, lines_of, qagym, results_of, tasks_of, wait_for, write_lines
from tests.agent_runner.fake_endpoint import MODEL, completion, error
from tests.agent_runner.llm_runs import finish
from tests.grader_service.judges import FakeJudge, graders, quiz, replies
from tests.services import env_service

GIVEN = ["Paris", "", *replies(6)]
KEY = {"QAGYM_JUDGE_API_KEY": "the-judges-secret-key"}


@pytest.fixture(scope="module")
def setting(tmp_path_factory):
    """A quiz, a judge, and the run that the two make with a child grader."""
    folder = tmp_path_factory.mktemp("judged")
    task, _, path, *agent = quiz(folder, GIVEN)
    with FakeJudge(key=KEY["QAGYM_JUDGE_API_KEY"]) as judge, env_service("--dataset", f"quiz={path}") as env:
        run = ("run", task, "--dataset", "quiz", "--env", env.address, *agent)
        done = qagym(*run, *judge.flags, "--out", folder / "run", variables=KEY)
        assert judge.paid.total() == 6
        yield SimpleNamespace(judge=judge, run=run, judged=folder / "run", printed=done.stdout)


@pytest.fixture
def judge(setting):
    setting.judge.meddle, setting.judge.open = None, True
    setting.judge.paid.clear()
    return setting.judge


@pytest.fixture(scope="module")
def served(setting):
    with graders(1, *setting.judge.flags, "--judge-api-key", *KEY.values()) as (grader,):
        yield "--grader", grader.address


def test_the_run_stores_each_verdict_and_who_gave_it_but_no_address_or_key(setting):
    named = json.loads((setting.judged / "run.json").read_text())["settings"]["judge"]
    stored = [line.get("judge") for line in lines_of(setting.judged)]
    assert [judge and judge["verdict"] for judge in stored] == [None, None, "yes", "no", "no", "yes", "no", "no"]
    assert named["model"] == MODEL and all(judge.items() >= named.items() for judge in stored[2:])
    summary = tasks_of(setting.judged)["text_qa"]
    assert (summary["judged_accuracy"], summary["mean_score"]) == (3 / 8, 1 / 8)
    assert "Judged accuracy" in setting.printed and "37.5%" in setting.printed
    everything = "".join(file.read_text() for file in setting.judged.iterdir())
    assert "secret-key" not in everything and setting.judge.url not in everything


def test_a_run_without_a_judge_differs_only_by_its_verdicts_and_can_be_judged_later(setting, judge, served, tmp_path):
    qagym(*setting.run, *served, "--no-judge", "--out", tmp_path / "plain")
    assert not judge.paid
    judged = lines_of(setting.judged)
    for line in judged:
        line.pop("judge", None)
        del line["metrics"]["judged_accuracy"]
    assert lines_of(tmp_path / "plain") == judged
    refused = qagym(*setting.run, *served, "--judge", MODEL, "--out", tmp_path / "plain", code=2)
    assert "judge.model is unset, not 'fake-model'" in refused.stderr and "qagym grade" in refused.stderr
    qagym("grade", tmp_path / "plain", *served, "--judge", MODEL, "--out", tmp_path / "later")
    assert results_of(tmp_path / "later") == results_of(setting.judged)


def test_grading_again_pays_only_for_an_answer_that_has_changed(setting, judge, tmp_path):
    edited = shutil.copytree(setting.judged, tmp_path / "edited")
    lines = lines_of(edited)
    lines[2]["trajectory"]["actions"][0]["answer"]["answer"] = "wrong now"
    write_lines(edited, lines)
    qagym("grade", edited, *judge.flags, "--out", tmp_path / "again", variables=KEY)
    assert [answer for _, answer in judge.paid] == ["wrong now"]
    assert tasks_of(tmp_path / "again")["text_qa"]["judged_accuracy"] == 2 / 8


@pytest.mark.long
def test_an_outage_leaves_episodes_ungraded_and_a_resume_pays_only_for_those(setting, judge, tmp_path):
    faults = {"right 0": lambda: error(500, "down"), "wrong 1": lambda: completion({"content": "Perhaps"})}
    judge.meddle = lambda answer, body: faults[answer]() if answer in faults else None
    command = (*setting.run, *judge.flags, "--out", tmp_path, "--patience", 0)
    stopped = qagym(*command, variables=KEY, code=3)
    assert "the judge at" in stopped.stderr and "no verdict on 1 episode" in stopped.stderr
    assert "figures so far may be far too high" in stopped.stderr
    assert [line["status"] for line in lines_of(tmp_path)] == ["graded"] * 2 + ["ungraded"] * 2 + ["graded"] * 4
    assert tasks_of(tmp_path)["text_qa"]["judged_accuracy"] == 2 / 6
    other = qagym(*command, "--judge-extra-body", '{"seed": 1}', variables=KEY, code=2)
    assert "judge.prompt_hash is" in other.stderr
    judge.meddle = None
    qagym(*command, variables=KEY)
    assert judge.paid.total() == 6
    assert results_of(tmp_path) == results_of(setting.judged)


def test_a_wrong_model_or_key_stops_the_run_which_resumes_once_they_are_right(setting, judge, served, tmp_path):
    command = (*setting.run, "--judge-url", judge.url, "--out", tmp_path)
    assert "wants a key; set QAGYM_JUDGE_API_KEY" in qagym(*command, "--judge", "typo", code=2).stderr
    assert "model 'typo'; check --judge" in qagym(*command, "--judge", "typo", variables=KEY, code=2).stderr
    qagym(*setting.run, *served, "--judge", MODEL, "--out", tmp_path)
    assert results_of(tmp_path) == results_of(setting.judged)


@pytest.mark.slow
def test_an_interrupted_grade_keeps_its_verdicts_and_its_key_is_in_no_argument(setting, judge, tmp_path):
    flags = (*judge.flags, "--judge-extra-body", '{"seed": 2}', "--judge-concurrency", 1, "--out", tmp_path)

    def hang_on_the_fourth(answer, body):
        judge.open = judge.paid.total() != 3

    judge.meddle = hang_on_the_fourth
    process = launch("grade", setting.judged, *flags, variables=KEY)
    wait_for(
        lambda: judge.paid.total() == 4 and (tmp_path / "episodes.jsonl").read_text().count('"verdict"') == 3, process
    )
    (child,) = psutil.Process(process.pid).children()
    assert "secret" not in " ".join(child.cmdline())
    process.send_signal(signal.SIGINT)
    assert finish(process).returncode == 130
    qagym("grade", setting.judged, *flags, variables=KEY)
    assert judge.paid.total() == 7
    assert tasks_of(tmp_path) == tasks_of(setting.judged)


def test_shards_take_up_a_graders_judge_and_merge_only_with_their_like(setting, served, tmp_path):
    for name, shard, *more in (("a", "0/2"), ("b", "1/2"), ("plain", "1/2", "--no-judge")):
        done = qagym(*setting.run, *served, "--shard", shard, "--out", tmp_path / name, *more)
        assert ("Answers go to the grader's judge, 'fake-model'" in done.stderr) == (not more)
    qagym("merge", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "whole")
    assert results_of(tmp_path / "whole") == results_of(setting.judged)
    assert "judge.model" in qagym("merge", tmp_path / "a", tmp_path / "plain", "--out", tmp_path / "no", code=2).stderr


def test_a_running_grader_must_have_the_judge_that_is_named(setting, served, grader_address, tmp_path):
    command = ("grade", setting.judged, "--judge", "other", "--out", tmp_path / "out")
    assert "has the judge 'fake-model' (prompt" in qagym(*command, *served, code=2).stderr
    assert "has no judge, not 'other'" in qagym(*command, "--grader", grader_address, code=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_notebook_names_its_judge_as_it_names_a_model(judge, tmp_path):
    rows = [{"question": reply, "answer": "Paris"} for reply in replies(3)]
    named = model(MODEL, base_url=judge.url, api_key=judge.key)
    run = evaluate(lambda seen: seen["question"], "text_qa", rows, judge=named, out=tmp_path, progress=False)
    assert [row["judged_accuracy"] for row in run.rows] == [1, 0, 0]

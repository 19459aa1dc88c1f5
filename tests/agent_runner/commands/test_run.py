import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from qagym.tasks import DEFAULT_TASKS
from tests.agent_runner.command import launch, lines_of, qagym, results_of, squad_file, tasks_of
from tests.needs import ROOT, shared_data
from tests.services import env_service, grader_service


def test_with_no_arguments_it_plays_the_default_tasks_into_a_new_folder(tmp_path):
    done = qagym("run", cwd=tmp_path, variables={"COLUMNS": "40"})
    (run,) = (tmp_path / "runs").iterdir()
    assert sorted(path.name for path in run.iterdir()) == ["episodes.jsonl", "report.html", "run.json", "summary.json"]
    tasks = tasks_of(run)
    assert [(name, task["graded"]) for name, task in tasks.items()] == list(
        zip(DEFAULT_TASKS, (15, 10, 8, 20, 20, 20), strict=True)
    )
    assert {"accuracy", "partial_accuracy", "exact_match", "f1", "grade", "passed"} <= tasks["text_qa_easy"].keys()
    rows = done.stdout.split("\n")
    assert max(map(len, rows)) <= 80
    for name, task in tasks.items():
        low, high = task["ci95"]
        assert low <= task["mean_score"] <= high
        assert any(row.startswith(name) and f"{low:.3f} to {high:.3f}" in row for row in rows)
    assert json.loads((run / "run.json").read_text())["run_id"] in done.stderr


def test_a_finished_run_has_one_line_an_episode_in_order(small_run):
    lines = lines_of(small_run)
    order = [(t, i, r) for t in ("text_qa_hard", "fix_bboxes", "batch_audit") for i in range(4) for r in range(2)]
    assert [(line["task"], line["index"], line["repeat"]) for line in lines] == order
    assert {(line["status"], line["reason"]) for line in lines} == {("graded", None)}
    assert lines[0]["source_id"] == lines[0]["trajectory"]["problem"]["source_id"] != ""
    assert len({line["problem_digest"] for line in lines}) == 12
    assert tasks_of(small_run)["fix_bboxes"]["problems"] == 4


def test_results_do_not_depend_on_concurrency_or_hash_seed(small_run, small_run_flags, tmp_path):
    flags = ("--concurrency", 1, "--json", "--out", tmp_path)
    done = qagym("run", *small_run_flags, *flags, variables={"PYTHONHASHSEED": "2"})
    assert results_of(tmp_path) == results_of(small_run)
    assert done.stdout == (small_run / "summary.json").read_text()


def test_the_train_split_has_other_problems_and_the_gate_fails_on_any_task(small_run, small_run_flags, tmp_path):
    done = qagym("run", *small_run_flags, "--split", "train", "--fail-under", 0.9, "--out", tmp_path, code=1)
    assert "text_qa_hard scored" in done.stderr and "fix_bboxes scored" not in done.stderr
    generated = [{line["problem_digest"] for line in lines_of(run)[8:]} for run in (small_run, tmp_path)]
    assert not generated[0] & generated[1]


@pytest.mark.parametrize(
    ("data", "answers"),
    [
        ("dev-v1.1", "v1.1-bert"),
        pytest.param("dev-v1.1", "v1.1-logreg", marks=pytest.mark.slow),
        pytest.param("dev-v2.0", "v2.0-sample", marks=pytest.mark.slow),
    ],
)
@pytest.mark.long
def test_published_answers_get_the_official_scores_on_every_question(data, answers, tmp_path):
    squad = shared_data("squad")
    expected = json.loads((squad / f"{answers}.expected.json").read_text())
    agent = f"answers:{squad / answers}.answers.json"
    done = qagym("run", "text_qa", "--dataset", squad / f"{data}.json", "--agent", agent, "--out", tmp_path)
    task = tasks_of(tmp_path)["text_qa"]
    overall = list(expected["overall"].values())[:2]
    assert [task["exact_match"], task["f1"]] == pytest.approx(overall, abs=1e-9)
    assert all(f"{figure:.3f}" in done.stdout for figure in overall)
    lines = lines_of(tmp_path)
    assert len(lines) == {"dev-v1.1": 10_570, "dev-v2.0": 11_873}[data]
    for line in lines:
        official = expected["per_question_em_f1"].get(line["source_id"], [0, 0])
        assert [line["metrics"][name] / 100 for name in ("exact_match", "f1")] == pytest.approx(official, abs=1e-6)
    assert ("13 missing ids" in done.stderr and "28 extra ids" in done.stderr) == (answers == "v1.1-logreg")


def test_a_data_set_at_a_service_is_named_and_its_token_is_used(tmp_path):
    quiz = squad_file(tmp_path / "quiz.json", {"a": ("Where?", "Bern"), "b": ("When?", "1291")})
    with env_service("--dataset", f"quiz={quiz}", "--token", "sesame") as env:
        flags = ("--env", env.address, "--token", "sesame")
        assert "refused the token" in qagym("tasks", "--env", env.address, code=2).stderr
        assert json.loads(qagym("tasks", *flags, "--json").stdout)["datasets"]["quiz"]["sizes"] == {"text_qa": 2}
        with grader_service("--token", "sesame") as grader:
            flags += ("--grader", grader.address, "--out", tmp_path / "run")
            assert "it has quiz" in qagym("run", "--dataset", quiz, *flags, code=2).stderr
            assert not (tmp_path / "run").exists()
            qagym("run", "--dataset", "quiz", *flags)
    assert [line["source_id"] for line in lines_of(tmp_path / "run")] == ["a", "b"]
    assert "sesame" not in (tmp_path / "run" / "run.json").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["fix_boxes"], "the tasks are text_qa_easy"),
        (["--shard", "2/2"], "I from 0 to N-1"),
        (["--fail-under", "nan"], "not a number"),
        (["--dataset", "absent.json"], "absent.json"),
    ],
)
def test_bad_usage_is_explained_and_leaves_nothing(flags, words, grader_address, tmp_path):
    assert words in qagym("run", *flags, "--grader", grader_address, cwd=tmp_path, code=2).stderr
    assert list(tmp_path.glob("runs/*")) == []


def test_a_terminal_gets_a_bar(services, tmp_path):
    ours, theirs = pty.openpty()
    flags = ("text_qa", "--out", tmp_path, *services)
    with launch("run", *flags, stdout=theirs, stderr=theirs, variables={"TERM": "xterm"}) as process:
        os.close(theirs)
        seen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                seen += chunk
    os.close(ours)
    assert process.returncode == 0 and b"/33" in seen and b"95% interval" in seen


def test_help_imports_nothing_heavy():
    code = "import sys, agent_runner.cli as c; c.main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert {"run", "grade", "tasks", "compare", "export", "merge", "audit"} <= words
    assert not {"grpc", "numpy", "rich", "openai", "qagym.tasks"} & words


@pytest.mark.slow
def test_a_task_from_another_package_is_stored_graded_again_and_exported(tmp_path):
    (tmp_path / "guess-1.dist-info").mkdir()
    (tmp_path / "guess-1.dist-info/METADATA").write_text("Name: guess\nVersion: 1\n")
    (tmp_path / "guess-1.dist-info/entry_points.txt").write_text("[qagym.tasks]\nguessing = guess:TASK\n")
    (tmp_path / "guess.py").write_text(
        "from tests.agent_runner.guessing import Guessing\nTASK = Guessing()\n"
        "class Counter:\n    def select_action(self, seen): return {'value': 6 + seen['step_count']}\n"
    )
    here = {"cwd": tmp_path, "variables": {"PYTHONPATH": f"{tmp_path}:{ROOT}"}}
    qagym("run", "guessing", "--agent", "guess:Counter", "--episodes", 1, "--out", "run", **here)
    (line,) = lines_of(tmp_path / "run")
    assert line["score"] == 1 and line["trajectory"]["actions"][1]["custom"]["value"] == 7
    qagym("grade", "run", "--out", "again", **here)
    assert results_of(tmp_path / "again") == results_of(tmp_path / "run")
    chat = json.loads(qagym("export", "run", "--format", "sft", **here).stdout)["messages"]
    assert json.loads(chat[-1]["content"]) == {"action_type": "guess", "value": 7}


def test_a_data_set_that_only_a_later_replica_has_is_found(env_address, grader_address, tmp_path):
    quiz = squad_file(tmp_path / "quiz.json", {"a": ("Where?", "Bern"), "b": ("When?", "1291")})
    with env_service("--dataset", f"quiz={quiz}") as env:
        for name, order in (("first", (env.address, env_address)), ("second", (env_address, env.address))):
            flags = ("--env", ",".join(order), "--grader", grader_address)
            qagym("run", "--dataset", "quiz", *flags, "--out", tmp_path / name)
        assert "no data set 'none'" in qagym("run", "--dataset", "none", *flags, cwd=tmp_path, code=2).stderr
    assert results_of(tmp_path / "first") == results_of(tmp_path / "second")


def test_invalid_actions_are_counted_and_the_first_is_explained(services, tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n"
        "    def select_action(self, seen):\n"
        "        return [None, {'action': 'submit'}, {'action_type': 'submit'}][seen['step_count']]\n"
    )
    flags = ("--agent", "mine.py:Mine", "--episodes", 3, "--out", "run", *services)
    done = qagym("run", "text_qa_easy", "fix_bboxes", *flags, cwd=tmp_path)
    tasks = tasks_of(tmp_path / "run")
    assert [task["invalid_actions"] for task in tasks.values()] == [3, 6]
    cause = lines_of(tmp_path / "run")[0]["trajectory"]["actions"][0]["unparsed"]["reason"]
    assert f"9 invalid actions cost a step and changed nothing. The first, in text_qa_easy: {cause}" in done.stderr
    qagym("grade", "run", "--out", "again", *services[2:], cwd=tmp_path)
    assert tasks_of(tmp_path / "again") == tasks


def test_the_baseline_says_why_it_scores_nothing_without_contexts(grader_address, tmp_path):
    for name, context, explained in (("bare", "", True), ("full", "The capital of Norway is Oslo.", False)):
        (tmp_path / "q.csv").write_text(f"question,context,answer\nWhat is the capital of Norway?,{context},Oslo\n")
        done = qagym("run", "--dataset", "q.csv", "--grader", grader_address, "--out", name, cwd=tmp_path)
        assert ("cannot answer without a context" in done.stderr) == explained

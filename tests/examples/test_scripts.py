import json
import re
from statistics import fmean

import pytest

from examples.curriculum import next_hops
from examples.train_agent import mean_reward, train_simple_agent
from tests import needs
from tests.agent_runner.fake_endpoint import FakeEndpoint, completion
from tests.examples.scripts import python
from text_qa_env import TextQAEnv

EXAMPLES = needs.ROOT / "examples"
WITH_MODELS = {"fine_tune", "small_endpoint"}  # tests/agent_runner/test_real_models.py runs these


def test_every_script_is_run():
    names = {path.stem for path in EXAMPLES.glob("*.py")}
    assert names == {"basic_usage", "grade_agent", "external_dataset", "train_agent", "curriculum"} | WITH_MODELS


def test_basic_usage_prints_the_same_in_process_and_at_a_service(tmp_path, env_address):
    done = python(EXAMPLES / "basic_usage.py", env_address, cwd=tmp_path)
    assert (done.stdout, done.stderr) == (python(EXAMPLES / "basic_usage.py", cwd=tmp_path).stdout, "")
    assert re.findall(r"reward (\S+),", done.stdout) == ["1.0", "0.5", "-0.1", "-0.1"]
    assert done.stdout.endswith("score 1.000\n")


def test_the_grading_example_writes_a_report_that_agrees_with_qagym_run(tmp_path):
    python(EXAMPLES / "grade_agent.py", cwd=tmp_path)
    report = json.loads((tmp_path / "runs" / "grade_agent.json").read_text())
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    agent = f"{EXAMPLES / 'grade_agent.py'}:NameAgent"
    run = python("-m", "agent_runner", "run", "text_qa", "--agent", agent, "--json", cwd=tmp_path)
    summary = json.loads(run.stdout)["tasks"]["text_qa"]
    assert len(report["results"]) == summary["episodes"] == 33
    for figure in ("accuracy", "partial_accuracy", "exact_match", "f1", "mean_score", "grade", "passed"):
        assert report[figure] == pytest.approx(summary[figure])


def test_the_data_set_example_needs_no_argument_and_explains_a_bad_one(tmp_path):
    assert "5 questions" in python(EXAMPLES / "external_dataset.py", cwd=tmp_path).stdout
    assert "missing.csv" in python(EXAMPLES / "external_dataset.py", "missing.csv", cwd=tmp_path, code=1).stderr


def test_the_training_example_prints_its_progress(tmp_path):
    output = python(EXAMPLES / "train_agent.py", cwd=tmp_path).stdout
    before, after = map(float, re.search(r"from (\S+) to (\S+)\.", output).groups())
    assert after > before


def test_the_curriculum_makes_the_task_harder_when_groups_are_too_easy(tmp_path):
    output = python(EXAMPLES / "curriculum.py", "--rounds", 2, "--groups", 6, cwd=tmp_path).stdout
    first, second = map(int, re.findall(r"hops=(\d)", output))
    assert first == 1 < second
    assert [next_hops(3, score) for score in (0, 0.4, 0.5, 0.6, 1)] == [1, 2, 3, 4, 6]


def test_the_curriculum_explains_a_bad_agent_in_one_line(tmp_path):
    said = python(EXAMPLES / "curriculum.py", "--agent", "lm", cwd=tmp_path, code=2).stderr
    assert len(said.splitlines()) == 1 and "'lm'" in said
    python(EXAMPLES / "curriculum.py", "--rounds", 1, "--groups", 1, cwd=tmp_path)  # --out is still free


def test_the_curriculum_takes_a_models_flags(tmp_path):
    flags = ("--agent", "llm", "--temperature", 0.7, "--rounds", 1, "--groups", 1)
    with FakeEndpoint(script=lambda body: completion({"content": "<answer>nobody</answer>"})) as endpoint:
        python(EXAMPLES / "curriculum.py", *flags, cwd=tmp_path, variables=endpoint.variables)
    assert {body["temperature"] for _, body in endpoint.requests} == {0.7}


@pytest.mark.parametrize("seed", range(8))
def test_q_learning_raises_the_reward_on_questions_that_it_never_saw(seed):
    training = train_simple_agent(episodes=100, difficulty="easy", seed=seed)
    assert sorted(training.trained_on + training.held_out) == list(range(33))
    assert len(training.rewards) == 100
    assert fmean(training.rewards[-30:]) > fmean(training.rewards[:30])
    assert training.after > training.before + 0.1


def test_what_it_learns_carries_over_to_squad():
    squad = TextQAEnv("external", needs.shared_data("squad/dev-v1.1.json"), partial="strict")
    untrained, trained = (train_simple_agent(episodes).agent for episodes in (0, 100))
    questions = list(range(0, 10570, 50))
    assert mean_reward(trained, squad, questions) > mean_reward(untrained, squad, questions) + 0.1

"""The rewards on real data: what blind policies earn, and how far the lenient rule agrees with people."""

from functools import cache
from statistics import fmean

import pytest

from benchmarks.judged_answers import agreement, halves
from qagym.datasets import load
from qagym.tasks import Episode, get_task, to_action
from qagym.tasks.data import Question, QuestionSet
from qagym.tasks.start import make_start
from tests import needs

TASK = get_task("text_qa")
BLIND = {policy.name: policy.make for policy in TASK.policies().blind}


@cache
def squad(name):
    return load(needs.shared_data(f"squad/{name}.json"))


def scores(make, dataset, rule="lenient", every=1):
    found = []
    for index in range(0, TASK.size(dataset), every):
        episode = Episode.start(TASK, make_start(TASK.name, index=index, partial=rule), dataset)
        episode.step(to_action(TASK, make().select_action(episode.view())))
        found.append(episode.score)
    return found


def credited(*arguments):
    return fmean(score > 0 for score in scores(*arguments))


@pytest.mark.parametrize("half", ["tuning", "held out"])
@pytest.mark.long
def test_lenient_agrees_with_the_judges(half):
    result = agreement(halves(needs.shared_data("triviaqa/judged-answers.jsonl"))[half], "lenient")
    assert result.agrees >= 0.88
    assert result.credits_wrong <= 0.04


@pytest.mark.parametrize("every", [17, pytest.param(1, marks=[pytest.mark.slow, pytest.mark.timeout(900)])])
@pytest.mark.parametrize(
    ("name", "rule", "ceiling"),
    [
        ("paste the context", "lenient", 0.01),
        ("best-overlap sentence", "lenient", 0.20),
        *((name, "strict", 0.15) for name in BLIND),
    ],
)
@pytest.mark.long
def test_blind_policies_earn_little_on_squad(name, rule, ceiling, every):
    assert credited(BLIND[name], squad("dev-v1.1"), rule, every) < ceiling


@pytest.mark.parametrize(
    ("name", "frame", "reward"),
    [
        ("dev-v1.1", "The answer is {}.", 1.0),
        ("dev-v1.1", "The text says that it is {}.", 0.5),
        ("xquad.de", "Die Antwort ist {}.", 0.5),
        ("xquad.zh", "答案是{}。", 1.0),
    ],
)
def test_real_answers_earn_in_a_sentence_in_any_script(name, frame, reward):
    dataset, rewards = squad(name), []
    for index in range(0, 1190, 3):
        episode = Episode.start(TASK, make_start(TASK.name, index=index), dataset)
        rewards.append(episode.step(to_action(TASK, frame.format(dataset.questions[index].answers[0]))))
    assert rewards.count(reward) >= 0.99 * len(rewards)


def test_the_baseline_scores_on_a_real_data_set():
    dataset = squad("dev-v1.1")
    assert fmean(scores(TASK.policies().baseline, dataset, "strict", 17)) > 0.25


@pytest.mark.parametrize("context", ["", "?!", "北京是首都。", pytest.param("word " * 20_000, id="long")])
def test_every_policy_answers_on_odd_contexts(context):
    dataset = QuestionSet((Question("", "Which?", context, ("Oslo",)),))
    for make in (TASK.policies().baseline, *BLIND.values()):
        episode = Episode.start(TASK, make_start(TASK.name), dataset)
        episode.step(to_action(TASK, make().select_action(episode.view())))
        assert (episode.terminated, episode.score) == (True, 0)

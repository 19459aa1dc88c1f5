"""`pytest -s` prints each simulation's share of verdicts."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest

from agent_runner.comparison import judge_pairs
from agent_runner.pairing import Outcomes, Paired
from agent_runner.statistics import corrected, paired_test
from agent_runner.verdicts import verdicts

TRIALS = 1000


def outcomes(raw, change=None):
    change = np.full(len(raw), np.nan) if change is None else change
    return Outcomes(
        np.clip(raw, 0, 1), raw, change, np.where(np.isnan(change), np.nan, change < 0), np.full(len(raw), np.nan)
    )


def better(**tasks):
    (both,) = judge_pairs(Paired(tasks, []))
    return both["overall"]["better"], *(task["better"] for task in both["tasks"].values())


def share_of_verdicts(name, draw):
    chance = np.random.default_rng(1)
    trials = (judge_pairs(Paired({"t": [outcomes(run) for run in draw(chance)]}, [])) for _ in range(TRIALS))
    share = np.mean([any(both["overall"]["better"] for both in pairs) for pairs in trials])
    print(f"\n{name}: {share:.1%}", end="")
    return share


def right_or_wrong(count, *skills):
    """Problems differ in difficulty, and a skill is about a run's mean score."""

    def draw(chance):
        ease = chance.uniform(-0.15, 0.15, count)
        return [1.0 * (chance.random(count) < skill + ease) for skill in skills]

    return draw


def graded(count, *skills):
    """Scores that vary by 0.1 between tries, and much more between problems."""

    def draw(chance):
        ease = chance.uniform(-0.3, 0.3, count)
        return [np.minimum(1, skill + ease + chance.normal(0, 0.1, count)) for skill in skills]

    return draw


@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (6, 0), (20, 0), (14, 6), (3, 3), (40, 61), (130, 100)])
def test_on_right_or_wrong_scores_it_is_the_exact_sign_test(wins, losses):
    gains = np.array([1.0] * wins + [-1.0] * losses + [0.0] * 7)
    assert paired_test(gains) == pytest.approx(binomtest(wins, wins + losses).pvalue, rel=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_it_agrees_with_trying_every_change_of_sign(seed):
    gains = np.random.default_rng(seed).normal(0.1, 0.2, 12)
    totals = np.abs(np.array(list(product((-1, 1), repeat=12))) @ gains)
    assert paired_test(gains) == paired_test(-gains) == pytest.approx(np.mean(totals >= abs(gains.sum()) - 1e-12), 0.05)


def test_holm_s_correction():
    assert corrected([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_twenty_small_wins_are_a_verdict_and_five_are_not():
    scores = np.linspace(0.2, 0.9, 20)
    assert better(t=[outcomes(scores), outcomes(scores + 0.01)]) == ("b", "b")
    assert better(t=[outcomes(scores[:5] + 0.1), outcomes(scores[:5])]) == (None, None)


def test_a_run_that_lowers_quality_is_not_better_whatever_its_scores():
    nothing = outcomes(np.zeros(40), np.zeros(40))
    gaps, raw = np.array([0.01] * 36 + [0.5] * 4), np.array([1.0] * 36 + [-1.0] * 4)
    harmful, answers = outcomes(raw, raw * gaps), [outcomes(np.zeros(40)), outcomes(np.ones(40))]
    assert better(boxes=[nothing, harmful]) == (None, None)
    assert better(boxes=[nothing, harmful], questions=answers) == (None, None, "b")
    assert better(boxes=[nothing, outcomes(raw, raw * 0.2)], questions=answers) == ("b", "b", "b")


@pytest.mark.parametrize(("runs", "count"), [(2, 20), (2, 400), (5, 20), pytest.param(5, 400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", [right_or_wrong, graded])
@pytest.mark.long
def test_equal_runs_seldom_get_a_verdict(kind, runs, count):
    name = f"false alarms, {kind.__name__}, {runs} runs, {count} problems"
    assert share_of_verdicts(name, kind(count, *[0.6] * runs)) <= 0.065


@pytest.mark.parametrize(
    ("kind", "count", "skills", "least"),
    [
        (graded, 20, (0.5, 0.6), 0.8),
        (graded, 20, (0.5, 0.5, 0.6), 0.75),
        (right_or_wrong, 20, (0.3, 0.8), 0.8),
        (right_or_wrong, 20, (0.6, 0.7), 0.02),
        (right_or_wrong, 400, (0.6, 0.7), 0.8),
    ],
)
def test_a_real_lead_usually_gets_one(kind, count, skills, least):
    assert share_of_verdicts(f"power, {kind.__name__}, {skills}, {count} problems", kind(count, *skills)) >= least


@pytest.mark.parametrize(
    ("runs", "sentence"),
    [
        ([[0.0] * 40, [0.6, -0.6] * 20], "B scores more than A, but once harm is counted the difference is +0.000."),
        ([[0.6, -0.7] * 20, [0.0] * 40], "A scores more than B, but once harm is counted the difference is -0.050."),
        ([[0.0] * 40, *[[1.0] * 6 + [0.0] * 34] * 4], "The interval puts B ahead of A, but the test"),
    ],
)
def test_an_interval_that_leaves_out_0_with_no_verdict_is_explained(runs, sentence):
    pairs = judge_pairs(Paired({"t": [outcomes(np.array(run)) for run in runs]}, []))
    runs = [{"unscored": 0, "tasks": {}} for _ in runs]
    found = {"problems": 40, "pairs": pairs, "runs": runs, "ranking": range(len(runs))}
    assert not pairs[0]["overall"]["better"] and sentence in " ".join(verdicts(found, "ABCDE"[: len(runs)]))

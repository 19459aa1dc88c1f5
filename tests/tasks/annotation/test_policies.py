from functools import partial
from statistics import fmean

import pytest

from qagym.tasks import get_task, to_action
from qagym.tasks.annotation.baseline import Planned
from qagym.v1.episode_pb2 import Start
from tests.tasks.annotation.ablations import without_relations, without_traits
from tests.tasks.annotation.playing import NAMES, mean_score, play, start

POLICIES = get_task("fix_bboxes").policies()


@pytest.mark.parametrize("name", NAMES)
def test_the_baseline_mends_every_episode_and_submits_within_its_steps(name):
    episodes = [play(start(name, seed), POLICIES.baseline()) for seed in range(500)]
    assert {(episode.score, episode.terminated) for episode in episodes} == {(1.0, True)}
    assert POLICIES.floor(Start(task=name)) == 0.95


@pytest.mark.parametrize("tidy", [True, False], ids=["removing the unexplained", "keeping the unexplained"])
@pytest.mark.parametrize(
    ("name", "plan", "ceiling"), [("fix_classes", without_traits, 0.7), ("batch_audit", without_relations, 0.6)]
)
def test_a_level_needs_what_it_adds_to_the_description(name, plan, ceiling, tidy):
    # The lower bound shows that the ablation does use what is left to it.
    assert 0.3 < mean_score(name, lambda: Planned(partial(plan, tidy=tidy))) < ceiling


@pytest.mark.parametrize("seeds", [60, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", NAMES)
def test_no_blind_policy_pays(name, seeds):
    scores = {blind.name: mean_score(name, blind.make, seeds) for blind in POLICIES.blind}
    assert {blind.ceiling(Start(task=name)) for blind in POLICIES.blind} == {0.05}
    assert {policy: score for policy, score in scores.items() if score > 0.05} == {}
    assert scores["submit at once"] == scores["undo and redo"] == 0


@pytest.mark.parametrize("blind", POLICIES.blind, ids=lambda blind: blind.name)
def test_a_blind_policy_earns_little_for_its_idea_and_not_because_it_is_broken(blind):
    episodes = [play(start(name, seed), blind.make()) for name in NAMES for seed in range(10)]
    moved = fmean(any(episode.trajectory.rewards) for episode in episodes)
    assert (moved == 0) == (blind.name in ("submit at once", "copy numbers as they stand"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("case", POLICIES.invalid)
def test_each_invalid_reply_costs_a_step_and_changes_nothing(name, case):
    episode = start(name)
    before = episode.view()
    assert episode.step(to_action(episode.task, POLICIES.invalid[case])) == 0
    after = episode.view()
    assert after["last_action_error"]
    assert after | {"last_action_error": None} == before | {"step_count": 1}

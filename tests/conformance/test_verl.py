"""verl's real classes load the prompts and drive the episodes, to the scores that `qagym run` gives."""

import pytest

from tests import needs
from tests.conformance import harnesses
from tests.conformance.harnesses import CASES, EPISODES, Case

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

# As docs/harnesses.md gives them.
OVERRIDES = [
    "actor_rollout_ref.model.external_lib=qagym.harnesses.verl_loop",
    "reward.custom_reward_function.path=pkg://qagym.harnesses.verl",
    "reward.custom_reward_function.name=compute_score",
    "data.max_prompt_length=8192",
]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    needs.venv("verl")
    with harnesses.bench(tmp_path_factory.mktemp("verl")) as bench:

        def job(name, cases, room=32768, *more, sees=False):
            files = [{"task": c.task, "split": "test", "settings": c.settings, **bench.options(c)} for c in cases]
            overrides = [*OVERRIDES, f"data.max_response_length={room}", *more]
            return {"name": name, "files": files, "overrides": overrides, "sees": sees}

        jobs = [
            job("mixed", CASES[:-1]),
            job("photos", CASES[-1:], sees=True),
            job("one turn", [Case("fix_bboxes")], 32768, "actor_rollout_ref.rollout.multi_turn.max_assistant_turns=1"),
            job("cramped", [Case("fix_bboxes")], 30),
        ]
        lines, _, sent = bench.reference("off")
        results, chats = bench.drive("verl", "verl_workers", jobs)
        yield lines, dict(zip((one["name"] for one in jobs), results, strict=True)), sent, chats


@pytest.mark.parametrize(("name", "cases"), [("mixed", CASES[:-1]), ("photos", CASES[-1:])])
def test_each_episode_has_the_runners_score_and_rewards(played, name, cases):
    lines, batch = [line for case in cases for line in played[0][case.task]], played[1][name]
    assert batch["scores"] == [line["score"] for line in lines]
    assert batch["rewards"] == pytest.approx([line["raw_score"] for line in lines], abs=1e-6)


def test_the_tokens_read_back_as_the_runners_chats(played):
    *_, sent, chats = played
    assert {chat for chat in sent if harnesses.PICTURE not in chat} <= harnesses.as_cut(chats)


def test_the_mask_holds_just_the_tokens_that_were_sampled_with_their_log_probabilities(played):
    for batch in played[1].values():
        assert sorted(batch["trained_on"]) == sorted(batch["written"])
        assert batch["logprobs"] == [[-token for token in ids] for ids in batch["trained_on"]]


def test_the_picture_goes_to_every_turn_and_to_the_trainer(played):
    batch = played[1]["photos"]
    assert len(batch["pictures"]) > EPISODES and set(batch["pictures"]) == {1}
    assert batch["pixels"] == [True] * EPISODES


def test_an_episode_that_runs_out_of_turns_or_tokens_is_paid_as_it_stands(played):
    lines, batches, *_ = played
    first_turns = [sum(line["trajectory"]["rewards"][:3]) for line in lines["fix_bboxes"]]
    assert batches["one turn"]["rewards"] == pytest.approx(first_turns, abs=1e-6)
    assert [len(ids) for ids in batches["cramped"]["trained_on"]] == [30] * EPISODES
    assert batches["cramped"]["scores"] == [0] * EPISODES

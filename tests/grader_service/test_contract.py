"""What grader.proto promises, checked with generated stubs alone."""

import math
import random

import grpc
import pytest

from qagym import limits
from qagym.tasks import DEFAULT_TASKS
from qagym.v1 import episode_pb2 as pb
from qagym.v1 import grader_pb2, grader_pb2_grpc
from tests.fuzzing import damage
from tests.services import NO_PROXY, health, played


@pytest.fixture
async def stub(grader_address):
    async with grpc.aio.insecure_channel(grader_address, NO_PROXY) as channel:
        yield grader_pb2_grpc.GraderServiceStub(channel)


async def grade(stub, *trajectories):
    return (await stub.Grade(grader_pb2.GradeRequest(trajectories=trajectories))).results


async def summarise(stub, *batches):
    return (await stub.Summarise(grader_pb2.SummariseRequest(scores=batch) for batch in batches)).reports


async def test_is_healthy(grader_address):
    assert await health(grader_address, "qagym.v1.GraderService") == "SERVING"


@pytest.mark.parametrize("task", DEFAULT_TASKS)
async def test_finds_the_env_services_rewards_and_believes_none_that_are_claimed(stub, task):
    episode = played(task, seed=3)
    forged = pb.Trajectory(problem=episode.trajectory.problem, actions=episode.trajectory.actions, rewards=[99.0])
    honest, same = await grade(stub, episode.trajectory, forged)
    assert honest == same
    assert (honest.score.score, honest.score.rewards) == (episode.score, episode.trajectory.rewards)
    assert honest.score.metrics and honest.score.feedback


async def test_scores_an_unfinished_trajectory_on_the_state_that_it_reached(stub):
    trajectory = played("fix_bboxes").trajectory
    del trajectory.actions[1:]
    (result,) = await grade(stub, trajectory)
    assert 0 < result.score.score < 1 and not result.score.terminated and not result.score.truncated


MALFORMED = {
    "no problem": (lambda t: t.ClearField("problem"), pb.ERROR_CODE_INVALID, "no problem"),
    "no version": (lambda t: t.problem.ClearField("rules_version"), pb.ERROR_CODE_INVALID, "rules_version"),
    "unknown version": (lambda t: setattr(t.problem, "rules_version", 77), pb.ERROR_CODE_UNKNOWN_VERSION, "77"),
    "unknown task": (lambda t: setattr(t.problem, "task", "chess"), pb.ERROR_CODE_UNKNOWN_TASK, "fix_bboxes"),
    "more steps": (lambda t: setattr(t.problem, "max_steps", 999), pb.ERROR_CODE_INVALID, "fix_bboxes has 15"),
    "no answer key": (lambda t: t.problem.annotation.ClearField("truth"), pb.ERROR_CODE_INVALID, "true"),
    "action after the end": (lambda t: t.actions.add(), pb.ERROR_CODE_INVALID, "ends after"),
    "too many actions": (lambda t: t.actions.extend([pb.Action()] * 1000), pb.ERROR_CODE_TOO_LARGE, "1000"),
    "too many objects": (
        lambda t: t.problem.annotation.truth.extend([t.problem.annotation.truth[0]] * 300),
        pb.ERROR_CODE_TOO_LARGE,
        str(limits.BOXES_PER_PROBLEM),
    ),
}


@pytest.mark.parametrize(("spoil", "code", "words"), MALFORMED.values(), ids=MALFORMED)
async def test_a_bad_trajectory_gets_an_error_and_leaves_the_others_alone(stub, spoil, code, words):
    good, bad = played("fix_bboxes").trajectory, played("fix_bboxes").trajectory
    spoil(bad)
    before, refused, after = await grade(stub, good, bad, good)
    assert refused.error.code == code and words in refused.error.message
    assert before == after and before.score.score > 0.9


async def test_a_batch_over_the_limit_is_refused(stub):
    results = await grade(stub, *[pb.Trajectory()] * (limits.TRAJECTORIES_PER_BATCH + 1))
    assert {result.error.code for result in results} == {pb.ERROR_CODE_TOO_LARGE}
    with pytest.raises(grpc.aio.AioRpcError, match="the limit is 1024"):
        await grade(stub, *[pb.Trajectory()] * 100_000)


@pytest.mark.parametrize(
    ("exact", "partial", "passed", "letter"),
    [
        (90, 0, True, "A+"),
        (80, 0, True, "A"),
        (70, 0, True, "B"),
        (69, 15, False, "C"),
        (50, 35, True, "D"),
        (49, 0, False, "F"),
    ],
)
async def test_text_qa_passes_and_is_graded_by_accuracy(stub, exact, partial, passed, letter):
    def scores(count, score):
        metrics = {"accuracy": float(score == 1), "partial_accuracy": float(score > 0)}
        return [grader_pb2.Score(task="text_qa", score=score, metrics=metrics)] * count

    (report,) = await summarise(stub, scores(exact, 1), scores(partial, 0.5), scores(100 - exact - partial, 0))
    assert (report.episodes, report.passed, report.grade) == (100, passed, letter)
    assert report.mean_score == (exact + partial / 2) / 100


async def test_a_summary_does_not_depend_on_the_order_of_the_scores(stub):
    rng = random.Random(0)
    scores = [grader_pb2.Score(task="fix_bboxes", score=rng.random()) for _ in range(2000)]
    assert await summarise(stub, scores) == await summarise(stub, sorted(scores, key=lambda score: score.score))


@pytest.mark.parametrize(
    "score",
    [
        {"task": "fix_bboxes"},
        {"task": "fix_bboxes", "score": math.nan},
        {"task": "text_qa", "score": 1},
        {"task": "text_qa", "score": 1, "metrics": {"accuracy": 50, "partial_accuracy": 1}},
    ],
    ids=str,
)
async def test_a_score_that_is_absent_or_out_of_range_is_never_read_as_zero(stub, score):
    with pytest.raises(grpc.aio.AioRpcError) as refused:
        await summarise(stub, [grader_pb2.Score(**score)])
    assert refused.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("task", DEFAULT_TASKS)
async def test_fuzzed_trajectories_and_scores_cause_no_internal_error(stub, task):
    rng = random.Random(task)
    original = played(task).trajectory
    results = []
    for _ in range(20):
        batch = [pb.Trajectory.FromString(original.SerializeToString()) for _ in range(50)]
        for trajectory in batch:
            for _ in range(rng.randint(1, 4)):
                damage(trajectory if rng.random() < 0.5 else trajectory.problem, rng)
        results += await grade(stub, *batch)
    assert [result.error.message for result in results if result.error.code == pb.ERROR_CODE_INTERNAL] == []
    scores = [result.score for result in results if result.HasField("score")]
    assert 100 < len(scores) < 900
    assert all(0 <= score.score <= 1 and math.isfinite(score.raw_score) for score in scores)
    for score in scores[:60]:
        damage(score, rng)
        try:
            assert len(await summarise(stub, [score])) == 1
        except grpc.aio.AioRpcError as error:
            assert error.code() in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND)

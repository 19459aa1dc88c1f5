"""A service with room for few ready episodes, against one that never shelves any."""

from random import Random

import pytest

from qagym.tasks import DEFAULT_TASKS
from qagym.tasks.start import make_start
from qagym.v1 import episode_pb2 as pb
from qagym.v1.env_pb2 import Command
from tests.services import env_service, metric, raw_stream, reset, step, until

REBUILT, OPEN = "qagym_env_unshelved_total", "qagym_env_open_episodes"


@pytest.fixture(scope="module")
def tight():
    with env_service("--ready-mb", 1, "--max-episode-mb", 2) as service:
        yield service


def any_command(rng):
    episode_id, kind = rng.randrange(600), rng.random()
    if kind < 0.3:
        task = rng.choice(DEFAULT_TASKS)
        settings = rng.choice([None, {"partial": "strict"} if "text" in task else {"objects": 5}])
        start = make_start(task, seed=rng.randrange(99), settings=settings, rules_version=2 if settings else 1)
        return reset(episode_id, start, changes_only=rng.random() < 0.5, label=rng.choice(["", "mine"]))
    if kind < 0.45:
        return Command(episode_id=episode_id, **{rng.choice(["state", "state", "close"]): {}})
    edits = [
        {"remove_annotation": {"annotation_id": rng.randrange(8)}},
        {"adjust_bbox": {"annotation_id": rng.randrange(8), "new_bbox": [rng.random() / 2 for _ in range(4)]}},
        {"add_annotation": {"new_class": "car", "new_bbox": [0.1, 0.1, 0.2, 0.2]}},
    ]
    return step(episode_id, **rng.choice([*edits * 5, {"submit": {}}, {"answer": {"answer": "Oslo"}}]))


async def test_no_client_can_tell_that_an_episode_was_shelved(tight, env_address):
    rng = Random(1)
    async with raw_stream(tight.address) as shelving, raw_stream(env_address) as roomy:
        for _ in range(5):
            commands = [any_command(rng) for _ in range(1000)]
            assert await shelving.send(*commands) == await roomy.send(*commands)
    assert metric(tight, REBUILT) > 500
    await until(lambda: metric(tight, OPEN) == 0)


async def test_idle_episodes_make_way_and_busy_ones_are_never_rebuilt(tight):
    busy = make_start("batch_audit", settings={"objects": 40})
    async with raw_stream(tight.address) as stream:
        before = metric(tight, REBUILT)
        results = await stream.send(reset(0, busy))
        for first in range(1, 2000, 50):  # ready, they would take 18 MB
            results += await stream.send(
                *(reset(first + n, seed=n) for n in range(50)), step(0, unparsed={"raw_text": "?"})
            )
        assert not any(result.HasField("error") for result in results)
        assert (metric(tight, OPEN), metric(tight, REBUILT)) == (2001, before)


async def test_shelved_episodes_count_against_the_limit_and_can_still_end(tight):
    async with raw_stream(tight.address) as stream:
        results = await stream.send(*(reset(n, "text_qa") for n in range(4000)))
        assert "--max-episode-mb" in results[-1].error.message
        opened = [result.episode_id for result in results if not result.HasField("error")]
        ends = await stream.send(*(step(n, answer={"answer": "Oslo"}) for n in opened))
        assert len(opened) > 2000 and all(result.terminated for result in ends)


async def test_a_shelved_episode_is_dropped_when_it_has_sat_idle():
    with env_service("--ready-mb", 1, "--idle-seconds", 2) as service:
        async with raw_stream(service.address) as stream:
            await stream.send(*(reset(n, "text_qa") for n in range(500)))
            await until(lambda: metric(service, OPEN) == 0)
            assert (await stream.one(step(0, submit={}))).error.code == pb.ERROR_CODE_NOT_OPEN

"""Photos through the client: fetched once, kept within a bound, and found at whichever replica is up."""

import asyncio
import signal

import pytest

from qagym.client import Access, EnvClient, SyncEnvClient
from qagym.errors import InvalidInput, Unavailable
from qagym.tasks import Episode, get_task
from qagym.tasks.start import make_start
from tests.services import env_service

TASK = "photo_review"


def picture(seed):
    episode = Episode.start(get_task(TASK), make_start(TASK, seed=seed))
    return episode.content(episode.view()["photo"])


def photo_of(episode):
    return episode.content(episode.observation["photo"])


def test_a_blocking_episode_gives_its_photo_even_after_its_end(env_address):
    with SyncEnvClient(env_address) as client:
        episode = client.reset(TASK, seed=1)
        episode.close()
        assert photo_of(episode) == picture(1)


async def test_callers_share_one_fetch_that_none_of_them_can_spoil(env_address):
    async with EnvClient(env_address, cache_bytes=0) as client:
        stranger, episode = await client.reset(TASK, seed=1), await client.reset(TASK, seed=2)
        calls = [stranger.content(episode.observation["photo"]), *(photo_of(episode) for _ in range(9))]
        refused, impatient, *others = map(asyncio.create_task, calls)
        with pytest.raises(InvalidInput, match="shows no file"):
            await refused
        impatient.cancel()
        first, *rest = await asyncio.gather(*others)
        assert first == picture(2)
        assert all(content is first for content in rest)
        assert await photo_of(episode) is not first


async def test_the_photo_that_was_used_longest_ago_makes_room():
    room = sum(len(picture(seed).data) for seed in range(3)) - 1
    with env_service("--token", "sesame") as service:
        async with EnvClient(service.address, access=Access(token="sesame"), cache_bytes=room, patience=0.2) as client:
            episodes = [await client.reset(TASK, seed=seed) for seed in range(3)]
            for seed in (0, 1, 0, 2):
                await photo_of(episodes[seed])
            service.process.kill()
            service.process.wait()
            assert [await photo_of(episodes[seed]) for seed in (0, 2)] == [picture(0), picture(2)]
            with pytest.raises(Unavailable, match="was not usable"):
                await photo_of(episodes[1])


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=lambda fault: fault.name)
@pytest.mark.long
async def test_photos_come_from_another_replica_when_one_dies_or_hangs(env_address, fault):
    with env_service() as doomed:
        async with EnvClient(f"{doomed.address},{env_address}", timeout=3) as client:
            episodes = [await client.reset(TASK, seed=seed) for seed in range(4)]
            doomed.process.send_signal(fault)
            contents = await asyncio.gather(*map(photo_of, episodes))
        doomed.process.kill()
    assert contents == [picture(seed) for seed in range(4)]

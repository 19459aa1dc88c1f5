import random
from collections import Counter

import pytest

from agent_runner.runs.plan import Plan
from qagym.errors import InvalidInput


@pytest.mark.parametrize("seed", range(20))
def test_shards_share_out_every_episode_once_and_evenly(seed):
    chance = random.Random(seed)
    episodes = {task: chance.randint(1, 6) for task in "cab"}
    settings = {"tasks": list(episodes), "episodes": episodes, "repeats": chance.randint(1, 3)}
    whole, count = Plan(settings), chance.randint(2, 12)
    shards = [Plan(settings | {"shard": f"{number}/{count}"}) for number in range(count)]
    assert sum(map(len, shards)) == len(whole) == sum(episodes.values()) * settings["repeats"]
    for number, shard in enumerate(shards):
        keys = [shard.key(position) for position in range(len(shard))]
        assert keys == [whole.key(position) for position in range(number, len(whole), count)]
        assert [shard.position(key.fields()) for key in keys] == list(range(len(shard)))
        assert Counter({task: shard.size(task) for task in episodes}) == Counter(key.task for key in keys)
        for key in keys:
            with pytest.raises(InvalidInput, match=f"belongs to shard {number}/"):
                shards[number - 1].position(key.fields())

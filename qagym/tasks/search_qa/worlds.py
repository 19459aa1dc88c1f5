"""Which world a problem is in, and a cache of the latest ones with their indexes.

An episode holds only a world's name. If the world has been dropped, its next search makes it again.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from qagym.search import in_memory
from qagym.search.once import Once
from qagym.tasks import seeds
from qagym.tasks.corpus import Corpus, Passage
from qagym.tasks.search_qa.world import World, make_world
from qagym.v1.episode_pb2 import SPLIT_TRAIN, Start

_CACHED_PASSAGES = 250_000
_LEAST_WEIGHT = 1000  # in passages: an index costs memory however small it is
_LARGE = 10_000  # passages; such worlds are made one at a time, which bounds the memory of those under way
_MOST_FOR_SEEDS = 16
_PASSAGES_FOR_SEEDS = 64_000


class Made(NamedTuple):
    world: World
    corpus: Corpus


class WorldName(NamedTuple):
    number: int
    train: bool
    passages: int

    def search(self, query: str, top_k: int) -> Sequence[Passage]:
        return made(self).corpus.search(query, top_k)


def world_of(start: Start, passages: int) -> WorldName:
    """The seed picks one of a few worlds, so that varying it is cheap. The index moves on through new ones for ever."""
    train, round_of = start.split == SPLIT_TRAIN, start.index // (passages // 2)
    if start.seed >= seeds.SECRET_SEEDS:  # anyone could make the shared worlds, and know their facts beforehand
        draw = seeds.draws(Start(task="world", seed=start.seed, index=round_of))
        return WorldName(int(draw() * 2**53), train, passages)
    choices = max(1, min(_MOST_FOR_SEEDS, _PASSAGES_FOR_SEEDS // passages))
    choice = seeds.position(Start(task=start.task, seed=start.seed), choices)
    return WorldName(round_of * choices + choice, train, passages)


_cache: OrderedDict[WorldName, Once[Made]] = OrderedDict()
_cache_lock = threading.Lock()  # never held while a world is made
_large_lock = threading.Lock()


def made(name: WorldName) -> Made:
    with _cache_lock:
        if name in _cache:
            _cache.move_to_end(name)
        else:
            _cache[name] = Once(partial(_make, name))
            while sum(max(kept.passages, _LEAST_WEIGHT) for kept in _cache) > _CACHED_PASSAGES:
                _cache.popitem(last=False)
        once = _cache[name]
    return once()


def _make(name: WorldName) -> Made:
    with _large_lock if name.passages >= _LARGE else nullcontext():
        world = make_world(*name)
        return Made(world, in_memory(world.passages))

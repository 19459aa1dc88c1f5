"""A problem as the service hands it out, and a cache of those that come from a list.

Training plays each question many times, in groups and in epochs. Building its messages and its digest costs more
than playing it, so they are kept once it has come round again; an evaluation, which plays it once, pays for no copy.
Generated problems are too many to be worth keeping. Nor are those of a task with a resource kept, so other threads
may begin them.
"""

from collections import OrderedDict
from collections.abc import Mapping
from typing import TypeAlias

from env_service.catalog import Catalog
from env_service.results import describe_reset
from qagym.tasks import Episode, Task
from qagym.tasks.episode import encoded_digest
from qagym.v1.env_pb2 import Result
from qagym.v1.episode_pb2 import Start, Trajectory

_CACHE_BYTES = 64 << 20
_ENTRY_BYTES = 512  # beside its messages


class Posed:
    """What is the same for every episode of one problem."""

    __slots__ = ("digest", "first_result", "size", "start", "tags")

    def __init__(self, start: bytes, digest: str, size: int, tags: Mapping[str, str]) -> None:
        self.start = start
        self.digest = digest
        self.size = size
        self.tags = tags or None  # an empty dict each would add up
        self.first_result = b""  # a reset's Result, less its episode_id, if the problem is in the cache


_Kept: TypeAlias = tuple[Task, bytes, Posed]  # with its trajectory before any action


class PosedCache:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._cache: OrderedDict[bytes, _Kept | None] = OrderedDict()  # None for one that was asked for only once
        self._room = _CACHE_BYTES

    def begin(self, start: Start) -> tuple[Episode, Posed]:
        key = start.SerializeToString()  # its settings may come in any order, which costs only a miss
        if known := self._cache.get(key):
            task, unplayed, posed = known
            return Episode(task, Trajectory.FromString(unplayed)), posed
        episode, tags = self._catalog.begin(start)
        problem = episode.trajectory.problem.SerializeToString()
        posed = Posed(key, encoded_digest(problem), len(problem), tags)
        if not episode.task.has_resource and self._catalog.is_listed(start):
            self._keep(key, episode, posed)
        return episode, posed

    def _keep(self, key: bytes, episode: Episode, posed: Posed) -> None:
        if key in self._cache:
            result = Result()
            describe_reset(episode, posed.digest, posed.tags, result)
            posed.first_result = result.SerializeToString()
            self._cache[key] = kept = episode.task, episode.trajectory.SerializeToString(), posed
            self._room -= _weight(kept)
        else:
            self._cache[key] = None
            self._room -= _ENTRY_BYTES + len(key)
        while self._room < 0:
            oldest, dropped = self._cache.popitem(last=False)
            self._room += _ENTRY_BYTES + len(oldest) + (_weight(dropped) if dropped else 0)


def _weight(kept: _Kept) -> int:
    _, unplayed, posed = kept
    return len(unplayed) + len(posed.first_result)

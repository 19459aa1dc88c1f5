"""Lets a worker hold far more episodes than it could keep ready to play.

A ready episode takes about 10 KB. Past a budget, those that have gone longest without a step are shelved: cut down to
their start and their actions, some 300 bytes. The next command for one rebuilds it, and its client sees no difference.
"""

from collections import OrderedDict
from math import inf
from typing import TYPE_CHECKING

from qagym.v1.env_pb2 import Reset

if TYPE_CHECKING:
    from env_service.session import Held, Session

_SHELVED_BYTES = 256  # beside its Reset


class Ready:
    """The episodes that may be shelved, of all a worker's sessions. A step costs it nothing: it reads their counts."""

    def __init__(self, budget: int) -> None:
        self._room = budget
        # Each with its session, id and weight, and its steps when it joined the queue.
        self._queue: OrderedDict[Held, tuple[Session, int, int, int]] = OrderedDict()

    def add(self, held: "Held", session: "Session", episode_id: int, weight: int) -> None:
        while weight > self._room and self.shelve_one():
            pass
        self._room -= weight
        self._queue[held] = session, episode_id, weight, held.episode.step_count

    def discard(self, held: "Held") -> None:
        if entry := self._queue.pop(held, None):
            self._room += entry[2]

    def shelve_one(self) -> bool:
        """The first in the queue that has taken no step there. Those that have go to its back."""
        queue = self._queue
        while queue:
            held, (session, episode_id, weight, steps) = next(iter(queue.items()))
            if held.episode.step_count == steps:
                session.shelve(episode_id)
                return True
            queue[held] = session, episode_id, weight, held.episode.step_count
            queue.move_to_end(held)
        return False


class Shelf:
    """One session's shelved episodes."""

    def __init__(self) -> None:
        # By id: the task, when it was last used, and its Reset. The garbage collector skips plain tuples.
        self.kept: dict[int, tuple[str, float, bytes]] = {}
        self._oldest = inf  # none was used before this, which spares most sweeps a walk

    def put(self, episode_id: int, task: str, touched: float, reset: Reset) -> int:
        """Gives the bytes that it takes."""
        wire = reset.SerializeToString()
        self.kept[episode_id] = task, touched, wire
        self._oldest = min(self._oldest, touched)
        return _SHELVED_BYTES + len(wire)

    def take(self, episode_id: int) -> tuple[str, int, bytes]:
        """Its task, the bytes that it took, and its Reset."""
        task, _, wire = self.kept.pop(episode_id)
        return task, _SHELVED_BYTES + len(wire), wire

    def older_than(self, time: float) -> list[int]:
        if time <= self._oldest:
            return []
        self._oldest = min((touched for _, touched, _ in self.kept.values() if touched >= time), default=inf)
        return [episode_id for episode_id, (_, touched, _) in self.kept.items() if touched < time]

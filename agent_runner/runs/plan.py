"""Which episodes a run has, and in what order: by task, then index, then repeat.

An episode's place in that order is its position, so what is known of each fits in arrays. Shard I of N has every
Nth episode of the whole run, from the Ith. A sample's problems stay in the order drawn, so that a run which is stopped
early is still a fair sample.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from qagym.errors import InvalidInput, listed, shown
from qagym.tasks.seeds import sample

MAX_EPISODES = 100_000_000


class Key(NamedTuple):
    """Names an episode in its run."""

    task: str
    problem: int  # `index` in a line and in a Start
    repeat: int

    def __str__(self) -> str:
        return f"{self.task}/{self.problem}/{self.repeat}"

    def fields(self) -> dict[str, Any]:
        return {"task": self.task, "index": self.problem, "repeat": self.repeat}


class Shard(NamedTuple):
    number: int
    of: int

    @classmethod
    def parse(cls, text: object) -> "Shard":
        """None is the whole run."""
        if text is None:
            return cls(0, 1)
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text) if isinstance(text, str) else None
        if not found or int(found[1]) >= int(found[2]):
            raise InvalidInput(f"the shard is {shown(text)}; give I/N with I from 0 to N-1, such as 0/4 to 3/4")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


class Plan:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        """Reads `tasks`, `episodes`, `repeats`, `shard`, `sampled_from` and `seed` from a run's settings."""
        tasks, episodes, repeats = (settings.get(name) for name in ("tasks", "episodes", "repeats"))
        if not (isinstance(tasks, list) and tasks and all(isinstance(task, str) for task in tasks)):
            raise InvalidInput(f"the setting tasks is {shown(tasks)}; it takes a list of names")
        if not (isinstance(episodes, dict) and all(_is_count(episodes.get(task)) for task in tasks)):
            raise InvalidInput(f"the setting episodes is {shown(episodes)}; it takes a count for each task")
        if not _is_count(repeats):
            raise InvalidInput(f"the setting repeats is {shown(repeats)}; it takes a whole number, 1 or more")
        self.problems: dict[str, int] = {task: episodes[task] for task in tasks}
        self.tasks = list(self.problems)
        self.repeats: int = settings["repeats"]
        self.shard = Shard.parse(settings.get("shard"))
        *self._firsts, total = accumulate((count * self.repeats for count in self.problems.values()), initial=0)
        if total > MAX_EPISODES:
            raise InvalidInput(f"the run has {total:,} episodes; the limit is {MAX_EPISODES:,}")
        self._samples = _samples(settings, self.problems)
        self._places = {task: {index: at for at, index in enumerate(own)} for task, own in self._samples.items()}
        self._first_of = dict(zip(self.tasks, self._firsts, strict=True))
        self._ordinals = range(self.shard.number, total, self.shard.of)

    def __len__(self) -> int:
        return len(self._ordinals)

    def size(self, task: str) -> int:
        """How many of the episodes are of this task."""
        first = self._first_of[task]
        last = first + self.problems[task] * self.repeats
        return len(range(first + (self.shard.number - first) % self.shard.of, last, self.shard.of))

    def key(self, position: int) -> Key:
        ordinal = self._ordinals[position]
        which = bisect_right(self._firsts, ordinal) - 1
        task, (place, repeat) = self.tasks[which], divmod(ordinal - self._firsts[which], self.repeats)
        return Key(task, self._samples[task][place] if task in self._samples else place, repeat)

    def position(self, record: Mapping[str, Any]) -> int:
        """Where the episode stands that a stored record names by `task`, `index` and `repeat`."""
        task = record.get("task")
        if not isinstance(task, str) or task not in self.problems:
            raise InvalidInput(f"task is {shown(task)}; this run has {listed(self.tasks)}")
        place: Any = record.get("index")
        if task in self._places:
            if type(place) is not int or place not in self._places[task]:
                raise InvalidInput(f"index is {shown(place)}, which is not in this run's sample of {task}")
            place = self._places[task][place]
        for name, value, count in ("index", place, self.problems[task]), ("repeat", record.get("repeat"), self.repeats):
            if type(value) is not int or not 0 <= value < count:
                raise InvalidInput(f"{name} is {shown(value)}; this run has 0 to {count - 1} for {task}")
        ordinal: int = self._first_of[task] + place * self.repeats + record["repeat"]
        position, shard = divmod(ordinal, self.shard.of)
        if shard != self.shard.number:
            raise InvalidInput(f"the episode belongs to shard {shard}/{self.shard.of}, and this is {self.shard}")
        return position


def _samples(settings: Mapping[str, Any], problems: Mapping[str, int]) -> dict[str, Sequence[int]]:
    sizes, seed = settings.get("sampled_from", {}), settings.get("seed")
    if not isinstance(sizes, dict) or not all(
        task in problems and _is_count(size) and size >= problems[task] for task, size in sizes.items()
    ):
        raise InvalidInput(f"the setting sampled_from is {shown(sizes)}; it takes the size of each sampled task's list")
    if not sizes:
        return {}
    if type(seed) is not int:
        raise InvalidInput(f"the setting seed is {shown(seed)}; it takes a whole number")
    return {task: sample(size, problems[task], seed) for task, size in sizes.items()}


def _is_count(value: object) -> bool:
    return type(value) is int and value > 0

"""Shares out the episodes and the faults among the runs, so that each task at each rules version gets its part.

Faults are placed by episodes done, not by the clock, so they are spread over a run on a machine of any speed.
"""

import random
from collections import Counter
from typing import NamedTuple

from qagym.tasks.registry import every_version

# Seconds. The client gives up on an env service after 10 and on a grader after 30; a service, on a client after 50.
LONG_PAUSE = {"env": 13, "grader": 33, "judge": 33, "runner": 55}
_LONG_EVERY = 12
_JUDGE_SHARES = 2
_LEAST_SHARE = 200  # episodes; fewer would be over before a fault could land


class Fault(NamedTuple):
    due: int  # episodes
    target: str
    pause: float | None  # seconds; None is a kill


class Leg(NamedTuple):
    """One run. A share is one task's episodes."""

    version: int
    tasks: list[str]
    share: int
    faults: list[Fault]

    @property
    def episodes(self):
        return self.share * len(self.tasks)


class Dealer:
    """Each target's faults are half kills, with one long pause in twelve and the rest short ones."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._dealt = Counter()

    def deal(self, targets, share, counts):
        """`counts` says how many land in each share. None comes so late in it that a run might end first."""
        moments = [
            share * place + moment
            for place, count in enumerate(counts)
            for moment in sorted(self._random.choices(range(share // 20, share * 3 // 5), k=count))
        ]
        order = self._random.sample(targets, len(targets))
        victims = [order[number % len(order)] for number in range(len(moments))]
        self._random.shuffle(victims)
        return [Fault(moment, target, self._pause(target)) for moment, target in zip(moments, victims, strict=True)]

    def _pause(self, target):
        number = self._dealt[target]
        self._dealt[target] += 1
        if number % 2:
            return None
        return round(self._random.uniform(0.1, 2), 2) if number % _LONG_EVERY else LONG_PAUSE[target]


def plan(seed, episodes, faults):
    """For each rules version, a run of all its tasks, and one of answers that are all for the judge."""
    versions = sorted({task.rules_version for task in every_version()})
    shares = len(every_version()) + _JUDGE_SHARES * len(versions)
    if episodes < shares * _LEAST_SHARE or not shares <= faults <= episodes // 50:
        raise ValueError(
            f"{episodes} episodes and {faults} faults cannot cover every task; give CHAOS_EPISODES of at least "
            f"{shares * _LEAST_SHARE}, and CHAOS_FAULTS from {shares} to a fiftieth of that"
        )
    share, dealer = -(-episodes // shares), Dealer(seed)
    counts = (faults * (place + 1) // shares - faults * place // shares for place in range(shares))
    played, judged = [], []
    for version in versions:
        tasks = [task.name for task in every_version() if task.rules_version == version]
        dealt = dealer.deal(["env", "grader", "runner"], share, [next(counts) for _ in tasks])
        played.append(Leg(version, tasks, share, dealt))
        count = sum(next(counts) for _ in range(_JUDGE_SHARES))
        dealt = dealer.deal(["grader", "judge", "runner"], _JUDGE_SHARES * share, [count])
        judged.append(Leg(version, ["text_qa"], _JUDGE_SHARES * share, dealt))
    return played, judged

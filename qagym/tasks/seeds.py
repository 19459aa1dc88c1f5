"""The only source of chance in a problem.

Python promises that `Random(int).random()` gives the same numbers in every version. It promises that for no
other method, and libm's `exp` and `log` differ between machines, so generators use this and plain arithmetic.
"""

from collections.abc import Callable
from hashlib import blake2b
from random import Random
from typing import TypeAlias

from qagym.v1.episode_pb2 import SPLIT_TRAIN, Start

Draw: TypeAlias = Callable[[], float]
"""Gives the next number in [0, 1)."""

SECRET_SEEDS = 2**63  # from here up, a seed shares nothing with another, not even what is slow to make


def draws(start: Start) -> Draw:
    """Numbers for one problem. Hashing keeps neighbouring seeds, and the two splits, unrelated."""
    return Random(_hash(start)).random


def position(start: Start, size: int) -> int:
    """Which of a list of problems `start` names."""
    return (start.index if start.HasField("index") else _hash(start)) % size


def sample(size: int, count: int, seed: int) -> list[int]:
    """Different positions in a list, each as likely as any other. A larger sample begins with a smaller one.

    Stored runs depend on these numbers, so they come from `random()` alone, which Python promises never to change.
    """
    draw, moved, drawn = Random(seed).random, dict[int, int](), []
    for first in range(count):  # a shuffle that stops early, and keeps only what it has moved
        other = first + int(draw() * (size - first))
        drawn.append(moved.get(other, other))
        moved[other] = moved.get(first, first)
    return drawn


def _hash(start: Start) -> int:
    split = "train" if start.split == SPLIT_TRAIN else "test"
    key = f"{start.task}/{split}/{start.seed}/{start.index}"
    return int.from_bytes(blake2b(key.encode(), digest_size=16).digest())

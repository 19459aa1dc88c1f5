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


def _hash(start: Start) -> int:
    split = "train" if start.split == SPLIT_TRAIN else "test"
    key = f"{start.task}/{split}/{start.seed}/{start.index}"
    return int.from_bytes(blake2b(key.encode(), digest_size=16).digest())

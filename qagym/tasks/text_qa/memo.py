"""Remembers what was worked out from a text. A data set's questions and answers come round again and again."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")


def remembered(texts: int, chars: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """Keeps the results for the latest `texts` of at most `chars` characters, so that memory has a bound."""

    def decorate(work: Callable[[str], T]) -> Callable[[str], T]:
        cached = lru_cache(texts)(work)

        @wraps(work)
        def lookup(text: str) -> T:
            return cached(text) if len(text) <= chars else work(text)

        return lookup

    return decorate

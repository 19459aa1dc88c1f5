"""Remembers what was worked out from a text. A data set's questions and answers come round again and again."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class _Memo(dict[str, T]):
    """A dict, so that finding a text again runs no Python. When it is full, it starts afresh."""

    def __init__(self, work: Callable[[str], T], texts: int, chars: int) -> None:
        self._work, self._texts, self._chars = work, texts, chars

    def __missing__(self, text: str) -> T:
        result = self._work(text)
        if len(text) <= self._chars:
            if len(self) >= self._texts:
                self.clear()
            self[text] = result
        return result


def remembered(texts: int, chars: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """Keeps the results for up to `texts` of at most `chars` characters, so that memory has a bound."""
    return lambda work: _Memo(work, texts, chars).__getitem__

"""Replaces a file only once the new one is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def swapping(path: str | os.PathLike[str], suffix: str = PARTIAL_SUFFIX) -> Iterator[Path]:
    """Gives a file to write, which then takes the place of `path`. Raises `OSError`."""
    partial = Path(os.fspath(path) + suffix)
    try:
        yield partial
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()

"""Replaces a file only once the new one is whole, however many are writing it."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def swapping(path: str | os.PathLike[str], across_machines: bool = False) -> Iterator[Path]:
    """Gives a file to write, which then takes the place of `path`. Raises `OSError`.

    A writer that is alone in the folder gets the usual name, and so clears away what a killed one left. Any other
    gets a name of its own, and never waits. A folder's lock may not reach `across_machines`, so there all do.
    """
    with ExitStack() as held:
        alone = not across_machines and _takes(Path(path).parent, held)
        partial = Path(os.fspath(path) + ("" if alone else f".{secrets.token_hex(6)}") + PARTIAL_SUFFIX)
        try:
            yield partial
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()


def _takes(folder: Path, held: ExitStack) -> bool:
    """Locks the folder, not the file: some systems would keep the writer's own descriptor out of a locked file."""
    try:
        held.callback(os.close, lock := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True

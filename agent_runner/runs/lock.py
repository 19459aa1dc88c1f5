"""Keeps a second writer out of a folder."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent_runner.runs.files import write_error
from qagym.errors import InvalidInput

_LOCK = ".lock"


class InUse(InvalidInput):
    def __init__(self, path: Path, holder: str) -> None:
        super().__init__(f"{path} is in use by another runner ({holder}); wait for it, or give another --out")
        self.holder = holder


@contextmanager
def locked(path: Path, flag: str = "--out ") -> Iterator[None]:
    """A folder that this made, and that is still empty afterwards, is removed."""
    try:
        made = not path.exists()
        if not made and not path.is_dir():
            raise InvalidInput(f"{flag}{path} is a file; give a new or empty folder")
        path.mkdir(parents=True, exist_ok=True)
        lock = _lock(path / _LOCK)
    except OSError as error:
        raise write_error(path, error) from None
    try:
        yield
    finally:
        with suppress(OSError):
            (path / _LOCK).unlink()
            if made:
                path.rmdir()
        os.close(lock)


def _lock(path: Path) -> int:
    """The system frees the lock when its holder dies, however that happens."""
    while True:
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(lock, 200).decode(errors="replace") or "just started"
            os.close(lock)
            raise InUse(path.parent, holder) from None
        # A holder removes the file as it leaves, and a lock on a removed file keeps nobody out.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(lock), path.stat()):
                os.ftruncate(lock, 0)
                os.write(lock, f"process {os.getpid()} on {socket.gethostname()}".encode())
                return lock
        os.close(lock)

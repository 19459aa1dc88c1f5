"""exam.sqlite: the secret seed, the candidates and every step. All else in an exam's folder is made from it.

Each rule is checked in the transaction that acts on it, so neither racing requests nor a command that runs beside the
server can get round one.
"""

import asyncio
import os
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeAlias, TypeVar

from agent_runner.exits import Unfinished
from agent_runner.runs.files import replacing
from qagym.errors import InvalidInput

P = ParamSpec("P")
T = TypeVar("T")
Db: TypeAlias = sqlite3.Connection

FILE = "exam.sqlite"
FORMAT_VERSION = 1

_BUSY_SECONDS = 10.0
_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE paper (manifest TEXT NOT NULL, source TEXT, folder TEXT NOT NULL);
CREATE TABLE problems (position INTEGER PRIMARY KEY, digest TEXT NOT NULL, private INTEGER NOT NULL);
CREATE TABLE exam (
    title TEXT NOT NULL, attempts INTEGER NOT NULL, max_open INTEGER NOT NULL, rate REAL NOT NULL, deadline REAL,
    alive REAL NOT NULL DEFAULT 0,  -- when the host was last known to be playing steps
    closed REAL
);
CREATE TABLE candidates (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, folded TEXT NOT NULL UNIQUE, slug TEXT NOT NULL UNIQUE,
    token_hash TEXT UNIQUE  -- null once revoked
);
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY, candidate INTEGER NOT NULL REFERENCES candidates, number INTEGER NOT NULL,
    began REAL NOT NULL, ended REAL,
    grace REAL NOT NULL DEFAULT 0,  -- seconds of outage, by which its deadline is later
    stalled INTEGER NOT NULL DEFAULT 0,  -- an outage turned it away, and it has taken no step since
    score REAL, low REAL, high REAL,  -- public, and rounded
    private REAL,
    UNIQUE (candidate, number)
);
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY,  -- in the order in which they are given out
    handle TEXT NOT NULL UNIQUE, attempt INTEGER NOT NULL REFERENCES attempts, position INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'open', 'done'))
);
CREATE INDEX episodes_by_state ON episodes (attempt, state);
CREATE TABLE steps (
    episode INTEGER NOT NULL REFERENCES episodes, number INTEGER NOT NULL, action BLOB NOT NULL,
    PRIMARY KEY (episode, number)
);
CREATE TABLE ranking (attempt INTEGER PRIMARY KEY REFERENCES attempts, rank INTEGER, score REAL, low REAL, high REAL);
"""


@contextmanager
def creating(folder: Path) -> Iterator[Db]:
    """The exam exists only once this is left without an error."""
    with replacing(folder / FILE) as partial:
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with _faults(partial), closing(sqlite3.connect(partial)) as db:
            db.executescript(_SCHEMA)
            with db:
                yield db
            db.execute("PRAGMA journal_mode = WAL")


@contextmanager
def opened(folder: Path) -> Iterator[Db]:
    path = folder / FILE
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises where access is denied
        raise InvalidInput(f"{folder} has no {FILE} that can be read; give a folder that `qagym exam create` wrote")
    with (
        _faults(path),
        closing(sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)) as db,
    ):
        if (found := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT_VERSION:
            raise InvalidInput(f"{path} has the format {found}, and this release reads {FORMAT_VERSION}")
        db.execute("PRAGMA synchronous = FULL")  # a commit returns once it is on the disk
        db.row_factory = sqlite3.Row
        yield db


def write(db: Db, change: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Makes a change whole, or not at all."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        return change(db, *args, **kwargs)


class Store:
    """For an event loop. It reads `db` directly, as a reader never waits. Writes wait for the disk on a thread."""

    def __init__(self, db: Db, writer: Db, thread: ThreadPoolExecutor) -> None:
        self.db = db
        self._writer = writer
        self._thread = thread

    @classmethod
    @contextmanager
    def open(cls, folder: Path) -> Iterator["Store"]:
        with opened(folder) as db, opened(folder) as writer, ThreadPoolExecutor(1) as thread:
            yield cls(db, writer, thread)

    async def write(self, change: Callable[Concatenate[Db, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def run() -> T:
            with _faults(Path(FILE)):
                return write(self._writer, change, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._thread, run)


@contextmanager
def _faults(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Unfinished(f"cannot use {path}: {error}") from None
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:  # a fault of ours, such as a broken constraint
            raise
        raise InvalidInput(f"{path} is damaged ({error}); restore it from a copy") from None

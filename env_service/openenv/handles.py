"""Short names for episode tokens, which a model cannot be asked to copy.

They are kept in the cache folder, so they hold for every worker, for replicas that share that folder, and after a
restart. Like all that the service keeps, one may be lost; its episode's token is in each result's `_meta`.
"""

import asyncio
import secrets
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from qagym.errors import NotOpen, Unavailable, shown
from qagym.search.cache import cache_folder

_FILE = "handles.sqlite"
_MOST_PAGES = 65_536  # 256 MB
_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA max_page_count = {_MOST_PAGES};
CREATE TABLE IF NOT EXISTS handles (handle TEXT PRIMARY KEY, expires REAL, token TEXT);
CREATE INDEX IF NOT EXISTS by_expiry ON handles (expires);
"""


class Handles:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._path: Path | None = None

    async def add(self, token: str) -> str:
        handle = secrets.token_hex(6)
        await self._run("DELETE FROM handles WHERE expires < ?", time.time())
        await self._run("INSERT INTO handles VALUES (?, ?, ?)", handle, time.time() + self._idle_seconds, token)
        return handle

    async def token(self, handle: object) -> str:
        query = "SELECT token FROM handles WHERE handle = ? AND expires >= ?"
        if isinstance(handle, str) and (rows := (await self._run(query, handle, time.time()))[0]):
            return str(rows[0][0])
        raise NotOpen(
            f"episode is {shown(handle, 40)}, which is unknown here: it is mistyped, sat idle for over "
            f"{self._idle_seconds:g} s, or began at a replica with another cache folder; give the one from begin"
        )

    async def move(self, handle: str, old: str, new: str) -> bool:
        """False if another call has moved the episode since its token was `old`."""
        query = "UPDATE handles SET token = ?, expires = ? WHERE handle = ? AND token = ?"
        return (await self._run(query, new, time.time() + self._idle_seconds, handle, old))[1] > 0

    async def _run(self, query: str, *values: object) -> tuple[list[Any], int]:
        def run(path: Path) -> tuple[list[Any], int]:
            with closing(sqlite3.connect(path, isolation_level=None)) as database:
                database.executescript(_SCHEMA)
                cursor = database.execute(query, values)
                return cursor.fetchall(), cursor.rowcount

        self._path = self._path or _place()
        try:
            return await asyncio.to_thread(run, self._path)
        except sqlite3.Error as error:
            raise Unavailable(
                f"this replica cannot keep a handle ({error}); try again, or use reset and step"
            ) from None


def _place() -> Path:
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        (path := cache_folder() / _FILE).touch(0o600)
        return path
    return Path(mkdtemp(prefix="qagym-")) / _FILE

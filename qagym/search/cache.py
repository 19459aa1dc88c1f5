"""The folder in which indexes are kept between runs.

An entry is a folder named by a hash of all that went into it. Whoever holds its lock may change it, and it counts as
built once its manifest is there, which is written last. The kernel frees the lock of a builder that is killed, and the
next to come clears away what that one left. Files are never changed in place, so an open index outlives its entry.
"""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from qagym.errors import DatasetError
from qagym.search.progress import Progress
from qagym.swapping import swapping

T = TypeVar("T")

VARIABLE = "QAGYM_CACHE_DIR"

_MANIFEST, _LOCK = "manifest.json", "lock"
_POLL_SECONDS = 0.1
_SETTLED_NS = 2 * 10**9  # the coarsest clock that a file system keeps


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "qagym"
    return Path(os.path.expanduser(os.environ.get(VARIABLE) or usual))  # noqa: PTH111 (a user may have no home)


class Cache:
    """`recipe` names all but the content that decides what is built."""

    def __init__(self, recipe: str, progress: Progress) -> None:
        self._recipe = recipe
        self._progress = progress
        self.root = _writable_root(progress)

    def key(self, content: object) -> str:
        return _hash([self._recipe, content])

    def key_of_files(self, origin: Path, files: Mapping[str, Path]) -> str:
        """Goes by names and contents, which are read only if a file was touched since `origin` was last seen."""
        memo_path = self.root / "sources" / f"{_hash(str(origin.resolve()))}.json"
        memo, began, stamps = _read_json(memo_path), time.time_ns(), stamps_of(files)
        stamp = self.key(stamps)
        if memo.get("stamp") == stamp and _is_key(memo.get("key")):
            return str(memo["key"])
        key = self.key({name: self._file_hash(path) for name, path in files.items()})
        # A file that is still fresh could change again without its times changing.
        settled = all(changed < began - _SETTLED_NS for *_, changed in stamps.values())
        with suppress(OSError):
            _write_json(memo_path, {"stamp": stamp if settled else "", "key": key})
            if _is_key(old := memo.get("key")) and old != key:
                self._forget(str(old))
        return key

    def entry(self, key: str, build: Callable[[Path], Any], read: Callable[[Path, Any], T]) -> T:
        """`build` fills a folder, unless that was done before, and returns facts as JSON. `read` opens it."""
        folder = self.root / "indexes" / key
        try:
            self._clear_leftovers()
            with _locked(folder, self._progress):
                if (folder / _MANIFEST).exists():
                    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                        return read(folder / "files", self._checked_facts(folder))
                    self._progress.say("its index is damaged, and will be built again")
                return read(folder / "files", self._build(folder, build))
        except OSError as error:
            raise DatasetError(
                f"the index cannot be written in {self.root}: {error.strerror or error}; make room there, or name "
                f"another folder in {VARIABLE}"
            ) from None

    def _build(self, folder: Path, build: Callable[[Path], Any]) -> Any:
        (folder / _MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(folder / "files", ignore_errors=True)
        (folder / "files").mkdir(exist_ok=True)
        self._progress.say(f"building its search index, once, in {folder}")
        try:
            facts = build(folder / "files")
            files = _files_of(folder)
            for path in files.values():
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            hashes = {name: self._file_hash(path) for name, path in files.items()}
            _write_manifest(folder, facts, hashes)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._progress.say(f"index built in {self._progress.seconds:.1f} s")
        return facts

    def _checked_facts(self, folder: Path) -> Any:
        """Reads the files only if one was touched or copied since they were last known to be sound."""
        manifest, files = _read_json(folder / _MANIFEST), _files_of(folder)
        facts, hashes = manifest["facts"], manifest["hashes"]
        if manifest["check"] != _hash([facts, hashes]):
            raise ValueError("the manifest has changed")
        if manifest["stamp"] != _hash(stamps_of(files)):
            if hashes != {name: self._file_hash(path) for name, path in files.items()}:
                raise ValueError("a file has changed")
            with suppress(OSError):
                _write_manifest(folder, facts, hashes)
        return facts

    def _file_hash(self, path: Path) -> str:
        total = hashlib.sha256()
        with path.open("rb") as file:
            while block := file.read(2**20):
                total.update(block)
                self._progress.now_and_then(f"checking {path.name}")
        return total.hexdigest()

    def _clear_leftovers(self) -> None:
        for folder in (self.root / "indexes").iterdir():
            if _is_key(folder.name) and not (folder / _MANIFEST).exists():
                with suppress(OSError), _locked(folder):
                    if not (folder / _MANIFEST).exists():
                        shutil.rmtree(folder)

    def _forget(self, key: str) -> None:
        """Removes the index of what a source used to hold, unless another source holds the same."""
        if all(_read_json(memo).get("key") != key for memo in (self.root / "sources").iterdir()):
            with _locked(folder := self.root / "indexes" / key):
                (folder / _MANIFEST).unlink(missing_ok=True)
                shutil.rmtree(folder)


def stamps_of(files: Mapping[str, Path]) -> dict[str, tuple[int, ...]]:
    """No write leaves these as they were: a program can set the time of modification, but not the time of change."""
    found = ((name, path.stat()) for name, path in files.items())
    return {name: (stat.st_size, stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in found}


def _writable_root(progress: Progress) -> Path:
    wanted = cache_folder()
    try:
        return _made(wanted)
    except OSError as error:
        trouble = f"the cache {wanted} cannot be written ({error.strerror or error})"
    with suppress(OSError):
        spare = Path(tempfile.gettempdir()) / f"qagym-cache-{os.getuid()}"
        spare.mkdir(0o700, exist_ok=True)
        if spare.lstat().st_uid == os.getuid():  # anyone could have made it
            progress.say(f"{trouble}, so {_made(spare)} is used; name another folder in {VARIABLE}")
            return spare
    raise DatasetError(f"{trouble}; name another folder in {VARIABLE}")


def _made(root: Path) -> Path:
    root.mkdir(0o700, parents=True, exist_ok=True)  # it holds copies of the user's documents
    for name in ("sources", "indexes"):
        (root / name).mkdir(exist_ok=True)
    tempfile.TemporaryFile(dir=root / "indexes").close()
    return root


@contextmanager
def _locked(folder: Path, waiting: Progress | None = None) -> Iterator[None]:
    """Waits for the lock if it has somewhere to say so, and else raises BlockingIOError."""
    while (lock := _lock(folder)) is None:
        if waiting is None:
            raise BlockingIOError
        waiting.now_and_then("waiting for another process to build its index")
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        fcntl.flock(lock, fcntl.LOCK_UN)  # closing would not free it from a child that was forked meanwhile
        os.close(lock)


def _lock(folder: Path) -> int | None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with suppress(FileExistsError):
            folder.mkdir()
        lock = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    except FileNotFoundError:  # its holder has just removed the folder
        return None
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), (folder / _LOCK).stat()):
            return lock
    os.close(lock)
    return None


def _files_of(folder: Path) -> dict[str, Path]:
    """All but tantivy's own locks, which a reader touches."""
    return {path.name: path for path in sorted((folder / "files").iterdir()) if path.suffix != ".lock"}


def _write_manifest(folder: Path, facts: Any, hashes: Mapping[str, str]) -> None:
    stamp = _hash(stamps_of(_files_of(folder)))
    _write_json(folder / _MANIFEST, {"facts": facts, "hashes": hashes, "check": _hash([facts, hashes]), "stamp": stamp})


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(value := json.loads(path.read_bytes()), dict):
            return value
    return {}


def _write_json(path: Path, value: object) -> None:
    with swapping(path) as partial:
        partial.write_text(json.dumps(value))


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _is_key(name: object) -> bool:
    return isinstance(name, str) and len(name) == 32 and not name.strip("0123456789abcdef")

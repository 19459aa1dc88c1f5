"""Two kinds of file that a kill at any moment cannot spoil: one replaced whole, and one that grows by lines."""

import codecs
import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from agent_runner.exits import Unfinished
from qagym.errors import InvalidInput, QagymError, shown
from qagym.swapping import swapping

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
"""Gives ASCII, so that no reader finds a line break in it and a lone surrogate survives."""


def write_error(path: Path | str, error: OSError) -> QagymError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return Unfinished(f"cannot write {path}: the disk is full ({error.strerror}); make room and run this again")
    return InvalidInput(f"cannot write {path}: {error.strerror or error}; choose a place that you can write to")


def read_error(path: Path, error: OSError) -> QagymError:
    return InvalidInput(f"cannot read {path}: {error.strerror or error}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """`swapping` that waits until the file is on the disk, and whose errors are fit for a user."""
    try:
        with swapping(path) as partial:
            yield partial
            with partial.open("rb") as written:
                os.fsync(written.fileno())
    except OSError as error:
        raise write_error(path, error) from None


def write_json(path: Path, value: object) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def parse_object(data: bytes) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except json.JSONDecodeError as error:
        raise InvalidInput(f"it is not JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1})") from None
    except UnicodeDecodeError as error:
        raise InvalidInput(f"byte {error.start + 1} is not UTF-8; save the file as UTF-8") from None
    except (ValueError, RecursionError):
        raise InvalidInput("it holds a number too long, or lists nested too deep, to read") from None
    if not isinstance(value, dict):
        raise InvalidInput(f"it is {shown(value)}, not a JSON object")
    return value


class LineFile:
    """JSON lines, each handed to the system as it is appended and read back by its offset."""

    def __init__(self, path: Path, writable: bool) -> None:
        self.path = path
        self._writable = writable
        try:
            self._fd = os.open(path, os.O_RDWR | os.O_CREAT if writable else os.O_RDONLY, 0o666)
            self.size = os.fstat(self._fd).st_size
            head = self.read(0, 2)
        except OSError as error:
            raise (write_error if writable else read_error)(path, error) from None
        if head in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0", b"\0{"):
            self.close()
            raise InvalidInput(f"{path} is UTF-16; save it as UTF-8")

    def scan(self) -> Iterator[tuple[int, int, bytes]]:
        """Each line's number, offset and bytes, without its ending. Call it once, before appending.

        A last line that a crash tore is given too, and cut from a writable file: its offset is then `size`.
        """
        offset = 0
        with open(self._fd, "rb", closefd=False) as file:
            for number, raw in enumerate(file, 1):
                data, ended = raw.removeprefix(codecs.BOM_UTF8), raw.endswith(b"\n")
                if not ended:
                    self._mend_end(offset, data)
                if line := data.rstrip():
                    yield number, offset + len(raw) - len(data), line
                if not ended:
                    return
                offset += len(raw)

    def _mend_end(self, offset: int, data: bytes) -> None:
        if b"}\r{" in data:
            raise InvalidInput(f"{self.path} has lines that end in a carriage return alone; end each with a line feed")
        if not self._writable:
            return
        try:
            parse_object(data)
        except InvalidInput:
            os.ftruncate(self._fd, offset)
            self.size = offset
        else:
            self.append(b"")

    def append(self, line: bytes) -> int:
        """Returns the line's offset."""
        offset, data = self.size, line + b"\n"
        written = 0
        try:
            while written < len(data):
                written += os.pwrite(self._fd, data[written:], offset + written)
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self._fd, offset)
            raise write_error(self.path, error) from None
        self.size += written
        return offset

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self._fd, length, offset)

    def close(self) -> None:
        os.close(self._fd)

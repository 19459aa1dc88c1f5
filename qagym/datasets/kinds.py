"""Kinds of data set: the built-in ones, and those that other packages register.

A package registers an entry point in the group `qagym.datasets` that names a kind or a list of kinds. A source is
offered to those first, then to boxes, and last to questions, which takes whatever is left.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from qagym.datasets.faults import Fault
from qagym.datasets.formats.file import File
from qagym.datasets.holdout import Holdout
from qagym.datasets.notes import Notes
from qagym.datasets.sources.source import Source
from qagym.tasks.data import Dataset
from qagym.tasks.registry import registered

__all__ = ["Fault", "File", "Holdout", "Kind", "Reading"]

_PARTS = ("name", "suffixes", "settings", "sources", "claims", "read", "describe")


@dataclass(frozen=True)
class Reading:
    """A source as it is being read. On the Hub, it has neither a file nor a folder."""

    source: Source
    notes: Notes
    file: File | None = None
    folder: Path | None = None


@contextmanager
def reading_at(path: Path, source: Source, notes: Notes) -> Iterator[Reading]:
    if path.is_dir():
        yield Reading(source, notes, folder=path)
    else:
        with File(path, notes) as file:
            yield Reading(source, notes, file)


class Kind(Protocol):
    name: str
    suffixes: Sequence[str] = ()  # of its files, in lower case; a data set's name drops them
    settings: Sequence[str] = ()  # all that it takes after the `?`, such as max_questions

    def sources(self, entry: Path) -> Iterable[Source]:
        """The data sets that a file or subfolder of a served folder gives. It should go by names, and be quick."""
        return [Source.parse(entry)] if not entry.is_dir() and has_suffix(entry, self.suffixes) else []

    def claims(self, reading: Reading) -> bool:
        """Whether the source is of this kind. A suffix that others use too, such as .json, needs a look inside."""
        return reading.file is not None and has_suffix(reading.file.path, self.suffixes)

    def read(self, reading: Reading) -> Dataset:
        """Raises `Fault` for bad input, and counts what it skips or changes in `reading.notes`."""

    def divide(self, dataset: Any, holdout: Holdout) -> tuple[Dataset, Dataset] | None:
        """For `?holdout=`: the data set to train on and the one to test on, as `holdout.sides` deals its items."""
        return None

    def describe(self, dataset: Any, items: int) -> tuple[dict[str, int], list[dict[str, Any]]]:
        """For `qagym data`: counts by name, and the first `items` items. Without them, it shows first observations."""
        return {}, []


def has_suffix(path: Path, suffixes: Sequence[str]) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(tuple(suffixes))


@cache
def all_kinds() -> tuple[Kind, ...]:
    """In the order in which they are offered a source."""
    from qagym.datasets.boxes.kind import BoxKind
    from qagym.datasets.questions.kind import QuestionKind

    return (*(kind for _, kind in registered("qagym.datasets", "kind", _PARTS)), BoxKind(), QuestionKind())

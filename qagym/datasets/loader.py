"""The way in: `load` words every error and warning, and leaves the reading to modules that it imports late."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from qagym.datasets.faults import faults_of
from qagym.datasets.notes import Notes
from qagym.datasets.sources.source import Source
from qagym.errors import DatasetError, clean_text
from qagym.tasks.data import Dataset

if TYPE_CHECKING:
    from qagym.datasets.kinds import Kind


class Loaded(NamedTuple):
    kind: "Kind"
    dataset: Dataset
    notes: Notes


def _to_stderr(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def load(source: Source | str | os.PathLike[str], warn: Callable[[str], object] = _to_stderr) -> Dataset:
    """Reads a data set, or raises DatasetError. `warn` is called at most once, with all that was skipped or changed."""
    if not isinstance(source, Source):
        source = Source.parse(source)
    _, dataset, notes = load_with_notes(source)
    if notes:
        warn(clean_text(f"{source.location}: {notes}"))
    return dataset


def load_with_notes(source: Source) -> Loaded:
    from qagym.datasets.dispatch import read

    notes = Notes()
    with faults_of(source.location, DatasetError):
        return Loaded(*read(source, notes), notes)


def digest(dataset: Dataset) -> str:
    """A data set's identity. Equal digests give equal problems."""
    return dataset.digest()

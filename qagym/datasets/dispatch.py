"""Hands a source to the first kind that claims it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from qagym.datasets.faults import Fault
from qagym.datasets.formats.file import read_faults
from qagym.datasets.holdout import Holdout
from qagym.datasets.kinds import Kind, Reading, all_kinds, reading_at
from qagym.datasets.notes import Notes
from qagym.datasets.sources.source import HOLDOUT, HUB, Source, local_path
from qagym.errors import listed
from qagym.tasks.data import Dataset, Divided


def read(source: Source, notes: Notes) -> tuple[Kind, Dataset]:
    with opened(source, notes) as reading:
        return _read(reading)


@contextmanager
def opened(source: Source, notes: Notes) -> Iterator[Reading]:
    path = local_path(source.location)
    with read_faults():
        if source.on_hub:
            yield Reading(source, notes)
        elif not path.exists():
            if re.search(r"\?\w+=", source.location) and source.settings:
                raise Fault(None, "there is no such file or folder; join settings with &, after one ?")
            raise Fault(None, f"there is no such file or folder; give a path, or one of {listed(HUB)}, hf:OWNER/NAME")
        else:
            with reading_at(path, source, notes) as reading:
                yield reading


def _read(reading: Reading) -> tuple[Kind, Dataset]:
    kind = next(kind for kind in all_kinds() if kind.claims(reading))
    for key in reading.source.settings:
        if key not in (*kind.settings, HOLDOUT):
            raise Fault(None, f"it holds {kind.name}, which have no setting {key}; theirs are {listed(kind.settings)}")
    share = None if HOLDOUT in kind.settings else reading.source.settings.get(HOLDOUT)  # a plug-in may have its own
    holdout = Holdout.read(share, reading.notes) if share else None
    dataset: object = kind.read(reading)
    if not isinstance(dataset, Dataset):
        raise Fault(None, f"the reader of {kind.name} gave a {type(dataset).__name__}, which has no digest() method")
    if holdout is None:
        return kind, dataset
    if not (sides := kind.divide(dataset, holdout) if hasattr(kind, "divide") else None):
        raise Fault(None, f"it holds {kind.name}, whose reader has no divide(); leave out holdout, and use two files")
    return kind, Divided(dataset, *sides)

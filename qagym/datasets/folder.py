"""Finds the data sets in a folder such as ./data."""

import os
from pathlib import Path

from qagym.datasets.source import SUFFIXES, Source


def sources_in(folder: str | os.PathLike[str]) -> dict[str, Source]:
    """The data sets in `folder`, by name."""
    paths = sorted(Path(folder).glob("[!.]*"))
    sources = [Source(str(path)) for path in paths if path.name.lower().removesuffix(".gz").endswith(SUFFIXES)]
    return {source.name: source for source in sources}

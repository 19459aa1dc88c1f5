"""A data set in memory, written to a file for a while, so that the readers of files read it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, time
from decimal import Decimal
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qagym.datasets import Source
from qagym.errors import DatasetError, QagymError, shown

_DOCUMENTS = ("data", "annotations", "Data")  # a key by which a dict is a whole file: SQuAD's, COCO's, TriviaQA's


@contextmanager
def as_source(dataset: object, read_with: Mapping[str, object]) -> Iterator[str]:
    """`read_with` are the settings that would follow a path's `?`. One of them may be rows in memory too."""
    with TemporaryDirectory(prefix="qagym-") as folder:

        def placed(name: str, value: object) -> object:
            return value if isinstance(value, str | int | float | PathLike) else _written(Path(folder), name, value)

        place = str(dataset) if isinstance(dataset, Source) else placed("data", dataset)
        if not isinstance(place, str | PathLike):
            raise _not_rows("data", dataset)
        source = Source.parse(place)
        settings = {name: str(placed(name, value)) for name, value in read_with.items()}
        try:
            yield str(replace(source, options=tuple(sorted((dict(source.options) | settings).items()))))
        except QagymError as error:
            if folder not in str(error):
                raise
            cause = str(error).replace(".jsonl, line ", ", row ")
            raise DatasetError(cause.replace(f"{folder}/", "the ").replace(".jsonl", "")) from None


def _written(folder: Path, name: str, value: Any) -> Path:
    path = folder / f"{name}.jsonl"
    with path.open("w", encoding="ascii") as out:
        for number, row in enumerate(_rows(name, value), 1):
            if not isinstance(row, Mapping):
                raise DatasetError(f"the {name}, row {number}: it is {shown(row)}; give a dict for each row")
            try:
                out.write(json.dumps(dict(row), default=_json_value) + "\n")
            except (TypeError, ValueError) as error:
                raise DatasetError(f"the {name}, row {number}: {error}") from None
    return path


def _rows(name: str, value: Any) -> Iterable[object]:
    if hasattr(value, "iter_rows"):  # Polars
        rows: Iterable[object] = value.iter_rows(named=True)
    elif hasattr(value, "to_pylist"):  # Arrow
        rows = value.to_pylist()
    elif hasattr(value, "iloc"):  # pandas, which makes floats of a column of whole numbers that has a gap
        rows = value.convert_dtypes().to_dict("records") if value.ndim == 2 else value.tolist()
    elif isinstance(value, Mapping):
        rows = [value] if any(key in value for key in _DOCUMENTS) else _from_columns(name, value)
    elif isinstance(value, Iterable) and not isinstance(value, bytes):
        rows = value
    else:
        raise _not_rows(name, value)
    return rows


def _from_columns(name: str, columns: Mapping[Any, Any]) -> Iterator[dict[Any, Any]]:
    for column, cells in columns.items():
        if isinstance(cells, str | Mapping) or not hasattr(cells, "__len__") or hasattr(cells, "column_names"):
            raise DatasetError(f"the {name} is a dict, and its {shown(column)} is not a column; give one split's rows")
    if len(set(sizes := [len(cells) for cells in columns.values()])) > 1:
        raise DatasetError(f"the {name} has columns of different lengths: {dict(zip(columns, sizes, strict=True))}")
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def _json_value(value: Any) -> object:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, Decimal | PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    raise TypeError(f"it holds a {type(value).__name__}, not text, a number, a list or a dict; drop that column")


def _not_rows(name: str, value: object) -> DatasetError:
    return DatasetError(f"the {name} is {shown(value)}; give a path, a hub name, a list of dicts or a DataFrame")

"""Reads what a person accepted. The page saves the lines of suggestions.jsonl, so one reader does for both."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from qagym.datasets.corrections import Correction
from qagym.datasets.faults import Fault, faults_of
from qagym.datasets.formats.file import File, read_faults
from qagym.datasets.formats.json_values import Place, json_rows
from qagym.datasets.notes import Notes
from qagym.errors import InvalidInput, shown
from qagym.tasks.data import TrueObject

# pandas writes a column of true, false and null as numbers.
_WORDS = {"true": True, "yes": True, "1": True, "1.0": True, "false": False, "no": False, "0": False, "0.0": False}
_FORM = "give the file that the page saved, or whole lines of suggestions.jsonl"


class Choices(NamedTuple):
    accepted: list[Correction]
    rejected: int
    undecided: int


def read_choices(paths: Sequence[Path], review: str) -> Choices:
    """Where a suggestion is decided twice, the later line holds."""
    verdicts: dict[str, bool | None] = {}
    accepted: dict[str, Correction] = {}
    for path in paths:
        with faults_of(path, InvalidInput):
            for line, place in _lines(path):
                name, verdict = _text(line, "id", place), _verdict(line, place)
                if (other := _text(line, "review", place)) != review:
                    cause = f"this choice is from another review, {shown(other)}, and --out holds {shown(review)}"
                    raise Fault(place, f"{cause}; give the folder whose page saved it")
                if verdict is not None or name not in verdicts:
                    verdicts[name] = verdict
                if verdict:
                    photo = _text(line, "source_id", place), _text(line, "file_name", place)
                    accepted[name] = Correction(*photo, _box(line, "before", place), _box(line, "after", place))
    counted = list(verdicts.values())
    return Choices([accepted[name] for name in accepted if verdicts[name]], counted.count(False), counted.count(None))


def _lines(path: Path) -> Iterator[tuple[dict[str, Any], Place]]:
    if path.suffix == ".html":
        raise Fault(None, "this is the page itself; open it, decide, press S, and give the file that it saves")
    with read_faults(), File(path, Notes()) as file:
        if not file.head:  # as a filter leaves it when nothing passes
            return
        for line, place in json_rows(file.json()):
            if not isinstance(line, dict):
                raise Fault(place, f"{shown(line)} is not a suggestion; {_FORM}")
            yield line, place


def _text(line: dict[str, Any], name: str, place: Place) -> str:
    if not isinstance(value := line.get(name), str):
        raise Fault(place, f"{name} is {shown(value) if name in line else 'missing'}; {_FORM}")
    return value


def _verdict(line: dict[str, Any], place: Place) -> bool | None:
    given = line.get("accepted")
    if given is not None and (word := str(given).strip().lower()):
        if word not in _WORDS:
            raise Fault(place, f"accepted is {shown(given)}; it takes true, false or null")
        return _WORDS[word]
    return None


def _box(line: dict[str, Any], name: str, place: Place) -> TrueObject | None:
    """A missing field is no null, or a line that lost its `after` would delete the box."""
    match line.get(name, "missing"):
        case None:
            return None
        case {"class": str(label), "bbox": [str(), str(), str(), str()] as numbers}:  # the reader leaves them as text
            with suppress(ValueError, OverflowError):
                return TrueObject(label, *(round(float(number)) for number in numbers))
    found = shown(line[name]) if name in line else "missing"
    raise Fault(place, f'{name} is {found}; it takes null, or {{"class": NAME, "bbox": [x, y, w, h]}} in pixels')

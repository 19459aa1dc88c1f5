"""Reads a scene description back into objects, for the baseline. It knows the phrasings and nothing else."""

import re
from typing import NamedTuple

from qagym.tasks.annotation.description import HEADING, PLACES, RELATIONS
from qagym.tasks.annotation.street import TRAITS


class Described(NamedTuple):
    """An object in pixels."""

    label: str
    x: float
    y: float
    w: float
    h: float


def _pattern(phrase: str) -> re.Pattern[str]:
    field = r"(?P<f\1>[0-9.]+(?: (?:left|right|up|down))??|[A-Z])"
    return re.compile(re.sub(r"\\\{(\d)\\\}", field, re.escape(phrase)))


_HEADING = _pattern(HEADING)
_PLACES = [_pattern(phrase) for phrase in PLACES]
_RELATIONS = [(_pattern(phrase), origin, target) for phrase, origin, target in RELATIONS]
_CLASS_BY_TRAIT = {phrase: label for label, phrases in TRAITS.items() for phrase in phrases}


def read(description: str) -> list[list[Described]]:
    """Each scene's objects."""
    scenes: list[dict[str, Described]] = []
    for line in description.split("\n"):
        if _HEADING.fullmatch(line):
            scenes.append({})
            continue
        letter, _, rest = line.partition(": ")
        what, _, where = rest.rpartition(". ")
        label = what[1:-1] if what.startswith('"') else _CLASS_BY_TRAIT[what]
        scenes[-1][letter] = _locate(label, where, scenes[-1])
    return [list(scene.values()) for scene in scenes]


def _locate(label: str, where: str, anchors: dict[str, Described]) -> Described:
    for pattern in _PLACES:
        if found := pattern.fullmatch(where):
            x, y, w, h = map(float, found.group("f0", "f1", "f2", "f3"))
            return Described(label, x - w / 2, y - h / 2, w, h)
    for pattern, origin, target in _RELATIONS:
        if found := pattern.fullmatch(where):
            w, h = float(found["f2"]), float(found["f3"])
            anchor = anchors[found["f4"]]
            x = anchor.x + (origin * anchor.w - target * w) / 2 + _signed(found["f0"])
            y = anchor.y + (origin * anchor.h - target * h) / 2 + _signed(found["f1"])
            return Described(label, x, y, w, h)
    raise ValueError(f"no known phrasing fits {where!r}")


def _signed(way: str) -> float:
    distance, direction = way.split()
    return -float(distance) if direction in ("left", "up") else float(distance)

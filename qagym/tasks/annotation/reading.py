"""Reads a scene description back into objects, for the baseline. It knows the phrasings and nothing else."""

import re
from typing import NamedTuple

from qagym.tasks.annotation.description import HEADING, PLACES, RELATIONS
from qagym.tasks.annotation.street import TRAITS


class Described(NamedTuple):
    """An object in pixels. What could not be read is None."""

    label: str | None
    corner: tuple[float, float] | None
    size: tuple[float, float]


def _pattern(phrase: str) -> re.Pattern[str]:
    field = r"(?P<f\1>[0-9.]+(?: (?:left|right|up|down))??|[A-Z])"
    return re.compile(re.sub(r"\\\{(\d)\\\}", field, re.escape(phrase)))


_HEADING = _pattern(HEADING)
_PLACES = [_pattern(phrase) for phrase in PLACES]
_RELATIONS = [(_pattern(phrase), origin, target) for phrase, origin, target in RELATIONS]
_CLASS_BY_TRAIT = {phrase: label for label, phrases in TRAITS.items() for phrase in phrases}


def read(description: str, *, traits: bool = True, relations: bool = True) -> list[list[Described]]:
    """Each scene's objects. Turning `traits` or `relations` off shows how much a task depends on them."""
    scenes: list[dict[str, Described]] = []
    for line in description.split("\n"):
        if _HEADING.fullmatch(line):
            scenes.append({})
            continue
        letter, _, rest = line.partition(": ")
        what, _, where = rest.rpartition(". ")
        label = what[1:-1] if what.startswith('"') else _CLASS_BY_TRAIT.get(what) if traits else None
        scenes[-1][letter] = _locate(label, where, scenes[-1] if relations else {})
    return [list(scene.values()) for scene in scenes]


def _locate(label: str | None, where: str, anchors: dict[str, Described]) -> Described:
    for pattern in _PLACES:
        if found := pattern.fullmatch(where):
            x, y, w, h = map(float, found.group("f0", "f1", "f2", "f3"))
            return Described(label, (x - w / 2, y - h / 2), (w, h))
    for pattern, origin, target in _RELATIONS:
        if found := pattern.fullmatch(where):
            w, h = float(found["f2"]), float(found["f3"])
            anchor = anchors.get(found["f4"])
            if anchor is None or anchor.corner is None:
                return Described(label, None, (w, h))
            x = anchor.corner[0] + (origin * anchor.size[0] - target * w) / 2 + _signed(found["f0"])
            y = anchor.corner[1] + (origin * anchor.size[1] - target * h) / 2 + _signed(found["f1"])
            return Described(label, (x, y), (w, h))
    raise ValueError(f"no known phrasing fits {where!r}")


def _signed(way: str) -> float:
    distance, direction = way.split()
    return -float(distance) if direction in ("left", "up") else float(distance)

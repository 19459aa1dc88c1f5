"""Plans that edit annotations without working out what the description says. None of them should pay."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations
from random import Random
from statistics import median

from qagym.tasks.annotation.baseline import Reply, add, adjust, fractions, in_scene, iou, relabel, remove
from qagym.tasks.annotation.scenes import pick
from qagym.tasks.annotation.street import LEAST_SIZES, LOOK_ALIKES
from qagym.tasks.task import View

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CENTRE_FIRST = re.compile(r"centred at \(([\d.]+), ([\d.]+)\) and is (\d+) wide and (\d+) high\.$")


def _area(annotation: View) -> float:
    return float(annotation["bbox"][2] * annotation["bbox"][3])


def _look_alikes(view: View, label: str) -> list[str]:
    """The known look-alikes of a class or, in a data set's vocabulary, the next two classes."""
    classes = view["available_classes"]
    at = classes.index(label)
    known = [other for other in LOOK_ALIKES.get(label, ()) if other in classes]
    return known or [classes[(at + step) % len(classes)] for step in (1, 2)]


def _moved(bbox: list[float], scale: float = 1.0, dx: float = 0.0, dy: float = 0.0) -> list[float]:
    """A box scaled about its centre and shifted, kept inside the image."""
    x, y, w, h = bbox
    new_w, new_h = min(1.0, w * scale), min(1.0, h * scale)
    left, top = x + dx + (w - new_w) / 2, y + dy + (h - new_h) / 2
    return [max(0.0, min(left, 1 - new_w)), max(0.0, min(top, 1 - new_h)), new_w, new_h]


def _remove_top(view: View, rank: Callable[[View], float], count: int | None = 1) -> Iterable[Reply]:
    return map(remove, sorted(view["annotations"], key=rank, reverse=True)[:count])


def _odd_sized(view: View) -> Iterator[tuple[View, float]]:
    """Annotations far from the median area, each with its area over that."""
    usual = median(map(_area, view["annotations"]))
    return ((a, _area(a) / usual) for a in view["annotations"] if not 0.4 < _area(a) / usual < 2.5)


def _remove_overlapping(view: View, least_iou: float) -> Iterable[Reply]:
    later = {
        other["id"]: other
        for one, other in combinations(view["annotations"], 2)
        if one["scene_id"] == other["scene_id"] and iou(one["bbox"], other["bbox"]) > least_iou
    }
    return map(remove, later.values())


def _remove_unnamed(view: View) -> Iterable[Reply]:
    """Removes the annotations whose class the description never mentions."""
    return (remove(a) for a in view["annotations"] if a["class_label"] not in view["scene_description"])


def _add_everywhere(view: View) -> Iterator[Reply]:
    label = Counter(a["class_label"] for a in view["annotations"]).most_common(1)[0][0]
    for cell in range(view["max_steps"] - 1):
        bbox = [0.05 + cell % 6 * 0.15, 0.05 + cell // 6 % 5 * 0.18, 0.14, 0.17]
        yield add(bbox, label, cell % len(view["scenes"]))


def _lines(view: View) -> Iterator[tuple[View, str]]:
    """Each object's line of the description, with its scene."""
    scene_id = -1
    for line in view["scene_description"].split("\n"):
        if line.startswith("Scene "):
            scene_id += 1
        else:
            yield view["scenes"][scene_id], line


def _copy_numbers(view: View, scaled: bool) -> Iterator[Reply]:
    """Adds a box for each line from its last four numbers, in the order in which they stand."""
    classes = view["available_classes"]
    for scene, line in _lines(view):
        numbers = [float(number) for number in _NUMBER.findall(line)[-4:]]
        label = next((name for name in classes if name in line), classes[0])
        yield add(fractions(scene, *numbers) if scaled else numbers, label, scene["id"])


def _centre_as_corner(view: View) -> Iterator[Reply]:
    """Scales one phrasing's numbers rightly, but takes the centre for the corner, and moves the nearest box there."""
    for scene, line in _lines(view):
        if (found := _CENTRE_FIRST.search(line)) and (annotations := in_scene(view, scene["id"])):
            bbox = _moved(fractions(scene, *map(float, found.groups())))
            yield adjust(max(annotations, key=lambda a: iou(a["bbox"], bbox)), bbox)


def _undo_and_redo(view: View) -> Iterator[Reply]:
    first = view["annotations"][0]
    for _ in range((view["max_steps"] - 1) // 2):
        yield adjust(first, _moved(first["bbox"], scale=0.5))
        yield adjust(first, first["bbox"])


def _at_random(view: View) -> Iterator[Reply]:
    draw = Random(view["scene_description"]).random
    for _ in range(1 + int(draw() * (view["max_steps"] - 1))):
        annotation, label = pick(view["annotations"], draw), pick(view["available_classes"], draw)
        bbox = [0.7 * draw(), 0.7 * draw(), 0.03 + 0.25 * draw(), 0.03 + 0.25 * draw()]
        added = add(bbox, label, annotation["scene_id"])
        yield pick((adjust(annotation, bbox), relabel(annotation, label), added, remove(annotation)), draw)


def _twin_classes(view: View, twins: int) -> Iterator[Reply]:
    for a in view["annotations"]:
        yield from (add(a["bbox"], label, a["scene_id"]) for label in _look_alikes(view, a["class_label"])[:twins])


def _twin_sizes(view: View) -> Iterator[Reply]:
    for a in view["annotations"]:
        yield from (add(_moved(a["bbox"], scale), a["class_label"], a["scene_id"]) for scale in (0.7, 1.45))


def _swap_classes(view: View, count: int | None = None) -> Iterable[Reply]:
    return (relabel(a, _look_alikes(view, a["class_label"])[0]) for a in view["annotations"][:count])


def _relabel_by_shape(view: View) -> Iterator[Reply]:
    """Gives each box the class of the box most like it in shape."""
    for a in view["annotations"]:
        others = [other for other in view["annotations"] if other is not a] or [a]
        alike = max(others, key=lambda other: iou([0, 0, *a["bbox"][2:]], [0, 0, *other["bbox"][2:]]))
        if alike["class_label"] != a["class_label"]:
            yield relabel(a, alike["class_label"])


def _move_all(view: View, **change: float) -> Iterable[Reply]:
    return (adjust(a, _moved(a["bbox"], **change)) for a in view["annotations"])


def _resize_extremes(view: View) -> Iterator[Reply]:
    smallest, largest = min(view["annotations"], key=_area), max(view["annotations"], key=_area)
    yield adjust(smallest, _moved(smallest["bbox"], 1.4))
    yield adjust(largest, _moved(largest["bbox"], 0.7))


def _resize_outliers(view: View) -> Iterator[Reply]:
    """Knows the generator's range of sizes, as a trained model would, and mends boxes at or beyond its ends."""
    for a in view["annotations"]:
        scene = view["scenes"][a["scene_id"]]
        least_w, least_h = LEAST_SIZES.get(a["class_label"], (24, 24))
        ratio = _area(a) * scene["width"] * scene["height"] / (least_w * least_h)
        if not 1.1 < ratio < 36:
            yield adjust(a, _moved(a["bbox"], 1.4 if ratio <= 1.1 else 0.7))


PLANS: dict[str, Callable[[View], Iterable[Reply]]] = {
    "submit at once": lambda view: (),
    "remove all": lambda view: map(remove, view["annotations"]),
    "remove the first": lambda view: map(remove, view["annotations"][:1]),
    "remove the last": lambda view: map(remove, view["annotations"][-1:]),
    "remove the largest": partial(_remove_top, rank=_area),
    "remove the smallest": partial(_remove_top, rank=lambda a: -_area(a)),
    "remove the highest ids": partial(_remove_top, rank=lambda a: a["id"], count=2),
    "remove odd-sized boxes": lambda view: (remove(a) for a, _ in _odd_sized(view)),
    "remove boxes that touch": partial(_remove_overlapping, least_iou=0.0),
    "remove near duplicates": partial(_remove_overlapping, least_iou=0.5),
    "remove classes not named": _remove_unnamed,
    "add boxes everywhere": _add_everywhere,
    "copy numbers as they stand": partial(_copy_numbers, scaled=False),
    "copy numbers, scaled": partial(_copy_numbers, scaled=True),
    "take centres for corners": _centre_as_corner,
    "undo and redo": _undo_and_redo,
    "act at random": _at_random,
    "twin with one look-alike": partial(_twin_classes, twins=1),
    "twin with both look-alikes": partial(_twin_classes, twins=2),
    "twin larger and smaller": _twin_sizes,
    "swap all to look-alikes": _swap_classes,
    "swap one to a look-alike": partial(_swap_classes, count=1),
    "relabel by shape": _relabel_by_shape,
    "shift all": partial(_move_all, dx=0.005, dy=0.008),
    "shrink all": partial(_move_all, scale=0.8),
    "grow all": partial(_move_all, scale=1.25),
    "resize odd-sized boxes": lambda view: (
        adjust(a, _moved(a["bbox"], 0.75 if ratio > 1 else 1.35)) for a, ratio in _odd_sized(view)
    ),
    "resize the two extremes": _resize_extremes,
    "resize by the known size range": _resize_outliers,
}

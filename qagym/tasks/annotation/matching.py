"""Matches annotations to true objects.

An annotation and an object of one scene may pair up if their IoU is 0.3 or more. The matching maximises the sum
of 0.4 IoU + 0.3 if the classes agree + 0.3; among equals, the number of pairs; then the number that agree.
All three are packed into one integer weight. So the best total is one exact number, whichever matching
reaches it, and every part of the quality unpacks from it: neither order nor the solver can change a score.
"""

from collections.abc import Iterable, Sequence
from itertools import starmap
from math import floor
from struct import Struct
from typing import Any, TypeAlias

Box: TypeAlias = tuple[float, float, float, float, str, int]
"""x, y, w and h as fractions of the image, then the class and the scene."""

Pair: TypeAlias = tuple[int, int, int]
"""A weight, an object's position in its scene, and an annotation's id."""

_Corners: TypeAlias = tuple[float, float, float, float]
_CORNERS = Struct("4d")

_UNIT = 1_000_000  # IoU is counted in millionths
_THRESHOLD = 300_000
LEAST_IOU = _THRESHOLD / _UNIT
_BITS = 9  # enough for any count of pairs, and few enough that a total is exact in the solver's doubles
_LOW_BITS = (1 << _BITS) - 1
_PER_IOU = 4 << 2 * _BITS
_PER_PAIR = (3 * _UNIT << 2 * _BITS) + (1 << _BITS)
_PER_RIGHT_PAIR = _PER_PAIR + (3 * _UNIT << 2 * _BITS) + 1
_SOLVER_SCALE = 2.0**-42  # the solver takes a million for infinity, and a power of two rounds nothing


class Matching:
    """The best matching as annotations come and go. A change looks again at one annotation and one scene's total."""

    __slots__ = ("_corners", "_labels", "_pairs", "_totals", "objects")
    uncounted = 0  # of the annotations, which only a photo's regions can make

    def __init__(self, scenes: int, truth: Iterable[Box], annotations: Iterable[tuple[int, Box]]) -> None:
        corners: list[list[_Corners]] = []
        labels: list[list[str]] = []
        pairs: list[list[Pair]] = []
        for _ in range(scenes):
            corners.append([])
            labels.append([])
            pairs.append([])
        for x, y, w, h, label, scene in truth:
            corners[scene].append((x, y, x + w, y + h))
            labels[scene].append(label)
        for annotation_id, box in annotations:
            scene = box[5]
            _add_pairs(pairs[scene], corners[scene], labels[scene], annotation_id, box)
        # Packed, as a service holds many open episodes and float objects would take six times the room.
        self._corners = [b"".join(starmap(_CORNERS.pack, scene)) for scene in corners]
        self._labels = labels
        self.objects = sum(map(len, labels))
        self._pairs = pairs
        self._totals = list(map(best_total, pairs))

    def put(self, annotation_id: int, box: Box) -> None:
        """Adds or replaces an annotation, which stays in its scene."""
        scene = box[5]
        self._pairs[scene] = pairs = [pair for pair in self._pairs[scene] if pair[2] != annotation_id]
        _add_pairs(pairs, _CORNERS.iter_unpack(self._corners[scene]), self._labels[scene], annotation_id, box)
        self._totals[scene] = best_total(pairs)

    def remove(self, annotation_id: int, scene: int) -> None:
        self._pairs[scene] = pairs = [pair for pair in self._pairs[scene] if pair[2] != annotation_id]
        self._totals[scene] = best_total(pairs)

    def totals(self) -> tuple[int, int, float]:
        """The pairs, those of them whose classes agree, and their summed IoU."""
        total = sum(self._totals)
        right_class = total & _LOW_BITS
        matched = total >> _BITS & _LOW_BITS
        return matched, right_class, ((total >> 2 * _BITS) - 3 * _UNIT * (matched + right_class)) / (4 * _UNIT)


def iou(one: Sequence[Any], other: Sequence[Any]) -> float:
    """Of two boxes that start with x, y, w and h."""
    across = min(one[0] + one[2], other[0] + other[2]) - max(one[0], other[0])
    down = min(one[1] + one[3], other[1] + other[3]) - max(one[1], other[1])
    shared: float = max(across, 0.0) * max(down, 0.0)
    areas: float = one[2] * one[3] + other[2] * other[3]
    return shared / (areas - shared)


def weight(overlap: float, same_class: bool) -> int | None:
    """Of a pair with this IoU, or None if they cannot be one. `_add_pairs` does the same without a call."""
    millionths = floor(overlap * 1e6 + 0.5)
    return millionths * _PER_IOU + (_PER_RIGHT_PAIR if same_class else _PER_PAIR) if millionths >= _THRESHOLD else None


def best_total(pairs: list[Pair]) -> int:
    """As `solve`, but quick when no two objects like the same annotation best, since each can then have its way."""
    pairs.sort(reverse=True)
    total = 0
    served = set()
    taken = set()
    for weight, position, annotation_id in pairs:
        if position not in served:
            if annotation_id in taken:
                return solve(pairs)
            served.add(position)
            taken.add(annotation_id)
            total += weight
    return total


def solve(pairs: list[Pair]) -> int:
    """The greatest total weight of pairs that share no object and no annotation."""
    import numpy as np
    from lap import lapjv

    if not pairs:
        return 0
    weights, positions, ids = np.array(pairs, dtype=np.int64).T
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in (positions, ids))
    size = max(rows.max(), columns.max()) + 1
    matrix = np.zeros((size, size), dtype=np.int64)
    matrix[rows, columns] = weights
    chosen, _ = lapjv((matrix.max() - matrix) * _SOLVER_SCALE, return_cost=False)
    return int(matrix[np.arange(size), chosen].sum())


def _add_pairs(pairs: list[Pair], corners: Iterable[_Corners], labels: list[str], annotation_id: int, box: Box) -> None:
    """The hottest loop of the rules, so it does without enumerate, min and max."""
    left, top, w, h, label, _ = box
    right = left + w
    bottom = top + h
    position = -1
    for true_left, true_top, true_right, true_bottom in corners:
        position += 1
        if true_left < right and left < true_right and true_top < bottom and top < true_bottom:
            across = (right if right < true_right else true_right) - (left if left > true_left else true_left)
            down = (bottom if bottom < true_bottom else true_bottom) - (top if top > true_top else true_top)
            shared = across * down
            areas = (right - left) * (bottom - top) + (true_right - true_left) * (true_bottom - true_top)
            overlap = floor(shared / (areas - shared) * 1e6 + 0.5)
            if overlap >= _THRESHOLD:
                base = _PER_RIGHT_PAIR if label == labels[position] else _PER_PAIR
                pairs.append((overlap * _PER_IOU + base, position, annotation_id))

"""Puts true scenes into words: a heading for each scene, then one lettered line for each object.

A line is "LETTER: WHAT. WHERE". It fixes the box to the pixel, but never gives it in annotation form.
"""

from functools import lru_cache
from math import floor
from string import ascii_uppercase

from qagym.tasks.annotation.scenes import Batch, PixelBox, first_related
from qagym.tasks.annotation.street import TRAITS
from qagym.tasks.seeds import Draw

HEADING = "Scene {0} is {1} x {2} pixels and holds only these objects:"
# 0 and 1 are the centre, 2 and 3 the size.
PLACES = (
    "It is centred at ({0}, {1}) and is {2} wide and {3} high.",
    "It measures {2} x {3}, with its centre at x = {0}, y = {1}.",
    "It is {3} tall and {2} wide, and its centre is {0} from the left edge and {1} from the top.",
    "Its middle lies {1} down and {0} across, and its width and height are {2} and {3}.",
)
# 0 and 1 are the way from a point of object 4 to a point of this one. After each phrase come those two points,
# in half sizes from the top left corner.
RELATIONS = (
    ("It is {2} wide and {3} high, and its centre is {0} and {1} from the centre of {4}.", 1, 1),
    ("From the top left corner of {4}, go {0} and {1} to reach its top left corner; it measures {2} x {3}.", 0, 0),
    ("It is {3} tall and {2} wide, with its top left corner {1} and {0} from the bottom right corner of {4}.", 2, 0),
    ("Its bottom right corner lies {0} and {1} from the middle of {4}; its width and height are {2} and {3}.", 1, 2),
)


def describe(batch: Batch, traits: bool, relations: bool, draw: Draw) -> str:
    lines = []
    for scene_id, (width, height, objects, _) in enumerate(batch.scenes):
        lines.append(HEADING.format(scene_id, width, height))
        placed = first_related(len(objects)) if relations else len(objects)
        for position, box in enumerate(objects):
            label, x, y, w, h = box
            if traits:
                phrases = TRAITS[label]
                what = phrases[floor(draw() * len(phrases))]
            else:
                what = f'"{label}"'
            if position < placed:
                where = PLACES[floor(draw() * len(PLACES))].format(_half(2 * x + w), _half(2 * y + h), w, h)
            else:
                anchor = floor(draw() * position)
                where = _relation(box, objects[anchor], ascii_uppercase[anchor], draw)
            lines.append(f"{ascii_uppercase[position]}: {what}. {where}")
    return "\n".join(lines)


def _relation(box: PixelBox, anchor: PixelBox, letter: str, draw: Draw) -> str:
    phrase, origin, target = RELATIONS[floor(draw() * len(RELATIONS))]
    _, x, y, w, h = box
    _, anchor_x, anchor_y, anchor_w, anchor_h = anchor
    dx = 2 * (x - anchor_x) + target * w - origin * anchor_w
    dy = 2 * (y - anchor_y) + target * h - origin * anchor_h
    across = _half(dx) + " right" if dx >= 0 else _half(-dx) + " left"
    down = _half(dy) + " down" if dy >= 0 else _half(-dy) + " up"
    return phrase.format(across, down, w, h, letter)


@lru_cache(maxsize=4096)
def _half(doubled: int) -> str:
    return f"{doubled // 2}.5" if doubled % 2 else str(doubled // 2)

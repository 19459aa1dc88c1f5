"""Turns true scenes into flawed annotations.

Nothing but the description may tell a flawed annotation from a sound one. So every box stays in whole pixels,
a box that would leave the image bounces back instead of being clipped, and each scene's list is shuffled.
Flaws are dealt by share, not by a roll for each object: in a small scene that happened to be mostly wrong,
changing everything blindly would pay.
"""

from math import floor
from typing import TypeAlias

from qagym.tasks.annotation.levels import Level
from qagym.tasks.annotation.scenes import Batch, PixelBox, Scene, first_related, pick, shuffled
from qagym.tasks.seeds import Draw

Draft: TypeAlias = tuple[PixelBox, PixelBox | None]
"""An annotation, and the object that it stands for, if any."""

# How far a box slips along each axis: the least, and the range above that, as shares of its size.
_PLAIN_SHIFT = (0.12, 0.16)
_SUBTLE_SHIFT = (0.05, 0.08)


def annotate(level: Level, batch: Batch, draw: Draw) -> list[list[PixelBox]] | None:
    """Each scene's annotations, or None if there are none or mending them would take too many steps."""
    drafts = [_flawed(level, batch, scene, draw) for scene in batch.scenes]
    if level.audit and any(drafts):
        drafts = pick((_offset, _swap, _duplicates), draw)(batch, drafts, draw)
        if _fixes(batch, drafts) >= level.max_steps:  # one scene's flaws always fit: at most 12 objects and 3 decoys
            return None
    return [[box for box, _ in shuffled(scene, draw)] for scene in drafts] if any(drafts) else None


def last_resort(batch: Batch) -> list[list[PixelBox]]:
    """Annotations that are bad enough whatever the boxes, even for twelve objects in an image of one pixel.

    Leaving out a sixth of the objects costs 0.14 of quality. Annotating a lone object four times costs 0.11.
    """
    if len(batch.scenes) == 1 and len(batch.scenes[0].objects) == 1:
        return [[*batch.scenes[0].objects] * 4]
    annotations = [list(scene.objects) for scene in batch.scenes]
    for _ in range(-(-sum(map(len, annotations)) // 6)):
        max(annotations, key=len).pop()
    return [sorted(scene) for scene in annotations]


def _flawed(level: Level, batch: Batch, scene: Scene, draw: Draw) -> list[Draft]:
    objects = scene.objects
    count = len(objects)
    order = shuffled(objects, draw)
    if level.audit and count > 1:
        # The first in line is the likeliest to go missing. Restoring it should take a relation.
        order.insert(0, order.pop(order.index(pick(objects[first_related(count) :], draw))))
    rounding = draw()
    missing = floor(count * level.missing + rounding)
    misdrawn = floor(count * (level.missing + level.misdrawn) + rounding)
    confused = floor(count * (level.missing + level.misdrawn + level.confused) + rounding)

    drafts: list[Draft] = [(box, box) for box in order[confused:]]
    for box in order[missing:misdrawn]:
        drafts.append((_shifted(box, scene, _SUBTLE_SHIFT, draw) if level.audit else _misdrawn(box, scene, draw), box))
    for box in order[misdrawn:confused]:
        drafts.append(((pick(batch.look_alikes[box[0]] or box[:1], draw), *box[1:]), box))
    for box in scene.decoys:
        drafts.append((box, None))
    return drafts


def _misdrawn(box: PixelBox, scene: Scene, draw: Draw) -> PixelBox:
    kind = draw()
    if kind < 1 / 3:
        return _shifted(box, scene, _PLAIN_SHIFT, draw)
    scale = 1.25 + 0.4 * draw()
    if kind < 2 / 3:
        scale = 1 / scale
    label, x, y, w, h = box
    x, w = _scaled(x, w, scene.width, scale, draw())
    y, h = _scaled(y, h, scene.height, scale, draw())
    return label, x, y, w, h


def _scaled(start: int, size: int, extent: int, scale: float, pivot: float) -> tuple[int, int]:
    """One axis of a resized box. Real boxes often touch the image's edge, so one that did still does."""
    new_size = floor(size * scale + 0.5) or 1
    if new_size >= extent:
        return 0, extent
    if start == 0:
        return 0, new_size
    if start + size == extent:
        return extent - new_size, new_size
    return _bounced(start + floor((size - new_size) * pivot + 0.5), extent - new_size), new_size


def _shifted(box: PixelBox, scene: Scene, reach: tuple[float, float], draw: Draw) -> PixelBox:
    label, x, y, w, h = box
    x = _bounced(x + _slip(w, reach, draw()), scene.width - w)
    y = _bounced(y + _slip(h, reach, draw()), scene.height - h)
    return label, x, y, w, h


def _slip(size: int, reach: tuple[float, float], chance: float) -> int:
    """At least one pixel, either way."""
    least, spread = reach
    if chance < 0.5:
        return -1 - floor(size * (least + spread * 2 * chance))
    return 1 + floor(size * (least + spread * (2 * chance - 1)))


def _bounced(start: int, room: int) -> int:
    if 0 <= start <= room:
        return start
    return min(room, -start) if start < 0 else max(0, 2 * room - start)


def _offset(batch: Batch, drafts: list[list[Draft]], draw: Draw) -> list[list[Draft]]:
    """Moves every box by the same few pixels, except those that would leave the image."""
    side = min(min(scene.width, scene.height) for scene in batch.scenes)
    dx, dy = _slip(side, (0.004, 0.01), draw()), _slip(side, (0.004, 0.01), draw())
    return [
        [
            ((label, x + dx, y + dy, w, h), source)
            if 0 <= x + dx <= width - w and 0 <= y + dy <= height - h
            else ((label, x, y, w, h), source)
            for (label, x, y, w, h), source in scene
        ]
        for (width, height, _, _), scene in zip(batch.scenes, drafts, strict=True)
    ]


def _swap(batch: Batch, drafts: list[list[Draft]], draw: Draw) -> list[list[Draft]]:
    """Exchanges two look-alike classes throughout."""
    one = pick(pick(batch.scenes, draw).objects, draw)[0]
    if not batch.look_alikes[one]:
        return _duplicates(batch, drafts, draw)
    other = pick(batch.look_alikes[one], draw)
    swapped = {one: other, other: one}
    return [
        [((swapped[box[0]], *box[1:]) if box[0] in swapped else box, source) for box, source in scene]
        for scene in drafts
    ]


def _duplicates(batch: Batch, drafts: list[list[Draft]], draw: Draw) -> list[list[Draft]]:
    """Repeats boxes in every scene, a little out of place.

    They take the place of the spurious ones. If they made the list longer, a high id would point to a flaw.
    """
    result = []
    for scene, annotations in zip(batch.scenes, drafts, strict=True):
        real = [draft for draft in annotations if draft[1]]
        repeated = shuffled(real, draw)[: len(scene.decoys)]
        result.append(real + [(_shifted(box, scene, _SUBTLE_SHIFT, draw), None) for box, _ in repeated])
    return result


def _fixes(batch: Batch, drafts: list[list[Draft]]) -> int:
    """A number of actions that is enough to mend everything."""
    steps = 0
    for scene, annotations in zip(batch.scenes, drafts, strict=True):
        steps += len(scene.objects)  # an addition each, taken back below for those that have an annotation
        for box, source in annotations:
            if source is None:
                steps += 1
            elif box is source:
                steps -= 1
            else:
                steps += (box[0] != source[0]) + (box[1:] != source[1:]) - 1
    return steps

"""Label Studio's JSON and JSON-MIN. Their numbers are percentages of the image's width and height."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from qagym.datasets.boxes.labels import (
    NOT_BOXES,
    OUTLINES,
    ROTATED,
    Box,
    Image,
    Labels,
    Rect,
    are_fractions,
    around,
    around_ellipse,
    between,
    number_of,
    size_of,
    turned,
)
from qagym.datasets.faults import Fault
from qagym.datasets.formats.fields import fields_of, flag_of, items_of, quoted, text_of
from qagym.datasets.formats.json_values import Place
from qagym.datasets.notes import Notes

GEOMETRY = ("x", "y", "width", "height", "radiusx", "radiusy", "rotation", "points")
_SHAPE_LABELS = ("rectanglelabels", "polygonlabels", "ellipselabels")
_PERCENT = "Label Studio's boxes are percentages of the image, 0 to 100"


class _Region(NamedTuple):
    fields: dict[str, Any]  # a result's own and its value's
    place: Place


class _Annotation(NamedTuple):
    rank: tuple[bool, str]  # the ground truth, and then the latest
    regions: list[_Region]
    place: Place


class _Task(NamedTuple):
    file_name: str
    annotations: list[_Annotation]
    place: Place


def read_label_studio(values: Iterator[tuple[Any, Place]], notes: Notes) -> Labels:
    tasks: dict[object, _Task] = {}
    for value, place in values:
        rows = [(row, place.at(n)) for n, row in enumerate(value)] if isinstance(value, list) else [(value, place)]
        for row, at in rows:
            fields = fields_of(row, at)
            whole = isinstance(fields.get("data"), dict) or bool(fields.keys() & {"annotations", "completions"})
            task = _whole_task(row, fields, at, notes) if whole else _min_task(row, fields, at, notes)
            # JSON-MIN has a row for each annotation of a task. Joined exports may use one id for two images.
            key = (fields["id"], task.file_name) if isinstance(fields.get("id"), str) else len(tasks)
            if (first := tasks.setdefault(key, task)) is not task:
                first.annotations.extend(task.annotations)
    images = [_image(str(number), task, notes) for number, task in enumerate(tasks.values(), 1)]
    _check_units(images)
    return Labels(images)


def _whole_task(row: dict[str, Any], fields: dict[str, Any], place: Place, notes: Notes) -> _Task:
    if isinstance(predictions := fields.get("predictions"), list) and predictions:
        notes.count("predictions left out", place, len(predictions))
    name = "annotations" if "annotations" in fields else "completions"
    annotations = []
    for annotation, at in items_of(row, name, place) if fields.get(name) else []:
        own = fields_of(annotation, at)
        if not _cancelled(own, at, notes):
            results = [(fields_of(result, where), where) for result, where in items_of(annotation, "result", at)]
            annotations.append(_Annotation(_rank(own, at), _regions(results), at))
    return _Task(_file_name(fields.get("data")), annotations, place)


def _regions(results: list[tuple[dict[str, Any], Place]]) -> list[_Region]:
    """Results with one id are one region, such as a rectangle and its label, and need not each repeat its shape."""
    regions = [_Region(own | fields_of(own.get("value") or {}, at), at) for own, at in results]
    shapes = {str(f["id"]): f for f, _ in regions if f.get("id") and ("x" in f or "points" in f)}
    return [
        _Region(shapes.get(str(f.get("id")), {}) | f, at) if "labels" in f and "x" not in f else _Region(f, at)
        for f, at in regions
    ]


def _min_task(row: dict[str, Any], fields: dict[str, Any], place: Place, notes: Notes) -> _Task:
    regions = [
        _Region(fields_of(item, place.at(name, index)), place.at(name, index))
        for name, items in row.items()
        if isinstance(items, list)
        for index, item in enumerate(items)
        if isinstance(item, dict)
    ]
    annotations = [] if _cancelled(fields, place, notes) else [_Annotation(_rank(fields, place), regions, place)]
    return _Task(_file_name(row), annotations, place)


def _cancelled(fields: dict[str, Any], place: Place, notes: Notes) -> bool:
    cancelled = flag_of(fields.get("wascancelled"), "was_cancelled", place) or fields.get("skipped") is True
    if cancelled:
        notes.count("cancelled annotations left out", place)
    return cancelled


def _rank(fields: dict[str, Any], place: Place) -> tuple[bool, str]:
    time = text_of(fields.get("updatedat") or fields.get("createdat"), "updated_at", place)
    return bool(flag_of(fields.get("groundtruth"), "ground_truth", place)), time


def _file_name(data: object) -> str:
    """The project chooses the field's name. JSON-MIN has the task's data first."""
    texts = [data.get("image"), *data.values()] if isinstance(data, dict) else []
    return next((text for text in texts if isinstance(text, str)), "")


def _image(source_id: str, task: _Task, notes: Notes) -> Image:
    if not task.annotations:
        return Image(source_id, task.file_name, 0, 0, [], task.place)
    best = max(reversed(task.annotations), key=lambda annotation: annotation.rank)
    if others := [annotation for annotation in task.annotations if annotation is not best]:
        notes.count("annotations other than a task's ground truth or latest left out", others[0].place, len(others))
    by_shape: dict[str, list[_Region]] = defaultdict(list)
    for region in best.regions:
        fields = region.fields
        if fields.keys() & {"height", "radiusx", "points", "rectanglelabels"}:
            by_shape[repr([fields.get(name) for name in GEOMETRY])].append(region)
        elif fields.keys() & {"x", "rle", "sequence", "vertices", "imagedataurl"}:  # points, masks, video and paths
            notes.count(NOT_BOXES, region.place)
    size = _size([region for regions in by_shape.values() for region in regions])
    boxes = [box for regions in by_shape.values() for box in _boxes(regions, *size, notes)]
    return Image(source_id, task.file_name, *size, boxes, task.place, best.place)


def _size(regions: list[_Region]) -> tuple[int, int]:
    found: dict[object, tuple[int, int]] = {}
    for fields, place in regions:
        if "originalwidth" not in fields or "originalheight" not in fields:
            raise Fault(place, "original_width or original_height is missing, so the percentages cannot be made pixels")
        size = size_of(fields["originalwidth"], fields["originalheight"], place)
        if size == (1, 1):
            raise Fault(place, "the image's size is 1 by 1, as when it failed to load; give its real size")
        found[size, str(fields.get("toname")), str(fields.get("itemindex") or 0)] = size
        if len(found) > 1:
            raise Fault(place, "the task's boxes are on several images, or give several sizes; give one image a task")
    return next(iter(found.values()), (0, 0))


def _boxes(regions: list[_Region], width: int, height: int, notes: Notes) -> Iterator[Box]:
    """The regions share a shape, which each control (a rectangle, its label, its text) writes again."""
    named = [(region, name) for region in regions for name in _SHAPE_LABELS if region.fields.get(name)]
    named = named or [(region, "labels") for region in regions if region.fields.get("labels")]
    if not named:
        notes.count("boxes without a class left out", regions[0].place)
    for (fields, place), name in named:
        labels = fields[name] if isinstance(fields[name], list) else [fields[name]]
        if len(labels) > 1:
            notes.count("boxes with several classes given the first", place)
        rect = _rect(fields, place, width / 100, height / 100, notes)
        yield Box(text_of(labels[0], "label", place), rect, place, origin=name)


def _rect(fields: dict[str, Any], place: Place, across: float, down: float, notes: Notes) -> Rect:
    """`across` and `down` are the pixels in one percent. An angle holds in pixels, so scaling comes first."""

    def pixels(first: object, second: object, names: tuple[str, str]) -> tuple[float, float]:
        return number_of(first, names[0], place) * across, number_of(second, names[1], place) * down

    if "points" in fields:
        points = fields["points"]
        if not (isinstance(points, list) and points and all(isinstance(p, list) and len(p) == 2 for p in points)):
            raise Fault(place, f"points is {quoted(points, place)}; give a list of [x, y]")
        notes.count(OUTLINES, place)
        return around(pixels(x, y, ("a point's x", "a point's y")) for x, y in points)
    x, y = pixels(fields.get("x"), fields.get("y"), ("x", "y"))
    degrees = number_of(fields.get("rotation") or "0", "rotation", place) % 360
    if "radiusx" in fields:
        notes.count(OUTLINES, place)
        return around_ellipse(x, y, *pixels(fields["radiusx"], fields.get("radiusy"), ("radiusX", "radiusY")), degrees)
    w, h = pixels(fields.get("width"), fields.get("height"), ("width", "height"))
    if degrees:
        notes.count(ROTATED, place)
    return turned(Rect(x, y, w, h), degrees, pivot=(x, y)) if degrees else between(x, y, x + w, y + h)


def _check_units(images: list[Image]) -> None:
    """Scripts that write this format often leave their boxes in pixels or in fractions."""
    found = [(box, image) for image in images for box in image.boxes]
    percentages = [
        [100 * number / side for number, side in zip(box.rect, (image.width, image.height) * 2, strict=True)]
        for box, image in found
    ]
    if are_fractions(percentages):
        raise Fault(None, f"every box lies in 0..1, like fractions of the image; {_PERCENT}")
    beyond = [box for (box, _), (x, y, w, h) in zip(found, percentages, strict=True) if max(x + w, y + h) > 150]
    if len(beyond) > len(found) / 4:
        raise Fault(beyond[0].place, f"this box and others lie far outside the image, like pixels; {_PERCENT}")

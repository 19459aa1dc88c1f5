"""A detector's boxes for a data set's photos: a COCO results list, or a whole file in COCO's layout with scores.

A results list has only the data set's own ids. A whole file has ids of its own, so it is matched by names.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from math import isnan
from typing import Any, NamedTuple

from qagym.datasets.boxes.coco import check_layout, id_of, read_coco, rect_of
from qagym.datasets.boxes.labels import Box, Image, Labels, number_in
from qagym.datasets.faults import Fault
from qagym.datasets.formats.fields import fields_of, quoted, text_of
from qagym.datasets.formats.file import File
from qagym.datasets.formats.json_values import Place, json_rows
from qagym.datasets.notes import Notes
from qagym.errors import shown
from qagym.tasks.detections import Detection

_NEEDS_LABELS = "give the labels that it was made for as --dataset, and with --env as detections:FILE?labels=PATH too"


class Detections(NamedTuple):
    by_photo: dict[str, list[Detection]]  # by the data set's source id
    classes: Sequence[str]
    sizes: dict[str, tuple[int, int]]  # of the picture whose pixels the boxes were given in


def read_detections(file: File, labels: Labels | None, notes: Notes) -> Detections:
    """`labels` are the data set's, if they are at hand."""
    values = file.json()
    if (first := next(values, None)) is None:
        raise Fault(None, "it is empty; give a COCO results list, or a file in COCO's layout with scores")
    if isinstance(first[0], dict) and "annotations" in first[0]:
        found = read_coco(chain([first], values), notes)
        images = _by_name(found, labels, notes) if labels else found.images
        classes = [category.name for category in found.categories]
    elif labels is None:
        raise Fault(None, f"a results list has only ids; {_NEEDS_LABELS}")
    else:
        images = _from_results(json_rows(chain([first], values)), labels, notes)
        classes = [category.name for category in labels.categories] or _classes_of(chain(labels.images, images))
    if not images:
        raise Fault(None, f"it has no detection for any photo of the data set{f'; {notes}' if notes else ''}")
    by_photo = {image.source_id: list(_detections(image, notes)) for image in images}
    return Detections(by_photo, classes, {image.source_id: (image.width, image.height) for image in images})


def _from_results(entries: Iterator[tuple[Any, Place]], labels: Labels, notes: Notes) -> list[Image]:
    # Some detectors write a photo's file name, less its ending, for its id.
    photos = {image.source_id: image for image in labels.images}
    named = {name: own[0] for name, own in _by_stem(labels).items() if len(own) == 1}
    classes = {category.source_id: category.name for category in labels.categories if category.source_id}
    boxes: dict[str, list[Box]] = defaultdict(list)
    for entry, place in entries:
        fields = fields_of(entry, place)
        if "filename" in fields:
            image = named.get(stem(image_id := text_of(fields["filename"], "file_name", place)))
        else:
            image_id = id_of(fields, "image_id", place)
            image = (photos.get(image_id) if classes else None) or named.get(image_id.casefold())
        if (rect := rect_of(fields.get("bbox"))) is None:
            raise Fault(place, f"bbox is {quoted(fields.get('bbox'), place)}; give [x, y, width, height] in pixels")
        if "categoryname" in fields:
            label = text_of(fields["categoryname"], "category_name", place)
        elif classes:
            label = classes.get(id_of(fields, "category_id", place), "")
        else:
            raise Fault(place, "these labels are not COCO's, so a category_id names nothing; add a category_name")
        if isnan(score := number_in(fields.get("score", "1"))):
            raise Fault(place, f"score is {quoted(fields['score'], place)}; give a number from 0 to 1")
        if image is None:
            notes.count("detections for a photo that the data set lacks left out", shown(image_id))
        else:  # one of an unknown class still shows that something is there
            boxes[image.source_id].append(Box(label, rect, place, confidence=score))
            if not label:
                notes.count("detections of a category that the data set lacks", place)
    images = [photos[source_id]._replace(boxes=own) for source_id, own in boxes.items()]
    check_layout([(box.rect, image.width, image.height) for image in images if image.width for box in image.boxes])
    return images


def _by_name(found: Labels, labels: Labels, notes: Notes) -> list[Image]:
    """The detector's photos under the data set's ids. Where names repeat, the folders must agree too."""
    ours, images = _by_stem(labels), []
    for image in found.images:
        fitting = ours.get(stem(image.file_name), [])
        fitting = fitting if len(fitting) == 1 else [one for one in fitting if one.file_name == image.file_name]
        if len(fitting) == 1:
            images.append(image._replace(source_id=fitting[0].source_id))
        else:
            notes.count("photos that the data set lacks left out", shown(image.file_name))
    return images


def _by_stem(labels: Labels) -> dict[str, list[Image]]:
    images = defaultdict(list)
    for image in labels.images:
        images[stem(image.file_name)].append(image)
    return images


def stem(file_name: str) -> str:
    name = file_name.replace("\\", "/").rpartition("/")[2].casefold()
    return name.rpartition(".")[0] or name


def _classes_of(images: Iterator[Image]) -> list[str]:
    return sorted({box.label for image in images for box in image.boxes})


def _detections(image: Image, notes: Notes) -> Iterator[Detection]:
    for box in image.boxes:
        score = 1.0 if box.confidence is None else box.confidence
        if not 0 <= score <= 1:
            raise Fault(box.place, f"score is {score:g}; give a number from 0 to 1")
        x, y, w, h = box.rect
        if image.width and (found := Detection.clipped(box.label, (x, y, x + w, y + h), image[2:4], score)):
            if box.scored:
                yield found
        else:
            notes.count("detections with no area in their photo left out", box.place)

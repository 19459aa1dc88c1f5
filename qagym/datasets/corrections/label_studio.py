"""Edits to Label Studio's JSON and JSON-MIN."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from qagym.datasets.boxes.label_studio import GEOMETRY
from qagym.datasets.boxes.labels import Box, Image, Labels, Rect
from qagym.datasets.boxes.splits import grouped
from qagym.datasets.corrections.documents import Originals
from qagym.datasets.corrections.edits import Edit
from qagym.datasets.corrections.json_text import JsonText, Node, new_ids, shaped_like
from qagym.datasets.corrections.shapes import STRETCHED, carried, refitted
from qagym.datasets.formats.json_values import Place
from qagym.datasets.notes import Notes
from qagym.errors import shown


class _Result(NamedTuple):
    items: Node  # the list that it is in
    node: Node


def edit_label_studio(originals: Originals, labels: Labels, edits: list[Edit], notes: Notes) -> None:
    text = JsonText(originals.document(labels.document))
    project = _Project(text, labels, notes)
    for own in grouped(edits, lambda edit: edit.image.source_id).values():
        project.change([edit for edit in own if edit.box])
        if added := [edit for edit in own if not edit.box]:
            project.add(added)
    known = {box.label for image in labels.images for box in image.boxes}
    for name in dict.fromkeys(edit.label for edit in edits if edit.label and edit.label not in known):
        notes.count("classes that the labels did not have, so add them to the labelling interface", shown(name))
    text.finish()


class _Project:
    def __init__(self, text: JsonText, labels: Labels, notes: Notes) -> None:
        self._text, self._labels, self._notes = text, labels, notes

    def _value(self, result: Node) -> Node:
        """JSON-MIN has a result's value in its place."""
        value = self._text.field(result, "value")
        return value if value and self._text.children(value) else result

    def _region(self, box: Box, image: Image, taken: set[Node]) -> list[_Result]:
        """The box's own result, and then those of other controls, which share its id or else its shape."""
        text, place = self._text, _place(box.place)
        own = _Result(text.at(place._replace(steps=place.steps[:-1])), text.at(place))
        annotation = text.at(image.origin)
        boxes = {text.at(_place(other.place)) for other in image.boxes}
        region, shape = [own], self._shape(own.node)
        region_id = text.get(own.node, "id")
        for items in [own.items] if text.field(annotation, "result") else text.children(annotation):
            others = [node for node in text.children(items) if node not in boxes and node not in taken]
            if region_id:
                same = [node for node in others if text.get(node, "id") == region_id]
            else:
                same = [node for node in others if any(shape) and self._shape(node) == shape][:1]
            region += [_Result(items, node) for node in same]
            taken.update(same)
        return region

    def _shape(self, result: Node) -> list[Any]:
        return [self._text.get(self._value(result), name) for name in GEOMETRY]

    def change(self, edits: list[Edit]) -> None:
        text, taken = self._text, set[Node]()
        for edit in edits:
            assert edit.box
            own, *others = region = self._region(edit.box, edit.image, taken)
            if edit.removed:
                self._remove(region)
                self._mind_lists(own, others, edit)
            if edit.label:
                names = text.field(self._value(own.node), edit.box.origin) or text.field(own.node, edit.box.origin)
                assert names
                text.set((text.children(names) or [names])[0], edit.label)
            for result in region if edit.rect else ():
                self._move(self._value(result.node), edit, self._notes if result is own else Notes())

    def _remove(self, region: list[_Result]) -> None:
        text, (items, node) = self._text, region[0]
        for result in region:
            text.remove(*result)
        for other in text.children(items) if (region_id := text.get(node, "id")) else ():
            if region_id in (text.get(other, "from_id"), text.get(other, "to_id")):
                text.remove(items, other)  # a relation, which Label Studio cannot load without both its ends

    def _mind_lists(self, own: _Result, others: list[_Result], edit: Edit) -> None:
        if any(other.items != own.items for other in others):
            self._notes.count("rows that gained or lost a region, so check any list of texts that goes by order", edit)

    def _move(self, value: Node, edit: Edit, notes: Notes) -> None:
        assert edit.box and edit.rect
        text, new = self._text, edit.rect
        across, down = edit.image.width / 100, edit.image.height / 100
        if points := text.field(value, "points"):
            notes.count(STRETCHED, edit)
            for x_node, y_node in map(text.children, text.children(points)):
                x, y = float(text.value(x_node)) * across, float(text.value(y_node)) * down
                x, y = carried(x, y, edit.box.rect, new)
                text.set_number(x_node, x / across)
                text.set_number(y_node, y / down)
            return
        ellipse = text.field(value, "radiusx") is not None
        names = ("radiusx", "radiusy") if ellipse else ("width", "height")
        if not text.field(value, names[0]):
            return
        sides = float(text.get(value, names[0])) * across, float(text.get(value, names[1]) or 0) * down
        angle = float(text.get(value, "rotation") or 0)
        w, h, degrees = refitted(sides, angle, new, notes, edit, ellipse=ellipse)
        x, y = new.x + new.w / 2, new.y + new.h / 2
        if ellipse:
            notes.count(STRETCHED, edit)
            w, h = w / 2, h / 2
        else:  # a rectangle is placed by the corner that it turns about
            cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            x, y = x - (w * cos - h * sin) / 2, y - (w * sin + h * cos) / 2
        numbers = {"x": x / across, "y": y / down, names[0]: w / across, names[1]: h / down}
        for name, number in (numbers if degrees == angle else numbers | {"rotation": degrees}).items():
            if node := text.field(value, name):
                text.set_number(node, number)

    def add(self, edits: list[Edit]) -> None:
        """To one task."""
        text, image = self._text, edits[0].image
        annotation = text.at(image.origin or _place(image.place))
        whole = not image.origin or text.field(annotation, "result") is not None
        lists: dict[str, list[dict[str, Any]]] = {}
        for edit in edits:
            for key, result in self._new(edit, whole):
                lists.setdefault(key, []).append(result)
        if not image.origin:
            key = "completions" if text.field(annotation, "completions") else "annotations"
            lists = {key: [dict(lists)]}
        for key, results in lists.items():
            text.extend(annotation, key, results)

    def _new(self, edit: Edit, whole: bool) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each result of a new region, with the name of its list. Its controls are those of a box of its class."""
        assert edit.rect
        text, image = self._text, edit.image
        size = {"original_width": image.width, "original_height": image.height}
        shape = _percentages(edit.rect, image)
        models: list[tuple[str, dict[str, Any]]] = [("label", {"id": "", "from_name": "label", "to_name": "image"})]
        kind = "rectanglelabels"
        if found := self._models.get(edit.label) or next(iter(self._models.values()), None):
            own, *others = self._region(*found, set())
            others = [other for other in others if not whole or text.get(other.node, "type") == "rectangle"]
            models, kind = [(items.key, text.value(node)) for items, node in (own, *others)], found[0].origin
            self._mind_lists(own, others, edit)
        else:
            self._notes.count("boxes added under the control 'label', since no rectangle shows its name", edit)
        region_id = next(self._ids)
        for number, (key, model) in enumerate(models):
            value = shape | ({} if number else {kind: [edit.label]})
            if not whole:
                yield key, value | size
                continue
            names = {name: model[name] for name in ("from_name", "to_name", "item_index") if name in model}
            fields = size | {"value": value, "type": "rectangle" if number else kind}
            usual = {"id": region_id, "origin": "manual", "image_rotation": 0}
            yield "result", shaped_like(model, fields, names | usual)

    @cached_property
    def _models(self) -> dict[str | None, tuple[Box, Image]]:
        """A rectangle of each class."""
        models: dict[str | None, tuple[Box, Image]] = {}
        for image in self._labels.images:
            for box in image.boxes:
                if box.label not in models and self._text.field(self._value(self._text.at(_place(box.place))), "width"):
                    models[box.label] = box, image
        return models

    @cached_property
    def _ids(self) -> Iterator[int | str]:
        text = self._text
        lists = (text.field(text.at(image.origin), "result") for image in self._labels.images if image.origin)
        taken = [text.get(result, "id") for results in lists for result in text.children(results)]
        return new_ids(taken if any(taken) else ["region_0"])


def _percentages(rect: Rect, image: Image) -> dict[str, Any]:
    sides = (image.width, image.height) * 2
    numbers = (round(100 * number / side, 9) for number, side in zip(rect, sides, strict=True))
    return dict(zip(("x", "y", "width", "height"), numbers, strict=True)) | {"rotation": 0}


def _place(place: object) -> Place:
    assert isinstance(place, Place)
    return place

"""What every task of boxes does alike with its observations."""

import json
from collections.abc import Sequence
from itertools import chain

from qagym.tasks.actions import ActionType
from qagym.tasks.annotation.review import ACTION_TYPES
from qagym.tasks.task import Task, View
from qagym.tasks.vision import Mark
from qagym.v1.annotation_pb2 import Annotation, AnnotationObservation
from qagym.v1.episode_pb2 import Observation

_MOST_NAMED = 30  # boxes in a scene; the names of more would hide it


class BoxTask(Task):
    action_types: Sequence[ActionType] = ACTION_TYPES

    def apply_changes(self, whole: Observation, changes: Observation) -> None:
        annotations = whole.annotation.annotations
        for changed in changes.annotation_changes.changed[:]:
            position = _position(annotations, changed.id)
            if position is None:
                annotations.append(changed)
            else:
                annotations[position].CopyFrom(changed)
        for removed_id in changes.annotation_changes.removed_ids[:]:
            position = _position(annotations, removed_id)
            if position is not None:
                del annotations[position]


class Boxes:
    """Follows the view of described scenes. Copying annotations is far quicker than reading them from a message."""

    __slots__ = ("_rest", "_rows")

    def __init__(self, view: View) -> None:
        self._rest = view
        self._rows = {box["id"]: tuple(box.values()) for box in view["annotations"]}

    def take(self, changes: Observation) -> bool:
        if not changes.HasField("annotation_changes"):
            return not changes.HasField("annotation")
        latest = changes.annotation_changes
        for box in latest.changed[:]:
            self._rows[box.id] = box.id, box.bbox[:], box.class_label, box.scene_id
        for removed_id in latest.removed_ids[:]:
            self._rows.pop(removed_id, None)
        return True

    def view(self) -> View:
        view = self._rest.copy()
        view["available_classes"] = view["available_classes"][:]
        view["scenes"] = list(map(dict.copy, view["scenes"]))
        view["annotations"] = [
            {"id": known, "bbox": bbox[:], "class_label": label, "scene_id": scene}
            for known, bbox, label, scene in self._rows.values()
        ]
        return view


def annotations_in(whole: AnnotationObservation) -> list[View]:
    return [
        {"id": a.id, "bbox": a.bbox[:], "class_label": a.class_label, "scene_id": a.scene_id}
        for a in whole.annotations[:]
    ]


def marks_of(view: View, size: tuple[int, int], scene: int = 0, with_classes: bool = False) -> list[Mark]:
    """A colour stands for a class if they are shown, and otherwise tells a box from its neighbours."""

    def edges(box: View) -> list[int]:
        x, y, w, h = box["bbox"]
        return [round(x * size[0]), round(y * size[1]), round((x + w) * size[0]), round((y + h) * size[1])]

    marks = [Mark(label="region", edges=edges(region), colour=None) for region in view.get("regions", ())]
    boxes = [box for box in view["annotations"] if box["scene_id"] == scene]
    classes = {name: place for place, name in enumerate(view["available_classes"])}
    for box in boxes:
        name = box["class_label"]
        label = f"{box['id']} {name}" if with_classes and len(boxes) <= _MOST_NAMED else str(box["id"])
        marks.append(Mark(label=label, edges=edges(box), colour=classes.get(name, 0) if with_classes else box["id"]))
    return marks


def rendered(view: View, what_is_there: str) -> str:
    lines = [view["task_description"], "", f"Available classes: {_json(view['available_classes'])}", ""]
    lines.append(what_is_there)
    for scene in view["scenes"]:
        # Enough decimals to tell a tenth of a pixel.
        places = len(str(max(scene["width"], scene["height"]))) + 1
        rows = [
            f"{a['id']}: {_json(a['class_label'])} {[round(number, places) for number in a['bbox']]}"
            for a in view["annotations"]
            if a["scene_id"] == scene["id"]
        ]
        lines += ["", f"Annotations of scene {scene['id']} (id: class [x, y, w, h]):", *(rows or ["none"])]
    if "step_count" in view:
        lines += ["", f"Steps used: {view['step_count']} of {view['max_steps']}."]
    if view.get("last_action_error"):
        lines.append(f"The last action was invalid: {view['last_action_error']}")
    if "score" in view:
        lines.append(f"Score: {view['score']:.3f}")
    return "\n".join(lines)


def _position(annotations: Sequence[Annotation], annotation_id: int) -> int | None:
    """Where an id stands. That is the id itself until something before it is removed, and then just before."""
    size = len(annotations)
    guess = min(annotation_id + 1, size)
    for position in chain(reversed(range(guess)), range(guess, size)):
        if annotations[position].id == annotation_id:
            return position
    return None


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

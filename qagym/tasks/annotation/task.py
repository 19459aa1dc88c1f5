"""An annotation task: poses a level's problems, and shows their observations to agents."""

import json
from collections.abc import Sequence
from itertools import chain

from qagym.errors import InvalidInput
from qagym.tasks import seeds
from qagym.tasks.annotation import flaws, imported, street, wire
from qagym.tasks.annotation.checks import BEST_START, read_problem
from qagym.tasks.annotation.description import describe
from qagym.tasks.annotation.levels import Level
from qagym.tasks.annotation.matching import Box, Matching
from qagym.tasks.annotation.review import ACTION_TYPES, Review
from qagym.tasks.annotation.scenes import Batch, PixelBox
from qagym.tasks.data import Dataset, SceneSet
from qagym.tasks.task import Policies, Task, View
from qagym.v1.annotation_pb2 import Annotation
from qagym.v1.episode_pb2 import Observation, Problem, Start

_TRIES = 50  # at flaws that are bad enough and few enough; a lone box that fills its image can need dozens


class AnnotationTask(Task):
    rules_version = 1
    action_types = ACTION_TYPES

    def __init__(self, level: Level) -> None:
        self.name = level.name
        self.description = level.description
        self.max_steps = level.max_steps
        self._level = level
        self._instructions = _instructions(level)
        # Posing works out the first matching, to check its quality. `begin` nearly always comes next, and takes
        # that over if its problem is the same to the byte. This holds one problem at most.
        self._just_posed: dict[bytes, tuple[Sequence[int], Matching]] = {}

    def size(self, dataset: Dataset | None) -> int | None:
        return None if dataset is None else imported.problem_count(self._level, self._scene_set(dataset))

    def accepts(self, dataset: Dataset) -> bool:
        return isinstance(dataset, SceneSet)

    def pose(self, start: Start, dataset: Dataset | None, out: Problem) -> None:
        level, draw = self._level, seeds.draws(start)
        if dataset is None:
            batch = street.generate(level, draw)
        else:
            images = self._scene_set(dataset)
            batch = imported.select(level, images, seeds.position(start, imported.problem_count(level, images)), draw)
            out.source_id = batch.source_id
        truth = _fractions(batch, [scene.objects for scene in batch.scenes])
        annotations, matching = _flawed_start(level, batch, truth, draw)

        problem = out.annotation
        initial = problem.initial
        # The longest text goes first: in this order the message's memory grows least.
        initial.scene_description = describe(batch, level.traits and dataset is None, level.audit, draw)
        initial.task_description = self._instructions
        initial.available_classes.extend(batch.classes)
        for scene in batch.scenes:
            initial.scenes.add(width=scene.width, height=scene.height)
        wire.write_annotations(initial, enumerate(annotations))
        wire.write_truth(problem, truth)
        self._just_posed = {problem.SerializeToString(): (range(len(annotations)), matching)}

    def begin(self, problem: Problem) -> Review:
        content = problem.annotation
        posed = self._just_posed.pop(content.SerializeToString(), None) if self._just_posed else None
        return Review(content.initial, *(posed or read_problem(problem)))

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

    def view(self, observation: Observation) -> View:
        whole = observation.annotation
        return {
            "task_description": whole.task_description,
            "scene_description": whole.scene_description,
            "available_classes": whole.available_classes[:],
            "scenes": [{"id": i, "width": s.width, "height": s.height} for i, s in enumerate(whole.scenes[:])],
            "annotations": [
                {"id": a.id, "bbox": a.bbox[:], "class_label": a.class_label, "scene_id": a.scene_id}
                for a in whole.annotations[:]
            ],
        }

    def render(self, view: View) -> str:
        lines = [view["task_description"], "", f"Available classes: {_json(view['available_classes'])}", ""]
        lines.append(view["scene_description"])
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

    def policies(self) -> Policies:
        from qagym.tasks.annotation.policies import POLICIES

        return POLICIES

    def _scene_set(self, dataset: Dataset) -> SceneSet:
        if not isinstance(dataset, SceneSet):
            raise InvalidInput(f"{self.name} cannot use a data set of questions; it takes boxes in COCO layout")
        return dataset


def _position(annotations: Sequence[Annotation], annotation_id: int) -> int | None:
    """Where an id stands. That is the id itself until something before it is removed, and then just before."""
    size = len(annotations)
    guess = min(annotation_id + 1, size)
    for position in chain(reversed(range(guess)), range(guess, size)):
        if annotations[position].id == annotation_id:
            return position
    return None


def _flawed_start(level: Level, batch: Batch, truth: list[Box], draw: seeds.Draw) -> tuple[list[Box], Matching]:
    for _ in range(_TRIES):
        flawed = flaws.annotate(level, batch, draw)
        if flawed:
            annotations = _fractions(batch, flawed)
            matching = Matching(level.scenes, truth, enumerate(annotations))
            if matching.quality(len(annotations)) <= BEST_START:
                return annotations, matching
    annotations = _fractions(batch, flaws.last_resort(batch))
    return annotations, Matching(level.scenes, truth, enumerate(annotations))


def _fractions(batch: Batch, boxes: Sequence[Sequence[PixelBox]]) -> list[Box]:
    return [
        (x / width, y / height, w / width, h / height, label, scene_id)
        for scene_id, (width, height, _, _) in enumerate(batch.scenes)
        for label, x, y, w, h in boxes[scene_id]
    ]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _instructions(level: Level) -> str:
    classes = " Some have the wrong class; an object may be described by its traits." if level.confused else ""
    audit = " Errors can be slight, and one may run through all scenes." if level.audit else ""
    scene_id = ", scene_id" if level.scenes > 1 else ""
    return (
        "Make the annotations match the scene description, which is exact. "
        f"Boxes may be misplaced, the wrong size, spurious or missing.{classes}{audit} "
        "The description is in pixels, with x running right and y down from the top left, and sizes as width x height. "
        "A box is [x, y, w, h] in fractions of the image: x = (centre x - width / 2) / image width, "
        "w = width / image width, and likewise y and h. Give 4 decimals. "
        "Each step takes one action_type, with its fields: adjust_bbox (annotation_id, new_bbox), "
        f"change_class (annotation_id, new_class), add_annotation (new_bbox, new_class{scene_id}), "
        "remove_annotation (annotation_id), or submit when done."
    )

"""Annotation review: generated and imported scenes, under play that is careful, borderline, wild and stalling."""

from functools import partial
from itertools import product

from qagym.datasets import digest
from qagym.errors import InvalidInput
from qagym.tasks import get_task, problem_digest
from qagym.v1.episode_pb2 import Action
from tests.stored.pins.records import Dice, as_dataset, graded, posed, start, step

TASKS = ("fix_bboxes", "fix_classes", "batch_audit")
SPLITS = ("test", "train")
SEEDS = (None, 1, 42, 2**32, 2**64 - 1)
SETTINGS = {
    "objects": (4, 9, 13, 40),
    "scenes": (1, 2, 6),
    "flaw_rate": (0.05, 0.5, 1),
    "flaw_size": (0.01, 0.1, 0.2),
    "relation_depth": (0, 1, 5, 39),
    "step_rewards": (False,),
}

# IoU is counted in millionths, so the nearest of these fall on either side of the rounding.
NEAR_THRESHOLD = (0.25, 0.29, 0.2999, 0.299999, 0.2999994, 0.2999996, 0.3, 0.300001, 0.3001, 0.31, 0.35, 0.49, 0.51)
OVERHANGS = (1e-10, 1e-8, 0.005, 0.01, 0.01009, 0.01011, 0.011, 0.02)
BAD_BOXES = (
    *([], [0.1, 0.1, 0.2], [0.1] * 5, [0.1, 0.1, 0, 0.2], [0.5, 0.5, -0.1, 0.1], [0.1, 0.1, 1e-13, 0.1]),
    *([0.1, 0.1, 1e-11, 0.1], [float("nan"), 0, 1, 1], [0, 0, float("inf"), 1], [10, 20, 30, 40], [0.9, 0.9, 0.5, 0.5]),
    *([0, 0, 2, 1], [0, 0, 2.1, 1], [1.0, 0.5, 0.005, 0.1], "0.1 0.1 0.2 0.2", ["0.1", 0, 1, 1], [True, 0, 1, 1]),
)
NONSENSE = (
    *("no idea", "", None, 7, [], {}, {"action_type": "fly"}, {"action_type": "answer", "answer": "car"}),
    {"action_type": "submit", "sure": True},
    {"action_type": "remove_annotation"},
    *({"action_type": "remove_annotation", "annotation_id": bad} for bad in (999, -1, 2**32, 1.5, 1.0, "0", True)),
    {"action_type": "change_class", "annotation_id": 0},
    *({"action_type": "change_class", "annotation_id": 0, "new_class": bad} for bad in ("dragon", "Car", " car", 3)),
    {"action_type": "add_annotation", "new_bbox": [0.1, 0.1, 0.2, 0.2], "new_class": "car", "scene_id": 3},
    {"action_type": "add_annotation", "new_bbox": [0.1, 0.1, 0.2, 0.2], "new_class": "car", "scene_id": None},
    Action(),
    Action(answer={"answer": "car"}),
    Action(unparsed={"raw_text": "?"}),
)


def adjust(held, box):
    return {"action_type": "adjust_bbox", "annotation_id": held["id"], "new_bbox": box}


def relabel(held, label):
    return {"action_type": "change_class", "annotation_id": held["id"], "new_class": label}


def add(true, box):
    return {"action_type": "add_annotation", "new_bbox": box, "new_class": true.class_label, "scene_id": true.scene_id}


def remove(held):
    return {"action_type": "remove_annotation", "annotation_id": held["id"]}


def distance(held, true):
    apart = max(abs(mine - its) for mine, its in zip(held["bbox"], true.bbox, strict=True))
    return apart + (held["scene_id"] != true.scene_id)


def mending(view, truth):
    """The actions that make the annotations perfect."""
    left = list(view["annotations"])
    for true in truth:
        held = min(left, key=lambda held: distance(held, true), default=None)
        if held is None or distance(held, true) > max(true.bbox[2:]) / 2 or held["scene_id"] != true.scene_id:
            yield add(true, list(true.bbox))
            continue
        left.remove(held)
        if held["bbox"] != list(true.bbox):
            yield adjust(held, list(true.bbox))
        if held["class_label"] != true.class_label:
            yield relabel(held, true.class_label)
    yield from map(remove, left)


def any_move(dice, view, truth):
    true = dice.pick(truth)
    x, y, w, h = true.bbox
    if not view["annotations"]:
        return add(true, [x, y, w, h])
    held = dice.pick(view["annotations"])
    nearest = min(view["annotations"], key=lambda held: distance(held, true))
    borderline = [x, y, w * dice.pick(NEAR_THRESHOLD), h]
    jittered = [round(number + dice.between(-0.3, 0.3) * min(w, h), 4) for number in (x, y, w, h)]
    over = dice.pick(OVERHANGS)
    overhanging = dice.pick(([-over, y, x + w + over, h], [x, y, 1 - x + over, h], [x, y, w, 1 - y + over]))
    return dice.pick(
        (
            *(adjust(nearest, box) for box in (borderline, borderline, jittered, overhanging, [x, y, w, h])),
            *(add(true, box) for box in (borderline, jittered, [x, y, w, h], [0, 0, 1, 1])),
            adjust(held, [dice.between(0.01, 0.49) for _ in range(4)]),
            adjust(held, dice.pick(BAD_BOXES)),
            relabel(nearest, true.class_label),
            relabel(held, dice.pick(view["available_classes"])),
            remove(held),
            dice.pick(NONSENSE),
        )
    )


def script(dice, episode):
    """Some episodes are submitted, some run out of steps, and some are left unfinished."""
    view, truth = episode.view(), list(episode.trajectory.problem.annotation.truth)
    style = dice.pick(("mend", "slip", "slip", "wild", "wild", "stall", "leave", "clear", "double"))
    if style in ("mend", "slip"):
        for action in mending(view, truth):
            yield action if style == "mend" or dice.draw() < 0.7 else any_move(dice, episode.view(), truth)
    elif style == "clear":
        yield from map(remove, view["annotations"])
    elif style == "double":
        yield from (add(true, list(true.bbox)) for true in truth)
    else:
        for _ in range(episode.max_steps if style == "stall" else int(dice.between(0, 12))):
            yield any_move(dice, episode.view(), truth)
    if style != "leave":
        yield {"action_type": "submit"}


def played(dice, episode):
    record = posed(episode)
    for reply in script(dice, episode):
        record.append(step(episode, reply))
        if episode.ended:
            break
    return [*record, posed(episode), graded(episode.trajectory)]


def generated_problems(name, version):
    for split, seed, index in product(SPLITS, SEEDS, (None, *range(1, 98), 10**6, 2**64 - 1)):
        yield problem_digest(start(name, version, seed=seed, index=index, split=split).trajectory.problem)


def generated_play(name, version):
    dice = Dice(name)
    for split, seed, index in product(SPLITS, SEEDS, range(40)):
        yield played(dice, start(name, version, seed=seed, index=index, split=split))


def imported_play(dataset, version, seed=0):
    dice = Dice("imported")
    yield digest(dataset)
    for name in TASKS:
        size = get_task(name, version).size(dataset)
        yield size
        for index in (None, *range(size + 1)):
            yield played(dice, start(name, version, dataset, seed=seed, index=index, split=SPLITS[seed % 2]))


def invented_boxes(images, classes, most_boxes, sides):
    """A COCO document whose boxes overlap, touch the edges and fill the image."""
    dice = Dice(images, classes, most_boxes, sides)
    listed = [{"id": n, "width": dice.pick(sides), "height": dice.pick(sides)} for n in range(images)]
    categories = [{"id": n, "name": f"kind {n}", "supercategory": f"group {n * n % 7}"} for n in range(classes)]
    boxes = []
    for image in listed:
        for _ in range(1 + int(dice.draw() * most_boxes)):
            w, h = (
                dice.pick((side, *[1 + int(dice.draw() * side / 2)] * 5)) for side in (image["width"], image["height"])
            )
            x, y = (
                dice.pick((0, room, *[int(dice.draw() * room)] * 3))
                for room in (image["width"] - w, image["height"] - h)
            )
            category = dice.pick(categories)["id"]
            boxes.append({"id": len(boxes), "image_id": image["id"], "category_id": category, "bbox": [x, y, w, h]})
    return as_dataset({"images": listed, "categories": categories, "annotations": boxes})


def invented_play(version):
    yield from imported_play(invented_boxes(24, 9, 16, (333, 640, 12_000)), version, seed=1)
    for classes in (1, 80, 81, 200):
        yield from imported_play(invented_boxes(4, classes, 8, (480, 640)), version)
    # So crowded that mending every flaw can take too many steps.
    yield from imported_play(invented_boxes(9, 4, 60, (800,)), version)
    for images, most_boxes, sides in product((1, 2), (1, 12), ((1,), (2, 3), (500,))):
        yield from imported_play(invented_boxes(images, 3, most_boxes, sides), version)


def best_starts(version):
    """The grader refuses a problem that starts too well. The wording of a refusal is no part of the rules."""
    for percent in range(60, 101):
        trajectory = start("fix_bboxes", version).trajectory
        problem = trajectory.problem.annotation
        del problem.initial.annotations[:]
        if version > 1:  # or it would be refused for a list of flaws that is untrue
            del problem.flaws[:]
        for number, true in enumerate(problem.truth):
            x, y, w, h = true.bbox
            problem.initial.annotations.add(id=number, bbox=[x, y, w * percent / 100, h], class_label=true.class_label)
        try:
            yield graded(trajectory)
        except InvalidInput:
            yield "refused"


def set_play(version):
    dice = Dice("settings")
    for name, index in product(TASKS, range(40)):
        settings = {setting: dice.pick(values) for setting, values in SETTINGS.items() if dice.draw() < 0.4}
        yield played(dice, start(name, version, index=index, settings=settings))


def photo_play(dataset, version, rates=(0, 0.1, 0.3, 0.3, 1)):
    dice = Dice("photos")
    size = get_task("photo_review", version).size(dataset)
    yield size
    for index in range(size or 150):
        settings = {"flaw_rate": dice.pick(rates), "step_rewards": dice.draw() < 0.8}
        episode = start("photo_review", version, dataset, index=index, split=dice.pick(SPLITS), settings=settings)
        yield played(dice, episode) if episode.trajectory.problem.annotation.truth else posed(episode)


GROUPS = {
    **{f"scenes/problems/{name}": partial(generated_problems, name) for name in TASKS},
    **{f"scenes/play/{name}": partial(generated_play, name) for name in TASKS},
    "scenes/imported": invented_play,
    "scenes/best-starts": best_starts,
}
FROM_2 = {"scenes/settings": set_play, "photos/drawn": partial(photo_play, None)}

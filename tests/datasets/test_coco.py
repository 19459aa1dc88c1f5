import json
import random

import pytest

from qagym.datasets import digest, load
from qagym.tasks.data import MAX_OBJECTS
from tests import needs

BOX = [10, 10, 20, 20]


def coco(*boxes, categories=({"name": "cat"},), **image):
    return {
        "images": [{"id": 1, "width": 100, "height": 100, **image}],
        "categories": [{"id": index, **category} for index, category in enumerate(categories)],
        "annotations": [{"image_id": 1, "category_id": 0, "bbox": box} for box in boxes],
    }


@pytest.mark.parametrize(
    ("name", "scenes", "groups", "classes"),
    [
        ("coco-val2017-79.json", 79, 12, 80),
        ("cvat-voc100.json", 100, 1, 20),
        ("label-studio.json", 11, 1, 8),
        ("lvis-val-100.json", 93, 1, 1230),
        ("roboflow-chess.json", 58, 1, 13),
    ],
)
def test_real_exports_give_sound_scenes(name, scenes, groups, classes):
    dataset = load(needs.shared_data(f"boxes/{name}"))
    labels = [label for group in dataset.class_groups for label in group]
    assert (len(dataset.scenes), len(dataset.class_groups)) == (scenes, groups)
    assert len(labels) == len(set(labels)) == classes
    for scene in dataset.scenes:
        assert 1 <= len(scene.objects) <= MAX_OBJECTS
        for label, x, y, w, h in scene.objects:
            assert label in labels
            assert 0 <= x < x + w <= scene.width
            assert 0 <= y < y + h <= scene.height


def test_odd_boxes_give_one_scene_and_one_warning(warnings):
    [scene] = load(needs.shared_data("messy/odd-boxes.json"), warnings.append).scenes
    assert scene == ("7", 200, 100, (("cone", 10, 10, 40, 30), ("cone", 110, 5, 30, 30), ("sign", 170, 60, 30, 30)))
    [warning] = warnings
    assert "clipped to their image: 1 (annotation 1, line 38)" in warning
    assert "no area in their image left out: 1 (annotation 2," in warning
    assert "crowd or ignored boxes left out: 1 (annotation 3," in warning
    assert "images with no boxes skipped: 1 (image 8," in warning


def test_the_largest_boxes_are_kept_once_each_in_any_order(read, warnings):
    boxes = [[50, 0, side, side] for side in [*range(1, 16), 15]]
    dataset = read(coco(*boxes))
    assert [found.w for found in dataset.scenes[0].objects] == list(range(15, 3, -1))
    assert "duplicate boxes left out: 1" in warnings[0]
    assert "beyond an image's 12 largest left out: 3" in warnings[0]
    random.Random(0).shuffle(boxes)
    assert digest(read(coco(*boxes))) == digest(dataset) != digest(read(coco(BOX)))


def test_edges_move_to_the_nearest_pixel_and_numbers_may_be_text(read):
    assert read(coco(["1.4", 1.5, 10.2, "10"], id="1.0", width="100")).scenes[0].objects == (("cat", 1, 2, 11, 10),)


def test_classes_are_cleaned_merged_and_grouped(read):
    categories = [
        {"name": " tabby\ncat\0", "supercategory": "Pets"},
        {"name": "Tabby cat"},
        {"name": "\x1b[32mdog\x1b[0m", "supercategory": "pets"},
        {"name": "pets", "supercategory": "none"},
        {"name": "bus", "supercategory": "none"},
        {"name": "tree", "supercategory": ""},
    ]
    document = coco(BOX, categories=categories)
    document["annotations"][0]["category_id"] = 1
    dataset = read(document)
    assert dataset.class_groups == (("bus", "tree"), ("dog", "tabby cat"))
    assert dataset.scenes[0].objects[0].class_label == "tabby cat"


def test_boxes_that_point_nowhere_are_counted(read, warnings):
    document = coco(BOX, BOX, BOX, [])
    document["annotations"][0]["image_id"] = document["annotations"][1]["category_id"] = 9
    assert len(read(document).scenes[0].objects) == 1
    for kind in ("unlisted image left out: 1", "unlisted category left out: 1", "without a box left out: 1"):
        assert kind in warnings[0]


def test_a_cap_counts_scenes():
    assert len(load(f"{needs.shared_data('boxes/label-studio.json')}?max_questions=3").scenes) == 3


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (coco([1, 2, 3]), "line 16, annotations[0]: bbox is [1, 2, 3]; a box is [x, y, width, height]"),
        (coco([1, 2, 3, float("nan")]), "annotations[0]: bbox is"),
        (coco(BOX, width=0), "line 3, images[0]: the image's width is 0"),
        (coco(BOX, categories=[{"name": " "}]), "categories[0]: the category's name is ''"),
        (coco(BOX, categories=[{"name": "cat"}, {"id": 0, "name": "dog"}]), "the id '0' is also on line 10"),
        (coco([0.1, 0.1, 0.5, 0.5]), "like fractions of the image"),
        (coco([50, 50, 90, 90], [40, 60, 70, 80], [70, 10, 95, 30]), "would fit as [x1, y1, x2, y2]"),
        (coco(), "no image has a usable box"),
        ({"images": [], "categories": []}, "the list 'annotations' is missing"),
    ],
)
def test_broken_boxes_are_refused_with_their_line_and_cause(refusal, document, message):
    assert message in refusal(document)


@pytest.mark.parametrize("box", ["[1, 2, 3]", "[1.50, NaN, 3, 4]", '["a", null, 3, 1e999]', "7"])
def test_a_bad_box_is_echoed_as_it_was_written(refusal, box):
    text = json.dumps(coco("BOX")).replace('"BOX"', box)
    assert f"bbox is {box}; a box is" in refusal(text, "boxes.json")

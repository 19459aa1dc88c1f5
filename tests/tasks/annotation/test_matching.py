from itertools import permutations
from random import Random

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from qagym.tasks.annotation import matching
from qagym.tasks.annotation.matching import Matching, best_total, iou, solve, weight
from qagym.tasks.annotation.quality import OVER_BOXES, OVER_OBJECTS


def crowded_box(rng, scenes=1):
    """On a coarse grid, so that overlaps and exact ties are common."""
    x, y, w, h = rng.randrange(3), rng.randrange(3), rng.randrange(2, 6), rng.randrange(2, 6)
    return x / 8, y / 8, w / 8, h / 8, rng.choice("ab"), rng.randrange(scenes)


def brute_force(truth, annotations):
    """The rule as the docs state it, by trying every assignment."""
    outcomes = []
    for chosen in set(permutations([*annotations, *[None] * len(truth)], len(truth))):
        pairs = [
            (int(iou(true[:4], box[:4]) * 1e6 + 0.5), true[4] == box[4])
            for true, box in zip(truth, chosen, strict=True)
            if box and box[5] == true[5]
        ]
        pairs = [pair for pair in pairs if pair[0] >= 300_000]
        overlap, right = sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)
        outcomes.append((4 * overlap + 3_000_000 * (right + len(pairs)), len(pairs), right, overlap / 1e6))
    return max(outcomes)[1:]


@pytest.fixture
def solver_only(monkeypatch):
    monkeypatch.setattr(matching, "best_total", solve)


@pytest.mark.usefixtures("solver_only")
def test_the_solver_finds_what_brute_force_finds():
    rng = Random(1)
    for _ in range(300):
        truth = [crowded_box(rng, 2) for _ in range(rng.randint(1, 4))]
        annotations = [crowded_box(rng, 2) for _ in range(rng.randint(0, 4))]
        assert Matching(2, truth, enumerate(annotations)).totals() == brute_force(truth, annotations)


@pytest.mark.parametrize(("most", "trials"), [(6, 1500), (40, 200), (500, 3)])
def test_the_solver_finds_what_scipy_finds_to_the_last_unit(most, trials):
    rng = Random(most)
    for _ in range(trials):
        shape = rng.randint(most // 2, most), rng.randint(most // 2, most * 3 // 2)
        overlaps = rng.choice([(0.3, 0.5, 1.0), (0.999998, 0.999999, 1.0), [rng.uniform(0.3, 1) for _ in range(99)]])
        share, matrix = rng.choice((2 / most, 0.3, 1.0)), np.zeros(shape, dtype=np.int64)
        pairs = [
            (weight(rng.choice(overlaps), rng.random() < 0.5), position, column)
            for position, column in np.ndindex(shape)
            if rng.random() < share
        ]
        for heft, position, column in pairs:
            matrix[position, column] = heft
        assert solve(pairs) == matrix[linear_sum_assignment(matrix, maximize=True)].sum()


def test_the_quick_total_is_the_solvers(monkeypatch):
    solved = []
    monkeypatch.setattr(matching, "solve", lambda pairs: solved.append(1) or solve(pairs))
    rng = Random(2)
    for _ in range(1000):
        cells = {(rng.randrange(6), rng.randrange(8)) for _ in range(rng.randrange(10))}
        pairs = [(rng.randint(1, 5), position, annotation_id) for position, annotation_id in sorted(cells)]
        assert best_total(pairs) == solve(pairs)
    assert 200 < len(solved) < 800  # both ways were taken


def test_updating_one_annotation_equals_solving_afresh_in_any_order(monkeypatch):
    rng = Random(3)
    for _ in range(60):
        truth = [crowded_box(rng, 3) for _ in range(rng.randint(1, 12))]
        annotations = dict(enumerate(crowded_box(rng, 3) for _ in range(rng.randint(0, 12))))
        running = Matching(3, truth, annotations.items())
        for _ in range(20):
            annotation_id, box = rng.randrange(16), crowded_box(rng, 3)
            if annotation_id in annotations and rng.random() < 0.4:
                running.remove(annotation_id, annotations.pop(annotation_id)[5])
            else:
                annotations[annotation_id] = box = (*box[:5], annotations.get(annotation_id, box)[5])
                running.put(annotation_id, box)
            with monkeypatch.context() as patch:
                patch.setattr(matching, "best_total", solve)
                boxes = rng.sample(list(annotations.values()), len(annotations))
                afresh = Matching(3, rng.sample(truth, len(truth)), enumerate(boxes))
            assert running.totals() == afresh.totals()
            assert OVER_OBJECTS.of(running, len(boxes)) == OVER_OBJECTS.of(afresh, len(boxes))


def test_the_best_overlap_gives_way_when_that_matches_more():
    truth = [(0.0, 0.0, 0.4, 0.4, "a", 0), (0.2, 0.0, 0.4, 0.4, "a", 0)]
    between, only_first = (0.05, 0.0, 0.4, 0.4, "a", 0), (0.0, 0.0, 0.2, 0.4, "a", 0)
    assert Matching(1, truth, enumerate([between, only_first])).totals()[0] == 2


def test_the_right_class_outweighs_a_closer_box():
    annotations = [(0.0, 0.0, 0.4, 0.4, "b", 0), (0.0, 0.0, 0.2, 0.4, "a", 0)]
    assert Matching(1, [(0.0, 0.0, 0.4, 0.4, "a", 0)], enumerate(annotations)).totals() == (1, 1, 0.5)


@pytest.mark.parametrize(("width", "scene", "matched"), [(0.3, 0, 1), (0.2999, 0, 0), (1.0, 1, 0)])
def test_a_match_takes_an_iou_of_three_tenths_in_the_same_scene(width, scene, matched):
    found = Matching(2, [(0.0, 0.0, 1.0, 1.0, "a", 0)], [(0, (0.0, 0.0, width, 1.0, "a", scene))])
    assert found.totals()[0] == matched


def test_the_largest_problem_is_counted_exactly():
    boxes = [(0.0, 0.0, 1.0, 1.0, "a", 0)] * 256
    full = Matching(1, boxes, enumerate(boxes))
    assert (full.objects, *full.totals()) == (256, 256, 256, 256.0)
    assert OVER_OBJECTS.of(full, 256) == OVER_BOXES.of(full, 256) == 1.0

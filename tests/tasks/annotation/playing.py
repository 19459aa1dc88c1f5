"""Ways to start and play annotation episodes in tests."""

from statistics import fmean

from qagym.tasks import Episode, get_task, to_action
from qagym.v1.annotation_pb2 import Annotation, Scene
from qagym.v1.episode_pb2 import Problem, Start, Trajectory

NAMES = ("fix_bboxes", "fix_classes", "batch_audit")


def start(name, seed=0, dataset=None, **fields):
    return Episode.start(get_task(name), Start(task=name, seed=seed, **fields), dataset)


def content(episode):
    return episode.trajectory.problem.annotation


def step(episode, action_type, **fields):
    return episode.step(to_action(episode.task, {"action_type": action_type, **fields}))


def play(episode, policy):
    view = episode.view()  # the shipped policies plan from their first observation
    while not episode.ended:
        episode.step(to_action(episode.task, policy.select_action(view)))
    return episode


def mean_score(name, make, seeds=500):
    return fmean(play(start(name, seed), make()).score for seed in range(seeds))


def problem_of(truth, annotations, scenes=1):
    """A problem from rows of (class, box) or (class, box, scene). Ids count from 0."""
    problem = Problem(task="batch_audit", rules_version=1, max_steps=30)
    initial = problem.annotation.initial
    initial.available_classes.extend(["car", "dog", "truck"])
    initial.scenes.extend([Scene(width=100, height=100)] * scenes)
    initial.annotations.extend(_annotation(*row, id=position) for position, row in enumerate(annotations))
    problem.annotation.truth.extend(_annotation(*row) for row in truth)
    return problem


def begin(problem):
    return Episode(get_task(problem.task), Trajectory(problem=problem))


def key(annotation):
    return annotation.scene_id, annotation.class_label, *annotation.bbox


def _annotation(label, bbox, scene=0, **fields):
    return Annotation(class_label=label, bbox=bbox, scene_id=scene, **fields)

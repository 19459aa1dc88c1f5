"""The work that both sides do: episodes that were played beforehand."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.race.servers import DATASET
from qagym import datasets
from qagym.tasks import Episode, action_dict, get_task, play, to_action
from qagym.tasks.data import Dataset
from qagym.tasks.start import make_start
from qagym.v1.episode_pb2 import Trajectory

ANNOTATION_TASKS = ("fix_bboxes", "fix_classes", "batch_audit")


@dataclass(frozen=True)
class Recording:
    start: dict[str, Any]  # keyword arguments for either client's reset
    steps: list[tuple[dict[str, Any], float]]  # each action, and the reward that it must get
    trajectory: Trajectory


def text_qa(squad: str, answers: Path | None) -> list[Recording]:
    """Every question, with the answer in a file of a model's answers by id, or else the baseline's."""
    dataset = datasets.load(squad)
    size = get_task("text_qa").size(dataset) or 0
    given = json.loads(answers.read_bytes()) if answers else {}
    return [_record({"task": "text_qa", "dataset": DATASET, "index": index}, dataset, given) for index in range(size)]


def annotation(count: int) -> list[Recording]:
    return [_record({"task": ANNOTATION_TASKS[seed % 3], "seed": seed}, None, {}) for seed in range(count)]


def of_seeds(task: str, seeds: Iterable[int]) -> list[Recording]:
    return [_record({"task": task, "seed": seed}, None, {}) for seed in seeds]


def _record(start: dict[str, Any], dataset: Dataset | None, given: Mapping[str, str]) -> Recording:
    task = get_task(start["task"])
    episode = Episode.start(task, make_start(**start), dataset)
    if given:
        episode.step(to_action(task, given[episode.trajectory.problem.source_id]))
    play(episode, task.policies().baseline())
    played = episode.trajectory
    actions = (action_dict(task.action_types, action) for action in played.actions)
    return Recording(start, list(zip(actions, played.rewards, strict=True)), played)

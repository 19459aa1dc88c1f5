"""The work that both sides do: episodes that the baseline played beforehand."""

from dataclasses import dataclass
from typing import Any

from benchmarks.race.servers import DATASET
from qagym import datasets
from qagym.tasks import Episode, action_dict, get_task, to_action
from qagym.tasks.data import Dataset
from qagym.tasks.start import make_start
from qagym.v1.episode_pb2 import Trajectory

ANNOTATION_TASKS = ("fix_bboxes", "fix_classes", "batch_audit")


@dataclass(frozen=True)
class Recording:
    start: dict[str, Any]  # keyword arguments for either client's reset
    steps: list[tuple[dict[str, Any], float]]  # each action, and the reward that it must get
    trajectory: Trajectory


def text_qa(squad: str) -> list[Recording]:
    dataset = datasets.load(squad)
    size = get_task("text_qa").size(dataset) or 0
    return [_record({"task": "text_qa", "dataset": DATASET, "index": index}, dataset) for index in range(size)]


def annotation(count: int) -> list[Recording]:
    return [_record({"task": ANNOTATION_TASKS[seed % 3], "seed": seed}, None) for seed in range(count)]


def _record(start: dict[str, Any], dataset: Dataset | None) -> Recording:
    task = get_task(start["task"])
    episode = Episode.start(task, make_start(**start), dataset)
    policy = task.policies().baseline()
    steps = []
    while not episode.ended:
        action = to_action(task, policy.select_action(episode.view()))
        steps.append((action_dict(task.action_types, action), episode.step(action)))
    return Recording(start, steps, episode.trajectory)

"""What a reset and a step say, and what they are answered, on the WebSocket and over plain HTTP alike.

`observation` is all that an agent should be shown. The seed, the digest and the trajectory each lead to the answer
key, so they travel beside it: in `metadata`, and in the state for clients that drop `metadata`.
"""

import os
from typing import Any, NamedTuple

from env_service.catalog import Catalog
from env_service.openenv.file_route import image_url
from qagym.errors import InvalidInput, shown
from qagym.proto_json import to_dict
from qagym.serving.wire import fields
from qagym.tasks import Episode, Task, get_task
from qagym.tasks.settings import values
from qagym.tasks.start import PARTIAL_RULES, SPLITS, make_start
from qagym.v1.episode_pb2 import Action, Start

EPISODE_ID_CHARS = 255  # as in OpenEnv
UNDIVIDED = "all"  # in the Task API, the one split of a data set that has no holdout

RESET_FIELDS: dict[str, dict[str, Any]] = {
    "task": {"type": "string", "description": "The name of a task; the service's default task if left out."},
    "seed": {"type": "integer", "minimum": 0, "description": "Random if left out, or 0 when there is an index."},
    "index": {"type": "integer", "minimum": 0, "description": "A position in a list, or the seed's nth problem."},
    "dataset": {"type": "string", "description": "The name of a data set; the task's own problems if left out."},
    "split": {"enum": list(SPLITS), "description": "Generated problems of one split never appear in the other."},
    "partial": {"enum": list(PARTIAL_RULES), "description": "Which text answers earn a partial match."},
    "rules_version": {"type": "integer", "minimum": 0, "description": "One of the task's; the newest if left out."},
    "settings": {"type": "object", "description": "Values for the task's settings, by name."},
    "episode_id": {"type": "string", "maxLength": EPISODE_ID_CHARS, "description": "Names it in the state and logs."},
    "trajectory": {"type": "boolean", "description": "At the end, send the trajectory, which holds the answer key."},
}


class Opening(NamedTuple):
    """What a reset asked for, with the defaults filled in."""

    start: Start
    episode_id: str
    wants_trajectory: bool


class Openings:
    def __init__(self, catalog: Catalog, default_task: str) -> None:
        self._default_task = default_task
        self._task_for = {
            info.name: min(info.sizes)
            for info in catalog.listing.datasets
            if info.sizes and default_task not in info.sizes
        }

    def read(self, data: object, only: str | None = None) -> Opening:
        """`only` is the task that the request's address names, if it names one."""
        get = _with_dataset(fields("reset", data, RESET_FIELDS)).get
        task, seed, index, dataset = get("task"), get("seed"), get("index"), get("dataset")
        if only is not None:
            if task not in (None, only):
                raise InvalidInput(f"task is {shown(task)}, but this address plays {only}; use /ws for any task")
            task = only
        if task is None:
            task = self._task_for.get(dataset if isinstance(dataset, str) else "", self._default_task)
        if seed is None and index is None:
            seed = int.from_bytes(os.urandom(4))  # not `random`, whose state a task's package may have seeded
        rest = {name: get(name) for name in ("split", "partial", "rules_version", "settings")}
        start = make_start(task, seed=seed, index=index, dataset=dataset, **rest)
        if start.HasField("rules_version"):
            get_task(start.task, start.rules_version)  # a mistake of the caller's, which no other replica would mend

        episode_id, wants_trajectory = get("episode_id"), get("trajectory")
        if episode_id is None:
            episode_id = os.urandom(8).hex()
        elif not isinstance(episode_id, str) or len(episode_id) > EPISODE_ID_CHARS:
            raise InvalidInput(f"episode_id is {shown(episode_id)}; it takes up to {EPISODE_ID_CHARS} characters")
        if not isinstance(wants_trajectory, bool | None):
            raise InvalidInput(f"trajectory is {shown(wants_trajectory)}; it takes true or false")
        return Opening(start, episode_id, bool(wants_trajectory))


def _with_dataset(given: dict[str, Any]) -> dict[str, Any]:
    """The Task API names a data set's splits DATASET/SIDE, and its clients reset with only a split and an index."""
    split = given.get("split")
    if not isinstance(split, str) or "/" not in split:
        return given
    dataset, _, side = split.rpartition("/")
    if given.get("dataset") not in (None, dataset):
        raise InvalidInput(f"split is {shown(split)}, which is not of the data set {shown(given['dataset'])}")
    return given | {"dataset": dataset, "split": None if side == UNDIVIDED else side}


def read_action(task: Task, name: str, data: object) -> Action:
    """`data`, the field `name` of a request, as an action."""
    if not isinstance(data, dict):
        raise InvalidInput(f"{name} is {shown(data)}; it takes an object with an action's fields (see /schema)")
    metadata = data.pop("metadata", None)  # OpenEnv's typed actions all send it
    if metadata is not None and not isinstance(metadata, dict):
        raise InvalidInput(f"metadata is {shown(metadata)}; it takes an object, which is ignored")
    return task.action(data)


def reset_result(opening: Opening, episode: Episode, digest: str) -> dict[str, Any]:
    result = step_result(opening, episode)
    result["metadata"] = _origin(opening, episode, digest) | result.get("metadata", {})
    return result


def step_result(opening: Opening, episode: Episode) -> dict[str, Any]:
    observation = episode.view()
    observation["terminated"] = episode.terminated
    observation["truncated"] = episode.truncated
    result: dict[str, Any] = {"observation": observation, "reward": episode.reward, "done": episode.done}
    if opening.wants_trajectory and episode.done:
        result["metadata"] = _trajectory(episode)
    if picture := image_url(opening.start, episode, observation):
        result["metadata"] = picture | result.get("metadata", {})
    return result


def state(opening: Opening, episode: Episode, digest: str) -> dict[str, Any]:
    progress = {"step_count": episode.step_count, "max_steps": episode.max_steps, "done": episode.done}
    ending = _trajectory(episode) if opening.wants_trajectory and episode.done else {}
    return _origin(opening, episode, digest) | progress | image_url(opening.start, episode) | ending


NO_STATE = {"episode_id": None, "step_count": 0}


def _origin(opening: Opening, episode: Episode, digest: str) -> dict[str, Any]:
    start = opening.start
    return {
        "episode_id": opening.episode_id,
        "task": start.task,
        "rules_version": episode.task.rules_version,
        "settings": values(episode.task.setting_types, start.settings, start.task) if start.settings else {},
        "dataset": start.dataset or None,
        "seed": start.seed,
        "index": start.index if start.HasField("index") else None,
        "problem_digest": digest,
    }


def _trajectory(episode: Episode) -> dict[str, Any]:
    return {"trajectory": to_dict(episode.trajectory)}

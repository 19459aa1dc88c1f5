"""One line of a run as the page needs it: a row for the table, and the details behind it.

The page knows no rules. Whether a step was valid, and what it changed, is found here by replaying the trajectory.
A question needs no replay, since its line says everything.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from google.protobuf.json_format import ParseDict

from qagym.tasks import Episode, all_tasks
from qagym.tasks.grading import resume
from qagym.v1.annotation_pb2 import Annotation
from qagym.v1.episode_pb2 import Observation, Trajectory

_PREVIEW_CHARS = 200
_COPIED = ("problem_digest", "source_id", "raw_score", "metrics", "feedback", "reason", "trajectory", "turns")


def describe(line: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    detail = {name: line[name] for name in _COPIED if line.get(name) is not None}
    stored = line.get("trajectory") or {}
    title, said, steps, invalid = line.get("feedback") or "", "", 0, 0
    try:
        if stored:
            trajectory = _parsed(stored)
            actions, steps = trajectory.actions, len(trajectory.actions)
            if trajectory.problem.HasField("text_qa"):
                title = trajectory.problem.text_qa.question
                said = actions[-1].answer.answer if actions else ""
                invalid = line.get("invalid_actions") or sum(not action.HasField("answer") for action in actions)
            else:
                detail |= _replayed(trajectory)
                invalid = sum("error" in step for step in detail["steps"])
    except Exception as error:  # a line was edited, or another package's task is missing; the page must still come out
        detail["not_replayed"] = str(error)
        if isinstance(stored, dict) and isinstance(stored.get("actions"), list):
            steps = len(stored["actions"])
    tokens = None
    for turn in line.get("turns") or ():
        tokens = (tokens or 0) + (turn.get("prompt_tokens") or 0) + (turn.get("completion_tokens") or 0)
    texts = [text[:_PREVIEW_CHARS] for text in (title, said, line.get("reason") or "", line.get("source_id") or "")]
    # table.js names these columns.
    named = [line["task"], line["index"], line["repeat"], line["status"], line.get("score")]
    return [*named, steps, invalid, tokens, *texts], detail


def _replayed(trajectory: Trajectory) -> dict[str, Any]:
    episode = resume(trajectory)
    if trajectory.problem.HasField("annotation"):
        return {"steps": list(_box_steps(episode, trajectory))}
    opening = episode.task.render(episode.view())
    steps = [{**step, "text": episode.task.render(episode.view())} for step in _steps(episode, trajectory)]
    return {"opening": opening, "steps": steps}


def _parsed(stored: Mapping[str, Any]) -> Trajectory:
    try:
        return Trajectory(**stored)  # many times quicker than ParseDict, but it knows neither Any nor "NaN"
    except (TypeError, ValueError):
        all_tasks()  # imports the message types of other packages
        return ParseDict(dict(stored), Trajectory())


def _steps(episode: Episode, trajectory: Trajectory) -> Iterator[dict[str, Any]]:
    for action in trajectory.actions:
        step: dict[str, Any] = {"reward": round(episode.step(action), 5)}
        if episode.last_action_error:
            step["error"] = episode.last_action_error
        yield step


def _box_steps(episode: Episode, trajectory: Trajectory) -> Iterator[dict[str, Any]]:
    for step in _steps(episode, trajectory):
        observation = Observation()
        episode.observe(observation, changes_only=True)
        changes = observation.annotation_changes
        yield {**step, "changed": [_box(box) for box in changes.changed], "removed": list(changes.removed_ids)}


def _box(box: Annotation) -> dict[str, Any]:
    return {"id": box.id, "bbox": list(box.bbox), "class_label": box.class_label, "scene_id": box.scene_id}

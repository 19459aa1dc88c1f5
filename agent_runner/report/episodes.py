"""One line of a run as the page needs it: a row for the table, and the details behind it.

The page knows no rules. Whether a step was valid, and what it changed, is found here by replaying the trajectory.
"""

from collections.abc import Mapping
from typing import Any

from agent_runner.runs import token_ids
from agent_runner.runs.lines import step_count
from agent_runner.runs.photos import file_name
from agent_runner.spending import total_tokens, usage
from qagym.proto_json import from_dict
from qagym.tasks import Presentation, Row, get_task
from qagym.tasks.episode import resume
from qagym.tasks.presentation import row_of
from qagym.v1.episode_pb2 import Trajectory

_PREVIEW_CHARS = 200
_COPIED = (
    *("problem_digest", "source_id", "tags", "raw_score", "metrics", "feedback", "reason", "judge"),
    *("trajectory", "turns", "seen"),
)


def describe(line: Mapping[str, Any], miss: str | None) -> tuple[list[Any], dict[str, Any]]:
    detail = {name: line[name] for name in _COPIED if line.get(name) is not None}
    if "turns" in detail:
        detail["turns"] = [{name: turn[name] for name in turn if name != token_ids.FIELD} for turn in line["turns"]]
    row, invalid = Row(), 0
    try:
        if line.get("trajectory"):
            trajectory = from_dict(line["trajectory"], Trajectory(), trusted=True)
            shown = get_task(trajectory.problem.task, trajectory.problem.rules_version).presentation()
            row = row_of(shown, trajectory)
            if shown.report_replays:
                detail |= _replayed(shown, trajectory)
                invalid = sum("error" in step for step in detail["steps"])
            else:
                invalid = line.get("invalid_actions") or sum(a.HasField("unparsed") for a in trajectory.actions)
            detail["view"] = shown.report_script
    except Exception as error:  # a line was edited, or another package's task is missing; the page must still come out
        detail["not_replayed"] = str(error)
    tokens = total_tokens(usage(line["turns"])) if line.get("turns") else None
    gist, tags = row.question or line.get("feedback"), "\n".join((line.get("tags") or {}).values())
    texts = (gist, row.answer, line.get("reason"), line.get("source_id"), tags)
    # detail.js names these columns.
    named = [line["task"], line["index"], line["repeat"], line["status"], line.get("score"), miss, bool(row.question)]
    return [*named, step_count(line), invalid, tokens, *((text or "")[:_PREVIEW_CHARS] for text in texts)], detail


def _replayed(shown: Presentation, trajectory: Trajectory) -> dict[str, Any]:
    episode = resume(trajectory)
    opening, steps = shown.moment(episode), []
    picture = shown.image(episode.view()) if shown.task.has_resource else None
    for action in trajectory.actions:
        step = {"reward": round(episode.step(action), 5), **shown.moment(episode)}
        steps.append(step | {"error": episode.last_action_error} if episode.last_action_error else step)
    return {"opening": opening, "steps": steps} | ({"picture": file_name(picture)} if picture else {})

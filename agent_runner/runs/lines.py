"""A line of episodes.jsonl: one episode, as far as it has come."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from agent_runner.agents.agent import Exchange
from agent_runner.runs import token_ids
from agent_runner.runs.files import to_json
from agent_runner.runs.plan import Key
from qagym.errors import InvalidInput, listed, shown
from qagym.v1.grader_pb2 import JudgeIdentity, Score, Standing

Line: TypeAlias = dict[str, Any]

STATUSES = ("graded", "ungraded", "failed")
RAISED = "the agent raised"  # how a `reason` starts
OUT_OF_STEPS = "the agent ran out of steps"
_TOKEN_KINDS = ("prompt", "completion", "cached", "reasoning")


def new_line(key: Key) -> Line:
    """A line's head: all but its trajectory and turns."""
    line = {**key.fields(), "problem_digest": None, "source_id": ""}
    mark_ungraded(line)
    line["reason"] = None
    return line


def count_invalid(line: Line, error: str) -> None:
    """`error` is a step's `last_action_error`. A line with no invalid action has neither field."""
    if error:
        line["invalid_actions"] = line.get("invalid_actions", 0) + 1
        line.setdefault("first_invalid_action", error)


def mark_ungraded(line: Line) -> None:
    line.update(status="ungraded", score=None, raw_score=None, metrics={}, feedback="")
    line.pop("judge", None)


def mark_failed(line: Line, reason: str) -> None:
    mark_ungraded(line)
    line.update(status="failed", reason=reason)


def mark_graded(line: Line, score: Score) -> None:
    metrics = score.metrics
    line.update(
        problem_digest=score.problem_digest,
        status="graded",
        score=score.score,
        raw_score=score.raw_score,
        metrics={name: metrics[name] for name in sorted(metrics)},
        feedback=score.feedback,
    )


def mark_judged(line: Line, standing: Standing, judge: JudgeIdentity) -> None:
    verdict = "yes" if standing.right else "no"
    line["judge"] = {
        "verdict": verdict,
        "model": judge.model,
        "prompt_hash": judge.prompt_hash,
        "case": standing.case_digest,
    }


def encode_tail(
    trajectory: dict[str, Any] | None, turns: Sequence[Exchange], seen: Mapping[str, Any] | None = None
) -> str:
    """The bulk of a line. Grading leaves it alone, so it is encoded once for both of an episode's lines."""
    tail = {"trajectory": trajectory, "turns": turns} if turns else {"trajectory": trajectory}
    return "," + to_json({**tail, "seen": seen} if seen else tail)[1:]


def encode(line: Line, tail: str = "}") -> bytes:
    return (to_json(line)[:-1] + tail).encode()


def score_of(line: Line) -> Score:
    """As much of a graded line's score as a summary needs."""
    return Score(task=line["task"], rules_version=rules_version(line), score=line["score"], metrics=line.get("metrics"))


def rules_version(line: Mapping[str, Any]) -> int:
    """The one that its trajectory names, which is the one that scored it. 0 if it names none."""
    match line:
        case {"trajectory": {"problem": {"rules_version": int(version)}}} if 0 <= version < 2**32:
            return int(version)
    return 0


def step_count(line: Mapping[str, Any]) -> int:
    match line:
        case {"trajectory": {"actions": list(actions)}}:
            return len(actions)
    return 0


def check(line: Line, scores: bool) -> None:
    """Raises `InvalidInput` unless the line has the shape that its readers count on. The grader checks the rest."""
    if line.get("status") not in STATUSES:
        raise InvalidInput(f"status is {shown(line.get('status'))}; it takes one of {listed(STATUSES)}")
    for name in ("reason", "source_id", "feedback", "first_invalid_action"):
        if not isinstance(line.get(name), str | None):
            raise InvalidInput(f"{name} is {shown(line[name])}; it takes a string or null")
    if type(invalid := line.get("invalid_actions", 0)) is not int or invalid < 0:
        raise InvalidInput(f"invalid_actions is {shown(invalid)}; it takes a whole number, 0 or more")
    if not isinstance(tags := line.get("tags", {}), dict) or not all(type(tag) is str for tag in tags.values()):
        raise InvalidInput(f"tags is {shown(tags)}; it takes strings by name")
    if scores and "judge" in line and not _is_verdict(line["judge"]):
        raise InvalidInput(
            f"judge is {shown(line['judge'])}; it takes a verdict of yes or no, a model and a prompt_hash"
        )
    if not isinstance(line.get("seen", {}), dict):
        raise InvalidInput(f"seen is {shown(line['seen'])}; it takes a JSON object")
    turns = line.get("turns", [])
    if not isinstance(turns, list) or not all(map(is_exchange, turns)):
        raise InvalidInput(f"turns is {shown(turns)}; it takes a list of objects with messages and token counts")
    if scores and line["status"] != "failed" and not isinstance(line.get("trajectory"), dict):
        raise InvalidInput(f"trajectory is {shown(line.get('trajectory'))}; it takes a JSON object")
    if not scores or line["status"] != "graded":
        return
    for name, fits, accepted in (
        ("score", _is_number(line.get("score")) and 0 <= line["score"] <= 1, "a number in 0..1"),
        ("raw_score", _is_number(line.get("raw_score")), "a number"),
        ("metrics", _are_metrics(line.get("metrics", {})), "numbers by name"),
        ("problem_digest", isinstance(line.get("problem_digest"), str), "a string"),
    ):
        if not fits:
            raise InvalidInput(f"{name} is {shown(line.get(name))}; in a graded line it takes {accepted}")


def is_exchange(turn: object) -> bool:
    return (
        isinstance(turn, dict)
        and isinstance(turn.get("messages"), list)
        and all(isinstance(message, dict) for message in turn["messages"])
        and all(isinstance(turn.get(f"{kind}_tokens"), int | None) for kind in _TOKEN_KINDS)
        and _is_number(turn.get("cost", 0))
        and ("sent" not in turn or _is_sent(turn["sent"]))
        and (token_ids.FIELD not in turn or token_ids.is_sound(turn[token_ids.FIELD]))
    )


def _is_verdict(judge: object) -> bool:
    match judge:
        case {"verdict": "yes" | "no", "model": str(), "prompt_hash": str()}:
            return True
    return False


def _is_sent(sent: object) -> bool:
    match sent:
        case {"tools": bool(), "token_limit": int() | None, "left_out": int(left_out)}:
            return left_out >= 0
    return False


def _are_metrics(value: object) -> bool:
    return isinstance(value, dict) and "".join(value).isprintable() and all(map(_is_number, value.values()))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= 1e100  # false for NaN too

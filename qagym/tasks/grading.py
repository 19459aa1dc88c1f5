"""Scores a trajectory by replaying it, and sums scores up into reports."""

from collections import defaultdict
from math import isfinite

from qagym import limits
from qagym.errors import Ended, InvalidInput, TooLarge, shown
from qagym.tasks.episode import Episode, problem_digest
from qagym.tasks.registry import get_task
from qagym.v1.episode_pb2 import Trajectory
from qagym.v1.grader_pb2 import Report, Score

_LETTERS = ((0.9, "A+"), (0.8, "A"), (0.7, "B"), (0.6, "C"), (0.5, "D"))
_FEEDBACK_CHARS = 600  # keeps the reply to a full batch inside one message
_METRICS_PER_TASK = 64
_SCALE = 1 << 80  # sums are kept as integers, so that they do not depend on the order of the scores


def resume(trajectory: Trajectory) -> Episode:
    """The problem of a trajectory from outside, checked and ready for its first action."""
    if not trajectory.HasField("problem"):
        raise InvalidInput("the trajectory has no problem; send it as the env service gave it")
    problem = trajectory.problem
    if not problem.HasField("rules_version"):
        raise InvalidInput("the trajectory's problem has no rules_version; send it as the env service gave it")
    task = get_task(problem.task, problem.rules_version)
    if trajectory.ByteSize() > limits.TRAJECTORY_BYTES:
        raise TooLarge(f"the trajectory takes {trajectory.ByteSize()} bytes; the limit is {limits.TRAJECTORY_BYTES}")
    if len(trajectory.actions) > limits.ACTIONS_PER_TRAJECTORY:
        raise TooLarge(f"the trajectory has {len(trajectory.actions)} actions; at most {limits.ACTIONS_PER_TRAJECTORY}")
    if problem.max_steps != task.max_steps:
        raise InvalidInput(f"the problem's max_steps is {problem.max_steps}; {task.name} has {task.max_steps}")
    return Episode(task, Trajectory(problem=problem))


def grade(trajectory: Trajectory) -> Score:
    episode = resume(trajectory)
    try:
        episode.replay(trajectory.actions)
    except Ended:
        raise InvalidInput(
            f"the trajectory has {len(trajectory.actions)} actions, but its episode ends after {episode.step_count}"
        ) from None
    assessment = episode.state.assess()
    return Score(
        task=episode.task.name,
        rules_version=episode.task.rules_version,
        problem_digest=problem_digest(trajectory.problem),
        score=episode.score,
        raw_score=episode.state.raw_score(),
        rewards=episode.trajectory.rewards,
        terminated=episode.terminated,
        truncated=episode.truncated,
        metrics=assessment.metrics,
        feedback=assessment.feedback[:_FEEDBACK_CHARS],
    )


def letter_grade(fraction: float) -> str:
    return next((letter for mark, letter in _LETTERS if fraction >= mark), "F")


def _check_fraction(name: str, value: float | None) -> None:
    if value is None or not 0 <= value <= 1:
        raise InvalidInput(f"{name} is {'absent' if value is None else value}; it takes a number in 0..1")


class Tally:
    """Running means of scores and their metrics, task by task, in constant memory."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = defaultdict(int)
        self._scores: dict[str, int] = defaultdict(int)
        self._metrics: dict[str, dict[str, int]] = defaultdict(dict)

    def add(self, score: Score) -> None:
        task = get_task(score.task)
        name = task.name
        _check_fraction(f"a score of {name}", score.score if score.HasField("score") else None)
        for metric in task.verdict_metrics:
            _check_fraction(f"the metric {metric} of {name}", score.metrics.get(metric))
        sums = self._metrics[name]
        for metric, value in score.metrics.items():
            if not isfinite(value) or abs(value) > 1e100:
                raise InvalidInput(f"the metric {shown(metric)} of {name} is {value}; it takes a finite number")
            sums[metric] = sums.get(metric, 0) + int(value * _SCALE)
        if len(sums) > _METRICS_PER_TASK:
            raise TooLarge(f"the scores of {name} have {len(sums)} metrics; the limit is {_METRICS_PER_TASK}")
        self._counts[name] += 1
        self._scores[name] += int(score.score * _SCALE)

    def reports(self) -> list[Report]:
        return [self._report(name, count) for name, count in self._counts.items()]

    def _report(self, name: str, count: int) -> Report:
        mean = self._scores[name] / (count * _SCALE)
        metrics = {metric: total / (count * _SCALE) for metric, total in self._metrics[name].items()}
        passed, mark = get_task(name).verdict(mean, metrics)
        return Report(
            task=name, episodes=count, mean_score=mean, metrics=metrics, passed=passed, grade=letter_grade(mark)
        )

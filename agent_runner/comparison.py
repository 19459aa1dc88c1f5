"""Which of several runs is better, as JSON values. docs/statistics.md gives the method and each field's meaning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from agent_runner.harm import is_harm
from agent_runner.pairing import Outcomes, Paired, pair
from agent_runner.runs.folder import Run
from agent_runner.statistics import LEVEL, TIE, corrected, interval, mean, paired_difference, paired_test
from agent_runner.verdicts import verdicts
from qagym.errors import InvalidInput

Figures: TypeAlias = dict[str, Any]

_OTHER = {"a": "b", "b": "a"}


def compare(runs: Sequence[Run]) -> Figures:
    """`runs` in the result are in the order given, and `ranking` lists their positions, best first."""
    if len(runs) < 2:
        raise InvalidInput("a comparison takes two runs or more")
    names = names_of(runs)
    paired = pair(runs, names)
    overall, pairs = paired.overall(), judge_pairs(paired)
    ranks = ranks_of(pairs, len(runs))
    standings = [
        {
            "name": names[at],
            "path": str(run.path),
            "rank": ranks[at],
            **_standing(overall[at]),
            "left_out": paired.left_out[at],
            "unscored": len(run.log.plan) - run.log.counts["graded"],
            "tasks": {task: _standing(sides[at]) for task, sides in paired.tasks.items()},
        }
        for at, run in enumerate(runs)
    ]
    ranking = sorted(range(len(runs)), key=lambda at: (standings[at]["rank"], -standings[at]["mean_unclamped"]))
    found = {"problems": len(overall[0].score), "runs": standings, "ranking": ranking, "pairs": pairs}
    found["verdicts"] = verdicts(found)
    if len(runs) > 2:
        return found
    sides = {"a": str(runs[0].path), "b": str(runs[1].path), "only_a": paired.left_out[0], "only_b": paired.left_out[1]}
    return {**sides, "overall": pairs[0]["overall"], "tasks": pairs[0]["tasks"], **found}


def names_of(runs: Sequence[Run]) -> list[str]:
    """Their folders' names, with as much of the path as tells them apart."""
    paths = [run.path.absolute().parts for run in runs]
    for depth in range(1, max(map(len, paths))):
        if len(set(names := ["/".join(parts[1:][-depth:]) for parts in paths])) == len(names):
            return names
    return [f"{parts[-1]} ({number})" for number, parts in enumerate(paths, 1)]


def judge_pairs(paired: Paired) -> list[Figures]:
    """Every two runs, overall and in each task. The overall tests are corrected as one family, and the others too."""
    overall = paired.overall()
    pairs: list[Figures] = [
        {
            "a": a,
            "b": b,
            "overall": _contrast(overall[a], overall[b]),
            "tasks": {task: _contrast(sides[a], sides[b]) for task, sides in paired.tasks.items()},
        }
        for a, b in combinations(range(len(overall)), 2)
    ]
    for family in ([both["overall"] for both in pairs], [task for both in pairs for task in both["tasks"].values()]):
        for contrast, p_value in zip(family, corrected([contrast["p_value"] for contrast in family]), strict=True):
            contrast["p_corrected"] = p_value
    for both in pairs:
        for name, task in both["tasks"].items():
            _decide(task, {name: task})
        _decide(both["overall"], both["tasks"])
    return pairs


def ranks_of(pairs: Sequence[Figures], count: int) -> list[int]:
    """Of each run: one more than the number that are better."""
    losses = Counter(map(_loser, pairs))
    return [1 + losses[at] for at in range(count)]


def _standing(own: Outcomes) -> Figures:
    scores = {"mean_score": mean(own.score), "ci95": interval(own.score), "mean_unclamped": mean(own.unclamped)}
    judged = own.judged[~np.isnan(own.judged)]
    return scores | _harm(own) | ({"judged_accuracy": mean(judged)} if len(judged) else {})


def _harm(own: Outcomes, suffix: str = "") -> Figures:
    if not (able := ~np.isnan(own.change)).any():
        return {}
    return {f"net_change{suffix}": mean(own.change[able]), f"share_made_worse{suffix}": mean(own.worse[able])}


def _contrast(a: Outcomes, b: Outcomes) -> Figures:
    gains = b.unclamped - a.unclamped
    wins, losses = int((gains > TIE).sum()), int((gains < -TIE).sum())
    return {
        **paired_difference(a.score, b.score),
        "unclamped_difference": mean(gains),
        "wins": wins,
        "ties": len(gains) - wins - losses,
        "losses": losses,
        **_harm(a, "_a"),
        **_harm(b, "_b"),
        "p_value": paired_test(gains),
    }


def _decide(contrast: Figures, tasks: Mapping[str, Figures]) -> None:
    """A lead in score is no verdict if the leader leaves quality lower in all the tasks, or in one that it harms."""
    contrast["better"] = None
    if contrast["p_corrected"] >= LEVEL:
        return
    leader = "b" if contrast["unclamped_difference"] > 0 else "a"
    lower = {
        name: own
        for name, task in tasks.items()
        if (own := task.get(f"net_change_{leader}")) is not None
        and is_harm(own - task.get(f"net_change_{_OTHER[leader]}", own))
    }
    if held := [name for name, change in lower.items() if is_harm(change) or len(lower) == len(tasks)]:
        contrast["held_back"] = {"run": leader, "tasks": held}
    else:
        contrast["better"] = leader


def _loser(both: Figures) -> int | None:
    better = both["overall"]["better"]
    return both[_OTHER[better]] if better else None

"""Lines runs up problem by problem, which takes the problems' own difficulty out of their differences."""

from collections import defaultdict
from collections.abc import Container, Sequence
from functools import reduce
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent_runner.harm import is_harm, net_change, unclamped
from agent_runner.judging import judge_of
from agent_runner.runs.folder import Run
from agent_runner.runs.manifest import differences, rules_versions
from agent_runner.statistics import Floats, Scores
from agent_runner.summary import HALF_JUDGED
from agent_runner.terminal import counted, joined, say
from qagym.errors import InvalidInput
from qagym.tasks.grading import JUDGED_ACCURACY

_NOT_OF_PROBLEMS = ("agent", "agent_settings", "repeats")
_MOVED = ". A question's place in its file is part of the problem, so take a part of a file with --sample"
_ACROSS_VERSIONS = (
    "Each version poses its own problems and scores them in its own way, so a difference would measure the rules "
    "and not the agents. Make the runs with the same --rules-version."
)


class Outcomes(NamedTuple):
    """One run's mean on each of some problems. The last three are NaN where they are not measured."""

    score: Floats
    unclamped: Floats
    change: Floats
    worse: Floats  # the share of the problem's episodes that lowered its quality
    judged: Floats


class Paired(NamedTuple):
    tasks: dict[str, list[Outcomes]]  # of each run, on the problems that all of them graded
    left_out: list[int]  # how many other problems each run graded

    def overall(self) -> list[Outcomes]:
        return [
            Outcomes(*map(np.concatenate, zip(*tasks, strict=True))) for tasks in zip(*self.tasks.values(), strict=True)
        ]


def pair(runs: Sequence[Run], names: Sequence[str], only: Container[str] | None = None) -> Paired:
    """Says what it leaves out, and refuses runs that share nothing. `only` has the digests of the problems to take."""
    found = [_problems(run, only) for run in runs]
    common = [task for task in found[0] if all(task in other for other in found)]
    _check_versions(runs, names, common)
    tasks = {}
    for task in common:
        sides = [of_run[task] for of_run in found]
        if len(shared := reduce(np.intersect1d, (ids for ids, _ in sides))):
            tasks[task] = [Outcomes(*(part[np.searchsorted(ids, shared)] for part in own)) for ids, own in sides]
    if not tasks:
        raise InvalidInput(_nothing_shared(runs, names))
    problems = sum(len(sides[0].score) for sides in tasks.values())
    left_out = [sum(len(ids) for ids, _ in of_run.values()) - problems for of_run in found]
    if any(left_out):
        only = "only in" if len(runs) == 2 else "of"
        counts = joined([f"{count:,} {only} {name}" for count, name in zip(left_out, names, strict=True)])
        say(f"The runs do not share all their problems. Left out: {counts}.")
    return Paired(tasks, left_out)


def _problems(run: Run, only: Container[str] | None) -> dict[str, tuple[NDArray[np.uint64], Outcomes]]:
    if (waiting := run.log.counts["ungraded"]) and judge_of(run.manifest):
        raise InvalidInput(
            f"{run.path} has {counted(waiting, 'episode')} waiting for its judge, so it cannot be compared. "
            f"{HALF_JUDGED} Resume it, or make a copy without the judge: qagym grade {run.path} --no-judge"
        )
    scores: dict[str, Scores] = defaultdict(lambda: Scores(len(Outcomes._fields)))
    for line in run.log.graded():
        if only is not None and line["problem_digest"] not in only:
            continue
        change = net_change(line)
        harm = (nan, nan) if change is None else (change, is_harm(change))
        judged = line.get("metrics", {}).get(JUDGED_ACCURACY, nan)
        scores[line["task"]].add(line["problem_digest"], line["score"], unclamped(line), *harm, judged)
    if lacking := len(run.log.plan) - run.log.counts["graded"]:
        say(f"{run.path}: left out {counted(lacking, 'episode')} with no score.")
    columns = {task: [own.problems(at) for at in range(len(Outcomes._fields))] for task, own in scores.items()}
    return {task: (own[0].ids, Outcomes(*(column.means for column in own))) for task, own in columns.items()}


def _check_versions(runs: Sequence[Run], names: Sequence[str], tasks: Sequence[str]) -> None:
    unpaired = []
    for task in tasks:
        versions = {name: rules_versions(run.manifest).get(task) for name, run in zip(names, runs, strict=True)}
        if len(set(versions.values()) - {None}) > 1:
            unpaired.append(f"{task} is under rules version {joined([f'{n} in {at}' for at, n in versions.items()])}")
    if unpaired:
        why = f"{'; '.join(unpaired)}. {_ACROSS_VERSIONS}"
        if len(unpaired) == len(tasks):
            raise InvalidInput(f"{joined([str(run.path) for run in runs])} cannot be paired: {why}")
        say(f"Left out: {why}")


def _nothing_shared(runs: Sequence[Run], names: Sequence[str]) -> str:
    causes = "; ".join(
        f"in {name}, {'; '.join(found)}"
        for name, run in zip(names[1:], runs[1:], strict=True)
        if (found := differences(run.manifest, runs[0].manifest, ignore=_NOT_OF_PROBLEMS))
    )
    return (
        f"{joined([str(run.path) for run in runs])} share no problems that {'both' if len(runs) == 2 else 'all'} "
        f"graded{f' ({causes})' if causes else ''}; make the runs with the same tasks, --dataset, --sample, --seed, "
        f"--split, --partial and --set{_MOVED if 'dataset_digest' in causes else ''}"
    )

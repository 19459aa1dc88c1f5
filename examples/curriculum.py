"""Moves search_qa's `hops` between rounds of rollouts, so that a group's rewards keep differing as the agent improves.

    python examples/curriculum.py [--agent llm --temperature 1] [--out runs/curriculum]

Each round is a run. Train on its export before the next. With no --agent, a simulated learner plays: the baseline,
which gives up at each step with a chance that halves every two rounds.
"""

import sys
from collections import defaultdict
from math import log
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import click

from agent_runner import StoredRun, evaluate
from agent_runner.agents.llm.options import LlmSettings, llm_options
from agent_runner.commands.options import warn_of_unused_llm_flags
from agent_runner.exits import Exit, Unfinished
from qagym.errors import QagymError, Unavailable
from qagym.tasks import get_task

TASK = "search_qa"
HOPS = range(1, 7)
AIM = 0.5  # the mean score at which a group is least likely to be all right or all wrong


def rewards_by_problem(run: StoredRun) -> list[list[float]]:
    groups = defaultdict(list)
    for row in run:
        if row["status"] == "graded":
            groups[row["problem_digest"]].append(row["raw_score"])
    if not groups:
        raise click.ClickException(f"no episode in {run.path} was graded")
    return list(groups.values())


def next_hops(hops: int, mean_score: float) -> int:
    """Those that would score `AIM`, if each search and the answer go wrong with one chance."""
    steps = (hops + 1) * log(AIM) / log(min(max(mean_score, 0.01), 0.99))
    return min(HOPS, key=lambda one: abs(one + 1 - steps))


def simulated_learner(rounds_done: int) -> type:
    chance, slips = Random(rounds_done), 0.2 * 0.5 ** (rounds_done / 2)

    class Learner:
        def __init__(self) -> None:
            self.expert = get_task(TASK).policies().baseline()

        def select_action(self, observation: dict[str, Any]) -> object:
            if chance.random() < slips:
                return {"action_type": "answer", "answer": "no idea"}
            return self.expert.select_action(observation)

    return Learner


@click.command(help=__doc__)
@click.option("--agent", help="As for `qagym run`.")
@click.option("--out", type=click.Path(path_type=Path), default="runs/curriculum", help="A new folder.")
@click.option("--rounds", type=click.IntRange(1), default=8)
@click.option("--groups", type=click.IntRange(1), default=24, help="Problems in a round. Each is played 4 times.")
@click.option("--fixed", type=click.IntRange(HOPS[0], HOPS[-1]), metavar="HOPS", help="Stay at so many, to compare.")
@llm_options
def main(agent: str | None, out: Path, rounds: int, groups: int, fixed: int | None, llm: LlmSettings) -> None:
    warn_of_unused_llm_flags(agent or "a simulated learner")
    if out.is_file() or any(path.is_file() for path in out.rglob("*")):  # a refused start leaves empty folders
        raise click.UsageError(f"{out} exists; give another --out")
    hops, kept = fixed or HOPS[0], 0.0
    for number in range(rounds):
        run = evaluate(
            llm if agent == "llm" else agent or simulated_learner(number),
            TASK,
            settings={"hops": hops, "passages": 500, "unanswerable": 0},
            split="train",
            partial="strict",
            seed=number,
            episodes=groups,
            repeats=4,
            concurrency=None if agent else 1,  # so that the simulation's chances fall the same way each time
            out=out / f"round-{number + 1}",
            progress=False,
        )
        rewards = rewards_by_problem(run)
        score, signal = fmean(map(fmean, rewards)), fmean(len(set(group)) > 1 for group in rewards)
        kept += signal / rounds
        print(f"round {number + 1}, hops={hops}: mean score {score:.2f}, and {signal:.0%} of groups have a signal")
        hops = fixed or next_hops(hops, score)
    print(f"{kept:.0%} of all groups have a signal. To gather them: qagym export {out}/* --drop-equal")


if __name__ == "__main__":
    try:
        main()
    except QagymError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(Exit.UNFINISHED if isinstance(error, Unfinished | Unavailable) else Exit.BAD_USAGE)

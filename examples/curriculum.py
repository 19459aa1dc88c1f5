"""Moves search_qa's `hops` between rounds of rollouts, so that a group's rewards keep differing as the agent improves.

    python examples/curriculum.py [--agent llm] [--out runs/curriculum]

Each round is a run. Train on its export before the next. With no --agent, a simulated learner plays: the baseline,
which gives up at each step with a chance that halves every two rounds.
"""

from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any

import click

from agent_runner import StoredRun, evaluate
from qagym.tasks import get_task

TASK = "search_qa"
HOPS = range(1, 7)
MARGIN = 0.2  # of the groups; a smaller lead may well be chance


def lost_shares(run: StoredRun) -> tuple[float, float]:
    """The shares of groups whose rewards are all equal: those that were too easy, and those that were too hard."""
    groups = defaultdict(list)
    for row in run:
        if row["status"] == "graded":
            groups[row["problem_digest"]].append(row["raw_score"])
    if not groups:
        raise click.ClickException(f"no episode in {run.path} was graded")
    tied = [rewards[0] for rewards in groups.values() if len(set(rewards)) == 1]
    easy = sum(reward > 0.5 for reward in tied)
    return easy / len(groups), (len(tied) - easy) / len(groups)


def next_hops(hops: int, too_easy: float, too_hard: float) -> int:
    wanted = hops + (too_easy - too_hard > MARGIN) - (too_hard - too_easy > MARGIN)
    return wanted if wanted in HOPS else hops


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
@click.option("--fixed", is_flag=True, help="Stay at one hop, to compare.")
def main(agent: str | None, out: Path, rounds: int, groups: int, fixed: bool) -> None:
    if out.exists():
        raise click.UsageError(f"{out} exists; give another --out")
    hops, kept = HOPS[0], 0.0
    for number in range(rounds):
        run = evaluate(
            agent or simulated_learner(number),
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
        too_easy, too_hard = lost_shares(run)
        kept += (1 - too_easy - too_hard) / rounds
        print(f"round {number + 1}, hops={hops}: {too_easy:.0%} of groups too easy, {too_hard:.0%} too hard")
        hops = hops if fixed else next_hops(hops, too_easy, too_hard)
    print(f"{kept:.0%} of all groups have a signal. To gather them: qagym export {out}/* --drop-equal")


if __name__ == "__main__":
    main()

"""`qagym review`: its flags. `agent_runner.review` does the work."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from agent_runner.agents import agent_name, make_agent
from agent_runner.agents.llm.options import LlmSettings, llm_options
from agent_runner.commands import options
from agent_runner.exits import Exit
from agent_runner.interrupts import run_interruptibly
from agent_runner.review import reviewing
from agent_runner.review.labels import load_labels
from agent_runner.running import Job, Running
from agent_runner.selection import Selection
from agent_runner.services import Reach
from qagym.datasets import Source
from qagym.serving.options import option

_COUNT = click.IntRange(1)
_REVIEWERS = "llm, detections:FILE, hf:MODEL, FILE.py:Class or module:Class"


@click.command("review")
@click.argument("dataset", required=False)
@option("--agent", "spec", metavar="AGENT", help=f"The reviewer: {_REVIEWERS}.")
@option("--out", type=options.PATH, required=True, metavar="DIR", help="The review's folder.")
@click.option(
    "--apply",
    "choices",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="Write a copy of the labels with the suggestions that this file accepts. It may be given several times.",
)
@click.option("--to", type=options.PATH, metavar="DIR", help="Where --apply writes. Else corrected/, in --out.")
@option("--sample", type=_COUNT, metavar="N", help="Review only this many photos, drawn evenly by --seed.")
@option("--seed", default=0, type=click.IntRange(0, 2**64 - 1), metavar="N", help="Picks the sample.")
@option("--repeats", default=1, type=_COUNT, metavar="N", help="Reviews of each photo. What they agree on goes first.")
@option("--concurrency", type=_COUNT, metavar="N", help="Photos open at once. Else the agent's default.")
@options.reach_options
@llm_options
def command(
    dataset: str | None,
    spec: str | None,
    out: Path,
    choices: Sequence[Path],
    to: Path | None,
    sample: int | None,
    seed: int,
    repeats: int,
    concurrency: int | None,
    reach: Reach,
    llm: LlmSettings,
) -> None:
    """Have a reviewer suggest corrections to labelled photos, and a page on which to accept or reject each.

    DATASET is the labels, as in 'instances.json?images=photos'. They are never changed. The same command resumes an
    unfinished review, which exits 3. With --apply, DATASET is needed only if the labels have moved.
    """
    if choices and dataset and dataset.endswith(".jsonl"):
        raise click.UsageError(f"{dataset} stands where the labels would; give each file of choices its own --apply")
    if choices:
        return reviewing.apply(dataset, out, choices, to)
    if dataset is None or spec is None or to:
        raise click.UsageError(f"give DATASET and --agent ({_REVIEWERS}) to review, or --apply FILE to write a copy")
    if spec.startswith("answers:"):
        raise click.UsageError(f"an answers file is for questions; a reviewer is {_REVIEWERS}")
    if llm.show_rewards:
        raise click.UsageError("--show-rewards would mislead the model: these labels have no key to reward it by")
    labels = load_labels(Source.parse(dataset))
    earlier = reviewing.prepare(labels, out)
    tasks, settings = [labels.shown.task.name], labels.shown.as_labelled or {}
    selection = Selection(tasks, dataset, None, None, None, seed, None, None, True, settings=settings, sample=sample)
    agent = partial(make_agent, spec, llm)
    job = Job(selection, agent_name(spec), agent, reach, repeats, None, concurrency, out, judge=False, reported=False)
    with Running(job) as running:
        running.wait()
        run_interruptibly(running.play())
        running.stop()
        reviewing.offer(running.run, labels, earlier)
    sys.exit(Exit.OK if running.run.log.finished else Exit.UNFINISHED)

"""`qagym run`: its flags, and the result on a terminal. `agent_runner.running` does the work."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from agent_runner import results
from agent_runner.agents import FORMS, agent_name, make_agent
from agent_runner.agents.llm.options import LlmSettings, llm_options
from agent_runner.commands import options
from agent_runner.interrupts import run_interruptibly
from agent_runner.judging import JudgeChoice
from agent_runner.running import Job, Running
from agent_runner.selection import Selection
from agent_runner.services import Reach
from agent_runner.terminal import claim_stdout
from qagym.serving.collector import collect_seldom
from qagym.serving.options import option

_COUNT = click.IntRange(1)


@click.command("run")
@option("--agent", "spec", default="baseline", metavar="AGENT", help=f"{FORMS}.")
@options.problem_options
@option("--repeats", default=1, type=_COUNT, metavar="N", help="Episodes of each problem.")
@option("--seed", default=0, type=click.IntRange(0, 2**64 - 1), metavar="N", help="Picks the problems.")
@option("--concurrency", type=_COUNT, metavar="N", help="Episodes open at once. Else the agent's default.")
@option("--shard", metavar="I/N", help="Play only part I of N, with I from 0. `qagym merge` joins the parts.")
@options.out_option
@options.json_option
@options.gate_option
@options.env_option
@options.grader_option
@options.reach_options
@options.judge_options
@llm_options
def command(
    spec: str,
    repeats: int,
    concurrency: int | None,
    shard: str | None,
    out: Path | None,
    as_json: bool,
    fail_under: float | None,
    env: str | None,
    grader: str | None,
    reach: Reach,
    judge: JudgeChoice,
    llm: LlmSettings,
    **chosen: Any,
) -> None:
    """Play episodes with an agent and grade them. The same command resumes an unfinished run in --out.

    With no TASK it plays the six default tasks, or those that can use --dataset. It exits 0 if every episode was
    graded, 1 below --fail-under, 2 for bad usage, 3 if the run is unfinished, and 130 on Ctrl-C.
    """
    json_out = claim_stdout() if as_json else None
    options.warn_of_unused_llm_flags(spec, ignoring=("base_url", "api_key") if judge else ())
    selection, agent = Selection(own_env=not env, **chosen), partial(make_agent, spec, llm)
    judge = judge.beside(llm) if judge and not grader else judge
    job = Job(selection, agent_name(spec), agent, reach, repeats, shard, concurrency, out, env, grader, judge=judge)
    with Running(job) as running:
        if spec in ("llm", "baseline"):  # a user's agent might leave large things in cycles
            collect_seldom()
        running.wait()
        run_interruptibly(running.play())
        summary = running.conclude()
        results.show(running.run, summary, json_out)
    sys.exit(results.exit_code(summary, fail_under))

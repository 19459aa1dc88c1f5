"""The LLM baseline: plays one episode of each task, and prints the lines that OpenEnv's hackathon checkers read.

    API_BASE_URL=... MODEL_NAME=... HF_TOKEN=... python inference.py [TASK...]

Standard output holds those lines and nothing else. For stored, resumable runs, use `qagym run --agent llm`.
"""

import json
import os
import sys
from contextlib import AsyncExitStack

import click

from agent_runner.agents.agent import Outage, steps
from agent_runner.agents.llm.agent import LlmAgent
from agent_runner.agents.llm.options import LlmSettings, llm_options
from agent_runner.commands.options import rules_options
from agent_runner.exits import Exit, Interrupted
from agent_runner.interrupts import run_interruptibly
from agent_runner.selection import dealt
from qagym.access import Access
from qagym.client import EnvClient
from qagym.endpoint.target import model_name
from qagym.errors import QagymError, Unavailable
from qagym.serving.child import ChildService
from qagym.serving.options import client_access_options, option
from qagym.tasks import DEFAULT_TASKS, action_dict, get_task
from qagym.tasks.start import make_start
from qagym.tasks.task import PASS_MARK
from qagym.v1.episode_pb2 import Start


def emit(tag: str, **fields: object) -> None:
    line = " ".join(f"{name}={str(value).lower() if type(value) is bool else value}" for name, value in fields.items())
    # Whatever the model wrote, this stays one line of ASCII.
    print(f"[{tag}]", "".join(c if " " <= c <= "~" else json.dumps(c)[1:-1] for c in line), flush=True)


async def play(env: EnvClient, agent: LlmAgent, start: Start, rewards: list[float]) -> float:
    episode = await env.reset(start)
    async for turn in steps(episode, agent.player(episode.task, episode.source_id, ()).act, agent.sees):
        rewards.append(episode.reward or 0.0)
        emit(
            "STEP",
            step=len(rewards),
            action=json.dumps(action_dict(episode.task.action_types, turn.action), separators=(",", ":")),
            reward=f"{rewards[-1]:z.2f}",
            done=episode.done,
            error=episode.last_action_error or "null",
        )
    return episode.message.score


async def play_all(starts: list[Start], address: str | None, access: Access, llm: LlmSettings) -> Exit:
    outcome, ready = Exit.OK, None
    async with AsyncExitStack() as stack:
        for start in starts:
            emit("START", task=start.task, env="qagym", model=model_name(llm, os.environ))
            score = 0.0
            rewards: list[float] = []
            try:
                # Made here, so that a failure to start also ends with its [END].
                if not ready:
                    agent = LlmAgent(llm)
                    stack.push_async_callback(agent.aclose)
                    if not address:
                        address, access = stack.enter_context(ChildService("env_service")).address, Access()
                    ready = await stack.enter_async_context(EnvClient(address, access=access)), agent
                score = await play(*ready, start, rewards)
            except QagymError as error:
                print(f"Error: {start.task}: {error}", file=sys.stderr)
                if not isinstance(error, Outage):
                    return Exit.UNFINISHED if isinstance(error, Unavailable) else Exit.BAD_USAGE
                outcome = Exit.UNFINISHED
            finally:
                paid = ",".join(f"{reward:z.2f}" for reward in rewards)
                emit("END", success=score >= PASS_MARK, steps=len(rewards), score=f"{score:.3f}", rewards=paid)
    return outcome


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[TASK]...")
@option("--env", metavar="HOST:PORT", help="An env service to use. Else one is started.")
@option("--seed", type=click.IntRange(0, 2**64 - 1), default=0, help="Picks each task's problem.")
@rules_options
@client_access_options
@llm_options
def main(
    names: tuple[str, ...],
    env: str | None,
    seed: int,
    access: Access,
    llm: LlmSettings,
    rules_version: int | None = None,
    settings: dict[str, str] | None = None,
) -> None:
    try:
        tasks = [get_task(name, rules_version) for name in names or DEFAULT_TASKS]
        own = dealt(tasks, settings or {})
        starts = [make_start(t.name, seed=seed, rules_version=rules_version, settings=own[t.name]) for t in tasks]
    except QagymError as error:
        raise click.UsageError(str(error)) from None
    try:
        sys.exit(run_interruptibly(play_all(starts, env, access, llm)))
    except Interrupted as stop:
        sys.exit(Exit.SIGNALLED + stop.signal_number)


if __name__ == "__main__":
    main()

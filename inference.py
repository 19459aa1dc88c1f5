"""The LLM baseline: plays one episode of each task, and prints the lines that OpenEnv's hackathon checkers read.

    API_BASE_URL=... MODEL_NAME=... HF_TOKEN=... python inference.py [TASK...]

Standard output holds those lines and nothing else. For stored, resumable runs, use `qagym run --agent llm`.
"""

import json
import os
import sys
from contextlib import AsyncExitStack

import click

from agent_runner.agents.agent import Outage
from agent_runner.agents.llm.agent import LlmAgent
from agent_runner.agents.llm.options import LlmSettings, llm_options
from agent_runner.agents.llm.target import model_name
from agent_runner.exits import Exit, Interrupted
from agent_runner.interrupts import run_interruptibly
from qagym.access import Access
from qagym.client import EnvClient
from qagym.errors import QagymError, Unavailable
from qagym.serving.child import ChildService
from qagym.serving.options import client_access_options, option
from qagym.tasks import DEFAULT_TASKS, Task, action_dict, get_task
from qagym.tasks.task import PASS_MARK


def emit(tag: str, **fields: object) -> None:
    line = " ".join(f"{name}={str(value).lower() if type(value) is bool else value}" for name, value in fields.items())
    # Whatever the model wrote, this stays one line of ASCII.
    print(f"[{tag}]", "".join(c if " " <= c <= "~" else json.dumps(c)[1:-1] for c in line), flush=True)


async def play(env: EnvClient, agent: LlmAgent, task: Task, seed: int, rewards: list[float]) -> float:
    episode = await env.reset(task.name, seed=seed)
    player = agent.player(task, episode.source_id, ())
    while not episode.done:
        action = (await player.act(episode.observation, episode.reward)).action
        rewards.append(await episode.step(action))
        emit(
            "STEP",
            step=len(rewards),
            action=json.dumps(action_dict(task.action_types, action), separators=(",", ":")),
            reward=f"{rewards[-1]:z.2f}",
            done=episode.done,
            error=episode.message.last_action_error or "null",
        )
    return episode.message.score


async def play_all(tasks: list[Task], address: str | None, seed: int, access: Access, llm: LlmSettings) -> Exit:
    outcome, ready = Exit.OK, None
    async with AsyncExitStack() as stack:
        for task in tasks:
            emit("START", task=task.name, env="qagym", model=model_name(llm, os.environ))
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
                score = await play(*ready, task, seed, rewards)
            except QagymError as error:
                print(f"Error: {task.name}: {error}", file=sys.stderr)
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
@client_access_options
@llm_options
def main(names: tuple[str, ...], env: str | None, seed: int, access: Access, llm: LlmSettings) -> None:
    try:
        tasks = [get_task(name) for name in names or DEFAULT_TASKS]
    except QagymError as error:
        raise click.UsageError(str(error)) from None
    try:
        sys.exit(run_interruptibly(play_all(tasks, env, seed, access, llm)))
    except Interrupted as stop:
        sys.exit(Exit.SIGNALLED + stop.signal_number)


if __name__ == "__main__":
    main()

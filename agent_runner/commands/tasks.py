"""`qagym tasks`: what is installed here, or what a running env service offers."""

import sys
from typing import Any

import click

from agent_runner.commands import options
from agent_runner.interrupts import run_interruptibly
from agent_runner.services import Reach
from agent_runner.terminal import print_json, print_table
from qagym.client import EnvClient
from qagym.serving.options import option
from qagym.tasks import DEFAULT_TASKS, all_tasks
from qagym.v1.env_pb2 import ListTasksResponse


@click.command("tasks")
@option("--env", metavar="HOST:PORT", help="List what this env service offers, with its data sets.")
@options.json_option
@options.reach_options
def command(env: str | None, as_json: bool, reach: Reach) -> None:
    """List the tasks, and with --env that service's data sets."""
    listing = run_interruptibly(_ask(env, reach)) if env else ListTasksResponse()
    if env:
        tasks = [_task(task, task.size if task.HasField("size") else None) for task in listing.tasks]
    else:
        tasks = [_task(task, task.size(None)) for task in all_tasks().values()]
    datasets = {
        dataset.name: {"digest": dataset.digest, "sizes": dict(sorted(dataset.sizes.items()))}
        for dataset in listing.datasets
    }
    if as_json:
        print_json({"tasks": dict(tasks), "datasets": datasets}, sys.stdout)
        return
    rows = [
        (name, f"{task['size']:,}" if task["size"] else "endless", str(task["max_steps"]), task["description"])
        for name, task in tasks
    ]
    print_table(("Task", "Problems", "Steps", "What it is"), rows, sys.stdout, prose=True)
    if datasets:
        uses = [(d.name, ", ".join(f"{t} ({n:,})" for t, n in sorted(d.sizes.items()))) for d in listing.datasets]
        print_table(("Data set", "Tasks (problems)"), uses, sys.stdout, prose=True)


def _task(task: Any, size: int | None) -> tuple[str, dict[str, Any]]:
    """From a `Task` or a `TaskInfo`, which name these alike."""
    facts = {name: getattr(task, name) for name in ("description", "rules_version", "max_steps")}
    return task.name, {**facts, "size": size, "default": task.name in DEFAULT_TASKS}


async def _ask(address: str, reach: Reach) -> ListTasksResponse:
    async with EnvClient(address, access=reach.access, patience=reach.patience) as env:
        return await env.list_tasks()

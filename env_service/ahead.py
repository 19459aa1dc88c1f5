"""Does the slow parts of a stream's next commands together, off the loop. The commands then run in order as usual."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from env_service.engine import Engine
from env_service.session import Session
from env_service.threads import Job
from qagym.tasks import Resource
from qagym.v1.env_pb2 import Command


class Done(NamedTuple):
    job: Job[Any]  # a reset's `Built`, or a step's `Found`
    resource: Resource | None = None  # the one that a step asked


async def work_ahead(engine: Engine, session: Session, commands: Sequence[Command]) -> list[Done | None]:
    """One for each command, and None where it has no slow part. Resets go first, as a step may follow its own."""
    done: list[Done | None] = [None] * len(commands)
    for at, command in enumerate(commands):
        if (reset := command.reset).start.task in engine.slow_tasks:
            done[at] = Done(Job(partial(engine.build, reset.start, reset.actions, reset.problem_digest)))
    await engine.aside([one.job for one in done if one])

    resources: dict[int, Resource | None] = {}
    look_ups = []
    for at, command in enumerate(commands):
        episode_id = command.episode_id
        if command.HasField("reset"):
            resources[episode_id] = _resource_of(done[at])
        elif command.HasField("step"):
            resource = resources[episode_id] if episode_id in resources else session.resource(episode_id)
            if resource is not None and resource.is_slow(command.step):
                look_ups.append(job := Job(partial(resource.look_up, command.step)))
                done[at] = Done(job, resource)
    await engine.aside(look_ups)
    return done


def _resource_of(reset: Done | None) -> Resource | None:
    try:
        return reset.job.result().episode.resource if reset else None
    except Exception:  # the reset reports it in its turn
        return None

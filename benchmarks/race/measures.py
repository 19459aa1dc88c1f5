"""Each measure of the race. The sides take their rounds in turn, so that a noisy moment costs all alike."""

import asyncio
import gc
import resource
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any, TypeAlias

from benchmarks.race import ceiling, evaluating, grading, holding, recordings, servers
from benchmarks.race.drivers import Round, Seat, openenv_seats, play_round, qagym_seats
from benchmarks.race.recordings import Recording
from benchmarks.race.servers import Server
from qagym.v1.episode_pb2 import Trajectory

Figures: TypeAlias = dict[str, dict[str, Any]]
"""By side: the median, least and greatest over the rounds."""
Seating: TypeAlias = Callable[[int], AbstractAsyncContextManager[list[Seat]]]

_WARM_UP_SECONDS = 0.5
_OPEN_FOR_MEMORY = 2000
_MANY_OPEN = 1_000_000
_EVALUATED = 3000


@dataclass
class Race:
    squad: str
    answers: Path | None
    rounds: int
    seconds: float

    @cached_property
    def _reviews(self) -> list[Recording]:
        return recordings.annotation(6000)

    @cached_property
    def _questions(self) -> list[Recording]:
        return recordings.text_qa(self.squad, self.answers)

    async def text_qa_hard(self) -> Figures:
        return await self._unseen(self._questions, "episodes_a_second", self.squad, dicts=True)

    async def annotation_hard(self) -> Figures:
        return await self._unseen(self._reviews[:3000], "steps_a_second", dicts=True)

    async def inspect(self) -> Figures:
        with evaluating.evaluation(self._questions[:_EVALUATED]) as both:
            return await self._in_turn({"qagym": both.qagym, "inspect": both.inspect}, rounds=min(self.rounds, 3))

    async def text_qa(self) -> Figures:
        return await self._playing(self._questions, 256, "episodes_a_second", self.squad)

    async def text_qa_weak(self) -> Figures:
        """The baseline is often nearly right, and those answers are the dearest to judge."""
        return await self._playing(recordings.text_qa(self.squad, None), 256, "episodes_a_second", self.squad)

    async def text_qa_first_pass(self) -> Figures:
        return await self._unseen(self._questions, "episodes_a_second", self.squad)

    async def annotation(self) -> Figures:
        return await self._playing(self._reviews, 256, "steps_a_second")

    async def single(self) -> Figures:
        return await self._playing(self._reviews, 1, "steps_a_second")

    async def websocket(self) -> Figures:
        return await self._playing(self._reviews, 64, "steps_a_second", front=True)

    async def memory(self) -> Figures:
        async def bytes_each(start: Any, seats: Any) -> float:
            with start() as server:
                return await _open_episodes(server, seats, _OPEN_FOR_MEMORY)

        resource.setrlimit(
            resource.RLIMIT_NOFILE, (2 * _OPEN_FOR_MEMORY, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )
        return await self._in_turn(_fresh_sides(bytes_each), rounds=min(self.rounds, 3))

    async def startup(self) -> Figures:
        async def seconds(start: Any) -> float:
            with start() as server:
                return float(server.seconds_to_healthy)

        return await self._in_turn(
            {
                "qagym": partial(seconds, servers.qagym_env),
                "qagym_with_http": partial(seconds, partial(servers.qagym_env, http=True)),
                "openenv": partial(seconds, partial(servers.openenv, "template")),
            }
        )

    async def grader_scaling(self) -> Figures:
        with servers.qagym_grader(2) as two, servers.qagym_grader(1) as one:
            sides = {"two_workers": two, "one_worker": one}
            for server in sides.values():
                await grading.trajectories_a_second(server, self._reviews, _WARM_UP_SECONDS)
            rate = grading.trajectories_a_second
            return await self._in_turn(
                {name: partial(rate, at, self._reviews, self.seconds) for name, at in sides.items()}
            )

    async def ceiling(self) -> Figures:
        with servers.ceiling() as server:
            return await self._in_turn({"bare_grpc": partial(ceiling.steps_a_second, server.port, 256, self.seconds)})

    async def many_open(self) -> Figures:
        with servers.qagym_env() as server:
            played = recordings.of_seeds("fix_bboxes", range(0, _MANY_OPEN, 200))
            megabytes, seconds = await holding.hold(server, _MANY_OPEN, played)
        return {"resident_megabytes": _spread([megabytes]), "seconds_to_open": _spread([seconds])}

    async def _unseen(
        self, work: Sequence[Recording], rate: str, squad: str | None = None, dicts: bool = False
    ) -> Figures:
        """Each problem once, at a new server, so that no cache is warm. With `dicts`, only the tuned peer runs."""

        async def one_pass(start: Any, seats_at: Any) -> float:
            with start(squad) as server:
                async with seats_at(server, 256) as seats:
                    return float(getattr(await play_round(seats, work), rate))

        sides = _fresh_sides(one_pass, dicts)
        if dicts:
            del sides["openenv"]
        return await self._in_turn(sides, rounds=self.rounds if dicts else min(self.rounds, 3))

    async def _playing(
        self, work: Sequence[Recording], open_episodes: int, rate: str, squad: str | None = None, front: bool = False
    ) -> Figures:
        step_seconds: dict[str, list[float]] = {}

        async def one_round(name: str, seating: Seating) -> float:
            async with seating(open_episodes) as seats:
                await play_round(seats, work, _WARM_UP_SECONDS)
                played: Round = await play_round(seats, work, self.seconds)
            step_seconds.setdefault(name, []).extend(played.step_seconds)
            return float(getattr(played, rate))

        with ExitStack() as stack:
            ours = stack.enter_context(servers.qagym_env(squad, http=front))
            sides: dict[str, Seating] = {"qagym": partial(openenv_seats if front else qagym_seats, ours)}
            if not front:
                sides["qagym_as_dicts"] = partial(qagym_seats, ours, dicts=True)
            for name, style in [("openenv", "template"), ("openenv_tuned", "tuned")]:
                sides[name] = partial(openenv_seats, stack.enter_context(servers.openenv(style, squad)))
            figures = await self._in_turn({name: partial(one_round, name, seating) for name, seating in sides.items()})
        for name, seconds in step_seconds.items():
            cuts = quantiles(seconds, n=100)
            figures[name] |= {"step_ms_p50": round(cuts[49] * 1000, 2), "step_ms_p99": round(cuts[98] * 1000, 2)}
        return figures

    async def _in_turn(self, sides: Mapping[str, Callable[[], Awaitable[float]]], rounds: int = 0) -> Figures:
        found: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(rounds or self.rounds):
            for name, measure in sides.items():
                gc.collect()
                gc.freeze()  # neither client should pay to walk the recordings
                found[name].append(await measure())
        return {name: _spread(values) for name, values in found.items()}


def _fresh_sides(
    measure: Callable[[Any, Any], Awaitable[float]], dicts: bool = False
) -> dict[str, Callable[[], Awaitable[float]]]:
    """For a measure that starts its own server. It is given the way to start one, and the way to get seats."""
    return {
        "qagym": partial(measure, servers.qagym_env, partial(qagym_seats, dicts=dicts)),
        "openenv": partial(measure, partial(servers.openenv, "template"), openenv_seats),
        "openenv_tuned": partial(measure, partial(servers.openenv, "tuned"), openenv_seats),
    }


async def _open_episodes(server: Server, seats_at: Any, count: int) -> float:
    """The server's growth in bytes for each open fix_bboxes episode."""

    async def hold(seats: Sequence[Seat]) -> list[object]:
        unplayed = [Recording({"task": "fix_bboxes", "seed": seed}, [], Trajectory()) for seed in range(len(seats))]
        held: list[object] = []
        for first in range(0, len(seats), 256):
            held += await asyncio.gather(
                *(seats[at](unplayed[at], []) for at in range(len(seats))[first : first + 256])
            )
        return held

    async with seats_at(server, 16) as seats:
        _warm = await hold(seats)  # what the first episode loads is no cost of the others
        before = server.resident_bytes()
        async with seats_at(server, count) as more:
            held = await hold(more)
            return (server.resident_bytes() - before) / len(held)


def _spread(values: Sequence[float]) -> dict[str, Any]:
    figures = {"median": median(values), "least": min(values), "greatest": max(values)}
    return {name: float(f"{value:.4g}") for name, value in figures.items()}

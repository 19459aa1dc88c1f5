"""EnvService, as protos/qagym/v1/env.proto specifies it."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import AsyncExitStack
from functools import lru_cache, partial
from time import perf_counter
from typing import Any, TypeAlias

import grpc

from env_service.ahead import Done, work_ahead
from env_service.engine import Engine
from env_service.files import FileStore
from env_service.results import describe, describe_reset
from env_service.session import Session, Slow
from qagym import limits
from qagym.errors import InvalidInput, TooLarge, Unavailable
from qagym.serving.grpc_server import add_service, parse, run_id
from qagym.serving.logs import Logger
from qagym.serving.pieces import pieces
from qagym.serving.spare_files import spare_files
from qagym.v1 import env_pb2 as pb

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["EnvService"].full_name

# Sending results in small groups lets the client work on one while the next is made, and bounds the memory
# that a client which does not read can tie up.
_RESULTS_PER_RESPONSE = 64
_BYTES_PER_RESPONSE = 256 * 1024  # the result that passes this is the last
_SIGN_SECONDS = 1.0
_SIGNS_OF_LIFE = 600  # work that takes longer may really have hung
_RESULTS = pb.PlayResponse.RESULTS_FIELD_NUMBER
_TRAJECTORY = pb.Result.TRAJECTORY_FIELD_NUMBER

_Run: TypeAlias = Callable[[Session, pb.Command, pb.Result], bytes]


class GrpcFront:
    def __init__(self, engine: Engine, log: Logger) -> None:
        self._engine = engine
        self._files = FileStore(engine)
        self._log = log

    def add_to(self, server: grpc.aio.Server) -> None:
        add_service(
            server,
            SERVICE_NAME,
            ListTasks=grpc.unary_unary_rpc_method_handler(self._list_tasks),
            Play=grpc.stream_stream_rpc_method_handler(self._play),
            Replay=grpc.unary_unary_rpc_method_handler(self._replay),
            Fetch=grpc.unary_stream_rpc_method_handler(self._fetch),
        )

    async def _list_tasks(self, request: bytes, context: Any) -> bytes:
        return self._engine.catalog.listing.SerializeToString()

    async def _play(self, requests: object, context: Any) -> None:
        log = self._log.bind(run_id=run_id(context), peer=context.peer())
        commands = 0
        try:
            with self._engine.session(log, spare_files().held_by(context.peer()), shelves=True) as session:
                while (wire := await context.read()) is not grpc.aio.EOF:
                    request = await parse(pb.PlayRequest, wire, context)
                    del wire  # not held twice while a slow reader is waited for
                    commands += len(request.commands)
                    await self._answer(session, request, context)
        except Unavailable as error:
            self._engine.failures.record(error, log)
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        finally:
            log.info("stream closed", commands=commands)

    async def _answer(self, session: Session, request: pb.PlayRequest, context: Any) -> None:
        engine = self._engine
        began = perf_counter()
        commands = request.commands
        done, count = 0, len(commands)
        run: _Run = _run if count <= limits.COMMANDS_PER_MESSAGE else partial(_refuse, count)
        while done < count:
            if engine.pacer.due():
                await engine.pacer.rest()
            group = commands[done : done + _RESULTS_PER_RESPONSE]
            results, stuck = self._results(session, group, run)
            if stuck:
                run = _run
            if not results:
                run = partial(_run_ahead, iter(await _showing_life(work_ahead(engine, session, group), context)))
                continue
            done += len(results)
            engine.report()
            if len(results[-1]) > limits.MESSAGE_BYTES - _BYTES_PER_RESPONSE and len(results) > 1:
                await context.write(b"".join(results[:-1]))  # together they might pass what a client accepts
                del results[:-1]
            wire = b"".join(results)
            del results
            await context.write(wire)
        engine.latency.observe(perf_counter() - began)

    def _results(self, session: Session, commands: Sequence[pb.Command], run: _Run) -> tuple[list[bytes], bool]:
        """Runs commands until their results fill a response, their time is up, or one is slow, which it then says.

        Each result is encoded as a response of its own, which is the only way to learn its size. Protobuf reads
        several of those in a row as one.
        """
        deadline = self._engine.pacer.deadline()
        response = pb.PlayResponse()
        result, encode = response.results.add(), response.SerializeToString
        results = []
        room, stuck = _BYTES_PER_RESPONSE, False
        for command in commands:
            try:
                rest = run(session, command, result)
            except Slow:
                stuck = True
                break
            except Exception as error:
                rest = b""
                result.Clear()
                if command.HasField("episode_id"):
                    result.episode_id = command.episode_id
                label = command.reset.label[: limits.LABEL_CHARS] or session.label(command.episode_id)
                self._engine.failures.record(error, session.log, episode=label).write(result.error)
            if rest:
                body = result.SerializeToString() + rest
                wire = _head(_RESULTS, len(body)) + body
            else:
                wire = encode()
            results.append(wire)
            if (room := room - len(wire)) < 0 or perf_counter() > deadline:
                break
            result.Clear()
        self._engine.pacer.spent()
        return results, stuck

    async def _replay(self, wire: bytes, context: Any) -> bytes:
        engine = self._engine
        began = perf_counter()
        request = await parse(pb.ReplayRequest, wire, context)
        if engine.pacer.due():
            await engine.pacer.rest()
        response = pb.ReplayResponse()
        try:
            episode, posed, _ = await engine.rebuild(request.start, request.actions)
            describe_reset(episode, posed.digest, posed.tags, response.result)
        except Exception as error:
            response.result.Clear()
            engine.failures.record(error, self._log, run_id=run_id(context)).write(response.result.error)
        engine.pacer.spent()
        engine.report()
        engine.latency.observe(perf_counter() - began)
        return response.SerializeToString()

    async def _fetch(self, wire: bytes, context: Any) -> None:
        request = await parse(pb.FetchRequest, wire, context)
        async with AsyncExitStack() as loan:
            try:
                media_type, data = await loan.enter_async_context(self._files.lent(request))
            except Exception as error:
                refusal = pb.FetchResponse()
                self._engine.failures.record(error, self._log, run_id=run_id(context)).write(refusal.error)
                await context.write(refusal.SerializeToString())
                return
            for piece in pieces(data):
                await context.write(pb.FetchResponse(media_type=media_type, data=piece).SerializeToString())
                media_type = ""


async def _showing_life(work: Coroutine[Any, Any, list[Done | None]], context: Any) -> list[Done | None]:
    """A client takes a silent replica for a hung one, and a large world takes longer to make than it would wait."""
    working = asyncio.create_task(work)
    try:
        for _ in range(_SIGNS_OF_LIFE):
            if (await asyncio.wait([working], timeout=_SIGN_SECONDS))[0]:
                break
            await context.write(b"")  # a response with no results
        return await working
    finally:
        working.cancel()


def _refuse(count: int, session: Session, command: pb.Command, result: pb.Result) -> bytes:
    raise TooLarge(f"the request has {count} commands; at most {limits.COMMANDS_PER_MESSAGE}")


def _run_ahead(ahead: Iterator[Done | None], session: Session, command: pb.Command, result: pb.Result) -> bytes:
    done = next(ahead, None)
    # After a reset that was refused, the step is for the episode that was open before.
    if done is None or (done.resource is not None and done.resource is not session.resource(command.episode_id)):
        return _run(session, command, result)
    return _run(session, command, result, done.job.result())


def _run(session: Session, command: pb.Command, result: pb.Result, slow_part: Any = None) -> bytes:
    """Fills in `result`, and returns any further fields of it that are encoded already."""
    episode_id = command.episode_id
    if not episode_id and not command.HasField("episode_id"):
        raise InvalidInput("the command has no episode_id; choose any number, and use it for the whole episode")
    result.episode_id = episode_id
    kind = command.WhichOneof("kind")
    if kind == "step":
        held = session.step(episode_id, command.step, slow_part)
        episode = held.episode
        describe(episode, result, held.changes_only, False)
        if episode.done:  # encoding the trajectory costs less than copying it into the result
            trajectory = episode.trajectory.SerializeToString()
            return _head(_TRAJECTORY, len(trajectory)) + trajectory
    elif kind == "reset":
        reset = command.reset
        held = session.reset(
            episode_id, reset.start, reset.actions, reset.problem_digest, reset.changes_only, reset.label, slow_part
        )
        posed = held.posed
        if posed.first_result and not held.episode.step_count:
            return posed.first_result
        describe_reset(held.episode, posed.digest, posed.tags, result)
    elif kind == "state":
        describe(session.find(episode_id).episode, result)
    elif kind == "close":
        episode = session.close(episode_id).episode
        describe(episode, result)
        result.trajectory.CopyFrom(episode.trajectory)
    else:
        raise InvalidInput("the command is empty; set one of reset, step, state and close")
    return b""


@lru_cache(4096)
def _head(field: int, size: int) -> bytes:
    """What stands before an encoded message in another: its field's tag, and its size as a varint."""
    head = bytearray([field << 3 | 2])
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size])

"""OpenEnv's WebSocket protocol: one episode a socket, and one reply a request.

A frame is not read until the last one's reply has been written, so a client that stops reading is no longer read
from. No pings are sent, since a client that is busy generating misses them. TCP keep-alive, which the client's
kernel answers, finds one that has vanished; one that is there but silent is dropped after --idle-seconds.
"""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import suppress
from time import perf_counter
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from env_service.engine import Engine
from env_service.openenv import messages
from env_service.openenv.messages import Opening, Openings
from env_service.session import Held, Session, Slow
from qagym import limits
from qagym.errors import Ended, NotOpen, QagymError, Unavailable, shown
from qagym.serving import wire
from qagym.serving.logs import Logger
from qagym.serving.spare_files import spare_files

_EPISODE = 0  # a session's only one
_FRAME_FIELDS = ("type", "data")
_FIRST_REQUEST_SECONDS = 10.0  # how long a socket that will be refused may wait to ask
_HURRIED_SECONDS = 0.1  # the same, for one that is about to be cut off
_CLOSE_SECONDS = 0.5
_KEEP_ALIVE = {"TCP_KEEPIDLE": 20, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}  # gone for 50 s, as on the gRPC front


class Conversation:
    """The requests of one socket."""

    __slots__ = ("_current", "_engine", "_openings", "_session", "_task", "heard")

    def __init__(self, engine: Engine, session: Session, openings: Openings, task: str | None) -> None:
        self._engine = engine
        self._session = session
        self._task = task  # the only one that it plays, if its address names one
        self._openings = openings
        self._current: tuple[Opening, Held] | None = None  # outlasts the episode's end, for `state`
        self.heard = engine.now

    @property
    def episode_id(self) -> str | None:
        return self._current[0].episode_id if self._current else None

    async def answer(self, text: str) -> dict[str, Any] | None:
        """The reply, or None to close."""
        frame = wire.fields("the frame", wire.decode(text), _FRAME_FIELDS)
        kind = frame.get("type")
        if kind == "step":
            return {"type": "observation", "data": await self._step(frame.get("data"))}
        if kind == "reset":
            return {"type": "observation", "data": await self._reset(frame.get("data"))}
        if kind == "state":
            return {"type": "state", "data": self._state()}
        if kind == "close":
            return None
        raise wire.UnknownType(f"type is {shown(kind)}; use one of reset, step, state, close")

    async def _reset(self, data: object) -> dict[str, Any]:
        opening = self._openings.read(data, self._task)
        engine, start, label = self._engine, opening.start, opening.episode_id[: limits.LABEL_CHARS]
        try:
            held = self._session.reset(_EPISODE, start, label=label)
        except Slow:
            built = await engine.do(True, lambda: engine.build(start))
            held = self._session.reset(_EPISODE, start, label=label, built=built)
        self._current = opening, held
        return messages.reset_result(opening, held.episode, held.posed.digest)

    async def _step(self, data: object) -> dict[str, Any]:
        if self._current is None:
            raise NotOpen("this socket has no episode; send a reset first")
        opening, held = self._current
        episode = held.episode
        if episode.done:
            raise Ended(f"the episode ended at step {episode.step_count}; send a reset to play again")
        action = messages.read_action(episode.task, "data", data)
        try:
            self._session.step(_EPISODE, action)
        except Slow:
            self._session.step(_EPISODE, action, await self._engine.look_up(episode, action))
        return messages.step_result(opening, episode)

    def _state(self) -> dict[str, Any]:
        if self._current is None:
            return messages.NO_STATE
        opening, held = self._current
        if not held.episode.done:
            self._session.find(_EPISODE)  # asking counts as use
        return messages.state(opening, held.episode, held.posed.digest)


class Sockets:
    def __init__(self, engine: Engine, openings: Openings, log: Logger) -> None:
        self._engine = engine
        self._openings = openings
        self._log = log
        self._open: dict[Conversation, tuple[web.WebSocketResponse, web.Request]] = {}

    async def handle(self, request: web.Request, task: str | None = None) -> web.WebSocketResponse:
        engine = self._engine
        log = self._log.bind(run_id=request.headers.get("qagym-run-id", "")[:64], peer=request.remote)
        ws = web.WebSocketResponse(compress=False, max_msg_size=limits.MESSAGE_BYTES, timeout=_CLOSE_SECONDS)
        try:
            await ws.prepare(request)
        except ValueError:  # how aiohttp fails on a handshake with bytes outside ASCII
            raise web.HTTPBadRequest from None
        with suppress(OSError):  # the client has gone
            _keep_alive(request)
            descriptor = request.transport.get_extra_info("socket").fileno() if request.transport else None
            try:
                with engine.session(log, descriptor) as session:
                    conversation = Conversation(engine, session, self._openings, task)
                    self._open[conversation] = ws, request
                    try:
                        await self._converse(ws, conversation, log)
                    finally:
                        del self._open[conversation]
            except Unavailable as error:
                hurried = spare_files().is_spare(descriptor)
                with suppress(TimeoutError):  # older clients lose an error that comes before their first request
                    async with asyncio.timeout(_HURRIED_SECONDS if hurried else _FIRST_REQUEST_SECONDS):
                        await ws.receive()
                await ws.send_str(_error_frame(engine.failures.record(error, log)))
                await _close(ws, request, WSCloseCode.TRY_AGAIN_LATER, "this replica is full")
        await _close(ws, request, WSCloseCode.OK, "")
        return ws

    async def sweeping(self, app: web.Application) -> AsyncIterator[None]:
        sweep = asyncio.create_task(self._sweep())
        yield
        sweep.cancel()

    async def shut_down(self, app: web.Application) -> None:
        await self._close_silent_since(float("inf"), "this replica is shutting down")

    async def _converse(self, ws: web.WebSocketResponse, conversation: Conversation, log: Logger) -> None:
        engine, pacer = self._engine, self._engine.pacer
        while True:
            kind, text, _ = await ws.receive()
            if kind is not WSMsgType.TEXT and kind is not WSMsgType.BINARY:
                return
            began = perf_counter()
            conversation.heard = engine.now
            if pacer.due():
                await pacer.rest()
            try:
                if kind is WSMsgType.BINARY:
                    raise wire.InvalidJson("the frame is binary; send JSON in a text frame")
                reply = await conversation.answer(text)
                if reply is None:
                    return
                text = wire.encode(reply)
            except Exception as error:
                text = _error_frame(engine.failures.record(error, log, episode=conversation.episode_id))
            pacer.spent()
            await ws.send_str(text)
            engine.report()
            engine.latency.observe(perf_counter() - began)

    async def _sweep(self) -> None:
        idle = self._engine.capacity.idle_seconds
        interval = min(10.0, idle / 4)  # the engine's clock is this coarse
        while True:
            await asyncio.sleep(interval)
            await self._close_silent_since(self._engine.now - idle - interval, f"no request for {idle:g} s")

    async def _close_silent_since(self, time: float, reason: str) -> None:
        silent = [ends for conversation, ends in self._open.items() if conversation.heard < time]
        await asyncio.gather(*(_close(ws, request, WSCloseCode.GOING_AWAY, reason) for ws, request in silent))


async def _close(ws: web.WebSocketResponse, request: web.Request, code: int, reason: str) -> None:
    transport = request.transport
    with suppress(TimeoutError):
        async with asyncio.timeout(_CLOSE_SECONDS):
            await ws.close(code=code, message=reason.encode(), drain=False)
    if transport and transport.get_write_buffer_size():
        transport.abort()  # a plain close would wait for ever on a client that does not read


def _error_frame(error: QagymError) -> str:
    return wire.encode({"type": "error", "data": {"message": str(error), "code": wire.code_and_status(error)[0]}})


def _keep_alive(request: web.Request) -> None:
    """aiohttp turns keep-alive on, but leaves the system's two hours before the first probe."""
    connection = request.get_extra_info("socket")
    for name, value in _KEEP_ALIVE.items():
        if connection and hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

"""One Play stream: gathers commands into messages, and hands each result to the caller who waits for it.

There is no timer. The writer runs once the callers who are ready have all had their turn, and sends whatever
they queued. So a lone caller is not delayed, and many callers share a message.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

import grpc

from qagym import limits
from qagym.client.replicas import CONNECTION_SECONDS, Replica, Replicas
from qagym.errors import QagymError, Unavailable
from qagym.v1.env_pb2 import Command, PlayRequest, Result
from qagym.v1.env_pb2_grpc import EnvServiceStub

_COMMANDS_PER_REQUEST = 64
_BYTES_PER_REQUEST = limits.MESSAGE_BYTES // 4


class Stream:
    def __init__(self, replicas: Replicas, retired: Callable[["Stream"], None]) -> None:
        """`retired` is called, perhaps more than once, when the stream should get no new episodes."""
        self.episodes = 0  # open on it; their owners keep the count
        self.failure: QagymError | None = None
        self.loop = asyncio.get_running_loop()
        self._replicas = replicas
        self._replica: Replica | None = None
        self._retired = retired
        self._retire_at = float("inf")
        self._unsent: deque[PlayRequest] = deque()
        self._add_command: Callable[..., Command] = PlayRequest().commands.add
        self._commands_left = 0  # that the newest unsent request has room for
        self._bytes_left = 0
        self._has_unsent = asyncio.Event()
        self._waiting: deque[tuple[int, asyncio.Future[Result]]] = deque()
        self._silent_seconds = 0.0
        self.task = self.loop.create_task(self._run())

    def send(self, episode_id: int, size: int = 0) -> tuple[Command, "asyncio.Future[Result]"]:
        """A queued command of about `size` bytes, to be filled in before the next await, and its result."""
        if self.failure:
            raise type(self.failure)(str(self.failure))
        if not self._commands_left or size > self._bytes_left:
            request = PlayRequest()
            self._unsent.append(request)
            self._add_command = request.commands.add
            self._commands_left = _COMMANDS_PER_REQUEST
            self._bytes_left = _BYTES_PER_REQUEST
            self._has_unsent.set()
        self._commands_left -= 1
        self._bytes_left -= size
        command = self._add_command()
        command.episode_id = episode_id
        future = self.loop.create_future()
        self._waiting.append((episode_id, future))
        return command, future

    def abandon(self, episode_id: int) -> None:
        """Frees an episode without waiting."""
        self.episodes -= 1
        if not self.failure:
            command, future = self.send(episode_id)
            command.close.SetInParent()
            future.cancel()

    def shun(self, cause: str) -> None:
        """Sends new episodes elsewhere, because this replica is full, draining or different."""
        if self._replica and self._retire_at:
            self._replicas.failed(self._replica, cause)
        self._retire_at = 0.0
        self._retired(self)

    def fail(self, failure: QagymError) -> None:
        if self.failure:
            return
        self.failure = failure
        self._retired(self)
        self._unsent.clear()
        while self._waiting:
            _, future = self._waiting.popleft()
            if not future.done():
                future.set_exception(type(failure)(str(failure)))

    async def _run(self) -> None:
        try:
            self._replica = replica = await self._replicas.choose()
            self._retire_at = monotonic() + CONNECTION_SECONDS
            async with self._replicas.connect(replica) as channel:
                call = EnvServiceStub(channel).Play(metadata=self._replicas.metadata)
                await self._converse(call, replica)
        except QagymError as error:
            self.fail(error)
        finally:
            self.fail(Unavailable("the stream was closed"))

    async def _converse(self, call: Any, replica: Replica) -> None:
        writer = self.loop.create_task(self._write(call))
        ends = [self.loop.create_task(self._read(call, replica)), self.loop.create_task(self._watch(replica))]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (writer, *ends):
                task.cancel()

    async def _write(self, call: Any) -> None:
        with suppress(grpc.RpcError, asyncio.InvalidStateError):  # the reader learns why the call ended
            while await self._has_unsent.wait():
                self._has_unsent.clear()
                while self._unsent:
                    request = self._unsent.popleft()
                    if not self._unsent:
                        self._commands_left = 0
                    await call.write(request)

    async def _read(self, call: Any, replica: Replica) -> None:
        waiting = self._waiting
        cause = "it ended the stream"
        try:
            while (response := await call.read()) is not grpc.aio.EOF:
                self._silent_seconds = 0.0
                for result in response.results:
                    if not waiting or waiting[0][0] != result.episode_id:
                        cause = "it sent a result that nobody asked for"
                        return
                    future = waiting.popleft()[1]
                    if not future.done():
                        future.set_result(result)
        except grpc.aio.AioRpcError as error:
            self.fail(self._replicas.explain(replica, error))
        finally:
            if not self.failure:
                self.fail(self._replicas.failed(replica, cause))

    async def _watch(self, replica: Replica) -> None:
        """Ends the stream when the replica hangs, or when it is retired and empty.

        Silence is counted in ticks, so the time for which this process was itself paused or blocked is left out.
        """
        tick = min(0.25, self._replicas.timeout / 4)
        while self._silent_seconds <= self._replicas.timeout:
            await asyncio.sleep(tick)
            self._silent_seconds = self._silent_seconds + tick if self._waiting else 0.0
            if monotonic() > self._retire_at:
                self._retired(self)
                if not self.episodes and not self._waiting:
                    return self.fail(Unavailable("the stream was retired"))
        return self.fail(self._replicas.hung(replica))

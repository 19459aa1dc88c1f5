"""The client of an exam. Every call is safe to repeat, so it rides out a restart of the host."""

from collections.abc import Awaitable, Callable
from typing import Any, Self, TypeVar

import grpc

from qagym.access import Access
from qagym.client.patience import patiently, pause
from qagym.client.replicas import Replicas
from qagym.errors import AccessDenied, Conflict, Internal, NotFound, QagymError, TooMany, Unavailable
from qagym.tasks import Content, Task, View, get_task, to_action, view
from qagym.v1 import exam_pb2 as pb
from qagym.v1.exam_pb2_grpc import ExamServiceStub

T = TypeVar("T")

# Any other error is INVALID_ARGUMENT.
STATUS_CODES: dict[type[QagymError], grpc.StatusCode] = {
    AccessDenied: grpc.StatusCode.UNAUTHENTICATED,
    NotFound: grpc.StatusCode.NOT_FOUND,
    Conflict: grpc.StatusCode.FAILED_PRECONDITION,
    TooMany: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Unavailable: grpc.StatusCode.UNAVAILABLE,
    Internal: grpc.StatusCode.INTERNAL,
}
_REFUSALS = {STATUS_CODES[kind]: kind for kind in (AccessDenied, NotFound, Conflict, TooMany)}
_RULES_FAILED = "the task's rules"  # gRPC has INTERNAL faults of its own, which pass


class ExamClient:
    """`access` has the candidate's token. After `patience` seconds of an outage, a call raises `Unavailable`."""

    def __init__(self, address: str, *, access: Access, timeout: float = 60.0, patience: float = 600.0) -> None:
        self._replicas = Replicas("exam", address, access, "", timeout, patience)
        self._versions: dict[str, int] = {}
        self.is_waiting = False  # the latest try met an outage

    async def status(self) -> pb.ExamStatus:
        return self._noted((await self._call("Status", pb.StatusRequest())).status)

    async def begin(self) -> pb.ExamStatus:
        """Goes on with the open attempt. With none, uses up a new one."""
        return self._noted((await self._call("Begin", pb.BeginRequest())).status)

    async def next(self) -> "SeatedEpisode | None":
        """None if there is none left to open. Raises `TooMany` at the limit of open episodes."""
        reply = await self._call("Next", pb.NextRequest(), waits=False)
        return await self._seated(reply.episode) if reply.HasField("episode") else None

    async def look(self, handle: str, step: int | None = None) -> "SeatedEpisode":
        return await self._seated((await self._call("Look", pb.LookRequest(episode=handle, step=step))).episode)

    async def leave(self, handle: str) -> None:
        await self._call("Leave", pb.LeaveRequest(episode=handle))

    async def finish(self) -> pb.ExamStatus:
        """Ends the open attempt. The status has its `score`, unless grading takes more than a few seconds."""
        return self._noted((await self._call("Finish", pb.FinishRequest())).status)

    async def close(self) -> None:
        await self._replicas.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()

    def _noted(self, status: pb.ExamStatus) -> pb.ExamStatus:
        self._versions = {task.name: task.rules_version for task in status.tasks}
        return status

    async def _seated(self, shown: pb.ExamEpisode) -> "SeatedEpisode":
        if not self._versions:
            await self.status()
        return SeatedEpisode(self, get_task(shown.task, self._versions[shown.task]), shown)

    async def _call(self, method: str, request: object, waits: bool = True) -> Any:
        return await self._ask(lambda stub, options: getattr(stub, method)(request, **options), waits)

    async def _ask(self, call: Callable[[Any, dict[str, Any]], Awaitable[T]], waits: bool = True) -> T:
        replicas = self._replicas

        async def attempt(channel: grpc.aio.Channel) -> T:
            try:
                reply = await call(
                    ExamServiceStub(channel), {"timeout": replicas.timeout, "metadata": replicas.metadata}
                )
            except grpc.aio.AioRpcError as error:
                self.is_waiting = error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
                details = error.details() or ""
                if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                    await pause(4)
                if kind := Internal if details.startswith(_RULES_FAILED) else _REFUSALS.get(error.code()):
                    raise kind(details) from None
                raise
            self.is_waiting = False
            return reply

        return await patiently(lambda: replicas.call(attempt), replicas.name, replicas.patience, (TooMany,) * waits)


class SeatedEpisode:
    """As a `RemoteEpisode`, with no reward and no trajectory. Once it is `done`, it shows only its count of steps."""

    reward = None

    def __init__(self, exam: ExamClient, task: Task, shown: pb.ExamEpisode) -> None:
        self.handle = shown.episode
        self.task = task
        self.message = shown.observation
        self.done = False
        self._exam = exam

    @property
    def observation(self) -> View:
        if self.done:
            return {"step_count": self.message.step_count, "max_steps": self.message.max_steps}
        return view(self.task, self.message)

    async def step(self, reply: object) -> None:
        """Takes an `Action`, or whatever an agent replied."""
        request = pb.StepRequest(episode=self.handle, step=self.message.step_count, action=to_action(self.task, reply))
        after = await self._exam._call("Step", request)
        self.message, self.done = after.observation, after.done

    async def content(self, name: str) -> Content:
        """The picture that the observation names."""

        async def read(stub: Any, options: dict[str, Any]) -> Content:
            parts = [part async for part in stub.Photo(pb.PhotoRequest(episode=self.handle), **options)]
            return Content(parts[0].media_type, b"".join(part.data for part in parts))

        return await self._exam._ask(read)

"""`ExamService`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from agent_runner.exam.hall import Hall, Shown, step_number
from agent_runner.exam.roster import Candidate
from qagym.client.exam import STATUS_CODES
from qagym.errors import InvalidInput
from qagym.serving.grpc_server import add_service, parsed
from qagym.serving.pieces import pieces
from qagym.v1 import exam_pb2 as pb

M = TypeVar("M", bound=Message)

SERVICE_NAME = "qagym.v1.ExamService"


def add_exam(server: grpc.aio.Server, hall: Hall) -> None:
    @asynccontextmanager
    async def admitted(context: Any) -> AsyncIterator[Candidate]:
        try:
            candidate = hall.admit(dict(context.invocation_metadata()).get("authorization"))
            async with hall.turn(candidate):
                yield candidate
        except Exception as error:
            told = hall.failures.record(error, hall.log)
            await context.abort(STATUS_CODES.get(type(told), grpc.StatusCode.INVALID_ARGUMENT), str(told))

    def unary(kind: type[M], answer: Callable[[Candidate, M], Awaitable[Message]]) -> Any:
        async def handle(wire: bytes, context: Any) -> bytes:
            async with admitted(context) as candidate:
                return (await answer(candidate, parsed(kind, wire))).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle)

    async def status(candidate: Candidate, request: pb.StatusRequest) -> Message:
        return pb.StatusResponse(status=pb.ExamStatus(**hall.status(candidate)))

    async def begin(candidate: Candidate, request: pb.BeginRequest) -> Message:
        return pb.BeginResponse(status=pb.ExamStatus(**await hall.begin(candidate)))

    async def next_one(candidate: Candidate, request: pb.NextRequest) -> Message:
        if isinstance(found := await hall.next(candidate), Shown):
            return pb.NextResponse(episode=_episode(found))
        return pb.NextResponse(status=pb.ExamStatus(**found))

    async def step(candidate: Candidate, request: pb.StepRequest) -> Message:
        number = step_number(request.step if request.HasField("step") else None, required=True)
        if not request.HasField("action"):
            raise InvalidInput("the request has no action")
        shown = await hall.step(candidate, request.episode, number, lambda task: request.action)
        return pb.StepResponse(observation=shown.observation, done=shown.done)

    async def look(candidate: Candidate, request: pb.LookRequest) -> Message:
        number = request.step if request.HasField("step") else None
        return pb.LookResponse(episode=_episode(await hall.look(candidate, request.episode, number)))

    async def leave(candidate: Candidate, request: pb.LeaveRequest) -> Message:
        await hall.leave(candidate, request.episode)
        return pb.LeaveResponse()

    async def finish(candidate: Candidate, request: pb.FinishRequest) -> Message:
        return pb.FinishResponse(status=pb.ExamStatus(**await hall.finish(candidate)))

    async def photo(wire: bytes, context: Any) -> None:
        async with admitted(context) as candidate:
            content = await hall.photo(candidate, parsed(pb.PhotoRequest, wire).episode)
            for piece in pieces(content.data):
                await context.write(pb.PhotoResponse(media_type=content.media_type, data=piece).SerializeToString())

    add_service(
        server,
        SERVICE_NAME,
        Status=unary(pb.StatusRequest, status),
        Begin=unary(pb.BeginRequest, begin),
        Next=unary(pb.NextRequest, next_one),
        Step=unary(pb.StepRequest, step),
        Look=unary(pb.LookRequest, look),
        Leave=unary(pb.LeaveRequest, leave),
        Finish=unary(pb.FinishRequest, finish),
        Photo=grpc.unary_stream_rpc_method_handler(photo),
    )


def _episode(shown: Shown) -> pb.ExamEpisode:
    return pb.ExamEpisode(episode=shown.handle, task=shown.task.name, observation=shown.observation)

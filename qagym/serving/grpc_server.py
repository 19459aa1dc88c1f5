"""A gRPC server with health, reflection, the token check and TLS."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_health.v1.health import aio as health
from grpc_reflection.v1alpha import reflection

from qagym import limits
from qagym.access import Access
from qagym.errors import InvalidInput
from qagym.serving.settings import CONNECTION_AGE_SECONDS, Settings

M = TypeVar("M", bound=Message)

_HEALTH = "grpc.health.v1.Health"
_OPTIONS = {
    "grpc.max_receive_message_length": limits.MESSAGE_BYTES,
    "grpc.max_concurrent_streams": 128,  # on one connection; bounds what a client can make the server buffer
    "grpc.server_handshake_timeout_ms": 10_000,  # closes a connection that never speaks
    "grpc.max_connection_age_ms": 1000 * CONNECTION_AGE_SECONDS,
    # A client that vanishes is found, and its episodes freed, within a minute.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 30_000,
    "grpc.http2.ping_timeout_ms": 30_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 1_000,
}


class GrpcServer:
    def __init__(self, settings: Settings, port: int, options: dict[str, int] | None = None) -> None:
        self._settings = settings
        self._port = port
        self._health = health.HealthServicer()
        # Left on, so_reuseport would let a second service take the same port in silence.
        reuse = {"grpc.so_reuseport": int(settings.workers > 1)}
        self.server = grpc.aio.server(
            interceptors=[_TokenCheck(settings.access)] if settings.access.token else [],
            options=list((_OPTIONS | reuse | (options or {})).items()),
        )

    async def start(self, service_name: str) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self.server)
        pool: Any = _PoolWithMethods()
        reflection.enable_server_reflection([service_name, _HEALTH, reflection.SERVICE_NAME], self.server, pool)
        await self._health.set(service_name, health_pb2.HealthCheckResponse.SERVING)
        address = self._settings.address(self._port)
        ca, cert, key = self._settings.access.pems()
        try:
            if cert and key:
                self.server.add_secure_port(address, grpc.ssl_server_credentials([(key, cert)], ca, bool(ca)))
            else:
                self.server.add_insecure_port(address)
        except RuntimeError:
            raise InvalidInput(f"cannot listen on {address}; choose another with --host and --port") from None
        await self.server.start()

    async def fail_health_checks(self) -> None:
        await self._health.enter_graceful_shutdown()


def add_service(server: grpc.aio.Server, name: str, **methods: "grpc.RpcMethodHandler[Any, Any]") -> None:
    """Handlers take and give bytes. Left to parse for them, gRPC would report a bad message as its own fault."""
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, methods)])


def parsed(kind: type[M], wire: bytes) -> M:
    try:
        return kind.FromString(wire)
    except DecodeError:
        raise InvalidInput(f"the message is not a {kind.DESCRIPTOR.full_name}; see protos/qagym/v1") from None


async def parse(kind: type[M], wire: bytes, context: "grpc.aio.ServicerContext[Any, Any]") -> M:
    try:
        return parsed(kind, wire)
    except InvalidInput as error:
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))


def run_id(context: "grpc.aio.ServicerContext[Any, Any]") -> str:
    """The id that a call's client gave for the logs."""
    return next((str(value)[:64] for key, value in context.invocation_metadata() or () if key == "qagym-run-id"), "")


class _PoolWithMethods:
    """protobuf's own pool cannot find a method's file, which `grpcurl describe` asks for."""

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)

    def FindFileContainingSymbol(self, symbol: str) -> Any:
        try:
            return self.FindMethodByName(symbol).containing_service.file
        except KeyError:
            return descriptor_pool.Default().FindFileContainingSymbol(symbol)


class _TokenCheck(grpc.aio.ServerInterceptor):
    def __init__(self, access: Access) -> None:
        self._access = access

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        given = dict(handler_call_details.invocation_metadata).get("authorization")
        if handler_call_details.method.startswith(f"/{_HEALTH}/") or self._access.admits(given):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_refuse)


async def _refuse(requests: object, context: Any) -> None:
    await context.abort(
        grpc.StatusCode.UNAUTHENTICATED, "the token is wrong or missing; send `authorization: Bearer TOKEN`"
    )

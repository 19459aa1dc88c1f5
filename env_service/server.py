"""Puts the engine behind its fronts."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from env_service.catalog import Catalog
from env_service.engine import Capacity, Engine
from env_service.grpc_front import SERVICE_NAME, GrpcFront
from env_service.openenv.settings import FrontSettings
from qagym.serving.grpc_server import GrpcServer
from qagym.serving.logs import Logger
from qagym.serving.metrics import Metrics
from qagym.serving.service import run_service
from qagym.serving.settings import Settings

_LAST_REPLIES_SECONDS = 0.2


def serve(settings: Settings, catalog: Catalog, capacity: Capacity, front: FrontSettings | None, log: Logger) -> None:
    metrics = Metrics(settings.workers)
    engine = Engine(catalog, capacity, metrics)
    if front:  # imported before the workers start, so that they share it
        from env_service.openenv.app import make_app
        from qagym.serving.http_server import serve_http

    @asynccontextmanager
    async def serving(ports: Mapping[str, int]) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            grpc_server = GrpcServer(settings, ports["port"])
            GrpcFront(engine, log).add_to(grpc_server.server)
            await grpc_server.start(SERVICE_NAME)
            stack.push_async_callback(grpc_server.server.stop, _LAST_REPLIES_SECONDS)
            if front:
                app = make_app(engine, front, settings.access, metrics, log)
                await stack.enter_async_context(serve_http(app, settings, ports["http-port"]))
            stack.callback(asyncio.create_task(engine.sweep()).cancel)
            yield
            await grpc_server.fail_health_checks()
            await engine.drain(settings.drain_seconds)

    run_service(settings, metrics, log, serving, front.port if front else None)

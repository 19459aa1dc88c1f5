"""The front's routes."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from inspect import isawaitable
from time import perf_counter
from typing import Any

from aiohttp import web

from env_service.engine import Engine
from env_service.files import FileStore
from env_service.openenv import descriptions, playground, task_api
from env_service.openenv.file_route import file_route
from env_service.openenv.gate import CHALLENGES, Gate
from env_service.openenv.handles import Handles
from env_service.openenv.mcp import toolbox
from env_service.openenv.messages import Openings, read_action
from env_service.openenv.settings import FrontSettings
from env_service.openenv.sockets import Sockets
from env_service.openenv.stateless import Stateless
from qagym.access import Access
from qagym.errors import InvalidInput, shown
from qagym.serving import wire
from qagym.serving.bodies import BODY_SECONDS, Bodies, json_response
from qagym.serving.boundary import HEADERS_SECONDS, json_app
from qagym.serving.http_server import Handler, metrics_route
from qagym.serving.logs import Logger
from qagym.serving.mcp.route import McpRoute
from qagym.serving.metrics import Metrics
from qagym.tasks import get_task

_STEP_FIELDS = ("action", "episode_token", "timeout_s", "request_id")  # the last two are OpenEnv's, and ignored


def make_app(engine: Engine, front: FrontSettings, access: Access, metrics: Metrics, log: Logger) -> web.Application:
    gate = Gate(access, front)
    openings = Openings(engine.catalog, front.default_task)
    sockets = Sockets(engine, openings, log)
    routes = _Routes(engine, Stateless(engine, openings), front.default_task, log)

    socket_routes = [web.get("/ws", sockets.handle), *task_api.socket_routes(sockets)]
    socket_paths = {route.path for route in socket_routes}

    def advice(path: str) -> str:
        return "open a WebSocket" if path in socket_paths else "see /openapi.json"

    idle_seconds = min(HEADERS_SECONDS, engine.capacity.idle_seconds)
    app = json_app(gate.check, engine.failures, log, advice, CHALLENGES, idle_seconds)
    app.add_routes([*socket_routes, *routes.table(), metrics_route(metrics, front.fleet), *playground.routes()])
    app.on_response_prepare.append(gate.add_headers)
    app.cleanup_ctx.extend([sockets.sweeping, routes.mcp.lifetime])
    app.on_shutdown.append(sockets.shut_down)
    return app


class _Routes:
    def __init__(self, engine: Engine, stateless: Stateless, default_task: str, log: Logger) -> None:
        self._engine = engine
        self._stateless = stateless
        self._default_task = default_task
        self._bodies = Bodies(min(BODY_SECONDS, engine.capacity.idle_seconds))
        self._metadata = descriptions.metadata(engine.catalog, default_task)
        handles = Handles(engine.capacity.idle_seconds)
        self.mcp = McpRoute(toolbox(stateless, handles, self._metadata, engine.failures, log), self._bodies)

    def table(self) -> list[web.RouteDef]:
        return [
            web.post("/reset", self._handler(self._reset)),
            web.post("/step", self._handler(self._step)),
            web.get("/state", self._handler(self._state)),
            web.post("/state", self._handler(self._state)),
            web.get("/schema", self._handler(self._schema)),
            web.get("/metadata", self._handler(lambda query: self._metadata)),
            web.get("/openapi.json", self._handler(lambda query: descriptions.openapi())),
            *task_api.routes(self._engine.catalog, self._handler),
            file_route(FileStore(self._engine)),
            web.post("/mcp", self._rpc),
            web.get("/health", self._health),
        ]

    def _handler(self, answer: Callable[[Any], object]) -> Handler:
        """`answer` takes the body of a POST, or the query of a GET."""

        async def handle(request: web.Request) -> web.Response:
            given = await self._bodies.read(request) if request.method == "POST" else dict(request.query)

            async def respond() -> web.Response:
                reply = answer(given)
                return json_response(await reply if isawaitable(reply) else reply)

            return await self._timed(respond)

        return handle

    async def _timed(self, respond: Callable[[], Awaitable[web.Response]]) -> web.Response:
        engine, began = self._engine, perf_counter()
        if engine.pacer.due():
            await engine.pacer.rest()
        try:
            return await respond()
        finally:
            engine.pacer.spent()
            engine.report()
            engine.latency.observe(perf_counter() - began)

    async def _reset(self, body: object) -> object:
        return (await self._stateless.reset(body))[1]

    async def _step(self, body: object) -> object:
        given = wire.fields("the request", body, _STEP_FIELDS)
        read = partial(read_action, name="action", data=given.get("action"))
        return (await self._stateless.step(given.get("episode_token"), read))[1]

    def _state(self, given: object) -> object:
        return self._stateless.state(wire.fields("the request", given, ["episode_token"]).get("episode_token"))

    def _schema(self, query: object) -> object:
        given = wire.fields("the request", query, descriptions.SCHEMA_QUERY)
        version = given.get("rules_version")
        if version is not None and not re.fullmatch("[0-9]{1,9}", version):
            raise InvalidInput(f"rules_version is {shown(version)}; it takes a whole number")
        return descriptions.schema(get_task(given.get("task", self._default_task), version and int(version)))

    async def _rpc(self, request: web.Request) -> web.StreamResponse:
        return await self._timed(lambda: self.mcp.answer(request))

    async def _health(self, request: web.Request) -> web.Response:
        if self._engine.draining:
            return json_response({"status": "draining"}, 503)
        return json_response({"status": "healthy"})

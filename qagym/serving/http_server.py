"""An HTTP server with TLS, and the metrics page."""

import asyncio
import socket
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from ssl import SSLContext

from aiohttp import web

from qagym.errors import InvalidInput
from qagym.serving.metrics import Metrics
from qagym.serving.settings import Settings
from qagym.serving.spare_files import spare_files

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_SILENT_SECONDS = 10.0  # before a request on the metrics port, and for a TLS handshake
_BACKLOG = 4096
_FULL_PAUSE_SECONDS = 0.02


def metrics_route(metrics: Metrics, fleet: str = "") -> web.RouteDef:
    """Refuses while the name `fleet` gives several replicas: scraped through a proxy, counters would leap about."""

    async def page(request: web.Request) -> web.Response:
        if fleet and (replicas := await _count_replicas(fleet)) > 1:
            detail = (
                f"{fleet} has {replicas} replicas, and this port may reach any of them; scrape each one's "
                "--metrics-port, as `docker compose --profile monitoring up` does"
            )
            return web.json_response({"detail": detail, "code": "VALIDATION_ERROR"}, status=409)
        return web.Response(body=metrics.page(), headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    return web.get("/metrics", page)


async def _count_replicas(name: str) -> int:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return 0
    return max(Counter(family for family, *_ in set(found)).values())  # one replica may have an address in each


def metrics_app(settings: Settings, metrics: Metrics) -> web.Application:
    @web.middleware
    async def check_token(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not settings.access.admits(request.headers.get("Authorization")):
            raise web.HTTPUnauthorized(
                text="the token is wrong or missing; send `Authorization: Bearer TOKEN`\n",
                headers={"WWW-Authenticate": "Bearer"},
            )
        return await handler(request)

    app = web.Application(middlewares=[check_token], handler_args={"keepalive_timeout": _SILENT_SECONDS})
    app.add_routes([metrics_route(metrics)])
    return app


@asynccontextmanager
async def serve_http(app: web.Application, settings: Settings, port: int) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    assert runner.server
    async with AsyncExitStack() as stack:
        stack.push_async_callback(runner.cleanup)
        context = settings.access.ssl_context(server=True)
        try:
            found = socket.getaddrinfo(settings.host, port, type=socket.SOCK_STREAM)
            for family, address in {(entry[0], entry[4]) for entry in found}:
                if family == socket.AF_INET6 and len(found) > 1 and not _has_ipv6():
                    continue
                listener = socket.create_server(
                    address, family=family, backlog=_BACKLOG, reuse_port=settings.workers > 1
                )
                stack.push_async_callback(_Door(listener, runner.server, context).close)
        except OSError as error:
            raise InvalidInput(f"cannot listen on {settings.address(port)} ({error.strerror})") from None
        yield


def _has_ipv6() -> bool:
    """A container may give localhost an IPv6 address that it cannot use."""
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


class _Door:
    """Accepts connections while there are files for them, and leaves the rest waiting. uvloop would drop those."""

    def __init__(self, listener: socket.socket, server: web.Server, context: SSLContext | None) -> None:
        listener.setblocking(False)
        self._listener = listener
        self._server = server
        self._context = context
        self._loop = asyncio.get_running_loop()
        self._entering: set[asyncio.Task[None]] = set()
        self._reopening: asyncio.TimerHandle | None = None
        self._open()

    async def close(self) -> None:
        if self._reopening:
            self._reopening.cancel()
        self._loop.remove_reader(self._listener)
        self._listener.close()
        for task in self._entering:
            task.cancel()
        await asyncio.gather(*self._entering, return_exceptions=True)

    def _open(self) -> None:
        self._loop.add_reader(self._listener, self._accept)

    def _accept(self) -> None:
        try:
            while spare_files().can_accept():
                task = self._loop.create_task(self._enter(self._listener.accept()[0]))
                self._entering.add(task)
                task.add_done_callback(self._entering.discard)
        except (BlockingIOError, ConnectionError):
            return
        except OSError:
            pass  # gRPC took the last file, or the whole system is short
        self._loop.remove_reader(self._listener)
        self._reopening = self._loop.call_later(_FULL_PAUSE_SECONDS, self._open)

    async def _enter(self, connection: socket.socket) -> None:
        patience = _SILENT_SECONDS if self._context else None
        with suppress(OSError):  # the client left, or does not speak TLS
            await self._loop.connect_accepted_socket(
                self._server, connection, ssl=self._context, ssl_handshake_timeout=patience
            )

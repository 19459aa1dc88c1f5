"""An HTTP server with TLS, and the metrics page."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from qagym.errors import InvalidInput
from qagym.serving.metrics import Metrics
from qagym.serving.settings import Settings

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def metrics_route(metrics: Metrics) -> web.RouteDef:
    async def page(request: web.Request) -> web.Response:
        return web.Response(body=metrics.page(), headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    return web.get("/metrics", page)


def metrics_app(settings: Settings, metrics: Metrics) -> web.Application:
    @web.middleware
    async def check_token(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not settings.access.admits(request.headers.get("Authorization")):
            raise web.HTTPUnauthorized(
                text="the token is wrong or missing; send `Authorization: Bearer TOKEN`\n",
                headers={"WWW-Authenticate": "Bearer"},
            )
        return await handler(request)

    app = web.Application(middlewares=[check_token])
    app.add_routes([metrics_route(metrics)])
    return app


@asynccontextmanager
async def serve_http(app: web.Application, settings: Settings, port: int) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        context = settings.access.ssl_context(server=True)
        site = web.TCPSite(runner, settings.host, port, ssl_context=context, reuse_port=settings.workers > 1)
        try:
            await site.start()
        except OSError as error:
            raise InvalidInput(f"cannot listen on {settings.address(port)} ({error.strerror})") from None
        yield
    finally:
        await runner.cleanup()

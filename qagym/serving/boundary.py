"""The one place at which an HTTP front admits a request, and answers its failure as JSON."""

import asyncio
import logging
from collections.abc import Callable, Collection
from time import monotonic
from weakref import WeakKeyDictionary

from aiohttp import web

from qagym.errors import QagymError, shown
from qagym.serving import wire
from qagym.serving.bodies import json_response
from qagym.serving.failures import Failures
from qagym.serving.http_server import Handler
from qagym.serving.logs import Logger
from qagym.serving.settings import CONNECTION_AGE_SECONDS

HEADERS_SECONDS = 75.0  # also between requests, where it must outlast the 60 s that proxies keep a connection for


def json_app(
    check: Callable[[web.Request], None],
    failures: Failures,
    log: Logger,
    advice: Callable[[str], str],
    challenges: Collection[str] = ("Bearer",),
    idle_seconds: float = HEADERS_SECONDS,
) -> web.Application:
    """`check` sees every request but /health. `advice` says what to do in place of asking for a path."""
    first_heard: WeakKeyDictionary[asyncio.Task[None], float] = WeakKeyDictionary()  # each connection has a task

    @web.middleware
    async def boundary(request: web.Request, handler: Handler) -> web.StreamResponse:
        began = first_heard.setdefault(request.task, monotonic())
        response = await answer(request, handler)
        if monotonic() - began > CONNECTION_AGE_SECONDS and not response.prepared:
            response.force_close()
        return response

    async def answer(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path != "/health":
                check(request)
            return await handler(request)
        except web.HTTPException as error:
            return _no_route(request, error, advice(request.path))
        except ConnectionError:
            return web.Response(status=400)  # nobody is left to read it
        except Exception as error:
            run_id = request.headers.get("qagym-run-id", "")[:64]
            return _refusal(failures.record(error, log, run_id=run_id), challenges)

    connection = {"keepalive_timeout": idle_seconds, "auto_decompress": False, "logger": _protocol_log(log)}
    return web.Application(middlewares=[boundary], handler_args=connection)


def check_origin(request: web.Request, named: Collection[str] = ()) -> None:
    """Refuses a request from another site's page. `named` are further names of this service."""
    origin = request.headers.get("Origin")
    # A proxy may rewrite Host, but no page can forge Sec-Fetch-Site.
    if origin is not None and request.headers.get("Sec-Fetch-Site") != "same-origin":
        site = origin.lower().partition("://")[2]
        if not site or (site != request.headers.get("Host", "").lower() and host_name(site) not in named):
            raise wire.Forbidden(f"the Origin header is {shown(origin)}; only this service's own pages may call it")


def host_name(host: str) -> str:
    """Without its port."""
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].removesuffix(".")


def _refusal(error: QagymError, challenges: Collection[str]) -> web.Response:
    code, status = wire.code_and_status(error)
    response = json_response({"detail": str(error), "code": code}, status)
    if status == 401:
        response.headers.extend(("WWW-Authenticate", challenge) for challenge in challenges)
    elif status in (429, 503):
        response.headers["Retry-After"] = "1"
    elif status == 408:
        response.force_close()
    return response


def _no_route(request: web.Request, error: web.HTTPException, advice: str) -> web.Response:
    """For aiohttp's own refusals: an unknown path, a wrong method, or a request that should be a handshake."""
    allowed = error.headers.get("Allow")
    detail = (
        f"{request.method} {shown(request.path)}: {error.reason.lower()}; {f'use {allowed}' if allowed else advice}"
    )
    response = json_response({"detail": detail, "code": "VALIDATION_ERROR"}, error.status)
    if allowed:
        response.headers["Allow"] = allowed
    return response


def _protocol_log(log: Logger) -> logging.Logger:
    """aiohttp logs a traceback for each request that is not HTTP. Those are the client's faults, and it is told."""

    def divert(record: logging.LogRecord) -> bool:
        log.debug("bad HTTP request", reason=repr(record.exc_info[1]) if record.exc_info else record.getMessage())
        return False

    logger = logging.Logger("qagym.http")
    logger.addFilter(divert)
    return logger

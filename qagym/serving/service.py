"""The life of a service: claim its ports, serve in one process or several, and drain on SIGTERM."""

import asyncio
import json
import os
import signal
import socket
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack
from typing import TypeAlias

from qagym.errors import InvalidInput
from qagym.serving import loop
from qagym.serving.collector import collect_seldom
from qagym.serving.logs import Logger
from qagym.serving.metrics import Metrics
from qagym.serving.pulse import Pulse
from qagym.serving.settings import Settings
from qagym.serving.spare_files import spare_files
from qagym.serving.workers import supervise

Serving: TypeAlias = Callable[[Mapping[str, int]], AbstractAsyncContextManager[None]]
"""Listens on the named ports while it is entered, and drains as it exits."""

# Time for the first health checks to be answered before the first log line imports structlog.
_ANNOUNCE_DELAY = 0.1


def run_service(
    settings: Settings,
    metrics: Metrics,
    log: Logger,
    serving: Serving,
    http_port: int | None = None,
    guarded: bool = False,
) -> None:
    """Serves until SIGTERM or SIGINT. A service that is `guarded` checks tokens of its own."""
    settings.access.pems()  # a bad file stops the service here, not each worker in turn
    unguarded = not guarded and not settings.access.token
    if unguarded and not settings.loopback and not settings.access.ca:
        log.warning(f"listening on {settings.host} with no token: whoever can reach it can use it; set QAGYM_TOKEN")
    elif unguarded and "QAGYM_TOKEN" in os.environ:
        log.warning("QAGYM_TOKEN is empty, so no token is wanted")
    spare_files()  # raises the limit on open files before gRPC or a worker can read it
    wanted = {"port": settings.port, "http-port": http_port, "metrics-port": settings.metrics_port}
    with ExitStack() as claims:
        ports = {flag: _claim(settings, flag, port, claims) for flag, port in wanted.items() if port is not None}
        if len(set(ports.values())) < len(ports):
            raise InvalidInput(f"--{' and --'.join(ports)} need different ports, not {list(ports.values())}")

        def announce() -> None:
            if settings.child:
                print(json.dumps(ports), flush=True)

        def work(worker: int, lifeline: int | None, pulse: Pulse, ready: Callable[[], None]) -> None:
            metrics.become(worker)
            loop.run(_serve(settings, metrics, log.bind(pid=os.getpid()), serving, ports, lifeline, pulse, ready))

        collect_seldom()
        parent = 0 if settings.child else None
        if settings.workers == 1:
            pulse = Pulse(settings.hang_seconds)
            with pulse.ending_on_a_hang(log):
                work(0, parent, pulse, announce)
        else:
            supervise(settings, work, announce, parent, log)


async def _serve(
    settings: Settings,
    metrics: Metrics,
    log: Logger,
    serving: Serving,
    ports: Mapping[str, int],
    lifeline: int | None,
    pulse: Pulse,
    ready: Callable[[], None],
) -> None:
    running = asyncio.get_running_loop()
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        running.add_signal_handler(number, stop.set)
    if lifeline is not None:
        running.add_reader(lifeline, stop.set)  # nothing is written to it, so this means that its other end died
    async with AsyncExitStack() as stack:
        for chore in (pulse.beat(), spare_files().sweep(ports.values(), log)):
            stack.callback(asyncio.create_task(chore).cancel)
        if "metrics-port" in ports:
            from qagym.serving.http_server import metrics_app, serve_http

            await stack.enter_async_context(serve_http(metrics_app(settings, metrics), settings, ports["metrics-port"]))
        await stack.enter_async_context(serving(ports))
        ready()
        listening = {flag.replace("-", "_"): port for flag, port in ports.items()}
        running.call_later(_ANNOUNCE_DELAY, lambda: log.info("serving", host=settings.host, **listening))
        await stop.wait()
        if lifeline is not None:
            running.remove_reader(lifeline)
        log.info("draining")
    log.info("stopped")


def _claim(settings: Settings, flag: str, port: int, claims: ExitStack) -> int:
    """Checks that a port is free, or picks one, and keeps others off it until the service listens."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(settings.host, port, type=socket.SOCK_STREAM)[0]
        claim = claims.enter_context(socket.socket(family, kind))
        claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        claim.bind(address)
    except OSError as error:
        raise InvalidInput(
            f"cannot listen on {settings.address(port)} ({error.strerror}); choose another with --host or --{flag}"
        ) from None
    claimed: int = claim.getsockname()[1]
    if os.uname().sysname != "Linux":  # only Linux lets a listener bind beside a socket that merely holds the port
        claim.close()
    return claimed

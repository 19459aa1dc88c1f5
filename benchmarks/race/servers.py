"""Starts each side's server as a user would, and times it until it is healthy."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from qagym.serving.probe import serving

DATASET = "squad"


@dataclass(frozen=True)
class Server:
    port: int
    http_port: int
    process: psutil.Process
    seconds_to_healthy: float

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.http_port}"

    def resident_bytes(self) -> int:
        return int(self.process.memory_info().rss)


def qagym_env(squad: str | None = None, http: bool = False) -> AbstractContextManager[Server]:
    port, http_port = _free_ports()
    command = ["env_service", "--port", str(port), "--log-level", "warning"]
    command += ["--dataset", f"{DATASET}={squad}"] if squad else []
    command += ["--http-port", str(http_port)] if http else []
    return _running(
        command, port, http_port, lambda: _listening(port) and serving(port) and (not http or _ok(http_port))
    )


def qagym_grader(workers: int) -> AbstractContextManager[Server]:
    port, _ = _free_ports()
    command = ["grader_service", "--port", str(port), "--workers", str(workers), "--log-level", "warning"]
    return _running(command, port, 0, lambda: _listening(port) and serving(port))


def openenv(style: str, squad: str | None = None) -> AbstractContextManager[Server]:
    port, _ = _free_ports()
    command = ["benchmarks.race.peer", str(port), style, *([squad] if squad else [])]
    return _running(command, 0, port, lambda: _listening(port) and _ok(port))


def ceiling() -> AbstractContextManager[Server]:
    port, _ = _free_ports()
    return _running(["benchmarks.race.ceiling", str(port)], port, 0, lambda: _listening(port))


def instant_endpoint(replies: Path) -> AbstractContextManager[Server]:
    port, _ = _free_ports()
    return _running(["benchmarks.race.instant", str(port), str(replies)], 0, port, lambda: _listening(port))


@contextmanager
def _running(module: list[str], port: int, http_port: int, healthy: Callable[[], bool]) -> Iterator[Server]:
    # With this variable set, a side that was installed without bytecode would compile itself at every start.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", *module], env=env) as process:
        try:
            while not healthy():
                if process.poll() is not None or time.perf_counter() - began > 3600:
                    raise SystemExit(f"{module[0]} did not start")
                time.sleep(0.003)
            yield Server(port, http_port, psutil.Process(process.pid), time.perf_counter() - began)
        finally:
            process.kill()


def _free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        return one.getsockname()[1], two.getsockname()[1]


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _ok(port: int) -> bool:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/health"):
            return True
    except OSError:
        return False

"""Runs a service in several processes, and replaces any that dies or hangs.

The supervisor makes no gRPC object and starts no thread, so it can fork at any time, and workers share the
data sets that it loaded. Each worker listens on the same ports, and the kernel deals connections out to them.
"""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from typing import NoReturn, TypeAlias

from qagym.errors import QagymError
from qagym.serving.logs import Logger
from qagym.serving.pulse import Pulse
from qagym.serving.settings import Settings

Work: TypeAlias = Callable[[int, int, Pulse, Callable[[], None]], None]
"""Takes a worker's number, a descriptor that closes with the supervisor, its pulse, and what to call once serving."""

_POLL = 0.1  # seconds; also keeps a worker that dies at once from being restarted in a tight loop
_GRACE_SECONDS = 5  # after the drain, before a worker is killed
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}


def supervise(settings: Settings, work: Work, ready: Callable[[], None], parent: int | None, log: Logger) -> None:
    """Returns once told to stop, or once the descriptor `parent` closes, and the workers have gone."""
    lifeline, lifeline_end = os.pipe()
    reports, report_end = os.pipe()
    # Held back, not handled: a worker then cannot lose one between the fork and its own handlers.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)

    def report() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        os.write(report_end, b".")

    pulses: dict[int, Pulse] = {}

    def start(worker: int) -> int:
        pulses[worker] = pulse = Pulse(settings.hang_seconds)
        if pid := os.fork():
            return pid
        os.close(lifeline_end)
        _run_and_exit(lambda: work(worker, lifeline, pulse, report), log)

    workers = {start(worker): worker for worker in range(settings.workers)}
    starting = settings.workers
    try:
        while not _STOP_SIGNALS & signal.sigpending():
            readable, _, _ = select.select([reports] if parent is None else [reports, parent], [], [], _POLL)
            if parent in readable:
                break
            if reports in readable and os.read(reports, 1) and (starting := starting - 1) == 0:
                ready()
            for pid, status in _exited(workers):
                worker = workers.pop(pid)
                if starting > 0:
                    raise QagymError(f"worker {worker} stopped with status {status} before it could serve")
                log.warning("worker died; starting another", worker=worker, pid=pid, status=status)
                workers[start(worker)] = worker
            for pid, worker in workers.items():
                if not readable and pulses[worker].has_stopped(_POLL):
                    log.error("worker hung; killing it", worker=worker, pid=pid, hang_seconds=settings.hang_seconds)
                    os.kill(pid, signal.SIGKILL)
                    pulses[worker] = Pulse(0)  # it may take some looks to die
    finally:
        os.close(lifeline_end)
        _wait_for(workers, settings.drain_seconds + _GRACE_SECONDS)


def _run_and_exit(work: Callable[[], None], log: Logger) -> NoReturn:
    status = 1
    try:
        work()
        status = 0
    except Exception:
        log.exception("worker failed")
    finally:
        sys.stderr.flush()
        os._exit(status)


def _exited(workers: dict[int, int]) -> list[tuple[int, int]]:
    waits = [os.waitpid(pid, os.WNOHANG) for pid in workers]
    return [(pid, os.waitstatus_to_exitcode(status)) for pid, status in waits if pid]


def _wait_for(workers: dict[int, int], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while workers:
        for pid, _ in _exited(workers):
            del workers[pid]
        if time.monotonic() > deadline:
            for pid in workers:
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)

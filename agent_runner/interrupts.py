"""Ctrl-C and SIGTERM, which mean the same: stop now and keep what is done.

Outside an event loop they raise `Interrupted`. Inside one they cancel the main task, so that no exception lands in
an agent's code and is taken for its fault. A run folder survives a kill, so a slow clean-up is simply cut short.
"""

import os
import signal
import threading
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn, TypeVar

from agent_runner.exits import Exit, Interrupted

T = TypeVar("T")

_GRACE_S = 5.0


def raise_on_signals() -> None:
    _on_signals(_raise)


def run_interruptibly(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    from qagym.serving.loop import run

    received: list[int] = []

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None

        def stop(number: int) -> None:
            if received:
                os._exit(Exit.SIGNALLED + number)
            received.append(number)
            # An async agent may be holding the loop, which would then never see the cancellation.
            timer = threading.Timer(_GRACE_S, os._exit, [Exit.SIGNALLED + number])
            timer.daemon = True
            timer.start()
            loop.call_soon_threadsafe(task.cancel)

        _on_signals(stop)
        try:
            return await work
        finally:
            raise_on_signals()

    try:
        return run(main())
    finally:
        # Ctrl-C reaches child services too, and whatever their end caused is beside the point.
        if received:
            raise Interrupted(received[0])


def _raise(number: int) -> NoReturn:
    raise Interrupted(number)


def _on_signals(handle: Callable[[int], None]) -> None:
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, frame: handle(received))

"""Runs coroutines as one piece of work."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


async def together(parts: Iterable[Coroutine[Any, Any, None]], beside: Coroutine[Any, Any, None] | None = None) -> None:
    """Waits for all `parts`, running `beside` for as long. The first to raise cancels the rest, and speaks for them."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(part) for part in parts]
            if beside:
                companion = group.create_task(beside)
                await asyncio.wait(tasks)
                companion.cancel()
    except ExceptionGroup as errors:
        first = errors.exceptions[0]
        raise first from first.__cause__


async def to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """Cancelling the caller leaves the work running, and takes effect once that is over."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.gather(asyncio.shield(task), return_exceptions=True)

"""Runs coroutines as one piece of work."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any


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

"""Keeps busy clients from starving the event loop, and with it the health check."""

import asyncio
from time import perf_counter

_SLICE = 0.01  # seconds


class Pacer:
    """Handlers call `if pacer.due(): await pacer.rest()` between small pieces of work.

    However many are busy, the loop then comes round about once a slice, and they take turns in order.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._resting = 0
        self._slice_ends = 0.0

    def due(self) -> bool:
        return self._resting > 0 or perf_counter() > self._slice_ends  # nobody overtakes those who wait

    async def rest(self) -> None:
        first = not self._resting
        self._resting += 1
        try:
            async with self._turn:
                if first:  # the others have let the loop come round while they waited for their turn
                    await asyncio.sleep(0)
        finally:
            self._resting -= 1
        self._slice_ends = perf_counter() + _SLICE

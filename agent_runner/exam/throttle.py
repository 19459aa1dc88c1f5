"""Each candidate's share of the host. A client that is merely quick is held back, and one that floods is refused."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from agent_runner.exam.terms import Terms
from qagym.errors import TooMany

_BURST_SECONDS = 1.0  # of requests that may come at once after a quiet spell
_LONGEST_WAIT = 5.0


class Throttle:
    def __init__(self) -> None:
        self._due: dict[int, float] = {}  # when each candidate's next request may go
        self._under_way: Counter[int] = Counter()

    @asynccontextmanager
    async def turn(self, candidate: int, terms: Terms) -> AsyncIterator[None]:
        now = monotonic()
        due = max(self._due.get(candidate, float("-inf")), now - _BURST_SECONDS)
        if self._under_way[candidate] >= 2 * terms.max_open:
            raise TooMany(f"the limit is {2 * terms.max_open} requests at once; wait for a reply, and send it again")
        if due - now > _LONGEST_WAIT:
            raise TooMany(f"the limit is {terms.rate:g} requests a second; wait, and send it again")
        self._due[candidate] = due + 1 / terms.rate
        self._under_way[candidate] += 1
        try:
            if due > now:
                await asyncio.sleep(due - now)
            yield
        finally:
            self._under_way[candidate] -= 1

"""The files that observations name, such as photos. Each is found again from its Start, so nothing is kept."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from env_service.engine import Engine
from qagym.errors import Unavailable
from qagym.tasks import Content
from qagym.v1.env_pb2 import FetchRequest

_AT_ONCE = 4  # turning a large photo upright takes hundreds of megabytes


class FileStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._turns = asyncio.Semaphore(_AT_ONCE)

    @asynccontextmanager
    async def lent(self, request: FetchRequest) -> AsyncIterator[Content]:
        """While it is being sent, a file counts against the memory that open episodes may take."""
        engine = self._engine

        def read() -> Content:
            return engine.build(request.start, digest=request.problem_digest).episode.content(request.name)

        async with self._turns:
            content = await engine.do(request.start.task in engine.slow_tasks, read)
        if (size := len(content.data)) > engine.free_bytes:
            raise Unavailable(f"this replica has no room left for a file of {size} bytes (--max-episode-mb)")
        engine.free_bytes -= size
        try:
            yield content
        finally:
            engine.free_bytes += size

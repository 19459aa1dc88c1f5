"""POST /mcp. The front has admitted the request already, and its limits on a body hold here too."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from aiohttp import web

from qagym.serving import wire
from qagym.serving.bodies import Bodies, json_response
from qagym.serving.mcp import plain
from qagym.serving.mcp.tools import Toolbox

if TYPE_CHECKING:
    from qagym.serving.mcp.sdk import Sdk


def has_sdk() -> bool:
    """Version 1, which OpenEnv brings with it, has another interface and none of the newest protocol."""
    with suppress(PackageNotFoundError):
        return int(version("mcp").partition(".")[0]) >= 2
    return False


class McpRoute:
    def __init__(self, box: Toolbox, bodies: Bodies, eager: bool = False) -> None:
        """With `eager`, the SDK is loaded before the application serves, and no client waits for that."""
        self._eager = eager
        self._box = box
        self._bodies = bodies
        self._installed = has_sdk()
        self._sdk: asyncio.Future[Sdk] | None = None
        self._keeper: asyncio.Task[None] | None = None

    async def answer(self, request: web.Request, caller: object = None) -> web.Response:
        try:
            given = await self._bodies.read(request)
        except wire.InvalidJson as error:
            return json_response(plain.rpc_error(None, plain.PARSE_ERROR, str(error)), 400)
        named = request.headers.get("MCP-Protocol-Version")
        if self._installed and (_keeps_the_rules(request) or named not in (None, *plain.VERSIONS)):
            return await (await self._started()).answer(request, wire.encode(given).encode(), caller)
        status, reply = await plain.answer(self._box, given, named, caller)
        return web.Response(status=status) if reply is None else json_response(reply, status)

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        """For the application's `cleanup_ctx`."""
        if self._eager and self._installed:
            await self._started()
        yield
        if self._keeper:
            self._keeper.cancel()
            await asyncio.gather(self._keeper, return_exceptions=True)

    async def _started(self) -> "Sdk":
        """The SDK takes longer to import than a service takes to start, so that waits for its first client."""
        if self._sdk is None:
            self._sdk = asyncio.get_running_loop().create_future()
            self._keeper = asyncio.create_task(self._keep(self._sdk))
        return await asyncio.shield(self._sdk)

    async def _keep(self, started: "asyncio.Future[Sdk]") -> None:
        try:
            sdk = (await asyncio.to_thread(import_module, "qagym.serving.mcp.sdk")).Sdk(self._box)
        except Exception as error:
            started.set_exception(error)
            return
        async with sdk.running():
            started.set_result(sdk)
            await asyncio.Event().wait()


def _keeps_the_rules(request: web.Request) -> bool:
    accepted = request.headers.get("Accept", "")
    both = "application/json" in accepted and "text/event-stream" in accepted
    return both and request.content_type == "application/json"

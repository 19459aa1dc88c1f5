"""A toolbox behind the official SDK's server, which speaks ASGI. Replies are whole JSON, so a request is one call."""

import logging
from collections.abc import AsyncIterator, MutableMapping
from contextlib import asynccontextmanager
from typing import Any

import anyio
from aiohttp import web
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from qagym import __version__
from qagym.serving.mcp.plain import INVALID_PARAMS
from qagym.serving.mcp.tools import Toolbox, UnknownTool

_CALLER = "qagym.caller"
_OF_THE_BODY = (b"content-length", b"transfer-encoding")


class Sdk:
    def __init__(self, box: Toolbox) -> None:
        listing = box.listing()

        async def list_tools(context: Any, params: Any) -> Any:
            return types.ListToolsResult.model_validate(listing)

        async def call_tool(context: Any, params: Any) -> Any:
            try:
                result = await box.call(params.name, params.arguments, context.request.scope[_CALLER])
            except UnknownTool as error:
                raise MCPError(INVALID_PARAMS, str(error)) from None
            return types.CallToolResult.model_validate(result)

        # It logs each malformed request, with which a client could fill the log. The client is told.
        logging.getLogger("mcp").setLevel(logging.CRITICAL)
        server = Server(
            "qagym",
            version=__version__,
            instructions=box.instructions,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        self._manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._manager.run():
            yield

    async def answer(self, request: web.Request, body: bytes, caller: object) -> web.Response:
        headers = [(name.lower(), value) for name, value in request.raw_headers if name.lower() not in _OF_THE_BODY]
        scope = {"type": "http", "method": "POST", "path": request.path, "query_string": b"", "headers": headers}
        unread, response, sent = [body], web.Response(status=500), bytearray()

        async def receive() -> dict[str, Any]:
            if not unread:  # it is now listening for the client to leave, and stops when it has replied
                await anyio.sleep_forever()
            return {"type": "http.request", "body": unread.pop()}

        async def send(message: MutableMapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                response.set_status(message["status"])
                own = (pair for pair in message.get("headers", ()) if pair[0].lower() not in _OF_THE_BODY)
                response.headers.extend((name.decode("latin-1"), value.decode("latin-1")) for name, value in own)
            sent.extend(message.get("body", b""))

        await self._manager.handle_request(scope | {_CALLER: caller}, receive, send)
        response.body = bytes(sent)
        return response

"""The official MCP client. It runs in .venvs/mcp, where this file is its program, and takes one call a line."""

import json
import subprocess
import sys
from pathlib import Path

NEWEST, PREVIOUS = "2026-07-28", "2025-11-25"


class McpClient:
    def __init__(self):
        from tests import needs

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([needs.venv("mcp"), "-P", Path(__file__)], **pipes)

    def connect(self, url, mode="auto", token=""):
        """Gives the version that was agreed on. The mode "legacy" asks for the one before the newest."""
        return self._ask(url=url, mode=mode, token=token)

    def tools(self):
        return {tool["name"]: tool for tool in self._ask(tools=True)["tools"]}

    def call(self, name, /, **arguments):
        return self._ask(name=name, arguments=arguments)

    def _ask(self, **command):
        print(json.dumps(command), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        with self._process:
            self._process.kill()


async def _main():
    from contextlib import AsyncExitStack

    import httpx2
    from mcp import Client, MCPError
    from mcp.client.streamable_http import streamable_http_client

    async with AsyncExitStack() as stack:
        for command in map(json.loads, sys.stdin):
            if "url" in command:
                await stack.aclose()
                headers = {"Authorization": f"Bearer {command['token']}"} if command["token"] else {}
                http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60))
                transport = streamable_http_client(command["url"], http_client=http)
                client = await stack.enter_async_context(Client(transport, mode=command["mode"]))
                reply = client.protocol_version
            else:
                try:
                    result = await (client.list_tools() if "tools" in command else client.call_tool(**command))
                    reply = result.model_dump(mode="json", by_alias=True, exclude_unset=True)
                except MCPError as error:
                    reply = {"error": error.code, "message": error.message}
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    import asyncio

    asyncio.run(_main())

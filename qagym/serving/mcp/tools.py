"""What a front offers over MCP, as the protocol's own JSON."""

from base64 import b64encode
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from qagym.errors import InvalidInput, listed, shown
from qagym.serving import wire
from qagym.serving.failures import Failures
from qagym.serving.logs import Logger
from qagym.tasks import Content

Json = dict[str, Any]


class Tool(NamedTuple):
    description: str
    takes: Json  # a JSON Schema
    use: Callable[[Json, Any], Awaitable[Json]]  # given the arguments, and whoever the front says is calling


class UnknownTool(InvalidInput):
    """The protocol makes this an error of the call, where a tool's own failure is a result for the model to read."""


@dataclass(frozen=True)
class Toolbox:
    instructions: str
    tools: Mapping[str, Tool]
    failures: Failures
    log: Logger

    def listing(self) -> Json:
        tools = self.tools.items()
        return {
            "tools": [{"name": name, "description": one.description, "inputSchema": one.takes} for name, one in tools]
        }

    async def call(self, name: object, arguments: object, caller: object) -> Json:
        if not isinstance(name, str) or name not in self.tools:
            raise UnknownTool(f"name is {shown(name)}; the tools are {listed(self.tools)}")
        tool = self.tools[name]
        try:
            return await tool.use(wire.fields(name, arguments, tool.takes["properties"]), caller)
        except Exception as error:  # left to the SDK, its text would reach the client
            return {"content": [_text(str(self.failures.record(error, self.log)))], "isError": True}


def object_schema(properties: Json, *required: str) -> Json:
    return {"type": "object", "properties": properties, "required": list(required)}


def result(value: Any, picture: Content | None = None, text: str | None = None) -> Json:
    """A model reads `text`, or else the value as JSON."""
    content = [_text(wire.encode(value) if text is None else text)]
    if picture:
        content.append({"type": "image", "mimeType": picture.media_type, "data": b64encode(picture.data).decode()})
    return {"content": content, "structuredContent": value}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}

"""Bodies of HTTP requests and replies, with limits on a request's size and time, and on memory for them all."""

import asyncio
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from qagym.errors import Unavailable
from qagym.serving import wire
from qagym.serving.pieces import pieces
from qagym.tasks import Content

BODY_SECONDS = 10.0

_BUFFERED_BYTES = 64 * 1024 * 1024  # of all the bodies that are part-way in
_SMALL_BYTES = 16 * 1024  # always taken, so that real requests pass while large ones are refused
_HARMLESS = frozenset({"image/jpeg", "image/png", "image/gif", "image/webp"})  # unlike SVG, none can hold a script


class Bodies:
    def __init__(self, seconds: float = BODY_SECONDS) -> None:
        self._seconds = seconds
        self._buffered = 0

    async def read(self, request: web.Request) -> Any:
        """None if there is no body."""
        if (request.content_length or 0) > wire.JSON_BYTES:
            raise wire.too_large()
        body = bytearray()
        try:
            async with asyncio.timeout(self._seconds):
                async for chunk in request.content.iter_any():
                    body += chunk
                    self._buffered += len(chunk)
                    if len(body) > wire.JSON_BYTES:
                        raise wire.too_large()
                    if self._buffered > _BUFFERED_BYTES and len(body) > _SMALL_BYTES:
                        raise Unavailable("this replica is receiving too many large requests; try again")
            text = body.decode("utf-8-sig")
        except TimeoutError:
            raise wire.TooSlow(f"the request's body did not arrive within {self._seconds:g} s") from None
        except UnicodeDecodeError as error:
            raise wire.InvalidJson(f"the request is not UTF-8 at byte {error.start}; send it uncompressed") from None
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            raise wire.InvalidJson("the request's body broke off") from None
        finally:
            self._buffered -= len(body)
        return wire.decode(text) if text.strip() else None


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=wire.encode(value).encode(), status=status, content_type="application/json")


async def send_file(request: web.Request, content: Content, headers: dict[str, str]) -> web.StreamResponse:
    response = web.StreamResponse(headers=headers)
    response.content_type = content.media_type if content.media_type in _HARMLESS else "application/octet-stream"
    response.content_length = len(content.data)
    await response.prepare(request)
    for piece in pieces(content.data) if request.method == "GET" else ():
        await response.write(piece)
    return response

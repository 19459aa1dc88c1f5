"""GET /files/NAME?start=START: a file that an observation names, from any worker or replica.

START is base64url of the contract's `Start`. Its seed leads to the answer key, so the address travels beside the
observation and not in it.
"""

from base64 import b64decode, urlsafe_b64encode
from urllib.parse import quote

from aiohttp import web
from google.protobuf.message import DecodeError

from env_service.files import FileStore
from qagym.errors import InvalidInput, shown
from qagym.serving.bodies import send_file
from qagym.tasks import Episode, View
from qagym.v1.env_pb2 import FetchRequest
from qagym.v1.episode_pb2 import Start

PATH = "/files/{name}"

_FOR_GOOD = "private, max-age=31536000, immutable"  # the name is a hash; `private`, since a token may guard it


def image_url(start: Start, episode: Episode, view: View | None = None) -> dict[str, str]:
    """The field that goes beside an observation, if it has a picture."""
    name = episode.task.presentation().image(view or episode.view()) if episode.resource is not None else None
    if name is None:
        return {}
    pinned = Start.FromString(start.SerializeToString())
    pinned.rules_version = episode.task.rules_version
    code = urlsafe_b64encode(pinned.SerializeToString(deterministic=True)).rstrip(b"=").decode()
    return {"image_url": f"{PATH.format(name=quote(name, safe=''))}?start={code}"}


def file_route(files: FileStore) -> web.RouteDef:
    async def send(request: web.Request) -> web.StreamResponse:
        name, start = request.match_info["name"], _start(request.query.get("start", ""))
        headers = {"Cache-Control": _FOR_GOOD, "ETag": f'"{quote(name, errors="replace")}"'}
        if headers["ETag"] in request.headers.get("If-None-Match", ""):
            return web.Response(status=304, headers=headers)
        async with files.lent(FetchRequest(start=start, name=name.encode(errors="replace").decode())) as content:
            return await send_file(request, content, headers)

    return web.get(PATH, send)


def _start(code: str) -> Start:
    try:
        if (start := Start.FromString(b64decode(code + "=" * (-len(code) % 4), b"-_", validate=True))).task:
            return start
    except (ValueError, DecodeError):
        pass
    raise InvalidInput(f"start is {shown(code, 40)}; use the image_url of a reply's metadata, whole and unchanged")

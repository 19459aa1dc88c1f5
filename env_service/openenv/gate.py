"""Who may use the front: the token, and the checks that keep a foreign web page out.

A page can send requests to any address that its visitor can reach, so two things are checked.

- `Origin`, which a browser puts on every POST and WebSocket, must be this service itself.
- `Host` must be a name that no stranger can own. Otherwise a page could point its own name at 127.0.0.1 (DNS
  rebinding) and be its own origin. A token makes this needless, as the browser has none for the stranger's name.

A browser cannot put a bearer token on a page load, so HTTP Basic is taken too, with the token as the password.
"""

import ipaddress
from base64 import b64decode
from fnmatch import fnmatchcase

from aiohttp import web

from env_service.openenv.settings import FrontSettings
from qagym.access import Access
from qagym.errors import AccessDenied, shown
from qagym.serving.boundary import check_origin, host_name
from qagym.serving.wire import Forbidden

CHALLENGES = ('Basic realm="qagym: any user name, and the token as the password"', "Bearer")

_PRIVATE_NAMES = ("*.localhost", "*.internal", "*.svc", "*.cluster.local")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors "
)


class Gate:
    def __init__(self, access: Access, front: FrontSettings) -> None:
        self._access = access
        self._named = front.hosts
        self._patterns = (*_PRIVATE_NAMES, *front.hosts)
        self._headers = {
            "Content-Security-Policy": _POLICY + ("https://huggingface.co" if front.in_space else "'none'"),
            "X-Content-Type-Options": "nosniff",
        }

    def check(self, request: web.Request) -> None:
        headers = request.headers
        host = headers.get("Host", "").lower()
        if not self._access.token and not self._is_ours(host_name(host)):
            raise Forbidden(f"the Host header is {shown(host)}; to be reached by that name, give it to --allow-host")
        check_origin(request, self._named)
        if not self._access.admits(_as_bearer(headers.get("Authorization", ""))):
            raise AccessDenied("the token is wrong or missing; send `Authorization: Bearer TOKEN`")

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(self._headers)
        response.headers.setdefault("Cache-Control", "no-store")

    def _is_ours(self, name: str) -> bool:
        if "." not in name or any(fnmatchcase(name, pattern) for pattern in self._patterns):
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return True


def _as_bearer(authorization: str) -> str | bytes:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() != "basic":
        return authorization
    try:
        return b"Bearer " + b64decode(credentials).partition(b":")[2]
    except ValueError:
        return ""

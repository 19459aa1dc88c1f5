"""One request to an endpoint, with a deadline. Whatever goes wrong comes back as a `Refusal`.

The body is plain JSON, sent with aiohttp. The openai package's client costs more CPU than all the rest of an episode,
and real servers send shapes that its models do not describe.
"""

import asyncio
import json
import os
import ssl
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from qagym import __version__
from qagym.endpoint.refusals import Cause, Refusal, from_response
from qagym.endpoint.target import Target
from qagym.serving.open_files import allow_open_files

_CONNECT_SECONDS = 20.0
_IDLE_SECONDS = 4.0  # uvicorn, and so vLLM, drops a connection that is idle for five
_SECRET_CHARS = 16  # a shorter key is a placeholder such as "ollama", which a model may well say
# Requests that start in one pass of the event loop. With no limit, a thousand would all be built before the first was
# sent, and would go on waiting for each other as a convoy. With one, no two steps would share a gRPC message.
_STARTS_TOGETHER = 64
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class Connection:
    def __init__(self, target: Target, timeout: float) -> None:
        allow_open_files()  # each request in flight is a socket
        self._target = target
        self._headers = _headers(target)
        self._proxy = _proxy(target.url)
        self._timeout = timeout
        self._turnstile = asyncio.Semaphore(_STARTS_TOGETHER)

    async def post(self, request: dict[str, Any]) -> Any:
        """The decoded body of a reply with a status of 2xx."""
        async with self._turnstile:
            await asyncio.sleep(0)
        try:
            async with (
                asyncio.timeout(self._timeout),
                # A redirect could take the key elsewhere.
                self._session.post(self._url, data=_encode(request).encode(), allow_redirects=False) as reply,
            ):
                text = await reply.text(errors="replace")
        except Exception as error:
            if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ClientError):
                raise Refusal(Cause.BUSY, f"no reply in {self._timeout:g} s ({self._target.names.timeout})") from None
            raise Refusal(Cause.BROKEN, f"the connection failed: {_cause(error)}") from None
        body = _decoded(self._target.scrub(text, _SECRET_CHARS))
        if reply.status >= 300:
            raise from_response(reply.status, reply.headers, body)
        return body

    async def aclose(self) -> None:
        if "_session" in self.__dict__:
            await self._session.close()

    @cached_property
    def _url(self) -> URL:
        return URL(f"{self._target.url}/chat/completions").with_query(self._target.query)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """It needs a running event loop. Its pool has no limit, since queueing requests is the throttle's job."""
        trust = _trust() if "https" in (self._url.scheme, urlsplit(self._proxy or "").scheme) else True
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=trust),
            headers=self._headers,
            proxy=self._proxy,
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        )


def _headers(target: Target) -> CIMultiDict[str]:
    headers = CIMultiDict({"Accept": "application/json", "Content-Type": "application/json"})
    headers["User-Agent"] = f"qagym/{__version__}"
    if target.openai_variables:
        headers.update({name: os.environ[source] for name, source in _OPENAI_HEADERS.items() if os.getenv(source)})
        lines = (line.partition(":") for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines())
        headers.update({name.strip(): value.strip() for name, colon, value in lines if colon})
        headers.popall("Authorization", None)
    if target.authorization:
        headers["Authorization"] = target.authorization
    if target.azure_key:
        headers["api-key"] = target.azure_key
    return headers


def _proxy(url: str) -> str | None:
    """The environment's, which must not capture a local server."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _trust() -> ssl.SSLContext:
    """The certificates that the environment names, or else the system's, which Python on macOS cannot find alone."""
    if os.getenv("SSL_CERT_FILE") or os.getenv("SSL_CERT_DIR"):
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientResponseError):  # its text has a proxy's address, with any password
        return f"{error.status} {error.message}"
    if isinstance(error, aiohttp.InvalidURL):
        return "the address, or its proxy's, is not a URL"
    return str(error) or type(error).__name__


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text

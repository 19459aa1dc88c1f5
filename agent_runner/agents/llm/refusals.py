"""What an endpoint's error means. Servers agree on little, so this reads the status and then the words."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any

from qagym.errors import clean_text


class Cause(Enum):
    KEY = auto()
    MODEL = auto()  # or the path
    QUOTA = auto()
    BUSY = auto()  # worth another try, with fewer requests at once
    BROKEN = auto()  # worth another try
    OVERFLOW = auto()  # the request is too long for the model
    CONTENT = auto()  # a filter blocked this one prompt
    REQUEST = auto()  # something else in the request, perhaps a field that can be left out


@dataclass
class Refusal(Exception):
    cause: Cause
    message: str
    status: int | None = None
    retry_after: float | None = None  # seconds


_QUOTA = re.compile(r"insufficient.(quota|credit|balance|funds)|credit balance|(monthly|included) credits|hard.limit")
_OVERFLOW = re.compile(
    r"context.(length|window|size)|maximum context|too many (input )?tokens|(prompt|input) is too (long|large)"
    r"|max.model.len|maximum (model length|number of tokens)|max_new_tokens.{0,3} must be"
    r"|max_(completion_)?tokens.{0,40}(too large|at most|less than)"
)
_KEY = re.compile(r"(invalid|incorrect|missing).api.key|api.key.(is )?(not valid|invalid)")
_MODEL = re.compile(
    r"model.not.(found|supported)|(unknown|invalid|no such).model|not a valid model|is pinned to"
    r"|model\b[^,;]{0,120}(does not exist|not found|not supported by any)"
)
_CONTENT = re.compile(r"content.(filter|policy|management)|moderation|flagged")
_NO_TOOLS = re.compile(r"tools?\b.{0,40}(requires|not supported)|support.{0,20}\btool")


def from_response(status: int, headers: Mapping[str, str], body: object) -> Refusal:
    """`body` is decoded JSON or text. An error sent under status 200 goes by its own code, if it has one."""
    error = body.get("error") or body if isinstance(body, dict) else body
    if status == 200 and isinstance(error, dict) and re.fullmatch(r"[45]\d\d", str(error.get("code"))):
        status = int(error["code"])
    message = " ".join(clean_text(_words(error)[:4000]).split())
    return Refusal(_cause(status, message.lower()), message, status, _retry_after(headers))


def _cause(status: int, words: str) -> Cause:
    if status == 402 or _QUOTA.search(words):
        return Cause.QUOTA
    if status in (408, 429, 503, 504, 529):
        return Cause.BUSY
    if status == 413 or _OVERFLOW.search(words):
        return Cause.OVERFLOW
    if _CONTENT.search(words):
        return Cause.CONTENT
    if _NO_TOOLS.search(words):  # llama.cpp says so with a 500, and OpenRouter with a 404
        return Cause.REQUEST
    if status in (401, 403, 407) or _KEY.search(words):
        return Cause.KEY
    if status in (404, 405, 410) or 300 <= status < 400 or _MODEL.search(words):
        return Cause.MODEL
    return Cause.REQUEST if 400 <= status < 500 and status not in (409, 425, 499) else Cause.BROKEN


def _words(error: Any, depth: int = 0) -> str:
    """The parts of an error that describe it. Validation errors also quote the request, which would mislead."""
    if depth > 4 or error is None:
        return ""
    if isinstance(error, dict):
        names = ("error", "message", "detail", "loc", "msg", "param", "code")
        error = [error[name] for name in names if name in error] or json.dumps(error)
    return " ".join(_words(part, depth + 1) for part in error) if isinstance(error, list) else str(error)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "")
        try:
            seconds = float(value) * unit
        except ValueError:
            # A date is counted from the server's own clock, which may differ from ours.
            then = _date(value)
            seconds = then - (_date(headers.get("date", "")) or time.time()) if then else math.nan
        if math.isfinite(seconds):
            return max(0.0, seconds)
    return None


def _date(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None

"""What an endpoint's error means. Servers agree on little, so this reads the status and then the words."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any

from qagym.errors import clean_text


class Cause(Enum):
    KEY = auto()
    MODEL = auto()  # or the path
    OTHER_API = auto()  # the model is not served by chat completions
    NO_IMAGES = auto()
    NO_TOKEN_IDS = auto()  # they were asked for, and the reply lacks them
    QUOTA = auto()
    DAILY_QUOTA = auto()
    BUSY = auto()  # worth another try, with fewer requests at once
    BROKEN = auto()  # worth another try
    OVERFLOW = auto()  # the prompt and the token limit together are too long for the model
    CAP = auto()  # the token limit is higher than any reply of this model may have
    CONTENT = auto()  # a filter blocked this one prompt
    REQUEST = auto()  # something else in the request, perhaps a field that can be left out
    # In these two the model ran, so the error stands for its reply.
    MALFORMED = auto()  # the server could not read its tool call
    SPENT = auto()  # it used up the token limit before it said anything


@dataclass
class Refusal(Exception):
    cause: Cause
    message: str
    status: int | None = None
    retry_after: float | None = None  # seconds
    room: int | None = None  # the highest token limit that would be taken, if the words give it
    generation: str = ""  # what the model wrote, if the error quotes it


NO_TOOLS = re.compile(r"tools?\b.{0,40}(requires|not supported)|support.{0,20}\btool")
LIMIT_FIELD = r"max_(?:completion_|output_)?tokens"
_MALFORMED = re.compile(r"error parsing tool call|tool call parsing failed|tool_use_failed|malformed_function_call")
_RAW_CALL = re.compile(r"raw='(.*)', err=", re.DOTALL)  # Ollama's
_SPENT = re.compile(rf"higher {LIMIT_FIELD}|output limit was reached")
_CAP = re.compile(
    rf"(?:range of {LIMIT_FIELD}\D{{1,20}}\d+, ?|{LIMIT_FIELD}: \d+ > |{LIMIT_FIELD}.{{0,40}} supports at most "
    rf"|{LIMIT_FIELD}\W{{1,3}}(?:must be (?:less than or equal to|at most|<=)|is limited to)\W{{1,3}})(\d{{1,9}})"
)
_QUOTA = re.compile(r"insufficient.(quota|credit|balance|funds)|credit balance|(monthly|included) credits|hard.limit")
_DAILY = re.compile(r"\wperday|-per-day")  # in a quota's id
_OVERFLOW = re.compile(
    r"context.(length|window|size|limit)|maximum context|too many (input )?tokens|(prompt|input) is too (long|large)"
    r"|max.model.len|maximum (model length|number of tokens)|max_new_tokens.{0,3} must be|range of input length"
    rf"|{LIMIT_FIELD}.{{0,40}}(too (large|high)|at most|less than|exceed|maximum allowed)"
)
_CONTEXT_TOKENS = re.compile(r"context length (?:is|of) (\d{1,9})")
_PROMPT_TOKENS = re.compile(r"(?<!at least )\b(\d{1,9}) (?:in the messages|input tokens|tokens from the input)")
_KEY = re.compile(r"(invalid|incorrect|missing).api.key|api.key.(is )?(not valid|invalid)")
_MODEL = re.compile(
    r"model.not.(found|supported)|(unknown|invalid|no such).model|not a valid model|is pinned to"
    r"|model\b[^,;]{0,120}(does not exist|not found|not supported by any)"
)
_CONTENT = re.compile(r"content.(filter|policy|management)|moderation|flagged")
_NO_IMAGES = re.compile(
    r"not a multi-?modal|(not|n't|that) support (image|vision|multi-?modal)|unknown variant .image_url|at most 0 image"
    r"|(image_url|(image|vision) inputs?)\W{1,3}(is |are )?(only|not) supported|data required for image input"
    r"|content\W{1,3}must be a string|type input should be 'text'"
)
_OTHER_API = re.compile(r"v1/responses|responses api")


def from_response(status: int, headers: Mapping[str, str], body: object) -> Refusal:
    """`body` is decoded JSON or text. An error sent under status 200 goes by its own code, if it has one."""
    error = _error_in(body)
    if status == 200 and isinstance(error, dict) and re.fullmatch(r"[45]\d\d", str(error.get("code"))):
        status = int(error["code"])
    text = clean_text(_words(error))
    message = " ".join(text[:4000].split())
    words, wait = message.lower(), _retry_after(headers)
    refusal = Refusal(_cause(status, words), message, status, _retry_delay(error) if wait is None else wait)
    match error:
        case {"failed_generation": str(generation)}:  # Groq's
            refusal.cause, refusal.generation = Cause.MALFORMED, generation
        case _ if refusal.cause is Cause.MALFORMED and (raw := _RAW_CALL.search(text)):
            refusal.generation = raw[1]
    if cap := _CAP.search(words):
        refusal.room = int(cap[1])
    elif (context := _CONTEXT_TOKENS.search(words)) and (prompt := _PROMPT_TOKENS.search(words)):
        refusal.room = int(context[1]) - int(prompt[1])
    return refusal


def _error_in(body: object) -> object:
    match body:
        case [dict(first)]:  # Gemini's
            return first.get("error") or first
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]} if error:
            return error
    return body


def _cause(status: int, words: str) -> Cause:
    if _MALFORMED.search(words):  # first, because the rest may be the model's own words
        return Cause.MALFORMED
    if status == 402 or _QUOTA.search(words):
        return Cause.QUOTA
    if status == 429 and _DAILY.search(words):
        return Cause.DAILY_QUOTA
    if status in (408, 429, 503, 504, 529):
        return Cause.BUSY
    if _NO_IMAGES.search(words):
        return Cause.NO_IMAGES
    if _SPENT.search(words):
        return Cause.SPENT
    if _CAP.search(words):
        return Cause.CAP
    if status == 413 or _OVERFLOW.search(words):
        return Cause.OVERFLOW
    if _CONTENT.search(words):
        return Cause.CONTENT
    if NO_TOOLS.search(words):  # llama.cpp says so with a 500, and OpenRouter with a 404
        return Cause.REQUEST
    if _OTHER_API.search(words):
        return Cause.OTHER_API
    if status in (401, 403, 407) or _KEY.search(words):
        return Cause.KEY
    if status in (404, 405, 410) or 300 <= status < 400 or _MODEL.search(words):
        return Cause.MODEL
    return Cause.REQUEST if 400 <= status < 500 and status not in (409, 425, 499) else Cause.BROKEN


def _words(error: Any, depth: int = 0) -> str:
    """The parts of an error that describe it. Validation errors also quote the request, which would mislead."""
    if depth > 8 or error is None:
        return ""
    if isinstance(error, dict):
        names = ("error", "message", "detail", "loc", "msg", "param", "code")
        parts = [error[name] for name in names if name in error]
        match error:
            case {"metadata": {"raw": raw} as metadata}:  # OpenRouter's: the error of the provider behind it
                with suppress(ValueError, TypeError, RecursionError):
                    raw = json.loads(raw)
                parts += [f"from {metadata.get('provider_name') or 'upstream'}:", raw]
        quotas = [quota for violations in _details(error, "violations") for quota in _fields(violations, "quotaId")]
        error = [*parts, *quotas] or json.dumps(error)
    return " ".join(_words(part, depth + 1) for part in error) if isinstance(error, list) else str(error)


def _details(error: object, name: str) -> list[Any]:
    """A field of the details in one of Google's errors."""
    return _fields(error.get("details"), name) if isinstance(error, dict) else []


def _fields(items: object, name: str) -> list[Any]:
    return [item[name] for item in items if isinstance(item, dict) and name in item] if isinstance(items, list) else []


def _retry_delay(error: object) -> float | None:
    delays = (re.fullmatch(r"(\d{1,9}(?:\.\d+)?)s", str(delay)) for delay in _details(error, "retryDelay"))
    return next((float(delay[1]) for delay in delays if delay), None)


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

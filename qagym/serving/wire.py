"""Strict JSON in both directions, and how each kind of error travels.

Python's own parser takes NaN, 1e999 and lone surrogates, none of which the other end could read back. They are
refused here, by the name of the field that holds them. Looking for that name is left until one has been seen.
"""

import json
import re
from collections.abc import Collection
from math import isfinite
from typing import Any

from qagym.errors import (
    AccessDenied,
    Conflict,
    Ended,
    Internal,
    InvalidInput,
    Mismatch,
    NotFound,
    NotOpen,
    QagymError,
    TooLarge,
    TooMany,
    Unavailable,
    listed,
    shown,
)

JSON_BYTES = 1024 * 1024  # of one request

_SURROGATE = re.compile("[\ud800-\udfff]")


class InvalidJson(InvalidInput):
    """Not a JSON text."""


class UnknownType(InvalidInput):
    """A frame of a type that the protocol lacks."""


class Forbidden(QagymError):
    """A request that a foreign web page may have made."""


class TooSlow(QagymError):
    """A request whose body did not arrive in time."""


# OpenEnv's code, and the HTTP status. Any other error is the caller's mistake.
_TRAVELS_AS: dict[type[QagymError], tuple[str, int]] = {
    InvalidJson: ("INVALID_JSON", 422),
    UnknownType: ("UNKNOWN_TYPE", 422),
    TooLarge: ("VALIDATION_ERROR", 413),
    TooSlow: ("VALIDATION_ERROR", 408),
    NotOpen: ("EXECUTION_ERROR", 409),
    Ended: ("EXECUTION_ERROR", 409),
    Mismatch: ("EXECUTION_ERROR", 412),
    Internal: ("EXECUTION_ERROR", 500),
    Unavailable: ("CAPACITY_REACHED", 503),
    NotFound: ("NOT_FOUND", 404),
    Conflict: ("CONFLICT", 409),
    TooMany: ("TOO_MANY", 429),
    AccessDenied: ("ACCESS_DENIED", 401),
    Forbidden: ("ACCESS_DENIED", 403),
}


def code_and_status(error: QagymError) -> tuple[str, int]:
    return _TRAVELS_AS.get(type(error), ("VALIDATION_ERROR", 422))


def _finite(literal: str) -> float:
    number = float(literal)
    if not isfinite(number):
        raise FloatingPointError
    return number


_decode = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).decode
encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def decode(text: str) -> Any:
    if len(text) > JSON_BYTES:
        raise too_large()
    try:
        try:
            value, suspect = _decode(text), "\\ud" in text or "\\uD" in text
        except FloatingPointError:
            value, suspect = json.loads(text), True
    except json.JSONDecodeError as error:
        raise InvalidJson(f"the request is not JSON: {error}") from None
    except ValueError:
        raise InvalidJson("the request has an integer with thousands of digits; send a smaller one") from None
    except RecursionError:
        raise InvalidJson("the request is nested too deeply; an action needs three levels at most") from None
    if suspect:
        _refuse_unwritable(value)
    return value


def too_large() -> TooLarge:
    return TooLarge(f"the request is over the limit of {JSON_BYTES} bytes")


def fields(name: str, value: object, known: Collection[str]) -> dict[str, Any]:
    """`value` as an object with only these fields. Null counts as absent, for it and for each field."""
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise InvalidInput(f"{name} is {shown(value)}; it takes an object with the fields {listed(known)}")
    for key in value:
        if key not in known and value[key] is not None:
            raise InvalidInput(f"{name} has no field {shown(key)}; its fields are: {listed(known)}")
    return value


def _refuse_unwritable(request: object) -> None:
    pending: list[tuple[str, object]] = [("the request", request)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += ((f"the field {shown(key)}", item) for key, item in value.items())
        elif isinstance(value, list):
            pending += ((name, item) for item in value)
        elif isinstance(value, float) and not isfinite(value):
            raise InvalidJson(f"{name} has {value}; JSON takes only finite numbers")
        elif isinstance(value, str) and (found := _SURROGATE.search(value)):
            raise InvalidJson(f"{name} has the lone surrogate {shown(found[0])}; send whole Unicode characters")

"""structlog on standard error: readable on a terminal, and one JSON object a line elsewhere.

structlog takes longer to import than the rest of a service, so it is loaded by the first line written.
"""

import sys
from functools import cache
from typing import Any

LEVELS = ("debug", "info", "warning", "error")

_threshold = LEVELS.index("info")


def configure_logs(level: str = "info") -> None:
    global _threshold
    _threshold = LEVELS.index(level.lower())


def debugging() -> bool:
    """For hot paths, which should not build a line that will be dropped."""
    return _threshold == 0


class Logger:
    def __init__(self, context: dict[str, Any]) -> None:
        self._context = context

    def bind(self, **context: Any) -> "Logger":
        return Logger(self._context | context)

    def debug(self, event: str, **fields: Any) -> None:
        self._write("debug", event, fields)

    def info(self, event: str, **fields: Any) -> None:
        self._write("info", event, fields)

    def warning(self, event: str, **fields: Any) -> None:
        self._write("warning", event, fields)

    def error(self, event: str, **fields: Any) -> None:
        self._write("error", event, fields)

    def exception(self, event: str, **fields: Any) -> None:
        self._write("error", event, fields | {"exc_info": True})

    def _write(self, level: str, event: str, fields: dict[str, Any]) -> None:
        if LEVELS.index(level) >= _threshold:
            getattr(_structlog(sys.stderr), level)(event, **self._context | fields)


def get_logger(program: str = "qagym", **context: Any) -> Logger:
    return Logger({"program": program, **context})


@cache
def _structlog(stream: Any) -> Any:
    import structlog

    # Values are written with repr() on a terminal, so that a user's text cannot move the cursor.
    console = structlog.dev.ConsoleRenderer(repr_native_str=True, exception_formatter=structlog.dev.plain_traceback)
    as_json = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    stamps = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    processors: list[Any] = [*stamps, *([console] if stream.isatty() else as_json)]
    return structlog.wrap_logger(structlog.WriteLogger(stream), processors=processors)

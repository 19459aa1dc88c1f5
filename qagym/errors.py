"""Every failure that qagym reports on purpose. A message names the cause and what would be accepted."""

from collections.abc import Collection

from qagym.v1 import episode_pb2 as pb


class QagymError(Exception):
    """A failure with a message fit for a user. `code` is how it travels in the contract."""

    code: "pb.ErrorCode.ValueType" = pb.ERROR_CODE_INVALID

    def write(self, out: pb.Error) -> None:
        out.code = self.code
        out.message = clean_text(str(self))


class InvalidInput(QagymError, ValueError):
    """A malformed command, trajectory, setting or agent's reply."""


class InvalidAction(QagymError):
    """Raised by a task's rules for an action that costs a step and changes nothing."""


class DatasetError(QagymError, ValueError):
    """A data set that cannot be read."""


class UnknownTask(QagymError, ValueError):
    code = pb.ERROR_CODE_UNKNOWN_TASK


class UnknownDataset(QagymError, ValueError):
    code = pb.ERROR_CODE_UNKNOWN_DATASET


class UnknownVersion(QagymError):
    code = pb.ERROR_CODE_UNKNOWN_VERSION


class NotOpen(QagymError):
    code = pb.ERROR_CODE_NOT_OPEN


class Ended(QagymError):
    code = pb.ERROR_CODE_ENDED


class Mismatch(QagymError):
    code = pb.ERROR_CODE_MISMATCH


class TooLarge(QagymError):
    code = pb.ERROR_CODE_TOO_LARGE


class Unavailable(QagymError):
    """No replica could do the work in time. Trying later may help."""

    code = pb.ERROR_CODE_UNAVAILABLE


class Internal(QagymError):
    code = pb.ERROR_CODE_INTERNAL


class NoVerdict(QagymError):
    """A judge said neither yes nor no about one answer, or would not read it. The answer is not thereby wrong."""


class AccessDenied(QagymError):
    """The service refused the client's token."""


class NotFound(QagymError):
    """An exam has no such episode for this candidate."""

    code = pb.ERROR_CODE_NOT_OPEN


class Conflict(QagymError):
    """An exam's rules do not allow it, as things stand. Sending it again will not help."""

    code = pb.ERROR_CODE_ENDED


class TooMany(QagymError):
    """A candidate is over a limit on requests or open episodes. Trying later may help."""

    code = pb.ERROR_CODE_UNAVAILABLE


_BY_CODE = {
    kind.code: kind
    for kind in (
        InvalidInput,
        UnknownTask,
        UnknownDataset,
        UnknownVersion,
        NotOpen,
        Ended,
        Mismatch,
        TooLarge,
        Unavailable,
        Internal,
    )
}


def from_message(error: pb.Error) -> QagymError:
    """The exception that an in-band error stands for."""
    return _BY_CODE.get(error.code, QagymError)(error.message)


def clean_text(text: str) -> str:
    """`text` with lone surrogates replaced. Models emit them, and a proto string refuses them."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shown(value: object, limit: int = 80) -> str:
    """A user's value, quoted and cut short enough for a message."""
    try:
        text = repr(value[: limit + 1] if isinstance(value, str | bytes) else value)
    except Exception:  # a broken __repr__, or an integer with too many digits to print
        text = f"<{type(value).__name__}>"
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(names: Collection[object], limit: int = 40) -> str:
    """The accepted values, for the end of a message."""
    words = [str(name) for name in names]
    more = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + more if words else "none"

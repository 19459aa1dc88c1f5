"""The one place where a service turns an exception into an in-band error, counts it and logs it."""

from qagym.errors import Internal, QagymError
from qagym.serving.logs import Logger
from qagym.serving.metrics import Metrics
from qagym.v1.episode_pb2 import ErrorCode

_NAMES = {code: name.removeprefix("ERROR_CODE_").lower() for name, code in ErrorCode.items() if code}


class Failures:
    def __init__(self, metrics: Metrics, name: str) -> None:
        self._counts = metrics.counters(name, "Refused commands or trajectories.", "code", list(_NAMES.values()))

    def record(self, error: Exception, log: Logger, **context: object) -> QagymError:
        """Call it while handling `error`. Returns what to tell the client."""
        if isinstance(error, QagymError):
            # The client is told, and a hostile one could fill the log, so this is not a warning.
            log.debug("refused", reason=str(error), **context)
        else:
            log.exception("internal error", **context)
            error = Internal(f"the service failed with {type(error).__name__}; its log has the details")
        self._counts[_NAMES[error.code]].add()
        return error

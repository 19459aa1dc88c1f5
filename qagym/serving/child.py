"""A service as a child process, on a free loopback port.

The child reports its ports on standard output, and drains when its standard input closes. It is tethered, so it does
not outlive its parent, even one that is killed outright. It is in a session of its own, so Ctrl-C reaches only the
parent.
"""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Self

from qagym.errors import QagymError, Unavailable
from qagym.keys import without_keys
from qagym.serving.tether import Tether

_START_SECONDS = 3600.0  # of silence: it may have a data set to download
_STOP_SECONDS = 5.0


class ChildService:
    def __init__(
        self,
        module: str,
        *arguments: str,
        env: Mapping[str, str] | None = None,
        quiet: bool = False,
        folder: Path | None = None,
    ) -> None:
        """Starts `env_service` or `grader_service`. Its warnings are passed on to standard error unless `quiet`.

        `folder` is its working one.
        """
        self._module = module
        # The parent's own settings, such as its token or QAGYM_DATASET, are not meant for the child.
        keyless = without_keys(os.environ, reads_hub=module == "env_service")
        inherited = {name: value for name, value in keyless.items() if not name.startswith("QAGYM_")}
        level = os.environ.get("QAGYM_LOG_LEVEL") or "warning"
        defaults = ["--child", "--port", "0", "--drain-seconds", "0", "--log-level", level]
        if cache := os.environ.get("QAGYM_CACHE_DIR"):
            inherited["QAGYM_CACHE_DIR"] = cache
        if hang_seconds := os.environ.get("QAGYM_HANG_SECONDS"):
            defaults += "--hang-seconds", hang_seconds
        self._tether = Tether()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *defaults, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=inherited | dict(env or {}),
            cwd=folder,
            start_new_session=True,
            pass_fds=[self._tether.far_end.fileno()],
        )
        self._tether.tie(self.process.pid)
        self.log: deque[str] = deque(maxlen=1000)  # its latest lines
        self._quiet = quiet
        self._heard = 0.0  # when it last wrote one, as it does while it builds an index
        self._relay = threading.Thread(target=self._read_log, args=[self.process.stderr], daemon=True)
        self._relay.start()

    @cached_property
    def ports(self) -> dict[str, int]:
        """By flag: "port", and "http-port" or "metrics-port" if they were given. Waits until it is serving."""
        assert self.process.stdout
        self._heard = time.monotonic()
        while (left := self._heard + _START_SECONDS - time.monotonic()) > 0:
            if not select.select([self.process.stdout], [], [], left)[0]:
                continue
            line = self.process.stdout.readline()
            if line.startswith(b'{"port"'):
                ports: dict[str, int] = json.loads(line)
                return ports
            if not line:
                break
        self.stop()
        status = self.process.returncode
        if status <= 0 or "Aborted!" in self.log:  # click's word for SIGINT
            how = f"signal {-status}" if status < 0 else "a signal"
            advice = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
            raise Unavailable(f"{self._module} did not start: it was ended by {how}{advice}; run this again")
        cause = self.log[-1] if self.log else f"exit status {status}"
        if cause.startswith("Error: "):  # it is about what the user gave, who may not know that there is a service
            raise QagymError(cause.removeprefix("Error: "))
        raise QagymError(f"{self._module} did not start: {cause}")

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.ports['port']}"

    @property
    def paused(self) -> bool:
        """Whether a signal such as SIGSTOP is holding it."""
        with suppress(AttributeError, ChildProcessError):  # macOS lacks waitid before Python 3.13
            return os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
        return False

    def dismiss(self) -> None:
        """Tells it to end, and leaves the waiting to `stop`."""
        assert self.process.stdin
        self.process.stdin.close()

    def stop(self) -> None:
        assert self.process.stdout
        self.dismiss()
        if "ports" not in self.__dict__:
            self.process.terminate()  # still loading, so not yet watching its input
        self.process.send_signal(signal.SIGCONT)
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._tether.cut()  # takes any worker that is left
        self._relay.join(_STOP_SECONDS)
        self.process.stdout.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def _read_log(self, stream: IO[bytes]) -> None:
        with stream:
            for raw in stream:
                line = raw.decode(errors="replace").rstrip()
                self.log.append(line)
                self._heard = time.monotonic()
                if not self._quiet and not line.startswith("Error: "):  # `ports` raises that one
                    print(line, file=sys.stderr)

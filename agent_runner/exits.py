"""How a command ends. Scripts branch on these codes, so each has one meaning."""

from enum import IntEnum

from qagym.errors import QagymError


class Exit(IntEnum):
    OK = 0
    GATE_FAILED = 1
    BAD_USAGE = 2  # click's own code for it
    UNFINISHED = 3
    SIGNALLED = 128  # plus the signal's number, as in a shell


class Unfinished(QagymError):
    """The work stopped for a reason outside the command, such as a full disk. The same command goes on with it."""


class Interrupted(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number

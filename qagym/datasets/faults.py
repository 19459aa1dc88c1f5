"""How a reader refuses its input. It says where and why, and the loader adds which source."""

from collections.abc import Iterator
from contextlib import contextmanager

from qagym.errors import QagymError, clean_text


class Fault(Exception):
    """`place` is a line or row, or None when the fault is the whole file's."""

    def __init__(self, place: object, cause: str) -> None:
        super().__init__(f": {cause}" if place is None else f", {place}: {cause}")
        self.place = place
        self.cause = cause


@contextmanager
def faults_of(source: object, kind: type[QagymError]) -> Iterator[None]:
    """A `Fault` leaves as an error of this `kind`, whose message begins with `source`."""
    try:
        yield
    except Fault as fault:
        raise kind(clean_text(f"{source}{fault}")) from None

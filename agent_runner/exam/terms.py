"""What a host allows each candidate."""

import re
import time
from datetime import UTC, datetime
from typing import NamedTuple

from agent_runner.exam.store import Db
from qagym.errors import InvalidInput, shown

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_FURTHEST = 3650 * _UNITS["d"]


class Terms(NamedTuple):
    title: str
    attempts: int = 3
    max_open: int = 16
    rate: float = 100.0  # requests a second
    deadline: float | None = None


def terms_of(db: Db) -> Terms:
    return Terms(*db.execute("SELECT title, attempts, max_open, rate, deadline FROM exam").fetchone())


def set_terms(db: Db, terms: Terms) -> None:
    db.execute("INSERT INTO exam (title, attempts, max_open, rate, deadline) VALUES (?, ?, ?, ?, ?)", terms)


def amend(db: Db, changes: dict[str, object]) -> Terms:
    if is_closed(db):
        raise InvalidInput("the exam is closed and its private scores are out, so its terms cannot change")
    terms = Terms(*(changes.get(name, value) for name, value in terms_of(db)._asdict().items()))  # type: ignore[arg-type]
    db.execute("UPDATE exam SET title = ?, attempts = ?, max_open = ?, rate = ?, deadline = ?", terms)
    return terms


def is_closed(db: Db) -> bool:
    return db.execute("SELECT closed FROM exam").fetchone()[0] is not None


def read_deadline(text: str) -> float | None:
    """A time, or a span from now. A time with no zone is this machine's."""
    now, text = time.time(), text.strip()
    if text.lower() == "none":
        return None
    if span := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhd])", text):
        deadline = now + float(span[1]) * _UNITS[span[2]]
    else:
        try:
            if not re.search(r"\d[T ]\d", text):  # a bare date could be its start or its end
                raise ValueError
            deadline = datetime.fromisoformat(text).timestamp()
        except (ValueError, OverflowError):
            raise InvalidInput(
                f"--deadline is {shown(text)}; give a time such as 2030-06-01T18:00+02:00, a span such as 90m, 48h or "
                "7d, or none"
            ) from None
    if not now < deadline < now + _FURTHEST:
        raise InvalidInput(f"--deadline is {shown(text)}; give one in the next ten years")
    return deadline


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

"""The rules of sitting. A function that changes anything is one transaction, and takes the time as `now`."""

import secrets
from random import SystemRandom
from typing import NamedTuple

from agent_runner.exam.store import Db
from agent_runner.exam.terms import is_closed, moment, terms_of
from agent_runner.terminal import counted
from qagym.errors import Conflict, NotFound, TooMany, listed, shown

BEAT_SECONDS = 1.0  # how often a host shows that it can play
_OUTAGE_SECONDS = 3.0  # with no such sign for longer, it was out


class Attempt(NamedTuple):
    id: int
    number: int
    ended: float | None
    grace: float
    score: float | None


class Seat(NamedTuple):
    """One problem in one attempt."""

    id: int
    handle: str
    attempt: int
    position: int
    is_open: bool  # and so is its attempt


_SEATS = """
SELECT episodes.id, handle, attempt, position, state = 'open' AND ended IS NULL
FROM episodes JOIN attempts ON attempts.id = attempt
"""


def latest(db: Db, candidate: int) -> Attempt | None:
    query = "SELECT id, number, ended, grace, score FROM attempts WHERE candidate = ? ORDER BY number DESC LIMIT 1"
    return Attempt(*row) if (row := db.execute(query, (candidate,)).fetchone()) else None


def begin(db: Db, candidate: int, now: float) -> None:
    """Leaves the candidate with an open attempt."""
    last, terms = latest(db, candidate), terms_of(db)
    if last and last.ended is None:
        return
    if is_closed(db):
        raise Conflict("the exam is closed")
    if terms.deadline is not None and now >= terms.deadline:
        raise Conflict(f"the exam's deadline was {moment(terms.deadline)}")
    if (used := last.number if last else 0) >= terms.attempts:
        raise Conflict(f"no attempt is left: the exam allows {counted(terms.attempts, 'attempt')}")
    added = db.execute("INSERT INTO attempts (candidate, number, began) VALUES (?, ?, ?)", (candidate, used + 1, now))
    positions = [row[0] for row in db.execute("SELECT position FROM problems")]
    SystemRandom().shuffle(positions)  # or an episode's place would be its index
    rows = ((secrets.token_hex(6), added.lastrowid, position) for position in positions)
    db.executemany("INSERT INTO episodes (handle, attempt, position) VALUES (?, ?, ?)", rows)


def open_seats(db: Db, attempt: int) -> list[Seat]:
    query = f"{_SEATS} WHERE attempt = ? AND state = 'open' AND ended IS NULL ORDER BY episodes.id"
    return [Seat(*row) for row in db.execute(query, (attempt,))]


def open_another(db: Db, attempt: int) -> Seat | None:
    """None if there is none left to open."""
    query = f"{_SEATS} WHERE attempt = ? AND state = 'waiting' AND ended IS NULL ORDER BY episodes.id LIMIT 1"
    if not (row := db.execute(query, (attempt,)).fetchone()):
        return None
    if len(held := open_seats(db, attempt)) >= terms_of(db).max_open:
        handles = listed([seat.handle for seat in held], 20)
        raise TooMany(f"the limit is {counted(len(held), 'open episode')}; first play or leave one of {handles}")
    db.execute("UPDATE episodes SET state = 'open' WHERE id = ?", (row[0],))
    return Seat(*row)._replace(is_open=True)


def seat_of(db: Db, candidate: int, handle: object) -> Seat:
    """Another candidate's handle gets the same refusal as one that does not exist."""
    query = f"{_SEATS} WHERE handle = ? AND candidate = ? AND state != 'waiting'"
    if isinstance(handle, str) and (row := db.execute(query, (handle, candidate)).fetchone()):
        return Seat(*row)
    raise NotFound(f"episode is {shown(handle, 40)}; give a handle that `next` gave you")


def must_be_open(seat: Seat) -> None:
    if not seat.is_open:
        raise Conflict("the episode has ended, or its attempt has; ask for the next")


def actions_of(db: Db, episode: int) -> list[bytes]:
    return [row[0] for row in db.execute("SELECT action FROM steps WHERE episode = ? ORDER BY number", (episode,))]


def record(db: Db, seat: Seat, step: int, action: bytes, done: bool, now: float) -> bool:
    """False if the attempt ended first."""
    beat(db, now)
    if not db.execute(f"{_SEATS} WHERE episodes.id = ?", (seat.id,)).fetchone()[-1]:
        return False
    db.execute("INSERT INTO steps VALUES (?, ?, ?)", (seat.id, step, action))
    db.execute("UPDATE attempts SET stalled = 0 WHERE id = ? AND stalled", (seat.attempt,))
    if done:
        leave(db, seat, now)
    return True


def leave(db: Db, seat: Seat, now: float) -> None:
    db.execute("UPDATE episodes SET state = 'done' WHERE id = ?", (seat.id,))
    query = "SELECT 1 FROM episodes WHERE attempt = ? AND state IN ('waiting', 'open') LIMIT 1"
    if not db.execute(query, (seat.attempt,)).fetchone():
        end(db, seat.attempt, now)


def end(db: Db, attempt: int, now: float) -> None:
    db.execute("UPDATE attempts SET ended = ? WHERE id = ? AND ended IS NULL", (now, attempt))


def stall(db: Db, attempt: int) -> None:
    db.execute("UPDATE attempts SET stalled = 1 WHERE id = ? AND NOT stalled", (attempt,))


def beat(db: Db, now: float) -> None:
    """The host can play steps. Open attempts get back the time for which it could not, and only then can run out."""
    deadline, alive = db.execute("SELECT deadline, alive FROM exam").fetchone()
    db.execute("UPDATE exam SET alive = max(alive, ?)", (now,))
    if deadline is None:
        return
    if now - alive > _OUTAGE_SECONDS:
        db.execute("UPDATE attempts SET grace = grace + max(0, ? - max(?, began)) WHERE ended IS NULL", (now, alive))
    if now >= deadline:
        db.execute("UPDATE attempts SET ended = ? WHERE ended IS NULL AND ? >= ? + grace", (now, now, deadline))
        if not db.execute("SELECT 1 FROM attempts WHERE ended IS NULL").fetchone():
            close(db, now)


def cut_off(db: Db, now: float) -> list[str]:
    """The candidates whose open attempts would be short of episodes through an outage, if they ended now."""
    deadline, alive = db.execute("SELECT deadline, alive FROM exam").fetchone()
    owed = deadline is not None and now >= deadline and now - alive > _OUTAGE_SECONDS
    query = """
    SELECT name FROM attempts JOIN candidates ON candidates.id = candidate
    WHERE ended IS NULL AND token_hash IS NOT NULL AND (stalled OR ? OR (? AND grace > 0)) ORDER BY name
    """
    return [row[0] for row in db.execute(query, (owed, deadline is not None and now >= deadline))]


def close(db: Db, now: float) -> int:
    """Returns how many attempts it ended."""
    db.execute("UPDATE exam SET closed = ? WHERE closed IS NULL", (now,))
    return db.execute("UPDATE attempts SET ended = ? WHERE ended IS NULL", (now,)).rowcount

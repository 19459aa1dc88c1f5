"""The leaderboard, as JSON values. Until the exam closes, it is made of rounded public scores alone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from agent_runner.exam.store import Db
from agent_runner.exam.terms import is_closed, moment, terms_of

Row: TypeAlias = dict[str, Any]

PUBLIC_DIGITS = 2  # more would tell how a single problem went
PRIVATE_DIGITS = 3


class Entry(NamedTuple):
    """A candidate's attempt."""

    attempt: int
    name: str
    slug: str
    number: int

    @property
    def folder(self) -> str:
        return f"attempts/{self.slug}-{self.number}"


class Place(NamedTuple):
    attempt: int
    rank: int
    score: float
    low: float
    high: float


_ATTEMPTS = "FROM attempts JOIN candidates ON candidates.id = candidate"
# Each candidate's best by its public score. Of equals the latest counts, since the private part may not choose.
_COUNTED = f"""
{_ATTEMPTS} LEFT JOIN ranking ON ranking.attempt = attempts.id
WHERE token_hash IS NOT NULL AND attempts.id = (
    SELECT id FROM attempts AS own WHERE own.candidate = candidates.id AND own.score IS NOT NULL
    ORDER BY own.score DESC, own.number DESC LIMIT 1
)
"""


def unmarked(db: Db) -> list[Entry]:
    query = (
        f"SELECT attempts.id, name, slug, number {_ATTEMPTS} WHERE ended IS NOT NULL AND score IS NULL ORDER BY ended"
    )
    return [Entry(*row) for row in db.execute(query)]


def set_score(db: Db, attempt: int, public: Sequence[float], private: float) -> None:
    """`public` is the mean and its interval."""
    rounded = (round(figure, PUBLIC_DIGITS) for figure in public)
    db.execute(
        "UPDATE attempts SET score = ?, low = ?, high = ?, private = ? WHERE id = ?", (*rounded, private, attempt)
    )


def finalists(db: Db) -> list[Entry] | None:
    """The attempts that count. None until the exam is closed and they are known."""
    waiting = f"SELECT 1 {_ATTEMPTS} WHERE token_hash IS NOT NULL AND score IS NULL"
    if not is_closed(db) or db.execute(waiting).fetchone():
        return None
    return [
        Entry(*row) for row in db.execute(f"SELECT attempts.id, name, slug, number {_COUNTED} ORDER BY attempts.id")
    ]


def set_ranking(db: Db, places: Sequence[Place]) -> None:
    db.execute("DELETE FROM ranking")
    db.executemany("INSERT INTO ranking VALUES (?, ?, ?, ?, ?)", places)


def final_ranking(db: Db) -> list[Row] | None:
    """None until there is one of exactly the finalists. Revoking one of them, or renewing one, takes it back."""
    entries = finalists(db)
    if entries is None or {row[0] for row in db.execute("SELECT attempt FROM ranking")} != {e.attempt for e in entries}:
        return None
    query = f"""
    SELECT rank, name, number, ranking.score, ranking.low, ranking.high, attempts.score {_COUNTED}
    ORDER BY rank, ranking.score DESC, ended
    """
    return [
        {"rank": rank, "name": name, "attempt": number, **_figures(own, PRIVATE_DIGITS), "public_score": public}
        for rank, name, number, *own, public in db.execute(query)
    ]


def board_of(db: Db) -> Row:
    terms = terms_of(db)
    query = f"""
    SELECT rank() OVER (ORDER BY attempts.score DESC), name, number, attempts.score, attempts.low, attempts.high,
        (SELECT count(*) FROM attempts AS own WHERE own.candidate = candidates.id) {_COUNTED}
    ORDER BY attempts.score DESC, ended
    """
    public = [
        {"rank": rank, "name": name, "attempt": number, **_figures(own, PUBLIC_DIGITS), "attempts_used": used}
        for rank, name, number, *own, used in db.execute(query)
    ]
    parts = dict(db.execute("SELECT private, count(DISTINCT digest) FROM problems GROUP BY private").fetchall())
    return {
        "title": terms.title,
        "closed": is_closed(db),
        "deadline": None if terms.deadline is None else moment(terms.deadline),
        "attempts_allowed": terms.attempts,
        "problems": {"public": parts[0], "private": parts[1]},
        "public": public,
        "private": final_ranking(db),
    }


def _figures(figures: Sequence[float], digits: int) -> Row:
    score, *interval = (round(figure, digits) for figure in figures)
    return {"score": score, "ci95": interval}


def register(db: Db, path: Path) -> list[Row]:
    """For the host alone: every candidate and attempt, with its private score."""
    found = {
        known: {"name": name, "revoked": token_hash is None, "attempts": []}
        for known, name, token_hash in db.execute("SELECT id, name, token_hash FROM candidates ORDER BY id")
    }
    query = f"""
    SELECT attempts.id, name, slug, number, candidate, ended, score, private,
        (SELECT count(*) FROM episodes WHERE attempt = attempts.id AND state = 'done') {_ATTEMPTS} ORDER BY number
    """
    for *entry, candidate, ended, score, private, played in db.execute(query):
        state = "open" if ended is None else "being graded" if score is None else "graded"
        folder = None if score is None else str(path / Entry(*entry).folder)
        figures = {"played": played, "score": score, "private_score": private, "folder": folder}
        found[candidate]["attempts"].append({"attempt": Entry(*entry).number, "state": state, **figures})
    return list(found.values())

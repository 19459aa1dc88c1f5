"""Where a candidate stands. The fields are those of the contract's `ExamStatus`."""

from typing import Any, TypeAlias

from agent_runner.exam import attempts
from agent_runner.exam.board import final_ranking
from agent_runner.exam.paper import Paper
from agent_runner.exam.roster import Candidate
from agent_runner.exam.store import Db
from agent_runner.exam.terms import is_closed, moment, terms_of

Status: TypeAlias = dict[str, Any]


def status_of(db: Db, paper: Paper, candidate: Candidate) -> Status:
    terms, last = terms_of(db), attempts.latest(db, candidate.id)
    grace = last.grace if last and last.ended is None else 0.0
    played = "SELECT count(*) FROM episodes WHERE attempt = ? AND state = 'done'"
    final = next((row for row in final_ranking(db) or () if row["name"] == candidate.name), {})
    return {
        "title": terms.title,
        "candidate": candidate.name,
        "tasks": [
            {"name": name, "rules_version": version, "episodes": paper.plan.size(name)}
            for name, version in paper.manifest["rules_versions"].items()
        ],
        "episodes": len(paper.plan),
        "attempts_allowed": terms.attempts,
        "max_open": terms.max_open,
        "rate": terms.rate,
        "deadline": None if terms.deadline is None else moment(terms.deadline + grace),
        "closed": is_closed(db),
        "attempt": last.number if last else 0,
        "ended": bool(last and last.ended),
        "played": db.execute(played, (last.id,)).fetchone()[0] if last else 0,
        "open": [seat.handle for seat in attempts.open_seats(db, last.id)] if last else [],
        "score": last.score if last else None,
        "private_score": final.get("score"),
        "rank": final.get("rank"),
    }

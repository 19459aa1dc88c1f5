"""The leaderboard as a page. It has no script, and every text in it is escaped here."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from agent_runner.exam.board import PRIVATE_DIGITS, PUBLIC_DIGITS, Row, board_of
from agent_runner.exam.store import Db
from agent_runner.report.shell import asset, document
from agent_runner.runs.files import replacing
from agent_runner.terminal import counted

PAGE = "leaderboard.html"

_STYLES = ("qagym/web/theme.css", "agent_runner/report/report.css", "agent_runner/exam/page.css")
_TIES = (
    "A candidate's rank is one more than the number who beat it in a paired test, problem by problem. Candidates that "
    "the test cannot tell apart share a rank, even where their scores differ."
)


def publish(db: Db, folder: Path) -> Row:
    """For `store.write`. The server and the commands then take turns, and none puts an older board over a newer."""
    board = board_of(db)
    with replacing(folder / PAGE) as partial:
        partial.write_text(page_of(board), encoding="utf-8")
    return board


def page_of(board: Row) -> str:
    return "".join(document("\n".join(map(asset, _STYLES)), "", _body(board), title=board["title"]))


def _body(board: Row) -> Iterator[str]:
    problems, final, deadline = board["problems"], board["private"], board["deadline"]
    state = "Closed" if board["closed"] else f"Open until {deadline[:16].replace('T', ' ')} UTC" if deadline else "Open"
    yield f'<header><div><p class="brand">qagym exam</p><h1><bdi>{escape(board["title"])}</bdi></h1></div>'
    yield f'<p class="muted">{state} · {counted(board["attempts_allowed"], "attempt")} each</p></header>'
    if final is not None:
        note = f"On {counted(problems['private'], 'private problem')}, by each candidate's best public attempt. {_TIES}"
        rows = [_row(row, final, PRIVATE_DIGITS, f"{row['public_score']:.{PUBLIC_DIGITS}f}") for row in final]
        yield from _section("private", "Final ranking", note, "Public score", rows)
    note = f"Each candidate's best attempt, on {counted(problems['public'], 'public problem')}."
    if final is None:
        when = "have yet to be ranked" if board["closed"] else "decide the exam, and are shown when it closes"
        note += f" The private problems, {problems['private']:,} of them, {when}."
    rows = [_row(row, board["public"], PUBLIC_DIGITS, str(row["attempts_used"])) for row in board["public"]]
    yield from _section("public", "Public scores", note, "Attempts used", rows)


def _section(name: str, title: str, note: str, last: str, rows: Sequence[str]) -> Iterator[str]:
    yield f'<section id="{name}" class="card"><h2>{title}</h2><p class="muted">{note}</p>'
    if rows:
        yield '<div class="scrolls"><table><thead><tr><th class="number">Rank</th><th>Candidate</th>'
        yield '<th class="number">Score</th><th>95% interval</th>'
        yield '<th class="wide"><div><i>0</i><i>0.5</i><i>1</i></div></th>'
        yield f'<th class="number">{last}</th></tr></thead><tbody>{"".join(rows)}</tbody></table></div>'
    else:
        yield "<p>No attempt has been scored.</p>"
    yield "</section>"


def _row(row: Row, among: Sequence[Row], digits: int, last: str) -> str:
    score, (low, high) = row["score"], row["ci95"]
    tied = "=" if sum(other["rank"] == row["rank"] for other in among) > 1 else ""
    plot = (
        f'<svg aria-hidden="true"><line x1="{low:.1%}" x2="{high:.1%}" y1="9" y2="9"/>'
        f'<circle cx="{score:.1%}" cy="9" r="6"/></svg>'
    )
    return (
        f'<tr><td class="number rank">{tied}{row["rank"]}</td><th><bdi>{escape(row["name"])}</bdi></th>'
        f'<td class="number"><strong>{score:.{digits}f}</strong></td>'
        f'<td class="muted">{low:.{digits}f} – {high:.{digits}f}</td>'
        f'<td class="wide"><div class="plot">{plot}</div></td><td class="number muted">{last}</td></tr>'
    )

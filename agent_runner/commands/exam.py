"""`qagym exam`: the host's commands."""

import sys
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from agent_runner.commands import options
from agent_runner.commands.exam_sit import sit
from agent_runner.exam import attempts, board, host, roster, store
from agent_runner.exam.host import Backstage
from agent_runner.exam.page import PAGE, publish
from agent_runner.exam.paper import secret_seed
from agent_runner.exam.terms import Terms, amend, is_closed, moment, read_deadline
from agent_runner.selection import Selection
from agent_runner.services import Reach
from agent_runner.terminal import counted, figure, print_json, print_table, say, span
from qagym.access import Access
from qagym.errors import InvalidInput, listed
from qagym.serving.logs import LEVELS, configure_logs
from qagym.serving.options import PEM, PORT, option
from qagym.serving.settings import Settings

Command = Callable[..., Any]

_USUAL = Terms("")
_folder = click.argument("path", type=options.PATH, metavar="DIR")


@click.group("exam")
def command() -> None:
    """Let other people's agents compete, without seeing the answers.

    A host runs create, invite, serve and close. A candidate runs sit.
    """


def _terms_options(inner: Command) -> Command:
    """Passes on those that were given, as `terms`."""

    @click.option("--title", help="For the leaderboard. A new exam has its folder's name.")
    @click.option(
        "--attempts",
        type=click.IntRange(1, 10_000),
        metavar="N",
        help=f"For each candidate. A new exam has {_USUAL.attempts}.",
    )
    @click.option("--deadline", metavar="WHEN", help="A time such as 2030-06-01T18:00+02:00, or a span such as 48h.")
    @click.option(
        "--max-open",
        type=click.IntRange(1, 1024),
        metavar="N",
        help=f"A candidate's open episodes. A new exam has {_USUAL.max_open}.",
    )
    @click.option(
        "--rate",
        type=options.Number(1, 100_000),
        metavar="N",
        help=f"A candidate's requests a second. A new exam has {_USUAL.rate:g}.",
    )
    @wraps(inner)
    def with_terms(**values: Any) -> Any:
        terms = {name: given for name in Terms._fields if (given := values.pop(name)) is not None}
        if "deadline" in terms:
            terms["deadline"] = read_deadline(terms["deadline"])
        if "title" in terms:
            terms["title"] = roster.checked_name("--title", terms["title"])
        return inner(terms=terms, **values)

    return with_terms


def _backstage_options(patience: float) -> Callable[[Command], Command]:
    def decorate(inner: Command) -> Command:
        @options.env_option
        @options.grader_option
        @click.option("--dataset", metavar="PATH", help="Where the exam's data set is now, if it has moved.")
        @option("--token", help="Bearer token that --env and --grader want. Candidates have their own.")
        @option("--services-ca", type=PEM, help="Speak TLS to --env and --grader, and trust this CA certificate.")
        @option(
            "--patience",
            default=patience,
            type=options.Number(0),
            metavar="SECONDS",
            help="How long to wait for a service.",
        )
        @option("--log-level", default="info", type=click.Choice(LEVELS, case_sensitive=False))
        @wraps(inner)
        def with_backstage(*, token: str | None, services_ca: str | None, log_level: str, **values: Any) -> Any:
            configure_logs(log_level)
            reach = Reach(Access(token or None, services_ca), values.pop("patience"))
            return inner(
                backstage=Backstage(values.pop("env"), values.pop("grader"), reach, values.pop("dataset")), **values
            )

        return with_backstage

    return decorate


@command.command("create")
@_folder
@options.problem_options
@click.option("--seed", type=click.IntRange(0, 2**64 - 1), metavar="N", help="For a rehearsal. Else secret and random.")
@click.option(
    "--private",
    "share",
    default=0.5,
    show_default=True,
    type=options.Number(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Of the problems, scored only when the exam closes.",
)
@_terms_options
@options.env_option
@options.reach_options
def create(
    path: Path, seed: int | None, share: float, terms: dict[str, Any], env: str | None, reach: Reach, **chosen: Any
) -> None:
    """Set an exam in a new folder. It chooses problems as `qagym run` does."""
    if seed is not None:
        say("Warning: whoever guesses --seed can make the exam's generated problems, with their answers.")
    selection = Selection(own_env=not env, seed=secret_seed() if seed is None else seed, **chosen)
    title = "".join(filter(str.isprintable, path.resolve().name))
    paper = host.create(path, selection, Terms(**{"title": title, **terms}), share, env, reach)
    private = len(paper.private)
    if not paper.manifest["settings"]["dataset"] and any(task.size(None) for task in paper.tasks.values()):
        say("Warning: the built-in questions and their answers are published. For a real exam, give --dataset.")
    say(
        f"{path} holds an exam of {listed(paper.plan.tasks)}, with {len(set(paper.digests)) - private:,} public and "
        f"{private:,} private problems. Keep the folder secret."
    )
    if terms.get("deadline"):
        say(f"Its deadline is {moment(terms['deadline'])}.")
    say(f"Next: qagym exam invite {path} NAME, and qagym exam serve {path}")


@command.command("invite")
@_folder
@click.argument("name")
@click.option("--renew", is_flag=True, help="Replace a known candidate's token, even a revoked one. Its attempts stay.")
def invite(path: Path, name: str, renew: bool) -> None:
    """Add a candidate, and print its token. Only the token's hash is kept, so it cannot be shown again."""
    with store.opened(path) as db:
        print(store.write(db, roster.invite, name, renew))
        if is_closed(db):
            say("Warning: the exam is closed, so this token can only ask for the status.")
        if renew:
            _publish_roster(db, path)


@command.command("revoke")
@_folder
@click.argument("name")
def revoke(path: Path, name: str) -> None:
    """End a candidate's token at once, and take it off the leaderboard. Its attempts are kept."""
    with store.opened(path) as db:
        say(f"Revoked {store.write(db, roster.revoke, name).name}. `qagym exam invite --renew` undoes that.")
        _publish_roster(db, path)


def _publish_roster(db: store.Db, path: Path) -> None:
    standing = store.write(db, publish, path)
    if standing["closed"] and standing["private"] is None:
        say(f"The final ranking must be made again. A running server does that, or else: qagym exam close {path}")


@command.command("list")
@_folder
@options.json_option
def list_candidates(path: Path, as_json: bool) -> None:
    """Show every candidate and attempt, with the private scores."""
    with store.opened(path) as db:
        candidates = board.register(db, path)
    if as_json:
        print_json({"candidates": candidates}, sys.stdout)
        return
    rows = []
    for candidate in candidates:
        name = candidate["name"] + (" (revoked)" if candidate["revoked"] else "")
        for one in candidate["attempts"]:
            scores = figure(one["score"], ".2f"), figure(one["private_score"])
            rows.append((name, str(one["attempt"]), one["state"], f"{one['played']:,}", *scores, one["folder"] or "-"))
        if not candidate["attempts"]:
            rows.append((name, *"------"))
    print_table(("Candidate", "Attempt", "State", "Played", "Public", "Private", "Run folder"), rows, sys.stdout)


@command.command("amend")
@_folder
@_terms_options
def amend_terms(path: Path, terms: dict[str, Any]) -> None:
    """Change an open exam's terms, even while it is served. Others stay, and `--deadline none` lifts that."""
    with store.opened(path) as db:
        now = store.write(db, amend, terms)
        store.write(db, publish, path)
    say(
        f"Each candidate has {counted(now.attempts, 'attempt')}, {counted(now.max_open, 'open episode')} and "
        f"{now.rate:g} requests a second, {f'until {moment(now.deadline)}' if now.deadline else 'with no deadline'}."
    )


@command.command("serve")
@_folder
@option("--host", "address", default="127.0.0.1", help="Address to listen on; 0.0.0.0 lets other machines in.")
@option("--port", default=50053, type=PORT, help="gRPC port; 0 picks a free one.")
@option("--http-port", default=8080, type=PORT, help="For the leaderboard, plain HTTP and MCP.")
@option("--metrics-port", type=PORT, help="Serve Prometheus metrics at /metrics on this port, with no token.")
@option("--tls-cert", type=PEM, help="Speak TLS with this certificate.")
@option("--tls-key", type=PEM, help="The key of --tls-cert.")
@option("--tls-ca", type=PEM, help="Want client certificates signed by this CA.")
@click.option("--child", is_flag=True, hidden=True)  # see ChildService
@_backstage_options(patience=10.0)
def serve(path: Path, address: str, port: int, http_port: int, backstage: Backstage, child: bool, **given: Any) -> None:
    """Serve an exam and its leaderboard. After a stop or a crash, the same command goes on with it."""
    access = Access(None, given["tls_ca"], given["tls_cert"], given["tls_key"])
    settings = Settings(address, port, metrics_port=given["metrics_port"], access=access, child=child)
    host.serve(path, backstage, settings, http_port)


@command.command("close")
@_folder
@click.option("--force", is_flag=True, help="Even if an outage has kept candidates from finishing.")
@options.json_option
@_backstage_options(patience=60.0)
def close(path: Path, force: bool, as_json: bool, backstage: Backstage) -> None:
    """End the exam for good, and rank the candidates on the private part. Its server may be running or not."""

    def end(db: store.Db) -> int:
        if not force and (names := attempts.cut_off(db, time.time())):
            raise InvalidInput(
                f"an outage has kept {listed(names, 10)} from finishing. Serve the exam until they have, or give "
                "--force to count their unplayed episodes as zero"
            )
        return attempts.close(db, time.time())

    with store.opened(path) as db:
        if ended := store.write(db, end):
            say(f"Ended {counted(ended, 'open attempt')}, whose unplayed episodes count as zero.")
        host.conclude(path, backstage)
        standing = store.write(db, publish, path)
    if as_json:
        print_json(standing, sys.stdout)
    else:
        rows = [
            (row["name"], str(row["rank"]), figure(row["score"]), span(row["ci95"]), figure(row["public_score"], ".2f"))
            for row in standing["private"]
        ]
        print_table(("Candidate", "Rank", "Private", "95% interval", "Public"), rows, sys.stdout)
    say(f"Leaderboard: {path / PAGE}")


command.add_command(sit)

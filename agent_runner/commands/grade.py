"""`qagym grade`: copies a run's trajectories into a new run as ungraded, and grades that."""

import sys
from functools import partial
from itertools import chain
from pathlib import Path

import click

from agent_runner import results
from agent_runner.commands import options
from agent_runner.grading import Grading
from agent_runner.interrupts import run_interruptibly
from agent_runner.judging import Graders, JudgeChoice, judge_of, judged_by, may_change_judge, verdicts
from agent_runner.progress import show_progress
from agent_runner.runs import folder, lines, photos
from agent_runner.runs.folder import Run
from agent_runner.runs.log import EpisodeLog
from agent_runner.runs.manifest import new_manifest, new_run_id
from agent_runner.services import Reach, Service
from agent_runner.terminal import claim_stdout, say
from agent_runner.together import together
from qagym.client import GraderClient
from qagym.client.judge import named
from qagym.endpoint.faults import Misconfigured
from qagym.v1.grader_pb2 import Report


@click.command("grade")
@click.argument("stored", type=options.PATH, metavar="RUN")
@options.out_option
@options.json_option
@options.gate_option
@options.grader_option
@options.reach_options
@options.judge_options
def command(
    stored: Path,
    out: Path | None,
    as_json: bool,
    fail_under: float | None,
    grader: str | None,
    reach: Reach,
    judge: JudgeChoice,
) -> None:
    """Grade a stored run again, into a new folder. It needs no env service or data set, and trusts no stored score.

    With a judge, it keeps the verdicts that the same judge and prompt have given, and asks only about the rest.
    """
    json_out = claim_stdout() if as_json else None
    run_id = new_run_id()
    path = out or folder.default_path(run_id)
    with Graders(grader, reach, judge) as graders, folder.read_scored(stored, scores=False) as source:
        old = source.manifest
        graders.wait()
        chosen = run_interruptibly(graders.judge(run_id))
        manifest = judged_by(new_manifest(run_id, old["settings"], old, graded_from=old["run_id"]), chosen)
        derived = partial(folder.derive, path, manifest, lambda made: _agrees(made, source.log))
        if chosen:
            with derived() as run:  # a run from here on, so that verdicts outlive an interruption
                _copy(source, run)
            say(f"Judging into {path}. If this stops, the same command with --out {path} goes on with it.")
        elif before := judge_of(old):
            say(f"The verdicts of {named(before)} are left out. To keep them, give that --judge.")
        with derived() as run:
            if graded := run.log.counts["graded"]:
                say(f"Resuming {path}: {graded:,} of {len(run.log.plan):,} graded already.")
            _copy(source, run)
            try:
                summary = results.conclude(run, run_interruptibly(_grade(source, run, graders)))
            except Misconfigured:
                if may_change_judge(run):
                    folder.abandon(run)
                raise
    results.show(run, summary, json_out)
    sys.exit(results.exit_code(summary, fail_under))


def _agrees(made: EpisodeLog, source: EpisodeLog) -> bool:
    """Whether every trajectory that it holds is the source's."""
    for position in made.recorded():
        if made.status(position) != "failed" and (
            source.status(position) == "unplayed"
            or made.line(position)["trajectory"] != source.line(position).get("trajectory")
        ):
            return False
    return True


def _copy(source: Run, run: Run) -> None:
    photos.carry_over([source.path], run.path)
    for position in source.log.recorded():
        if run.log.status(position) in ("graded", "ungraded"):
            continue
        line = source.log.line(position)
        if line["status"] == "failed" and line.get("trajectory") is None:
            lines.mark_failed(line, line.get("reason") or "it has no trajectory")
        else:
            if line["status"] == "failed":  # an earlier grader refused it, and this one may not
                line["reason"] = None
            lines.mark_ungraded(line)
        run.log.append(position, line["status"], lines.encode(line))


async def _grade(source: Run, run: Run, graders: Service) -> list[Report] | None:
    def fail(position: int, fault: str) -> str:
        reason = f"{source.log.where(position)} {fault}"
        say(reason)
        return reason

    async with graders.connect(GraderClient, run.manifest["run_id"]) as grader:
        if judge := judge_of(run.manifest):
            grader.use_judge(judge, verdicts(chain(source.log.graded(), run.log.graded()), judge))
        grading = Grading(run.log, grader, fail)
        grading.no_more()
        await together([grading.run()], beside=show_progress(run.log))
        return await grading.reports()

"""`qagym merge`: joins the shards of a run into the run that one runner would have made."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import click

from agent_runner import results
from agent_runner.commands import options
from agent_runner.runs import folder, photos
from agent_runner.runs.folder import Run
from agent_runner.runs.log import EpisodeLog
from agent_runner.runs.manifest import differences, new_manifest, new_run_id
from agent_runner.terminal import claim_stdout, counted, say
from qagym.errors import InvalidInput, listed

_MISSING_SHOWN = 20
_PROGRESS = ("unplayed", "failed", "ungraded", "graded")


@click.command("merge")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="SHARD...")
@options.out_option
@options.json_option
@options.gate_option
def command(paths: Sequence[Path], out: Path | None, as_json: bool, fail_under: float | None) -> None:
    """Join the shards of a run into a new folder. Name each shard's folder, or the folder that holds them."""
    json_out = claim_stdout() if as_json else None
    run_id = new_run_id()
    path = out or folder.default_path(run_id)
    with ExitStack() as stack:
        found = [inside for given in paths for inside in _runs(given, path)]
        shards = _in_order([stack.enter_context(folder.read_scored(inside)) for inside in found])
        first = shards[0].manifest
        origin = [shard.manifest["run_id"] for shard in shards]
        manifest = new_manifest(run_id, first["settings"] | {"shard": None}, first, merged_from=origin)
        with folder.derive(path, manifest, lambda made: _agrees(made, shards)) as run:
            _copy(shards, run.log)
            photos.carry_over((shard.path for shard in shards), run.path)
            summary = results.conclude(run, None)
    results.show(run, summary, json_out)
    sys.exit(results.exit_code(summary, fail_under))


def _runs(given: Path, out: Path) -> list[Path]:
    """`out` may lie among the shards, and hold what this command made before."""
    if folder.is_run(given):
        return [given]
    return [found for found in folder.runs_inside(given) if found.resolve() != out.resolve()] or [given]


def _episodes(shards: Sequence[Run]) -> Iterator[tuple[int, EpisodeLog, int]]:
    """Each one's position in the whole run, its shard's log, and its position there."""
    for number, shard in enumerate(shards):
        for position in shard.log.recorded():
            yield position * len(shards) + number, shard.log, position


def _agrees(made: EpisodeLog, shards: Sequence[Run]) -> bool:
    return all(
        made.raw(place) == log.raw(position)
        for place, log, position in _episodes(shards)
        if made.status(place) == log.status(position) == "graded"
    )


def _copy(shards: Sequence[Run], merged: EpisodeLog) -> None:
    for place, log, position in _episodes(shards):
        if _PROGRESS.index(log.status(position)) > _PROGRESS.index(merged.status(place)):
            merged.append(place, log.status(position), log.raw(position))
    for shard in shards:
        if not (log := shard.log).finished:
            lacking = counted(len(log.plan) - log.counts["graded"], "episode")
            say(f"Shard {log.plan.shard} in {shard.path} is unfinished: {lacking} not graded.")


def _in_order(runs: Sequence[Run]) -> list[Run]:
    """Each shard of one run, exactly once. Most of the folders decide which run that is."""

    def mismatches(run: Run, other: Run) -> list[str]:
        shard, others = run.log.plan.shard, other.log.plan.shard
        count = [f"shard is {shard}, not one of {others.of}"] if shard.of != others.of else []
        return count + differences(run.manifest, other.manifest, ignore=("shard",))

    usual = next((run for run in runs if sum(not mismatches(other, run) for other in runs) * 2 > len(runs)), runs[0])
    foreign = [f"{run.path}, whose {'; '.join(found)}" for run in runs if (found := mismatches(run, usual))]
    if foreign:
        raise InvalidInput("\n  ".join([f"these are not shards of the same run as {usual.path}:", *foreign]))
    by_number: dict[int, Run] = {}
    for run in runs:
        shard = run.log.plan.shard
        if (twin := by_number.setdefault(shard.number, run)) is not run:
            raise InvalidInput(f"{twin.path} and {run.path} are both shard {shard}; give each shard once")
    total = usual.log.plan.shard.of
    if lacking := total - len(by_number):
        missing = islice((f"{number}/{total}" for number in range(total) if number not in by_number), _MISSING_SHOWN)
        raise InvalidInput(f"{counted(lacking, 'shard')} of {total} missing: {listed(list(missing))}; give them all")
    return [by_number[number] for number in range(total)]

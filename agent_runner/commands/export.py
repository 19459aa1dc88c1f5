"""`qagym export`: a run as training data or CSV."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, combinations, islice
from pathlib import Path
from typing import Any, TextIO

import click

from agent_runner.commands import options
from agent_runner.export.pictures import Pictures
from agent_runner.export.rollouts import Rollout, Rollouts
from agent_runner.export.spreadsheet import write_csv
from agent_runner.export.ties import Ties
from agent_runner.export.training import grpo_records, sft_records, token_records
from agent_runner.runs import folder
from agent_runner.runs.files import replacing, to_json, write_error
from agent_runner.runs.manifest import DIVIDED, rules_versions
from agent_runner.terminal import counted, say
from qagym.datasets.holdout import undivided_warning
from qagym.errors import InvalidInput, listed
from qagym.tasks.registry import find_task
from qagym.tasks.start import PARTIAL_RULES

_UNITS = {"grpo": "group", "sft": "chat", "tokens": "line", "csv": "row"}
_TO_TRAIN = "For training data, run with --split train."


# These flags read no variables: QAGYM_OUT and QAGYM_PARTIAL are set for `run`, and mean other things there.
@click.command("export")
@click.argument("stored", type=options.PATH, metavar="RUN")
@click.argument("others", nargs=-1, type=options.PATH, metavar="[RUN]...")
@click.option("--format", "kind", type=click.Choice(list(_UNITS)), help="grpo, unless --out ends in .csv.")
@click.option("--out", type=options.PATH, metavar="FILE", help="Else standard output.")
@click.option(
    "--partial", type=click.Choice(list(PARTIAL_RULES)), help="Not csv: text QA's rule. strict, whatever the run's."
)
@click.option(
    "--min-score", type=options.Number(0, 1), metavar="SCORE", help="sft: the least to keep. Else anything above 0."
)
@click.option("--drop-equal", is_flag=True, help="Not csv: leave out each problem whose rewards are all equal.")
@click.option("--reasoning", is_flag=True, help="grpo, sft: keep the model's reasoning, as reasoning_content.")
@click.option("--dataset", metavar="PATH", help="Not csv: the run's data set, if the chats show its photos.")
@click.option("--images", type=options.PATH, metavar="DIR", help="Not csv: where pictures go. Else beside --out.")
def command(
    stored: Path,
    kind: str | None,
    out: Path | None,
    partial: str | None,
    min_score: float | None,
    dataset: str | None = None,
    images: Path | None = None,
    others: Sequence[Path] = (),
    drop_equal: bool = False,
    reasoning: bool = False,
) -> None:
    """Write runs as training data, or one run as a row an episode (csv).

    Training data is grouped rollouts (grpo), the best chat for each problem (sft), or the model's own ids (tokens).
    """
    kind = kind or ("csv" if out and out.suffix.lower() == ".csv" else "grpo")
    if kind == "csv":
        for name, given in {"--partial": partial, "--drop-equal": drop_equal, "a second run": others}.items():
            if given:
                raise InvalidInput(f"{name} is for grpo, sft and tokens; csv gives one run's scores as it has them")
    if min_score is not None and kind != "sft":
        raise InvalidInput(f"--min-score is for --format sft, not {kind}")
    if reasoning and kind == "csv":
        raise InvalidInput("--reasoning is for training data; csv has no chats")
    if images is None and out and out.suffix:
        images = out.with_name(f"{out.stem}-images")
    count, ties = 0, Ties(drop_equal)

    def lines(run: folder.Run) -> Iterator[str]:
        pictures = Pictures(run.manifest["settings"], dataset, images)
        rollouts = Rollouts(run.log, partial or "strict", pictures, reasoning, tokens=kind == "tokens")
        for record in _records(kind, ties.sift(rollouts.groups(), run.manifest), min_score):
            yield to_json(record) + "\n"
        for remark in (*rollouts.remarks(), *_overlap(run)):
            say(f"{run.path}: {remark}" if others else remark)

    with ExitStack() as stack:
        runs = [stack.enter_context(folder.read_run(path)) for path in (stored, *others)]
        _check_distinct(runs)
        for run in runs:
            if run.is_review:
                say(f"Warning: {run.path} is a review, which has no key, so its scores and rewards mean nothing.")
            if kind == "tokens":
                _check_ids(run)
        _check_out(out)
        rest = chain.from_iterable(map(lines, () if kind == "csv" else runs))
        first = list(islice(rest, 1))  # before the file is opened, which may empty it
        if not (spared := drop_equal and not first and _holds_data(out)):
            with _opened(out) as file:
                if kind == "csv":
                    count = write_csv(runs[0].log, file)
                for line in chain(first, rest):
                    file.write(line)
                    count += 1
        for run in runs:
            if unplayed := run.log.counts["unplayed"]:
                say(f"{run.path} is unfinished: it lacks {unplayed:,} of its {counted(len(run.log.plan), 'episode')}.")
    if kind != "sft" or drop_equal:
        ties.report()
    if spared:
        raise InvalidInput(f"there is no {_UNITS[kind]} to write, so {out} is left as it was")
    say(f"Wrote {counted(count, _UNITS[kind])} to {out or 'standard output'}.")


def _records(kind: str, groups: Iterable[list[Rollout]], min_score: float | None) -> Iterator[dict[str, Any]]:
    if kind == "sft":
        return sft_records(groups, min_score)
    return token_records(groups) if kind == "tokens" else grpo_records(groups)


def _check_distinct(runs: Sequence[folder.Run]) -> None:
    for one, other in combinations(runs, 2):
        if one.manifest == other.manifest:
            raise InvalidInput(
                f"{one.path} and {other.path} are the same run, which would be written twice; give it once"
            )


def _check_ids(run: folder.Run) -> None:
    match run.manifest["settings"]:
        case {"agent_settings": {"token_ids": True}}:
            return
    raise InvalidInput(
        f"{run.path} has no token ids, and tokenising its chats again might give others than the model saw; "
        "play it with --agent llm --token-ids, or export it as grpo"
    )


def _overlap(run: folder.Run) -> Iterator[str]:
    """A warning, if a model that is trained on the run may be tested on the same problems."""
    settings = run.manifest["settings"]
    name = settings.get("dataset")
    if settings.get(DIVIDED):
        if settings.get("split") != "train":
            yield f"Warning: the run played the held-out side of {name}. {_TO_TRAIN}"
    elif isinstance(name, str):
        if warning := undivided_warning(name):
            yield f"Warning: {warning}"
    elif settings.get("split") != "train":
        tasks = (find_task(*played) for played in rules_versions(run.manifest).items())
        if generated := [task.name for task in tasks if task and task.size(None) is None]:
            yield f"Warning: the run played the test split of {listed(generated)}. {_TO_TRAIN}"


def _check_out(out: Path | None) -> None:
    if out and out.name in folder.FILES and folder.is_run(out.parent):
        raise InvalidInput(f"--out {out} is a file of a run; give another name")
    if out and out.is_dir():
        raise InvalidInput(f"--out {out} is a folder; give a file's name")


def _holds_data(out: Path | None) -> bool:
    return out is not None and str(out) != "-" and out.is_file() and out.stat().st_size > 0


@contextmanager
def _opened(out: Path | None) -> Iterator[TextIO]:
    try:
        if out is None or str(out) == "-":
            with _text(sys.stdout.fileno()) as file:
                yield file
        elif out.is_symlink() or (
            out.exists() and not out.is_file()
        ):  # such as /dev/stdout, which must stay what it is
            with _text(out) as file:
                yield file
        else:
            out.parent.mkdir(parents=True, exist_ok=True)
            with replacing(out) as partial, _text(partial) as file:
                yield file
    except BrokenPipeError:  # as with `| head`; click ends quietly
        raise
    except OSError as error:
        raise write_error(out or "standard output", error) from None


def _text(place: Path | int) -> TextIO:
    return open(place, "w", encoding="utf-8", errors="replace", newline="", closefd=isinstance(place, Path))

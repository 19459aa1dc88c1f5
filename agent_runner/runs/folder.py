"""A run folder. Any number of commands may read it, and the one that writes holds its lock."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from agent_runner.runs import photos
from agent_runner.runs.files import write_error, write_json
from agent_runner.runs.lock import locked
from agent_runner.runs.log import EpisodeLog
from agent_runner.runs.manifest import REVIEW, Manifest, differences, read_manifest
from agent_runner.runs.plan import Plan
from qagym.errors import InvalidInput, QagymError, listed
from qagym.swapping import PARTIAL_SUFFIX

MANIFEST = "run.json"
EPISODES = "episodes.jsonl"
JOURNAL = "turns.jsonl"
SUMMARY = "summary.json"
REPORT = "report.html"
FILES = (MANIFEST, EPISODES, JOURNAL, SUMMARY, REPORT)
_DRAFT = "run.json.draft"  # the manifest of a run that `merge` or `grade` has not yet written whole
_ORIGINS = ("merged_from", "graded_from")
_MEANINGS = {
    "dataset_digest": "The data set, or a corpus that goes with it, has changed. ",
    "source_digest": "The agent's code has changed. ",
}
_HALF_WRITTEN = (
    "is not a run: a `qagym merge` or `qagym grade` has not finished writing it. If that was stopped, run it again"
)


@dataclass(frozen=True)
class Run:
    path: Path
    manifest: Manifest
    log: EpisodeLog

    @property
    def is_review(self) -> bool:
        return REVIEW in self.manifest["settings"]


def default_path(run_id: str) -> Path:
    return Path("runs") / f"{datetime.now():%Y%m%d-%H%M%S}-{run_id[:6]}"


def is_run(path: Path) -> bool:
    return os.path.isfile(path / MANIFEST)  # noqa: PTH113 - Path.is_file raises where access is denied


def _is_draft(path: Path) -> bool:
    return os.path.isfile(path / _DRAFT) and not is_run(path)  # noqa: PTH113


def runs_inside(path: Path) -> list[Path]:
    return [found.parent for found in sorted(path.glob(f"*/{MANIFEST}"))]


@contextmanager
def read_run(path: Path, scores: bool = True) -> Iterator[Run]:
    """`path` is the folder, or one of its files."""
    if path.name in FILES and is_run(path.parent):
        path = path.parent
    if not is_run(path):
        if _is_draft(place := path.parent if path.name in FILES else path):
            raise InvalidInput(f"{place} {_HALF_WRITTEN}")
        inside = runs_inside(path)
        advice = f"the runs inside it are {listed(inside, 5)}" if inside else "give a folder that `qagym run` wrote"
        raise InvalidInput(f"{path} is not a run folder, as it has no {MANIFEST}; {advice}")
    manifest = read_manifest(path / MANIFEST)
    with closing(EpisodeLog(path / EPISODES, Plan(manifest["settings"]), scores=scores)) as log:
        yield Run(path, manifest, log)


@contextmanager
def read_scored(path: Path, scores: bool = True) -> Iterator[Run]:
    """`read_run` for whoever goes by the scores."""
    with read_run(path, scores) as run:
        if run.is_review:
            raise InvalidInput(
                f"{run.path} is a review, which has no key, so its scores mean nothing; "
                "measure a reviewer with `qagym run`"
            )
        yield run


@contextmanager
def claim(path: Path, resume: bool) -> Iterator[Manifest | None]:
    """Takes a folder for writing, and gives the manifest of the run there if it may `resume` one."""
    with locked(path):
        if _is_draft(path):
            raise InvalidInput(f"--out {path} {_HALF_WRITTEN}, or give another --out")
        if is_run(path) and not resume:
            raise _never_overwritten(path)
        yield _occupant(path)


@contextmanager
def derive(path: Path, manifest: Manifest, agrees: Callable[[EpisodeLog], bool]) -> Iterator[Run]:
    """Takes a folder for a run that is made from others. It becomes a run only when this is left without an error.

    What an interrupted try left is cleared. If an earlier try got as far as a run, and what that holds `agrees`
    with the sources, that run is given instead, for the caller to add what it lacks.
    """
    with locked(path):
        if _is_draft(path):
            _clear_draft(path)
        if earlier := _occupant(path):
            if differences(earlier, manifest) or any(earlier.get(name) != manifest.get(name) for name in _ORIGINS):
                raise _never_overwritten(path)
            with read_run(path) as made:
                if not agrees(made.log):
                    raise _never_overwritten(path)
            with write_run(path, manifest, earlier) as run:
                yield run
            return
        try:
            write_json(path / _DRAFT, manifest)
            with closing(EpisodeLog(path / EPISODES, Plan(manifest["settings"]), writable=True)) as log:
                yield Run(path, manifest, log)
            (path / _DRAFT).replace(path / MANIFEST)
        finally:
            if _is_draft(path):
                with suppress(QagymError):
                    _clear_draft(path)


@contextmanager
def write_run(path: Path, manifest: Manifest, earlier: Manifest | None = None) -> Iterator[Run]:
    """Begins a run in a claimed folder, or goes on with the `earlier` one there."""
    plan = Plan(manifest["settings"])
    if earlier is None:
        write_json(path / MANIFEST, manifest)
    elif (is_review := REVIEW in earlier["settings"]) != (REVIEW in manifest["settings"]):
        held = "a review, not a scored run" if is_review else "a scored run, not a review"
        raise InvalidInput(f"{path} holds {held}; give another --out")
    elif changed := differences(earlier, manifest):
        meant = "".join(words for name, words in _MEANINGS.items() if any(f"{name} is" in one for one in changed))
        raise InvalidInput(
            f"{path} holds a run with other settings or data: its {'; its '.join(changed)}. "
            f"{meant}Resume it as it began, or give another --out"
        )
    with closing(EpisodeLog(path / EPISODES, plan, writable=True)) as log:
        if not log.finished:
            for stale in (SUMMARY, REPORT):
                (path / stale).unlink(missing_ok=True)
        yield Run(path, earlier or manifest, log)


def tidy(run: Run) -> None:
    """Leaves one line an episode. Nothing can be appended afterwards."""
    if run.log.finished:
        (run.path / JOURNAL).unlink(missing_ok=True)
    run.log.compact()


def abandon(run: Run) -> None:
    """Takes back a run that has nothing worth keeping, so that its folder is free for other settings."""
    photos.clear(run.path)
    for name in (JOURNAL, EPISODES, MANIFEST):
        (run.path / name).unlink(missing_ok=True)


def _clear_draft(path: Path) -> None:
    """The draft's manifest goes last, as it is what says that the other files are ours."""
    try:
        photos.clear(path)
        for name in (*(name + suffix for name in FILES for suffix in ("", PARTIAL_SUFFIX)), _DRAFT):
            (path / name).unlink(missing_ok=True)
    except OSError as error:
        raise write_error(path, error) from None


def _never_overwritten(path: Path) -> InvalidInput:
    return InvalidInput(f"--out {path} holds a run, which is never overwritten; give a new or empty folder")


def _occupant(path: Path) -> Manifest | None:
    """The manifest of the run in a folder that is to be written, or None if the folder is empty."""
    if is_run(path):
        return read_manifest(path / MANIFEST)
    harmless = ("lost+found", MANIFEST + PARTIAL_SUFFIX, _DRAFT + PARTIAL_SUFFIX)
    if others := sorted(entry.name for entry in path.iterdir() if entry.name[0] != "." and entry.name not in harmless):
        raise InvalidInput(f"--out {path} is not a run folder and holds {listed(others, 3)}; give a new or empty one")
    return None

"""Compares run folders, for `qagym compare` and `agent_runner.compare`: the verdict, its reasons and the page."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from agent_runner.breakdowns import explain
from agent_runner.comparison import Figures, compare
from agent_runner.report import write_comparison
from agent_runner.runs.files import write_error
from agent_runner.runs.folder import FILES, is_run, read_scored
from agent_runner.spending import Price
from qagym.errors import InvalidInput


def compare_folders(
    paths: Sequence[Path], html: Path | None, prices: Sequence[str | Sequence[float]], reasons: bool = True
) -> Figures:
    """A page has `reasons` in any case."""
    if prices and len(prices) != len(paths):
        raise InvalidInput(f"there are {len(paths)} runs and {len(prices)} --price; give one for each run, in order")
    priced = list(map(Price.read, prices))
    if html and html.name in FILES and is_run(html.parent):
        raise InvalidInput(f"--html {html} is one of a run's own files; give another name")
    with ExitStack() as stack:
        runs = [stack.enter_context(read_scored(path)) for path in paths]
        found = compare(runs)
        if html or reasons:
            found["breakdowns"] = explain(runs, [run["name"] for run in found["runs"]], priced)
        if html:
            try:
                html.parent.mkdir(parents=True, exist_ok=True)
                write_comparison(html, runs, found)
            except OSError as error:
                raise write_error(html, error) from None
    return found

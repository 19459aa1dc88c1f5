"""Runs the race, prints it, and writes benchmarks/results.json."""

import json
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.race.measures import Race
from qagym.serving.loop import run

_SQUAD = Path("../shared/data/squad/dev-v1.1.json")
_ANSWERS = _SQUAD.with_name("v1.1-bert.answers.json")


class Measure(NamedTuple):
    unit: str
    target: float | None = None
    over: tuple[str, str] = ("qagym", "openenv")  # the ratio is the first side's median over the second's


_TUNED = ("qagym", "openenv_tuned")
MEASURES = {
    "text_qa_hard": Measure("episodes a second, 256 open, each question once at a new server, as dicts", 6, _TUNED),
    "annotation_hard": Measure("steps a second, 256 open, each problem once at a new server, as dicts", 8, _TUNED),
    "inspect": Measure("seconds from launch to the written result, for 3,000 questions", 20, ("inspect", "qagym")),
    "text_qa": Measure("episodes a second, 256 open", 10),
    "text_qa_weak": Measure("episodes a second, 256 open, with the baseline's answers", 10),
    "text_qa_first_pass": Measure("episodes a second, 256 open, each question once at a new server", 10),
    "annotation": Measure("steps a second, 256 open", 6),
    "single": Measure("steps a second, 1 open", 1),
    "websocket": Measure("steps a second through OpenEnv's client, 64 open", 1.3),
    "memory": Measure("bytes for an open fix_bboxes episode", 10, ("openenv", "qagym")),
    "startup": Measure("seconds until healthy", 8, ("openenv", "qagym")),
    "grader_scaling": Measure("trajectories a second", 1.6, ("two_workers", "one_worker")),
    "ceiling": Measure("steps a second with no rules, 256 open"),
    "many_open": Measure("a million open fix_bboxes episodes in one process"),
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)))
@click.option("--squad", help="SQuAD v1.1 dev. By default it is read from ../shared/data, or else from the hub.")
@click.option("--answers", type=click.Path(exists=True, path_type=Path), help="Else BERT's there, or the baseline's.")
@click.option("--rounds", default=5, show_default=True)
@click.option("--seconds", default=3.0, show_default=True, help="For each side, in each round.")
@click.option("--out", type=click.Path(path_type=Path), help="By default benchmarks/results.json, if all are run.")
def main(
    names: tuple[str, ...], squad: str | None, answers: Path | None, rounds: int, seconds: float, out: Path | None
) -> None:
    """Takes the named measures, or all."""
    answers = answers or (_ANSWERS if _ANSWERS.exists() and not squad else None)
    race = Race(squad or (str(_SQUAD) if _SQUAD.exists() else "squad"), answers, rounds, seconds)
    results: dict[str, Any] = {"ratios": {}, "ratios_to_tuned_openenv": {}, "measures": {}}
    for name in names or MEASURES:
        unit, target, over = MEASURES[name]
        figures = run(getattr(race, name)())
        results["measures"][name] = {"unit": unit, **figures}
        click.echo(f"\n{name}: {unit}")
        for side, figure in figures.items():
            latency = "  p50 {step_ms_p50} ms, p99 {step_ms_p99} ms" if "step_ms_p50" in figure else ""
            click.echo(f"  {side:<19}" + ("{median:>10,g}  ({least:,g} to {greatest:,g})" + latency).format(**figure))
        for key, peer in [("ratios", "openenv"), ("ratios_to_tuned_openenv", "openenv_tuned")]:
            if target and (key == "ratios" or figures.keys() > {"openenv", peer}):
                above, below = (peer if side == "openenv" else side for side in over)
                results[key][name] = ratio = round(figures[above]["median"] / figures[below]["median"], 2)
                click.echo(f"  {above} / {below} = {ratio}" + (f"  (target {target})" if key == "ratios" else ""))
    results["setting"] = {
        "cores": os.cpu_count(),
        "machine": platform.machine(),
        "python": platform.python_version(),
        **{package: version(package) for package in ("openenv", "grpcio", "protobuf")},
        "answers": answers.name if answers else "baseline",
        "rounds": rounds,
        "seconds": seconds,
    }
    if out or not names:
        path = out or Path(__file__).parents[1] / "results.json"
        others = json.loads(path.read_text()) if path.exists() and not out else {}  # such as the figures for search
        path.write_text(json.dumps(others | results, indent=2) + "\n")


main()

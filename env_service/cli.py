"""The qagym-env command."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from env_service.catalog import Catalog
from env_service.engine import Capacity
from env_service.openenv.settings import FrontSettings, host_names
from env_service.server import serve
from qagym import __version__, datasets
from qagym.datasets.loader import Loaded, load_with_notes
from qagym.datasets.sources.folder import passed_over
from qagym.errors import DatasetError, InvalidInput, clean_text, listed, shown
from qagym.serving.logs import get_logger
from qagym.serving.options import PORT, option, service_options
from qagym.serving.settings import Settings
from qagym.tasks import all_tasks

_COUNT = click.IntRange(1)


@click.command("qagym-env")
@click.version_option(__version__)
@option("--http-port", type=PORT, help="Also serve the OpenEnv front and the playground on this port, usually 8000.")
@option("--default-task", default="fix_bboxes", help="What an OpenEnv reset that names no task plays.")
@option("--allow-host", "hosts", multiple=True, metavar="NAME", help="A public name that --http-port is reached by.")
@option("--fleet", default="", metavar="NAME", help="While NAME has several addresses, --http-port refuses /metrics.")
@option("--dataset", "named", multiple=True, metavar="NAME=PATH", help="Offer a file, or a hub data set, under NAME.")
@option("--data-dir", type=click.Path(exists=True, file_okay=False), help="Offer each data set in this folder.")
@option("--max-episodes", default=Capacity.episodes, type=_COUNT, help="Open episodes, for each worker.")
@option("--max-episode-mb", default=Capacity.megabytes, type=_COUNT, help="Memory for them, for each worker.")
@option(
    "--ready-mb",
    default=Capacity.ready_megabytes,
    type=_COUNT,
    help="Of that memory, the part for episodes that are ready to play. Past it, idle ones keep only their actions.",
)
@option("--max-streams", default=Capacity.sessions, type=_COUNT, help="Streams and WebSockets, for each worker.")
@option("--idle-seconds", default=Capacity.idle_seconds, type=click.FloatRange(0.1), help="Then an episode is dropped.")
@service_options(port=50051)
def main(
    settings: Settings,
    http_port: int | None,
    default_task: str,
    hosts: Sequence[str],
    fleet: str,
    named: Sequence[str],
    data_dir: str | None,
    max_episodes: int,
    max_episode_mb: int,
    ready_mb: int,
    max_streams: int,
    idle_seconds: float,
) -> None:
    """Serves episodes of every task over gRPC. Each setting also reads from QAGYM_<NAME>."""
    log = get_logger("env")
    front = None if http_port is None else _front(http_port, default_task, hosts, fleet)
    found, left_out = _load_folder(Path(data_dir)) if data_dir else ({}, {})
    found |= _load_named(named)
    for name, reason in left_out.items():
        log.warning("data set left out", dataset=name, reason=reason)
    warnings = {name: loaded.notes.sentences() for name, loaded in found.items() if loaded.notes}
    for name, sentences in warnings.items():
        # The runner that started a child shows them itself.
        (log.info if settings.child else log.warning)("data set warning", dataset=name, reason=" ".join(sentences))
    catalog = Catalog({name: loaded.dataset for name, loaded in found.items()}, warnings, left_out)
    capacity = Capacity(max_episodes, max_episode_mb, max_streams, idle_seconds, ready_mb)
    serve(settings, catalog, capacity, front, log)


def _front(port: int, default_task: str, hosts: Sequence[str], fleet: str) -> FrontSettings:
    if default_task not in all_tasks():
        raise InvalidInput(f"--default-task is {shown(default_task)}; use one of {listed(all_tasks())}")
    space = os.environ.get("SPACE_HOST", "")  # set by Hugging Face Spaces
    return FrontSettings(port, default_task, host_names(*hosts, space), in_space=bool(space), fleet=fleet)


def _load_named(pairs: Sequence[str]) -> dict[str, Loaded]:
    loaded: dict[str, Loaded] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or "?" in name:
            name, text = datasets.Source.parse(pair).name, pair
        if not name or not text or name in loaded:
            raise InvalidInput(f"--dataset {shown(pair)}: give NAME=PATH, with a different name each time")
        loaded[name] = load_with_notes(datasets.Source.parse(text))
    return loaded


def _load_folder(folder: Path) -> tuple[dict[str, Loaded], dict[str, str]]:
    """The data sets, and why each other entry is left out: a stray file must not keep the others from being served."""
    loaded: dict[str, Loaded] = {}
    left_out: dict[str, str] = {}
    for name, source in datasets.sources_in(folder).items():
        try:
            loaded[name] = load_with_notes(source)
        except DatasetError as error:
            left_out[name] = str(error)
    for name in map(clean_text, passed_over(folder)):
        left_out[name] = f"{name} is not named or laid out as any kind of data set; `qagym data` on it says more"
    return loaded, left_out

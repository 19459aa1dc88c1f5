"""Where the env service's time goes in the hard race: `python -m benchmarks.race.profile`.

It answers the race's commands in this process, so neither gRPC nor a client is counted.
"""

import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from traceback import walk_stack
from types import FrameType

import click

from benchmarks.race import recordings
from benchmarks.race.recordings import Recording
from benchmarks.race.servers import DATASET
from env_service.catalog import Catalog
from env_service.engine import Capacity, Engine
from env_service.grpc_front import GrpcFront
from qagym import datasets
from qagym.serving.collector import collect_seldom
from qagym.serving.logs import get_logger
from qagym.serving.loop import run
from qagym.serving.metrics import Metrics
from qagym.tasks.start import make_start
from qagym.v1.env_pb2 import Command, PlayRequest, Reset

_OPEN = 256
_SAMPLE_SECONDS = 0.0003
# A sample goes to the innermost of these functions that is on the stack.
_PARTS = {
    "judge": "matching an answer",
    "pose_and_begin": "making the problem",
    "reset": "the rest of a reset",
    "step": "the rest of a step",
}
_OTHER = "reading commands, and filling and encoding results"


class _Nobody:
    async def write(self, response: bytes) -> None:
        """The results are dropped."""


def _commands(episode_id: int, recording: Recording) -> Iterator[Command]:
    yield Command(episode_id=episode_id, reset=Reset(start=make_start(**recording.start), changes_only=True))
    yield from (Command(episode_id=episode_id, step=action) for action in recording.trajectory.actions)


def _requests(work: Sequence[Recording]) -> Iterator[bytes]:
    """Each has one command for every open episode."""
    waiting, playing = (_commands(*one) for one in enumerate(work)), list[Iterator[Command]]()
    while playing := [*playing, *islice(waiting, _OPEN - len(playing))]:
        turns = [(episode, command) for episode in playing if (command := next(episode, None))]
        playing = [episode for episode, _ in turns]
        yield PlayRequest(commands=[command for _, command in turns]).SerializeToString()


async def _profile(catalog: Catalog, requests: Sequence[bytes]) -> None:
    parts, lines = Counter[str](), Counter[str]()

    def sample(number: int, frame: FrameType | None) -> None:
        stack = [(one.f_code, line) for one, line in walk_stack(frame)]
        parts[next((_PARTS[code.co_name] for code, _ in stack if code.co_name in _PARTS), _OTHER)] += 1
        code, line = stack[0]
        lines[f"{Path(code.co_filename).name}, line {line or code.co_firstlineno}"] += 1  # a loop's jump has no line

    engine, log = Engine(catalog, Capacity(), Metrics(1)), get_logger()
    front = GrpcFront(engine, log)
    collect_seldom()
    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, _SAMPLE_SECONDS, _SAMPLE_SECONDS)
    with engine.session(log, shelves=True) as session:
        for wire in requests:
            await front._answer(session, PlayRequest.FromString(wire), _Nobody())
    signal.setitimer(signal.ITIMER_REAL, 0)
    for name, count in (*parts.most_common(), *lines.most_common(5)):
        print(f"{count / parts.total():6.1%}  {name}")


def _work(squad: str | None, answers: Path | None) -> list[bytes]:
    return list(_requests(recordings.text_qa(squad, answers) if squad else recordings.annotation(3000)))


@click.command()
@click.option("--squad", help="SQuAD v1.1 dev, to play text QA in place of annotation.")
@click.option("--answers", type=click.Path(exists=True, path_type=Path), help="JSON, by id. Else the baseline's.")
def main(squad: str | None, answers: Path | None) -> None:
    """Prints each part's share of the time, and then the five dearest lines."""
    with ProcessPoolExecutor(1) as elsewhere:  # recording here would warm the rules' memos
        requests = elsewhere.submit(_work, squad, answers).result()
    run(_profile(Catalog({DATASET: datasets.load(squad)} if squad else {}), requests))


if __name__ == "__main__":
    main()

"""A task's problems, played in this process or at an env service. Gymnasium, TRL and text_qa_env all stand on this.

Nothing is opened until it is needed, so an environment that has only been made can still cross a fork.
"""

import threading
import warnings
import weakref
from collections.abc import Mapping, Sequence
from inspect import currentframe
from os import PathLike
from traceback import walk_stack
from typing import TYPE_CHECKING, Any, TypeAlias

from qagym.access import Access
from qagym.datasets import Source, load
from qagym.datasets.holdout import undivided_warning
from qagym.errors import InvalidInput, shown
from qagym.tasks import Episode, Task, all_tasks, get_task, seeds, to_action
from qagym.tasks.data import Dataset, Divided, side_of
from qagym.tasks.listing import can_use, is_divided, offered, unfit
from qagym.tasks.start import PARTIAL, make_start, settled
from qagym.v1.episode_pb2 import SPLIT_TRAIN, Action, Start

if TYPE_CHECKING:
    from qagym.client import SyncEnvClient, SyncEpisode

AnyEpisode: TypeAlias = "Episode | SyncEpisode"


class FewProblemsWarning(UserWarning):
    """More problems were asked for than a list has."""


class UndividedWarning(UserWarning):
    """The train split of a data set that has no `?holdout=` is its test split too."""


class Problems:
    """The defaults, `train` and `strict`, are for feeding a trainer.

    `dataset` is a path or a hub name; with `address`, it is a name that the service has. `max_problems` keeps the
    first so many. `patience` is how many seconds to wait for a service that is down.
    """

    def __init__(
        self,
        task: str,
        *,
        dataset: Source | str | PathLike[str] | None = None,
        max_problems: int | None = None,
        split: str = "train",
        partial: str | None = None,
        rules_version: int | None = None,
        settings: Mapping[str, object] | None = None,
        address: str | None = None,
        access: Access | None = None,
        patience: float = 60.0,
    ) -> None:
        if partial is None and not (isinstance(settings, Mapping) and settings.get(PARTIAL.name)):
            partial = "strict"
        served = None if address is None else dataset
        shared = make_start(
            task, split=split, partial=partial, dataset=served, rules_version=rules_version, settings=settings
        )
        self.task = get_task(shared.task, None if rules_version is None else shared.rules_version)
        shared.rules_version = self.task.rules_version
        self._shared = settled(self.task, shared)
        if max_problems is not None and (type(max_problems) is not int or max_problems < 1):
            raise InvalidInput(f"the most problems to use is {shown(max_problems)}; give a whole number, 1 or more")
        self._cap = max_problems
        self._place: _Here | _Service
        if address is None:
            self._place = _Here(self.task, dataset, shared.split)
        else:
            self._place = _Service(self.task, str(dataset or ""), shared.split, address, access, patience)

    @property
    def size(self) -> int | None:
        """How many problems there are, or None if they are generated without limit."""
        return min(filter(None, (self._place.size(), self._cap)), default=None)

    def start(self, seed: object = None, index: object = None) -> Start:
        start = make_start(self.task.name, seed=seed, index=index)
        start.MergeFrom(self._shared)
        if self._cap and (size := self.size) and size != self._place.size():
            start.index = seeds.position(start, size)
        return start

    def open(self, seed: int | None = None, index: int | None = None) -> AnyEpisode:
        """Begins the problem that this seed and index name in every client."""
        return self.begin([self.start(seed, index)])[0]

    def begin(self, starts: Sequence[Start]) -> Sequence[AnyEpisode]:
        """An episode that is dropped before its end is freed, at a service too."""
        return self._place.begin(starts)

    def step(self, episodes: Sequence[AnyEpisode], replies: Sequence[object]) -> list[float]:
        """One step of each episode, in one batch. No reply raises: one that cannot be read is an invalid action."""
        return self._place.step(episodes, [to_action(self.task, reply) for reply in replies])

    def close(self) -> None:
        self._place.close()


class _Here:
    def __init__(self, task: Task, source: Source | str | PathLike[str] | None, split: int) -> None:
        self._task = task
        self._dataset: Dataset | None = None
        if source is not None:
            dataset = load(parsed := checked_source(source))
            if not can_use(task, dataset):
                able = [name for name, other in all_tasks().items() if can_use(other, dataset)]
                raise unfit(task, source, able)
            self._dataset = side_of(dataset, split)
            if not isinstance(dataset, Divided):
                _warn_of_training(parsed.name, split)

    def size(self) -> int | None:
        return self._task.size(self._dataset)

    def begin(self, starts: Sequence[Start]) -> list[Episode]:
        return [Episode.start(self._task, start, self._dataset) for start in starts]

    def step(self, episodes: Sequence[AnyEpisode], actions: Sequence[Action]) -> list[float]:
        return [episode.step(action) for episode, action in zip(episodes, actions, strict=True)]

    def close(self) -> None:
        """It holds only memory."""


class _Service:
    def __init__(
        self, task: Task, dataset: str, split: int, address: str, access: Access | None, patience: float
    ) -> None:
        if not isinstance(address, str):
            raise InvalidInput(f"address is {shown(address)}; give HOST:PORT, such as 127.0.0.1:50051")
        self._task = task
        self._dataset = dataset
        self._split = split
        self._address = address
        self._access = access
        self._patience = patience
        self._client: SyncEnvClient | None = None
        self._size: int | None = None

    def size(self) -> int | None:
        self._connect()
        return self._size

    def begin(self, starts: Sequence[Start]) -> list["SyncEpisode"]:
        return self._connect().reset_many(starts)

    def step(self, episodes: Sequence[Any], actions: Sequence[Action]) -> list[float]:
        return self._connect().step_many(episodes, actions)

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            self._closer.detach()
            client.close()

    def __getstate__(self) -> dict[str, Any]:
        if self._client:
            raise TypeError(f"an environment that is connected to {self._address} cannot be copied; close it first")
        return {name: value for name, value in vars(self).items() if name != "_closer"}

    def _connect(self) -> "SyncEnvClient":
        if self._client is None:
            from qagym.client import SyncEnvClient

            client = SyncEnvClient(self._address, access=self._access, patience=self._patience)
            try:
                task, service = self._task, f"the env service at {self._address}"
                listing = client.list_tasks()
                _, self._size = offered(listing, task.name, task.rules_version, self._dataset, service, self._split)
                if self._dataset and not is_divided(listing, self._dataset):
                    _warn_of_training(self._dataset, self._split)
            except BaseException:
                client.close()
                raise
            self._client = client
            self._closer = weakref.finalize(self, _close_soon, client)
            self._closer.atexit = False
        return self._client


def warn_of_few(problems: Problems, effect: str) -> None:
    size, split = problems.size, "train" if problems.start().split == SPLIT_TRAIN else "test"
    has = f"{problems.task.name} has only {size:,} problem{'s' * (size != 1)} in the {split} split"
    _warn_caller(FewProblemsWarning(f"{has}, so {effect}."))


def _warn_caller(warning: Warning) -> None:
    """It cites the nearest line outside qagym, however many of its layers lie between."""
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in walk_stack(currentframe()))
    warnings.warn(warning, stacklevel=next((at for at, name in enumerate(packages, 1) if name != "qagym"), 1))


def _warn_of_training(name: str, split: int) -> None:
    if split == SPLIT_TRAIN and (warning := undivided_warning(name)):
        _warn_caller(UndividedWarning(warning))


def checked_source(source: object) -> Source:
    if isinstance(source, Source):
        return source
    if not isinstance(source, str | PathLike):
        raise InvalidInput(f"the data set is {shown(source)}; give a path or a hub name, such as squad")
    return Source.parse(source)


def _close_soon(client: "SyncEnvClient") -> None:
    # The collector may run on the client's own thread, where waiting for the client would never end.
    threading.Thread(target=client.close, daemon=True).start()

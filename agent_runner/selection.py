"""Which problems a user asked for, checked against what the env service offers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from agent_runner.terminal import counted, say
from qagym.datasets import Source
from qagym.errors import InvalidInput, UnknownDataset, UnknownTask, listed, shown
from qagym.tasks import DEFAULT_TASKS, get_task
from qagym.tasks.start import SPLITS, make_start
from qagym.v1.env_pb2 import DatasetInfo, ListTasksResponse
from qagym.v1.episode_pb2 import Start

GENERATED_EPISODES = 20


@dataclass(frozen=True)
class Selection:
    """The flags of `qagym run` that choose problems. None is a flag that was not given."""

    tasks: Sequence[str]
    dataset: str | None
    config: str | None
    max_questions: int | None
    episodes: int | None
    seed: int
    split: str | None
    partial: str
    own_env: bool  # so `dataset` is for this command to load, and not a name that a service has

    def __post_init__(self) -> None:
        for name in self.tasks:
            get_task(name)
        if self.dataset is None and (self.config is not None or self.max_questions is not None):
            raise InvalidInput("--config and --max-questions need --dataset; --episodes shortens any run")
        source = self.source
        if self.config is not None and source is None:
            raise InvalidInput("--config cannot change the data at --env; start that service with the config you want")
        if self.split is not None and self.split not in SPLITS and not (source and source.on_hub):
            raise InvalidInput(f"--split is {shown(self.split)}; give {' or '.join(SPLITS)}, except for a hub data set")

    @property
    def source(self) -> Source | None:
        """The data set for this command's own env service to load."""
        if self.dataset is None or not self.own_env:
            return None
        source = Source.parse(self.dataset)
        return replace(
            source,
            split=(self.split or source.split or "validation") if source.on_hub else source.split,
            config=self.config or source.config,
            max_questions=self.max_questions or source.max_questions,
        )

    def resolve(self, listing: ListTasksResponse) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings that these flags come to at this service, and its rules versions and data digest."""
        offered = {task.name: task for task in listing.tasks}
        source, dataset = self.source, self._dataset(listing)
        usual = [name for name in offered if name in dataset.sizes] if dataset else DEFAULT_TASKS
        sizes = {}
        for name in self.tasks or usual:
            if name not in offered:
                raise UnknownTask(f"the env service has no task {shown(name)}; it has {listed(offered)}")
            get_task(name)  # agents read observations through the task's own code
            if dataset and name not in dataset.sizes:
                raise InvalidInput(f"{name} cannot use the data set {dataset.name}; it is for {listed(usual)}")
            size = dataset.sizes[name] if dataset else offered[name].size
            if self.max_questions and not self.own_env:
                size = min(size, self.max_questions)
            if size and self.episodes and self.episodes > size:
                say(f"{name} has {counted(size, 'problem')}, so --episodes {self.episodes} plays some more than once.")
            sizes[name] = self.episodes or size or GENERATED_EPISODES
        settings = {
            "tasks": list(sizes),
            "episodes": sizes,
            "dataset": dataset.name if dataset else None,
            "seed": self.seed,
            "split": (source.split if source and source.on_hub else self.split) or "test",
            "partial": self.partial,
        }
        versions = {name: offered[name].rules_version for name in sizes}
        return settings, {"rules_versions": versions, "dataset_digest": dataset.digest if dataset else None}

    def _dataset(self, listing: ListTasksResponse) -> DatasetInfo | None:
        if self.dataset is None:
            return None
        datasets = {dataset.name: dataset for dataset in listing.datasets}
        name = source.name if (source := self.source) else self.dataset
        if name not in datasets:
            raise UnknownDataset(
                f"the env service has no data set {shown(name)}; it has {listed(datasets)}. With --env, --dataset "
                "takes a name that the service was started with (qagym-env --dataset NAME=PATH), never a path"
            )
        return datasets[name]


def start_of(settings: dict[str, Any], task: str) -> Start:
    """The Start that a run's episodes of a task share, lacking only the index."""
    split = settings["split"] if settings["split"] in SPLITS else "test"
    return make_start(
        task, seed=settings["seed"], dataset=settings["dataset"], split=split, partial=settings["partial"]
    )

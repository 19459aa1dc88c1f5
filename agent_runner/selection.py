"""Which problems a user asked for, checked against what the env service offers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agent_runner.runs.manifest import DIVIDED, WARNINGS, Manifest
from agent_runner.terminal import counted, say
from qagym.datasets import Source
from qagym.datasets.holdout import undivided_warning
from qagym.datasets.sources.source import HOLDOUT, HUB, all_settings
from qagym.errors import InvalidInput, UnknownDataset, listed, shown
from qagym.tasks import DEFAULT_TASKS, Task, get_task
from qagym.tasks.listing import is_divided, offered, uses
from qagym.tasks.registry import GENERATED_EPISODES, presentation_of
from qagym.tasks.settings import check_for_dataset, values
from qagym.tasks.start import PARTIAL, SPLITS, make_start
from qagym.v1.env_pb2 import DatasetInfo, ListTasksResponse
from qagym.v1.episode_pb2 import SPLIT_TEST, SPLIT_TRAIN, Start

_UNFAIR = "which may not be like the rest. For a score that stands for the whole, use --sample instead."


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
    partial: str | None
    own_env: bool  # so `dataset` is for this command to load, and not a name that a service has
    rules_version: int | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    sample: int | None = None

    def __post_init__(self) -> None:
        for name in self.tasks:
            get_task(name, self.rules_version)
        if self.sample is not None and self.episodes is not None:
            raise InvalidInput("--sample and --episodes both say how many problems to play; give one of them")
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
        usual = "validation" if source.location in HUB else None  # any other repository may lack that split
        hubs = None if HOLDOUT in source.settings and self.split in SPLITS else self.split  # else it names a side
        return replace(
            source,
            split=(hubs or source.split or usual) if source.on_hub else source.split,
            config=self.config or source.config,
            max_questions=self.max_questions or source.max_questions,
        )

    def resolve(
        self,
        listing: ListTasksResponse,
        begun_with: Mapping[str, int] | None = None,
        tell: Callable[[str], object] = say,
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings that these flags come to at this service, and its rules versions and data digest.

        A run that is resumed keeps the versions that it was `begun_with`, so that the same command goes on with it.
        """
        source, dataset = self.source, self._dataset(listing)
        usual = [task.name for task in listing.tasks if task.name in dataset.sizes] if dataset else DEFAULT_TASKS
        divided = dataset is not None and is_divided(listing, dataset.name)
        split = (source.split if source and source.on_hub and not divided else self.split) or "test"
        split = "test" if divided and split not in SPLITS else split
        side = SPLITS.get(split, SPLIT_TEST)
        tasks, sizes, lists, sampled = [], {}, {}, {}
        for name in dict.fromkeys(self.tasks or usual):
            version = (begun_with or {}).get(name) if self.rules_version is None else self.rules_version
            task, count = offered(listing, name, version, dataset.name if dataset else "", split=side)
            tasks.append(task)
            lists[name] = size = count or 0
            if self.max_questions and not self.own_env:
                size = min(size, self.max_questions)
            sizes[name] = self.episodes or min(filter(None, (size, self.sample)), default=GENERATED_EPISODES)
            if self.sample and sizes[name] < size:
                sampled[name] = size
        own = dealt(tasks, self.settings)
        for task in tasks if dataset else ():
            check_for_dataset(task.setting_types, self.settings)
        settings: dict[str, Any] = {
            "tasks": list(sizes),
            "episodes": sizes,
            "dataset": dataset.name if dataset else None,
            "seed": self.seed,
            "split": split,
            "partial": chosen_partial(self.partial, self.settings) or PARTIAL.default,
        }
        if divided:
            settings[DIVIDED] = True
        elif dataset and side == SPLIT_TRAIN and (warning := undivided_warning(dataset.name)):
            tell(f"Warning: {warning}")
        if sampled:
            settings["sampled_from"] = sampled
        for name in uses(listing, dataset.name) if dataset and not self.tasks else ():
            if name not in sizes and (other := presentation_of(name, None)) and other.as_labelled is not None:
                tell(f"No task was named, so the agent is not shown the data set's photos. For that, run {name}.")
        for remark in self._remarks(sizes, lists):
            tell(remark)
        if changed := {task.name: found for task in tasks if (found := _beyond_defaults(task, own[task.name]))}:
            settings["task_settings"] = changed
        versions = {task.name: task.rules_version for task in tasks}
        pins: dict[str, Any] = {"rules_versions": versions, "dataset_digest": dataset.digest if dataset else None}
        warnings = _warnings(dataset, list(sizes)) if dataset else []
        return settings, pins | ({WARNINGS: warnings} if warnings else {})

    def _remarks(self, sizes: Mapping[str, int], lists: Mapping[str, int]) -> Iterator[str]:
        """On what is played of each task's list. A generated task's has the size 0."""
        cap = source.max_questions if (source := self.source) else self.max_questions
        if cap and any(size >= cap if self.own_env else size > cap for size in lists.values()):
            yield f"Warning: --max-questions {cap} keeps only the start of the data set, {_UNFAIR}"
        for name, size in lists.items():
            if self.episodes and self.episodes < size:
                yield f"Warning: {name} plays only the first {sizes[name]:,} of its {size:,} problems, {_UNFAIR}"
            elif self.episodes and 0 < size < self.episodes:
                yield f"{name} has {counted(size, 'problem')}, so --episodes {self.episodes} plays some more than once."
            elif self.sample and 0 < size < self.sample:
                yield f"{name} has only {counted(size, 'problem')}, so --sample {self.sample} plays them all."

    def _dataset(self, listing: ListTasksResponse) -> DatasetInfo | None:
        if self.dataset is None:
            return None
        datasets = {dataset.name: dataset for dataset in listing.datasets}
        name = source.name if (source := self.source) else self.dataset
        if name not in datasets and name in listing.left_out:
            raise UnknownDataset(f"the env service left out {shown(name)}: {listing.left_out[name]}")
        if name not in datasets:
            raise UnknownDataset(
                f"the env service has no data set {shown(name)}; it has {listed(datasets)}. With --env, --dataset "
                "takes a name that the service was started with (qagym-env --dataset NAME=PATH), never a path"
            )
        return datasets[name]


def _warnings(dataset: DatasetInfo, tasks: Sequence[str]) -> list[str]:
    own = dataset.task_warnings
    told = (sentence for task in tasks for sentence in (own[task].sentences if task in own else dataset.warnings))
    return [*dict.fromkeys(told), *filter(None, map(dataset.caveats.get, tasks))]


def dealt(tasks: Sequence[Task], given: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Each task's share of the settings, read. One that no task has is refused."""
    declared = list({setting.name: setting for task in tasks for setting in task.setting_types}.values())
    unknown = {name: text for name, text in given.items() if all(name != setting.name for setting in declared)}
    if key := next((name for name in unknown if name in all_settings()), None):
        raise InvalidInput(f"{key} is a data set's setting, not a task's; write --dataset 'PATH?{key}=...'")
    one = len(tasks) == 1
    values(
        declared, unknown, f"{tasks[0].name}, rules version {tasks[0].rules_version}," if one else "this set of tasks"
    )
    return {
        task.name: {
            setting.name: setting.read(given[setting.name]) for setting in task.setting_types if setting.name in given
        }
        for task in tasks
    }


def chosen_partial(flag: str | None, settings: Mapping[str, str]) -> str | None:
    """`--partial RULE` and `--set partial=RULE` are one setting."""
    rule = settings.get(PARTIAL.name, flag)
    if flag not in (None, rule):
        raise InvalidInput(f"--partial is {flag}, and --set makes it {shown(rule)}; give it once")
    return rule


def _beyond_defaults(task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    """A setting at its default is the same as none. `partial` has a place of its own in a run."""
    defaults = {setting.name: setting.default for setting in task.setting_types}
    return {name: given[name] for name in sorted(given) if given[name] != defaults[name] and name != PARTIAL.name}


def start_of(manifest: Manifest, task: str) -> Start:
    """The Start that a run's episodes of a task share, lacking only the index."""
    settings = manifest["settings"]
    return make_start(
        task,
        seed=settings["seed"],
        dataset=settings["dataset"],
        split=settings["split"] if settings["split"] in SPLITS else "test",
        partial=settings["partial"],
        rules_version=manifest["rules_versions"][task],
        settings=settings.get("task_settings", {}).get(task),
    )


def warn_of_dataset(manifest: Manifest) -> None:
    for sentence in manifest.get(WARNINGS, ()):
        say(f"Warning about the data set {manifest['settings']['dataset']}. {sentence}")

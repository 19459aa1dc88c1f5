"""The tasks as ListTasks describes them: made from those that are installed, and read by a client."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from qagym.errors import InvalidInput, UnknownDataset, UnknownTask, UnknownVersion, listed, shown
from qagym.tasks.data import Dataset, Divided, side_of
from qagym.tasks.registry import all_tasks, get_task, rules_versions
from qagym.tasks.settings import described
from qagym.tasks.task import Task
from qagym.v1.env_pb2 import ListTasksResponse, RulesInfo, TaskInfo
from qagym.v1.episode_pb2 import SPLIT_TEST, SPLIT_TRAIN

# After a divided data set's name in `dataset_sizes`, for its train side. No data set's own name has a question mark.
_TRAIN_SIDE = "?split=train"


def task_infos(datasets: Mapping[str, Dataset]) -> list[TaskInfo]:
    return [
        TaskInfo(
            name=name,
            description=newest.description,
            rules_version=newest.rules_version,
            max_steps=newest.max_steps,
            size=newest.size(None),
            versions=[_rules_info(task, datasets) for task in rules_versions(name).values()],
        )
        for name, newest in all_tasks().items()
    ]


def _rules_info(task: Task, datasets: Mapping[str, Dataset]) -> RulesInfo:
    return RulesInfo(
        rules_version=task.rules_version,
        max_steps=task.max_steps,
        size=task.size(None),
        dataset_sizes=dict(_sizes(task, datasets)),
        settings=[setting.info() for setting in task.setting_types],
    )


def _sizes(task: Task, datasets: Mapping[str, Dataset]) -> Iterator[tuple[str, int]]:
    for name, dataset in datasets.items():
        if can_use(task, dataset):
            yield name, task.size(side_of(dataset)) or 0
            if isinstance(dataset, Divided):
                yield name + _TRAIN_SIDE, task.size(dataset.train) or 0


def can_use(task: Task, dataset: Dataset) -> bool:
    """Of a divided one, it must accept both sides."""
    return task.accepts(side_of(dataset)) and task.accepts(side_of(dataset, SPLIT_TRAIN))


def is_divided(listing: ListTasksResponse, dataset: str) -> bool:
    return any(dataset + _TRAIN_SIDE in rules.dataset_sizes for info in listing.tasks for rules in info.versions)


def task_facts(info: TaskInfo) -> dict[str, Any]:
    """As JSON values. The settings are those of the newest version."""
    versions = [{"rules_version": rules.rules_version, **_limits(rules)} for rules in info.versions]
    newest = versions[-1] if versions else {"settings": []}
    own = {"description": info.description, "rules_version": info.rules_version, "max_steps": info.max_steps}
    return own | {"size": _size(info), "settings": newest["settings"], "versions": versions}


def _limits(rules: RulesInfo) -> dict[str, Any]:
    return {"max_steps": rules.max_steps, "size": _size(rules), "settings": list(map(described, rules.settings))}


def _size(info: TaskInfo | RulesInfo) -> int | None:
    return info.size if info.HasField("size") else None


def unfit(task: Task, dataset: object, able: Iterable[str]) -> InvalidInput:
    advice = f". {task.name} takes {task.takes}" if task.takes else ""
    return InvalidInput(f"{task.name} cannot use the data set {dataset}; it is for {listed(list(able))}{advice}")


def offered(
    listing: ListTasksResponse,
    name: str,
    rules_version: int | None,
    dataset: str,
    service: str = "the env service",
    split: int = SPLIT_TEST,
) -> tuple[Task, int | None]:
    """The rules to play at a service, and how many problems they have there: None if there is no limit.

    Without a `rules_version` they are the newest that both sides have, since agents read through a task's own code.
    """
    info = next((info for info in listing.tasks if info.name == name), None)
    if info is None:
        raise UnknownTask(f"{service} has no task {shown(name)}; it has {listed([t.name for t in listing.tasks])}")
    here, there = rules_versions(name), {rules.rules_version: rules for rules in _versions(listing, info)}
    if not here:
        raise UnknownTask(f"{service} has the task {shown(name)}, but it is not installed here; install its package")
    get_task(name, rules_version)
    wanted = max(here.keys() & there.keys(), default=None) if rules_version is None else rules_version
    if wanted not in here or wanted not in there:
        raise UnknownVersion(
            f"{name} has rules version {listed(there)} at {service}, and {listed(here)} here"
            + ("; upgrade the older one" if rules_version is None else f"; {rules_version} is not among both")
        )
    sizes = there[wanted].dataset_sizes
    if not dataset:
        return here[wanted], _size(there[wanted])
    if dataset in sizes:
        return here[wanted], sizes.get(dataset + _TRAIN_SIDE * (split == SPLIT_TRAIN), sizes[dataset])
    if any(other.name == dataset for other in listing.datasets):
        raise unfit(here[wanted], dataset, uses(listing, dataset))
    names = sorted(one for one in sizes if not one.endswith(_TRAIN_SIDE))
    raise UnknownDataset(
        f"{service} has no data set {shown(dataset)} for {name}; it has {listed(names)} "
        "(add one with qagym-env --dataset NAME=PATH)"
    )


def uses(listing: ListTasksResponse, dataset: str) -> dict[str, int]:
    """Every task whose newest rules can use a data set, even if only when named, and how many problems it gives."""
    sizes = {info.name: _versions(listing, info)[-1].dataset_sizes for info in listing.tasks}
    return {name: sizes[name][dataset] for name in sorted(sizes) if dataset in sizes[name]}


def _versions(listing: ListTasksResponse, info: TaskInfo) -> Sequence[RulesInfo]:
    """A service of release 1.0 lists no versions, and plays only its newest."""
    if info.versions:
        return info.versions
    sizes = {dataset.name: dataset.sizes[info.name] for dataset in listing.datasets if info.name in dataset.sizes}
    return [RulesInfo(rules_version=info.rules_version, size=_size(info), dataset_sizes=sizes)]

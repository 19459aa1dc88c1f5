"""The tasks and data sets that this service offers, and the episode that a Start names among them."""

from collections.abc import Mapping

from qagym.datasets import digest
from qagym.errors import InvalidInput, Mismatch, UnknownDataset, UnknownTask, listed, shown
from qagym.tasks import Episode, Task, all_tasks, get_task
from qagym.tasks.data import Dataset
from qagym.v1.env_pb2 import DatasetInfo, ListTasksResponse, TaskInfo
from qagym.v1.episode_pb2 import Split, Start
from qagym.v1.text_qa_pb2 import PartialRule

_SPLITS = frozenset(Split.values())
_PARTIAL_RULES = frozenset(PartialRule.values())


class Catalog:
    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        tasks = all_tasks().values()
        self._datasets = {name: (dataset, _dataset_info(name, dataset)) for name, dataset in datasets.items()}
        self._listed = {task.name for task in tasks if task.size(None) is not None}
        self.listing = ListTasksResponse(
            tasks=[_task_info(task) for task in tasks], datasets=[info for _, info in self._datasets.values()]
        )

    def begin(self, start: Start) -> Episode:
        pinned = start.HasField("rules_version")
        try:
            task = get_task(start.task)
        except UnknownTask as error:
            raise Mismatch(str(error)) if pinned else error from None
        if pinned and start.rules_version != task.rules_version:
            raise Mismatch(
                f"this replica has {task.name} rules version {task.rules_version}, not {start.rules_version}"
            )
        if start.split not in _SPLITS:
            raise InvalidInput(f"split is {start.split}; use one of {listed(Split.keys())}")
        if start.partial not in _PARTIAL_RULES:
            raise InvalidInput(f"partial is {start.partial}; use one of {listed(PartialRule.keys())}")
        return Episode.start(task, start, self._dataset(task, start) if start.dataset else None)

    def is_listed(self, start: Start) -> bool:
        """Whether a valid start names one of a list of problems, and not a generated one."""
        return bool(start.dataset) or start.task in self._listed

    def _dataset(self, task: Task, start: Start) -> Dataset:
        wanted = start.dataset_digest
        found = self._datasets.get(start.dataset)
        if found is None:
            raise (Mismatch if wanted else UnknownDataset)(
                f"there is no data set {shown(start.dataset)}; this service has {listed(self._datasets)} "
                "(add one with --dataset NAME=PATH)"
            )
        dataset, info = found
        if wanted and wanted != info.digest:
            raise Mismatch(f"this replica's data set {info.name} has the digest {info.digest}, not {shown(wanted)}")
        if not task.accepts(dataset):
            raise InvalidInput(
                f"{task.name} cannot use the data set {info.name}; it is for {listed(sorted(info.sizes))}"
            )
        return dataset


def _task_info(task: Task) -> TaskInfo:
    return TaskInfo(
        name=task.name,
        description=task.description,
        rules_version=task.rules_version,
        max_steps=task.max_steps,
        size=task.size(None),
    )


def _dataset_info(name: str, dataset: Dataset) -> DatasetInfo:
    sizes = {task.name: task.size(dataset) or 0 for task in all_tasks().values() if task.accepts(dataset)}
    return DatasetInfo(name=name, digest=digest(dataset), sizes=sizes)

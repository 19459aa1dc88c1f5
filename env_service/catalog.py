"""The tasks and data sets that this service offers, and the episode that a Start names among them."""

from collections.abc import Mapping, Sequence

from qagym.datasets import digest
from qagym.errors import Mismatch, UnknownDataset, listed, shown
from qagym.tasks import Episode, Presentation, Task, all_tasks, get_task
from qagym.tasks.data import Dataset, Divided, side_of
from qagym.tasks.listing import can_use, task_infos, unfit, uses
from qagym.tasks.registry import every_version, find_task, rules_versions, usual_tasks
from qagym.v1.env_pb2 import DatasetInfo, ListTasksResponse, Warnings
from qagym.v1.episode_pb2 import Start


class Catalog:
    def __init__(
        self,
        datasets: Mapping[str, Dataset],
        warnings: Mapping[str, Sequence[str]] | None = None,
        left_out: Mapping[str, str] | None = None,
    ) -> None:
        self._datasets = {
            name: (dataset, _dataset_info(name, dataset, (warnings or {}).get(name, ())))
            for name, dataset in datasets.items()
        }
        self._listed = {task.name for task in every_version() if task.size(None) is not None}
        self._presentations: dict[tuple[str, int], Presentation] = {}
        self.listing = ListTasksResponse(
            tasks=task_infos(datasets), datasets=[info for _, info in self._datasets.values()], left_out=left_out
        )

    def begin(self, start: Start) -> tuple[Episode, Mapping[str, str]]:
        """With its problem's tags."""
        task = _pinned(start) if start.HasField("rules_version") else get_task(start.task)
        dataset = self._dataset(task, start) if start.dataset else None
        episode = Episode.start(task, start, dataset)
        key = task.name, task.rules_version
        presentation = self._presentations.get(key) or self._presentations.setdefault(key, task.presentation())
        return episode, presentation.tags(episode.trajectory.problem, dataset)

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
        if not can_use(task, dataset):
            raise unfit(task, info.name, uses(self.listing, info.name))
        return side_of(dataset, start.split)


def _pinned(start: Start) -> Task:
    """Another replica may have what this one lacks."""
    task = find_task(start.task, start.rules_version)
    if task is not None:
        return task
    if versions := rules_versions(start.task):
        raise Mismatch(f"this replica has {start.task} rules version {listed(versions)}, not {start.rules_version}")
    raise Mismatch(f"there is no task {shown(start.task)}; the tasks are {listed(all_tasks())}")


def _dataset_info(name: str, dataset: Dataset, warnings: Sequence[str]) -> DatasetInfo:
    """Of a divided one, the sizes are the test side's, and the warnings are about the whole."""
    whole = dataset.whole if isinstance(dataset, Divided) else dataset
    sizes = {task.name: task.size(side_of(dataset)) or 0 for task in usual_tasks(whole) if can_use(task, dataset)}
    accepting = [task for task in all_tasks().values() if can_use(task, dataset)]
    caveats = {task.name: caveat for task in accepting if (caveat := task.caveat(whole))}
    own = {task.name: Warnings(sentences=told) for task in accepting if (told := task.warnings(whole)) is not None}
    return DatasetInfo(
        name=name, digest=digest(dataset), sizes=sizes, warnings=warnings, caveats=caveats, task_warnings=own
    )

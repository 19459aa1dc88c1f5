"""Finds tasks by name: the built-in ones, and those that other packages register.

A package registers an entry point in the group `qagym.tasks` that names a task or a list of tasks. One name
may have several rules versions. Any can be played, the highest by default, and a trajectory is graded by its own.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from qagym.errors import InvalidInput, UnknownTask, UnknownVersion, listed, shown
from qagym.tasks import annotation, search_qa, text_qa
from qagym.tasks.annotation import photos
from qagym.tasks.data import Dataset
from qagym.tasks.presentation import Presentation
from qagym.tasks.task import Task

BUILT_IN: tuple[Task, ...] = (*text_qa.TASKS, *annotation.TASKS, *search_qa.TASKS, *photos.TASKS)
DEFAULT_TASKS = ("text_qa_easy", "text_qa_medium", "text_qa_hard", "fix_bboxes", "fix_classes", "batch_audit")
GENERATED_EPISODES = 20  # of a task that makes problems without limit, unless a run says how many

_PARTS = ("name", "description", "rules_version", "max_steps", "action_types")


@cache
def all_tasks() -> dict[str, Task]:
    """Every task at its newest rules version, by name."""
    return {name: versions[max(versions)] for name, versions in _versions().items()}


def get_task(name: str, rules_version: int | None = None) -> Task:
    task = all_tasks().get(name)
    if task is None:
        raise UnknownTask(f"there is no task {shown(name)}; the tasks are {listed(all_tasks())}")
    if rules_version is None or rules_version == task.rules_version:
        return task
    versions = rules_versions(name)
    if rules_version not in versions:
        raise UnknownVersion(
            f"{name} has no rules version {rules_version} here, only {listed(versions)}; "
            "use one of those, or a release that has it"
        )
    return versions[rules_version]


def usual_tasks(dataset: Dataset) -> list[Task]:
    """Those that play a data set when none is named."""
    able = [task for task in all_tasks().values() if task.accepts(dataset)]
    highest = max((task.claim(dataset) for task in able), default=0)
    return [task for task in able if task.claim(dataset) == highest]


def find_task(name: str, rules_version: int) -> Task | None:
    return rules_versions(name).get(rules_version)


def presentation_of(name: str, rules_version: int | None) -> Presentation | None:
    """For showing what was stored: by the newest rules if those are not here, and None if the task is not."""
    task = find_task(name, rules_version or 0) or all_tasks().get(name)
    return task.presentation() if task else None


def rules_versions(name: str) -> Mapping[int, Task]:
    """A task at each of its versions, oldest first. Empty for an unknown name."""
    return _versions().get(name, {})


def every_version() -> list[Task]:
    return [task for versions in _versions().values() for task in versions.values()]


@cache
def _versions() -> dict[str, dict[int, Task]]:
    found: dict[str, dict[int, Task]] = {}
    for task in (*BUILT_IN, *_registered()):
        if found.setdefault(task.name, {}).setdefault(task.rules_version, task) is not task:
            raise InvalidInput(f"two tasks are named {task.name}, rules version {task.rules_version}; rename one")
    return {name: dict(sorted(versions.items())) for name, versions in found.items()}


def registered(group: str, noun: str, parts: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Each object that an entry point in `group` names, alone or in a list, after that entry point's text."""
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        try:
            loaded = entry.load()
        except Exception as error:
            raise InvalidInput(
                f"the {noun} entry point {entry.name} = {entry.value} failed to load ({error!r}); "
                "fix or uninstall its package"
            ) from error
        for found in loaded if isinstance(loaded, list | tuple) else [loaded]:
            lacking = [part for part in parts if not hasattr(found, part)]
            if isinstance(found, type) or lacking:
                fault = (
                    f"has no {listed(lacking)}"
                    if lacking
                    else f"is a class; give an instance, as in My{noun.title()}()"
                )
                raise InvalidInput(f"the {noun} {shown(found)} of the entry point {entry.value} {fault}")
            yield entry.value, found


def _registered() -> Iterable[Task]:
    for origin, task in registered("qagym.tasks", "task", _PARTS):
        if any(task.name == built_in.name for built_in in BUILT_IN):
            raise InvalidInput(f"the entry point {origin} takes the built-in name {task.name}; rename it")
        yield task if Task in type(task).__mro__ else _Completed(task)  # type: ignore[abstract]


class _Completed(Task):
    """A task that has the parts of `Task` without inheriting from it, with the defaults for those that it lacks."""

    def __init__(self, task: object) -> None:
        for part in (*_PARTS, *(name for name in dir(Task) if not name.startswith("_"))):
            if hasattr(task, part):
                setattr(self, part, getattr(task, part))

"""Finds tasks by name: the built-in ones, and those that other packages register.

A package registers an entry point in the group `qagym.tasks` that names a task or a list of tasks. One name
may have several rules versions. New problems use the highest, and a trajectory is graded by its own.
"""

from collections.abc import Iterable
from functools import cache

from qagym.errors import InvalidInput, UnknownTask, UnknownVersion, listed, shown
from qagym.tasks import annotation, text_qa
from qagym.tasks.task import Task

BUILT_IN: tuple[Task, ...] = (*text_qa.TASKS, *annotation.TASKS)
DEFAULT_TASKS = ("text_qa_easy", "text_qa_medium", "text_qa_hard", "fix_bboxes", "fix_classes", "batch_audit")

_PARTS = ("name", "description", "rules_version", "max_steps", "action_types")


@cache
def all_tasks() -> dict[str, Task]:
    """Every task at its current rules version, by name."""
    return {name: versions[max(versions)] for name, versions in _versions().items()}


def get_task(name: str, rules_version: int | None = None) -> Task:
    task = all_tasks().get(name)
    if task is None:
        raise UnknownTask(f"there is no task {shown(name)}; the tasks are {listed(all_tasks())}")
    if rules_version is None or rules_version == task.rules_version:
        return task
    versions = _versions()[name]
    if rules_version not in versions:
        raise UnknownVersion(
            f"{name} has no rules version {rules_version} here, only {listed(sorted(versions))}; "
            "grade it with the release that made it, or a later one"
        )
    return versions[rules_version]


@cache
def _versions() -> dict[str, dict[int, Task]]:
    found: dict[str, dict[int, Task]] = {}
    for task in (*BUILT_IN, *_registered()):
        if found.setdefault(task.name, {}).setdefault(task.rules_version, task) is not task:
            raise InvalidInput(f"two tasks are named {task.name}, rules version {task.rules_version}; rename one")
    return found


def _registered() -> Iterable[Task]:
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group="qagym.tasks"), key=lambda entry: entry.name):
        try:
            loaded = entry.load()
        except Exception as error:
            raise InvalidInput(
                f"the task entry point {entry.name} = {entry.value} failed to load ({error!r}); "
                "fix or uninstall its package"
            ) from error
        for task in loaded if isinstance(loaded, list | tuple) else [loaded]:
            lacking = [part for part in _PARTS if not hasattr(task, part)]
            if isinstance(task, type) or lacking:
                fault = "is a class; give an instance, as in MyTask()" if not lacking else f"has no {listed(lacking)}"
                raise InvalidInput(f"the task {shown(task)} of the entry point {entry.value} {fault}")
            if any(task.name == built_in.name for built_in in BUILT_IN):
                raise InvalidInput(f"the entry point {entry.value} takes the built-in name {task.name}; rename it")
            yield task

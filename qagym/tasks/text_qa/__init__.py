from qagym.tasks.task import Task

TASKS: tuple[Task, ...] = ()

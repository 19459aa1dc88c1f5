"""Annotation review: fix flawed bounding boxes from a description of the scene. See docs/annotation.md.

A problem is posed from true scenes (`street` or `imported`), which `flaws` spoils and `description` puts into
words. `review` plays it, and `matching` gives its quality.
"""

from qagym.tasks.annotation.levels import LEVELS
from qagym.tasks.annotation.task import AnnotationTask
from qagym.tasks.task import Task

TASKS: tuple[Task, ...] = tuple(AnnotationTask(level) for level in LEVELS)

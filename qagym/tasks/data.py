"""Data sets as the rules see them: loaded, checked and free of any file format."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from qagym.v1 import text_qa_pb2


class Question(NamedTuple):
    source_id: str
    question: str
    context: str
    answers: tuple[str, ...]  # empty if the question is unanswerable


@dataclass(frozen=True)
class QuestionSet:
    questions: tuple[Question, ...]
    metric: "text_qa_pb2.OfficialMetric.ValueType" = text_qa_pb2.OFFICIAL_METRIC_SQUAD_V1


class TrueObject(NamedTuple):
    """A box in whole pixels, inside its image and at least one pixel each way."""

    class_label: str
    x: int
    y: int
    w: int
    h: int


class TrueScene(NamedTuple):
    source_id: str
    width: int
    height: int
    objects: tuple[TrueObject, ...]  # 1 to MAX_OBJECTS


MAX_OBJECTS = 12


@dataclass(frozen=True)
class SceneSet:
    scenes: tuple[TrueScene, ...]
    # Every class, in groups of look-alikes. Classes with no supercategory share one group.
    # A name is one line of text, and stands in exactly one group.
    class_groups: tuple[tuple[str, ...], ...]


Dataset: TypeAlias = QuestionSet | SceneSet

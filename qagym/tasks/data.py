"""Data sets as the rules see them: loaded, checked and free of any file format."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias, runtime_checkable

from qagym.tasks.corpus import Corpus, Library
from qagym.v1 import text_qa_pb2
from qagym.v1.episode_pb2 import SPLIT_TEST, SPLIT_TRAIN

if TYPE_CHECKING:
    from qagym.tasks.album import Album

# Whose official scorer a set of questions is measured by.
Metric: TypeAlias = "text_qa_pb2.OfficialMetric.ValueType"
SQUAD_V1 = text_qa_pb2.OFFICIAL_METRIC_SQUAD_V1
SQUAD_V2 = text_qa_pb2.OFFICIAL_METRIC_SQUAD_V2  # the only one under which a question may be unanswerable
TRIVIA_QA = text_qa_pb2.OFFICIAL_METRIC_TRIVIA_QA


@runtime_checkable
class Dataset(Protocol):
    """Any kind of data set. A task says which it takes, in `Task.accepts`."""

    def digest(self) -> str:
        """A hash of all that problems are made from, with no trace of the file's name, format or encoding."""


@dataclass(frozen=True)
class Divided:
    """A data set with a holdout. A start's split chooses a side, and a task sees only that."""

    whole: Dataset
    train: Dataset
    test: Dataset

    def digest(self) -> str:
        return hashlib.sha256(f"divided {self.train.digest()} {self.test.digest()}".encode()).hexdigest()[:32]


def side_of(dataset: Dataset, split: int = SPLIT_TEST) -> Dataset:
    if type(dataset) is not Divided:
        return dataset
    return dataset.train if split == SPLIT_TRAIN else dataset.test


class Question(NamedTuple):
    source_id: str
    question: str
    context: str
    answers: tuple[str, ...]  # empty if the question is unanswerable


@dataclass(frozen=True)
class QuestionSet:
    questions: tuple[Question, ...]
    metric: Metric = SQUAD_V1
    # Each question's other short columns, to slice results by, or none at all. No problem or digest depends on them.
    tags: tuple[Mapping[str, str], ...] = field(default=(), compare=False, repr=False)
    # What the questions are searched over. Without one, each context is a passage.
    library: Library | None = field(default=None, compare=False, repr=False)

    def tags_of(self, position: int) -> Mapping[str, str]:
        return self.tags[position] if self.tags else {}

    @property
    def corpus(self) -> Corpus | None:
        """The one that `?corpus=` gave, or else the contexts, pooled at the first search. None if there are none."""
        return self._library.corpus

    @property
    def own_corpus(self) -> bool:
        return self._library.own

    @property
    def searchable(self) -> Sequence[int]:
        """The positions to play by search: all but questions that are unanswerable only from their own context."""
        return self._library.searchable

    def supporting_of(self, position: int) -> tuple[str, ...] | None:
        """Ids in the corpus, or None where the file names none. Raises DatasetError for one that the pool lacks."""
        return self._library.supporting_of(position)

    @cached_property
    def _library(self) -> Library:
        from qagym.search.pool import Pool

        return self.library or Pool(self.questions, self.tags)

    def digest(self) -> str:
        total = hashlib.sha256(b"questions %d" % self.metric)
        context, context_hash = None, b""
        for question in self.questions:
            if question.context != context:  # neighbours often share a passage
                context, context_hash = question.context, hashlib.sha256(_bytes(question.context)).digest()
            # UTF-8 never holds the bytes FE and FF, so no text can pass for a separator.
            texts = map(_bytes, (question.source_id, question.question, *question.answers))
            total.update(b"\xfe" + context_hash + b"\xff".join(texts))
        total.update(self.library.digest().encode() if self.library else b"")
        return total.hexdigest()[:32]


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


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
    # Each scene's image, as its labels name it, for people to find it by. No problem holds one.
    file_names: tuple[str, ...] = field(default=(), compare=False)
    # The same labels whole, with their photos, where those are at hand.
    album: "Album | None" = field(default=None, compare=False, repr=False)
    album_digest: str = ""  # of all its labels, if it was asked for
    # The loader's warnings are about the album if it was asked for, and else about the scenes. These are the other's.
    scene_warnings: tuple[str, ...] | None = field(default=None, compare=False, repr=False)
    album_warnings: tuple[str, ...] | None = field(default=None, compare=False, repr=False)

    def digest(self) -> str:
        text = json.dumps(["scenes", self.class_groups, self.scenes]) + self.album_digest
        return hashlib.sha256(text.encode()).hexdigest()[:32]

"""Divides questions by their passages, so that no passage is asked about, or shown, on both sides."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from qagym.datasets.corpora.library import OwnLibrary
from qagym.datasets.holdout import Holdout
from qagym.search.pool import Pool
from qagym.tasks.corpus import Corpus
from qagym.tasks.data import Question, QuestionSet

_COPIES = 3  # a question that has one answer in more contexts than this is a form, such as "Is the review kind?"


def divide_questions(dataset: QuestionSet, holdout: Holdout) -> tuple[QuestionSet, QuestionSet]:
    library = dataset.library
    assert isinstance(library, Pool | OwnLibrary)
    train, test = holdout.sides(_marked(dataset.questions, library), "question")
    return _side(dataset, library, train), _side(dataset, library, test)


def _marked(questions: Sequence[Question], library: Pool | OwnLibrary) -> Iterator[tuple[str, list[str]]]:
    """A passage that it rests on comes first, or else its context, or else the question itself."""
    pool = library if isinstance(library, Pool) else library.pool
    citing = set(library.searchable if library.own else ())
    copies = Counter(map(_asked, questions))
    for position, question in enumerate(questions):
        passages = [(_folded(passage.text or passage.title), rests) for passage, rests in pool.passages_of(position)]
        cited = sorted(library.supporting_of(position) or ()) if position in citing else []
        marks = [*cited, *sorted(text for text, rests in passages if rests), _folded(question.context)]
        marks = [mark for mark in (*marks, *(text for text, _ in passages)) if mark] or [_folded(question.question)]
        asked = _asked(question)
        yield question.source_id, [*marks, asked] if copies[asked] <= _COPIES else marks


def _asked(question: Question) -> str:
    return "\n".join(map(_folded, (question.question, *sorted(question.answers))))


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _side(whole: QuestionSet, library: Pool | OwnLibrary, positions: list[int]) -> QuestionSet:
    questions = tuple(whole.questions[at] for at in positions)
    tags = tuple(whole.tags[at] for at in positions) if whole.tags else ()
    return QuestionSet(questions, whole.metric, tags, _Part(library, positions))


class _Part:
    """The library of some of the questions. A pooled corpus has only their passages, and a given one stays whole."""

    def __init__(self, whole: Pool | OwnLibrary, positions: list[int]) -> None:
        self._whole = whole
        self._positions = positions
        self.own = whole.own

    @cached_property
    def corpus(self) -> Corpus | None:
        return self._whole.corpus_of(self._positions) if isinstance(self._whole, Pool) else self._whole.corpus

    @cached_property
    def searchable(self) -> Sequence[int]:
        kept = set(self._whole.searchable)
        return [at for at, position in enumerate(self._positions) if position in kept]

    def supporting_of(self, position: int) -> tuple[str, ...] | None:
        return self._whole.supporting_of(self._positions[position])

    def digest(self) -> str:
        return self._whole.digest()

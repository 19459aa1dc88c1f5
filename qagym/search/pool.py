"""The passages of a set's own contexts, as one corpus. Nothing is done until it is searched."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from qagym.errors import DatasetError, shown
from qagym.search import in_memory
from qagym.search.cutting import cut
from qagym.search.ids import hashed
from qagym.search.once import Once
from qagym.search.support import fittest, searchable
from qagym.tasks.corpus import Corpus, Passage
from qagym.tasks.data import Question

WHOLE_CHARS = 5_000  # a longer context is a document, and is cut; SQuAD's longest paragraph has 4,063


def outline(passages: Iterable[tuple[str, str, bool]]) -> bytes:
    """Where each title and text lies in the context that joins them, and which are supporting, in a few bytes."""
    return array("I", [n for title, text, flag in passages for n in (len(title), 2 * len(text) + flag)]).tobytes()


@dataclass
class Pool:
    """`outlines` and `names` (the titles of supporting passages) are by position, for the questions that have them.

    With `documents`, as in TriviaQA, no context is known to hold its answer.
    """

    questions: Sequence[Question] = field(repr=False)
    tags: Sequence[Mapping[str, str]] = field(default=(), repr=False)
    outlines: Mapping[int, bytes] = field(default_factory=dict, repr=False)
    names: Mapping[int, tuple[str, ...]] = field(default_factory=dict, repr=False)
    documents: bool = False
    index: Callable[[Sequence[Passage]], Corpus] = in_memory
    own = False

    @cached_property
    def corpus(self) -> Corpus | None:
        return _Later(self._indexed) if any(question.context.strip() for question in self.questions) else None

    def corpus_of(self, positions: Sequence[int]) -> Corpus | None:
        """The passages of these questions alone."""
        if not any(self.questions[position].context.strip() for position in positions):
            return None
        return _Later(lambda: self.index(_distinct(found for at in positions for found, _ in self.passages_of(at))))

    def passages_of(self, position: int) -> list[tuple[Passage, bool]]:
        """A question's own, and those that it names in others' contexts, each with whether it is supporting."""
        own = self._own(position)
        named = (self._named(name, position, own) for name in self.names.get(position, ()))
        return [*own, *((passage, True) for passage in named if passage)]

    @cached_property
    def searchable(self) -> Sequence[int]:
        first = self.questions[0].context if self.questions else None
        return searchable(self.questions, first if all(each.context == first for each in self.questions) else None)

    def digest(self) -> str:
        return ""

    def supporting_of(self, position: int) -> tuple[str, ...] | None:
        question, own = self.questions[position], self._own(position)
        ids = [passage.id for passage, supporting in own if supporting]
        for name in self.names.get(position, ()):
            if not (found := self._named(name, position, own)):
                raise DatasetError(
                    f"question {shown(question.source_id)} rests on the passage {shown(name)}, which no question's "
                    "context holds; add it, or give a corpus that has it with ?corpus=PATH"
                )
            ids.append(found.id)
        return tuple(dict.fromkeys(ids)) or None

    @cached_property
    def passages(self) -> list[Passage]:
        questions = self.questions
        firsts = (at for at, each in enumerate(questions) if not at or each.context != questions[at - 1].context)
        return _distinct(passage for position in firsts for passage, _ in self._own(position))

    def _named(self, name: str, position: int, own: list[tuple[Passage, bool]]) -> Passage | None:
        found = [passage for passage, _ in own if passage.title == name] or self._by_title.get(name)
        return fittest(found, self.questions[position]) if found else None

    @cached_property
    def _by_title(self) -> Mapping[str, list[Passage]]:
        found = defaultdict(list)
        for passage in self.passages:
            found[passage.title].append(passage)
        return found

    def _indexed(self) -> Corpus:
        return self.index(self.passages)

    def _own(self, position: int) -> list[tuple[Passage, bool]]:
        """A question's passages, each with whether it is supporting."""
        question = self.questions[position]
        if position in self.outlines:
            parts = _parts(question.context, self.outlines[position])
            return [(hashed(title, text), flag) for title, text, flag in parts if (title + text).strip()]
        # The title is left out of the id, so that one paragraph is one passage whatever its rows call it.
        title = self._title(position)
        if self.documents or len(question.context) > WHOLE_CHARS:
            return [(hashed("", text)._replace(title=title), False) for text in cut(question.context)]
        supporting = bool(question.answers) and position not in self.names
        return [(hashed("", question.context)._replace(title=title), supporting)] if question.context.strip() else []

    def _title(self, position: int) -> str:
        tags = self.tags[position] if self.tags else {}
        title = next((value for name, value in tags.items() if name.lower() == "title"), "")
        return title if " " in title else title.replace("_", " ")  # SQuAD's are the ends of addresses


def _distinct(passages: Iterable[Passage]) -> list[Passage]:
    found: dict[str, Passage] = {}
    for passage in passages:
        found[passage.id] = max(passage, found.get(passage.id, passage))
    return list(found.values())


def _parts(context: str, packed: bytes) -> Iterable[tuple[str, str, bool]]:
    numbers, start = array("I", packed), 0
    for title_chars, rest in zip(numbers[::2], numbers[1::2], strict=True):
        text_start = start + title_chars + bool(title_chars)
        end = text_start + rest // 2
        yield context[start : start + title_chars], context[text_start:end], bool(rest % 2)
        start = end + len("\n\n")


class _Later:
    """A corpus whose passages are not yet gathered."""

    def __init__(self, make: Callable[[], Corpus]) -> None:
        self._corpus = Once(make)

    @property
    def ready(self) -> bool:
        return self._corpus.done and self._corpus().ready

    def prepare(self) -> None:
        self._corpus().prepare()

    def search(self, query: str, top_k: int) -> Sequence[Passage]:
        return self._corpus().search(query, top_k)

    def digest(self) -> str:
        return self._corpus().digest()

"""Questions beside a corpus of their own."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from qagym.datasets.corpora.reader import read_corpus
from qagym.datasets.faults import Fault
from qagym.datasets.kinds import Reading
from qagym.datasets.notes import Notes
from qagym.datasets.sources.source import local_path
from qagym.errors import shown
from qagym.search.ids import id_of
from qagym.search.pool import Pool
from qagym.search.stored import Stored
from qagym.search.support import fittest, searchable
from qagym.tasks.data import Question

_UNNAMED = "questions that name no supporting passages, for which the answer alone is scored"
_SPELT_OUT = "answers that are the word unanswerable, taken as ordinary; to allow abstaining, set answerable to false"
_SEVERAL = "supporting names that cover several passages, of which the one that best fits the question is taken"


def own_library(reading: Reading, pool: Pool) -> "OwnLibrary":
    file = reading.file.path if reading.file else None
    path = local_path(reading.source.settings["corpus"], file.parent if file else None)
    corpus = read_corpus(path, file, reading.notes)
    library = OwnLibrary(path, corpus, pool, {at: _split(given, corpus) for at, given in pool.names.items()})
    library.check(reading.notes)
    return library


def _called(name: str, corpus: Stored) -> list[int]:
    """A file's path may begin above the corpus, and its section may be written as a Markdown anchor."""
    file, mark, section = name.partition("#")
    parts = file.split("/")
    for first in range(min(2, len(parts))):
        for heading in (section, section.replace("-", " ")):
            if keys := corpus.shelf.keys_called("/".join(parts[first:]) + mark + heading):
                return keys if not first or "." in parts[-1] else []  # "AC/DC" is no path
    return []


def _split(names: tuple[str, ...], corpus: Stored) -> tuple[str, ...]:
    """One cell may hold several names, and one name may hold a comma. The corpus shows which is meant."""
    if len(names) > 1 or _called(names[0], corpus):
        return names
    ways = [tuple(filter(None, map(str.strip, re.split(marks, names[0])))) for marks in (r"[;|\n]", r"[;|\n,]")]
    return max(ways, key=lambda way: sum(bool(_called(name, corpus)) for name in way)) or names


class OwnLibrary:
    """`names` are those of each question's supporting passages, by its position. `pool` has the contexts."""

    own = True

    def __init__(self, path: Path, corpus: Stored, pool: Pool, names: Mapping[int, tuple[str, ...]]) -> None:
        self.path = path
        self.corpus = corpus
        self.searchable = searchable(pool.questions)
        self.pool = pool
        self._questions = pool.questions
        self.names = names
        self._found: dict[int, tuple[str, ...]] = {}

    def check(self, notes: Notes) -> None:
        """Refuses a name that the corpus lacks."""
        lacking = []
        for position in self.searchable:
            question = f"question {shown(self._questions[position].source_id)}"
            if [answer.casefold() for answer in self._questions[position].answers] == ["unanswerable"]:
                notes.count(_SPELT_OUT, question)
            if position not in self.names:
                notes.count(_UNNAMED, question)
            for name in self.names.get(position, ()):
                if not (keys := _called(name, self.corpus)):
                    lacking.append((question, name))
                elif len(keys) > 1:
                    notes.count(_SEVERAL, shown(name))
        if lacking:
            question, name = lacking[0]
            others = f" (and {len(lacking) - 1:,} more like it)" if len(lacking) > 1 else ""
            raise Fault(
                question,
                f"the corpus lacks the supporting passage {shown(name)}{others}; give a passage's id, title or file "
                "name, or add supporting=none to the settings to score the answer alone",
            )

    def supporting_of(self, position: int) -> tuple[str, ...] | None:
        if position not in self._found:
            ids = (self._id_called(name, self._questions[position]) for name in self.names.get(position, ()))
            self._found[position] = tuple(dict.fromkeys(ids))
        return self._found[position] or None

    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.corpus.digest(), sorted(self.names.items())]).encode()).hexdigest()

    def _id_called(self, name: str, question: Question) -> str:
        keys = _called(name, self.corpus)
        return id_of(keys[0]) if len(keys) == 1 else fittest(list(map(self.corpus.shelf.passage, keys)), question).id

"""Finds where a reply states an accepted answer, whole or in its key part."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from qagym.tasks.text_qa import vocabulary
from qagym.tasks.text_qa.words import NUMERIC, Passage, Word, weight

_GAP = 2  # the most words that may stand between two words of an answer


class Mention(NamedTuple):
    start: int
    end: int
    answer: Sequence[Word]
    whole: bool
    inserted: tuple[int, ...] = ()  # the positions of other words within it, such as a middle name
    asked: bool = False  # the question holds it too, as in "Oslo or Bergen?"


def fullest(reply: Sequence[Word], answers: Sequence[Sequence[Word]], question: Passage) -> Mention | None:
    """That is what the reply says: a short alias must not excuse a fault in a long one."""
    found = [mention for answer in answers if (mention := find(reply, answer, question))]
    return max(found, key=lambda one: (not one.asked, one.whole, one.end - one.start), default=None)


def find(reply: Sequence[Word], answer: Sequence[Word], question: Passage) -> Mention | None:
    content = [word for word in answer if word.shape != "filler"]
    unasked = [word for word, asked in zip(answer, question.gave(answer), strict=True) if not asked]
    if span := _verbatim(reply, answer):
        if content:
            return Mention(*span, answer, whole=True, asked=not weight(unasked))
        # An answer such as "It" or "The Who" is in many a sentence by chance, though seldom at its end.
        return Mention(*span, answer, whole=True, asked=not unasked) if span[1] == len(reply) else None

    key = [word for word in unasked if word.stem not in vocabulary.TITLES and word.text != "or"]
    stems = {word.stem for word in content}
    for start, end in _clusters(reply, stems):
        said = {word.stem for word in reply[start:end]}
        if _is_key_part(said, key) and _keeps_the_sense(reply[start:end], answer, question):
            inserted = tuple(at for at in range(start, end) if reply[at].stem not in stems and weight([reply[at]]))
            return Mention(start, end, answer, stems <= said, inserted)
    return None


def _is_key_part(said: set[str], key: Sequence[Word]) -> bool:
    """Half of the words will do, but neither half of "South Korea" does."""
    kept = [word for word in key if word.stem in said]
    if len(kept) < len(key) and all(word.text in vocabulary.QUALIFIERS for word in kept):
        return False
    return weight(kept) >= max(1, weight(key) / 2) and not any(
        first.text in vocabulary.QUALIFIERS and first.shape == "name" and first.stem not in said and second.stem in said
        for first, second in pairwise(key)
    )


def _verbatim(words: Sequence[Word], part: Sequence[Word]) -> tuple[int, int] | None:
    """The first run of `words` that spells `part`, however it is spaced."""
    pieces = _spelled(words)
    text, target = "".join(pieces), "".join(_spelled(part))
    if target and target in text:
        edges = {offset: at for at, offset in enumerate(accumulate(map(len, pieces), initial=0))}
        for offset, at in edges.items():
            if offset + len(target) in edges and text.startswith(target, offset):
                return at, edges[offset + len(target)]
    return None


def _spelled(words: Sequence[Word]) -> list[str]:
    return [f"{word.stem} " if word.stem[-1].isdigit() else word.stem for word in words]


def _clusters(reply: Sequence[Word], stems: set[str]) -> Iterator[tuple[int, int]]:
    """The runs of the reply in which an answer's words stand close together."""
    start = end = 0
    for at, word in enumerate(reply):
        if word.stem in stems:
            if not end or at - end > (0 if word.shape == "unspaced" else _GAP):
                if end:
                    yield start, end
                start = at
            end = at + 1
    if end:
        yield start, end


def _keeps_the_sense(said: Sequence[Word], answer: Sequence[Word], question: Passage) -> bool:
    """Words may be left out or moved, but not a denial, a number, or the characters within a word."""
    stems = {word.stem for word in said}
    if any(word.text in vocabulary.DENIALS and word.stem not in stems for word in answer):
        return False
    if any(word.shape == "unspaced" for word in said) and not _verbatim(answer, said):
        return False
    if _swaps_roles(said, answer):
        return False
    given = [word.stem for word in said if word.shape in NUMERIC]
    numbers = [word for word in answer if word.shape in NUMERIC]
    years = {word.stem for word in numbers if word.shape == "year"}
    if years and any(word.text in vocabulary.MONTHS for word in answer):
        return years <= set(given) <= {word.stem for word in numbers}  # a date may come in any order, or lack its day
    return given == [word.stem for word in numbers if word.stem in stems or word.stem not in question.stems]


def _swaps_roles(said: Sequence[Word], answer: Sequence[Word]) -> bool:
    """As in "Italy beat Spain" for "Spain beat Italy": words cross a link both ways. A list or a name has no link."""
    order = [word.stem for word in said]
    stems = [word.stem for word in answer]
    for at in range(1, len(answer) - 1):
        link = answer[at]
        listed = link.parted or answer[at + 1].parted
        if link.shape in ("plain", "filler") and not listed and link.stem in order and stems.count(link.stem) == 1:
            place = order.index(link.stem)
            left, right = set(stems[:at]), set(stems[at + 1 :])
            if (left - right).intersection(order[place:]) and (right - left).intersection(order[:place]):
                return True
    return False

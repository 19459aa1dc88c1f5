"""Text as the partial rules read it: words, each with a stem, a shape and what parts it from the one before."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from qagym.tasks.text_qa import vocabulary
from qagym.tasks.text_qa.folding import ARTICLE, SPELLED, TOKEN, UNSPACED, fold, is_numeral, spelling

Shape = Literal["filler", "year", "number", "name", "plain", "unspaced"]
NUMERIC = ("year", "number")

_BREAK = re.compile(r"[,;:/\\|()\[\]{}!?.\n\r\t\v\f]| -|- |\" +\"|' +'")
_I_THINK = re.compile(r" (?:think|believe|would|am)\b")
_YEAR = re.compile(r"(?:1[0-9]|20)[0-9][0-9]s?")


class Word(NamedTuple):
    text: str
    stem: str
    shape: Shape
    parted: str  # the punctuation or conjunction before it, if any
    weight: float  # in words: a character of a script without spaces is less than one


def stem(token: str) -> str:
    """The same for a word, its plural and its possessive, and for a number however it is written."""
    if token in vocabulary.NUMBERS:
        return vocabulary.NUMBERS[token]
    if is_numeral(token):
        return token[:-2] if token.endswith(("st", "nd", "rd", "th")) else token
    if len(token) < 4:
        return token
    if token.endswith("ies"):
        return token[:-3] + "y"
    if token.endswith(("sses", "xes", "ches", "shes", "oes")):
        return token[:-2]
    return token[:-1] if token[-1] == "s" and token[-2] != "s" else token


def read(text: str) -> list[Word]:
    text = ARTICLE.sub("", fold(text))
    words: list[Word] = []
    end = 0
    for found in TOKEN.finditer(text):
        gap, end = text[end : found.start()], found.end()
        token = spelling(found[0].casefold())
        root = stem(token)
        last = words[-1].text if words else ""
        if gap.rstrip(" ") == "." and (last in vocabulary.TITLES or (len(last) == 1 and last.isalpha())):
            gap = " "  # an abbreviation or an initial
        parted = last if last in vocabulary.CONJUNCTIONS else "" if gap == " " else "".join(_BREAK.findall(gap))
        if token == "i" and words and words[-1].shape != "filler" and not parted and not _I_THINK.match(text, end):
            root = "1"  # as in World War I
        if not parted and is_numeral(root):
            if last in vocabulary.MINUS:
                root, parted = f"-{root}", words.pop().parted
            elif last in vocabulary.TENS and len(root) == 1 and token.isalpha():
                root, parted = vocabulary.NUMBERS[last][0] + root, words.pop().parted
        shape = _shape(found[0], token, root)
        weight = 1.0 if shape != "unspaced" else 0.25 if SPELLED.match(token) else 0.5
        words.append(Word(token, root, shape, parted, weight))
    return words


def _shape(written: str, token: str, root: str) -> Shape:
    if is_numeral(root) or token in vocabulary.OTHER_NUMBERS:
        return "year" if _YEAR.fullmatch(root) else "number"
    if token in vocabulary.FILLERS:
        return "filler"
    return "name" if written[0].isupper() else "unspaced" if UNSPACED.match(token) else "plain"


def weight(words: Iterable[Word]) -> float:
    """How many words that carry meaning they come to."""
    return sum(word.weight for word in words if word.shape != "filler")


class Passage:
    """A question or a context, for asking what a reply took from it."""

    def __init__(self, stems: Sequence[str]) -> None:
        self.stems = frozenset(stems)
        self.pairs = frozenset(pairwise(stems))

    def gave(self, words: Sequence[Word]) -> list[bool]:
        """Which of `words` it holds. A lone character says little, so that must come with a neighbour."""
        paired = [False, *((a.stem, b.stem) in self.pairs for a, b in pairwise(words)), False]
        return [
            paired[at] or paired[at + 1] if word.shape == "unspaced" else word.stem in self.stems
            for at, word in enumerate(words)
        ]

    def is_pasted_in(self, words: Sequence[Word]) -> bool:
        """Whether `words` repeat it whole, or all but whole."""
        repeated = self.pairs.intersection(pairwise(word.stem for word in words))
        return len(repeated) > 0.8 * len(self.pairs)

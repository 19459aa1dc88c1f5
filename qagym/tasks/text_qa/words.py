"""Text as the partial rules read it: words, each with a stem, a shape and what parts it from the one before."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Literal, NamedTuple

from qagym.tasks.text_qa import vocabulary
from qagym.tasks.text_qa.folding import FIRST_KANA, fold, is_numeral, is_unspaced, spelling, tidy, token_pattern
from qagym.tasks.text_qa.memo import remembered

Shape = Literal["filler", "year", "number", "name", "plain", "unspaced"]
NUMERIC = ("year", "number")

_BREAK = re.compile(r"[,;:/\\|()\[\]{}!?.\n\r\t\v\f]| -|- |\" +\"|' +'")
_I_THINK = re.compile(r" (?:think|believe|would|am)\b")
_MODAL = re.compile(r" (?:be|have|not|well|also)\b", re.IGNORECASE)
_DECIMAL = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,9})?")
_ONLY_LETTERS = re.compile(r"((?:[A-Za-z]++ ?)++)[.?]?")
# Only `read` sees the numbers in "minus five", "twenty-one", "5 million" and "World War I".
NEEDS_READING = vocabulary.MINUS | vocabulary.TENS | {"i", "cent", *vocabulary.POWERS}
_READ_TOGETHER = NEEDS_READING | vocabulary.CONJUNCTIONS | {"may"}
_YEAR = re.compile(r"(?:1[0-9]|20)[0-9][0-9]s?")


class Word(NamedTuple):
    text: str
    stem: str
    shape: Shape
    parted: str = ""  # the punctuation or conjunction before it, if any
    weight: float = 1.0  # in words: a character of a script without spaces is less than one


@remembered(texts=32_768, chars=30)
def stem(token: str) -> str:
    """The same for a word, its plural and its possessive, and for a number or a unit however it is written."""
    if token in vocabulary.NUMBERS:
        return vocabulary.NUMBERS[token]
    if is_numeral(token):
        if "." in token and _DECIMAL.fullmatch(token):
            return token.rstrip("0").rstrip(".")
        return token[:-2] if token.endswith(("st", "nd", "rd", "th")) else token
    singular = _singular(token)
    return vocabulary.UNITS.get(singular, singular)


def _singular(token: str) -> str:
    if len(token) < 4:
        return token
    if token.endswith("ies"):
        return token[:-3] + "y"
    if token.endswith(("sses", "xes", "ches", "shes", "oes")):
        return token[:-2]
    return token[:-1] if token[-1] == "s" and token[-2] != "s" else token


def read(text: str) -> list[Word]:
    text = tidy(fold(text))
    if (plain := _ONLY_LETTERS.fullmatch(text)) and _READ_TOGETHER.isdisjoint(plain[1].lower().split()):
        return list(map(_word, plain[1].split()))  # most questions and answers, and over twice as quick
    words: list[Word] = []
    end, last = 0, ""
    for found in token_pattern(text.isascii()).finditer(text):
        gap, end = text[end : found.start()], found.end()
        written = "and" if gap and found[0] == "+" else found[0]
        word = _word(written)
        if last in vocabulary.CONJUNCTIONS:
            word = word._replace(parted=last)
        elif gap != " " and gap and not (gap.rstrip(" ") == "." and _is_abbreviation(last)):
            word = word._replace(parted="".join(_BREAK.findall(gap)))
        if last and not word.parted:
            if word.text == "i" and words[-1].shape != "filler" and not _I_THINK.match(text, end):
                word = word._replace(stem="1", shape="number")  # as in World War I
            elif last in vocabulary.MINUS and word.stem[0].isdigit():
                word = word._replace(stem=f"-{word.stem}", parted=words.pop().parted)
            elif last in vocabulary.TENS and word.text in vocabulary.NUMBERS and len(word.stem) == 1:
                word = word._replace(stem=vocabulary.NUMBERS[last][0] + word.stem, parted=words.pop().parted)
            elif word.text in vocabulary.POWERS and _DECIMAL.fullmatch(words[-1].stem):
                value = Decimal(words[-1].stem).scaleb(vocabulary.POWERS[word.text])
                word = word._replace(stem=stem(f"{value:f}"), parted=words.pop().parted)
            elif (last, word.text) == ("per", "cent"):
                word = _word("percent")._replace(parted=words.pop().parted)
            elif word.text == "may" and _MODAL.match(text, end):
                word = _word("might")
        words.append(word)
        last = word.text
    return words


@remembered(texts=16_384, chars=30)
def _word(written: str) -> Word:
    token = spelling(written.casefold())
    root = stem(token)
    if is_numeral(root) or token in vocabulary.OTHER_NUMBERS:
        return Word(token, root, "year" if _YEAR.fullmatch(root) else "number")
    if token in vocabulary.FILLERS:
        return Word(token, root, "filler")
    if is_unspaced(token[0]):
        return Word(token, root, "unspaced", weight=0.25 if token < FIRST_KANA else 0.5)
    return Word(token, root, "name" if written[0].isupper() else "plain")


def _is_abbreviation(token: str) -> bool:
    return token in vocabulary.ABBREVIATIONS or (len(token) == 1 and token.isalpha())


def weight(words: Iterable[Word]) -> float:
    """How many words that carry meaning they come to."""
    return sum([word.weight for word in words if word.shape != "filler"])


class Passage:
    """A question or a context, for asking what a reply took from it."""

    def __init__(self, stems: Sequence[str]) -> None:
        self.stems = frozenset(stems)
        self.pairs = frozenset(pairwise(stems))

    def gave(self, words: Sequence[Word]) -> list[bool]:
        """Which of `words` it holds. A lone character says little, so that must come with a neighbour."""
        return [
            self._paired(words, at) if word.shape == "unspaced" else word.stem in self.stems
            for at, word in enumerate(words)
        ]

    def _paired(self, words: Sequence[Word], at: int) -> bool:
        return any((a.stem, b.stem) in self.pairs for a, b in pairwise(words[max(0, at - 1) : at + 2]))

    def is_pasted_in(self, words: Sequence[Word]) -> bool:
        """Whether `words` repeat it whole, or all but whole."""
        repeated = self.pairs.intersection(pairwise(word.stem for word in words))
        return len(repeated) > 0.8 * len(self.pairs)

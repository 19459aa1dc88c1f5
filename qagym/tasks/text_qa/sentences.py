"""A context as the baseline and the blind policies see it. The rewards use none of this."""

import re

from qagym.tasks.text_qa.folding import UNSPACED_RANGES
from qagym.tasks.text_qa.vocabulary import FILLERS
from qagym.tasks.text_qa.words import stem

WORD = re.compile(rf"[{UNSPACED_RANGES}]|[$£€]?(?:[^\W{UNSPACED_RANGES}]+|(?<=\w)[-–'’](?=\w)|(?<=\d)[.,:](?=\d))+%?")
_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\bSt\.)\s+|(?<=[。！？])|\n+")


def sentences(context: str) -> list[str]:
    """At least one, though it may be empty."""
    return [sentence for sentence in _END.split(context) if sentence.strip()] or [""]


def root(word: str) -> str:
    """Coarse enough to join "discoverer" with "discovered"."""
    return stem(word.lower().removesuffix("'s").removesuffix("’s")).removesuffix("ing").removesuffix("ed")[:6]


def topics(text: str) -> set[str]:
    return {root(word) for word in WORD.findall(text) if word.lower() not in FILLERS}


def best_sentence(question: str, context: str) -> str:
    """The one that shares the most words with the question."""
    asked = topics(question)
    return max(sentences(context), key=lambda sentence: len(asked & topics(sentence)))

"""Extracts an answer from the context by rules. It reads observations only, and knows no answers.

It cuts the sentences that best match the question into phrases, and picks the phrase that is of the kind asked for
and stands nearest to the question's rarer words.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from qagym.tasks.task import View
from qagym.tasks.text_qa import vocabulary
from qagym.tasks.text_qa.sentences import WORD, root, sentences, topics

Kind = Literal["date", "number", "name", "plain"]

_SENTENCES = 3
_SENTENCE_CHARS = 1000
_PHRASE_WORDS = 5
_ABSTAIN_BELOW = 0.5  # the share of the question's words that its best sentence holds

_STOPS = vocabulary.FILLERS | vocabulary.DENIALS | vocabulary.HEDGES | vocabulary.BOUNDS
_STOPS |= {"while", "however", "although", "today", "later", "now", "many", "some", "other", "only", "both", "each"}
_JOINS = ("of", "de", "da", "van", "von")
_WANTED: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("date", re.compile(r"^when\b|\bwhen\W*$|\b(?:what|which) (?:year|date|century|decade|month)")),
    ("number", re.compile(r"\bhow (?:many|much|long|old|far|large|high)|\bwhat (?:percent|temperature|age)")),
    ("name", re.compile(r"\b(?:who|whom|whose|where|capital|symbol)\b|\b(?:what|which) (?:city|country|team|river)")),
)
_HEAD = re.compile(r"\b(?:what|which|how many) (\w+)")


class _Phrase(NamedTuple):
    text: str
    kind: Kind
    start: int  # in words
    end: int


class Baseline:
    def select_action(self, observation: View) -> str:
        question = observation["question"]
        asked = topics(question)
        parts = [sentence[:_SENTENCE_CHARS] for sentence in sentences(observation["context"])]
        shared = [asked & topics(sentence) for sentence in parts]
        may_abstain = "unanswerable" in observation["task_description"]
        if may_abstain and max(map(len, shared)) < _ABSTAIN_BELOW * len(asked):
            return "unanswerable"

        counts = Counter(topic for found in shared for topic in found)
        rarity = {topic: 1 / count for topic, count in counts.items()}
        # Sorted before adding, since the order of a set differs between processes and a float sum depends on it.
        matches = [sum(sorted(rarity[topic] for topic in found)) for found in shared]
        best = sorted(range(len(parts)), key=lambda at: -matches[at])[:_SENTENCES]
        scored = (
            (matches[at] + fit, text) for at in best for fit, text in _candidates(parts[at], question.lower(), rarity)
        )
        return max(scored, key=lambda candidate: candidate[0], default=(0, ""))[1]


def _candidates(sentence: str, question: str, rarity: dict[str, float]) -> Iterator[tuple[float, str]]:
    wanted = next((kind for kind, pattern in _WANTED if pattern.search(question)), None)
    head = root(found[1]) if (found := _HEAD.search(question)) else ""
    words = list(WORD.finditer(sentence))
    roots = [root(word[0]) for word in words]
    clues = [(at, rarity[topic]) for at, topic in enumerate(roots) if topic in rarity]
    for text, kind, start, end in _phrases(sentence, words, set(rarity)):
        fit = sum(weight / (1 + max(start - at, at - end + 1) / 2) for at, weight in clues if not start <= at < end)
        if wanted:
            fit += 3 * (kind == wanted)
        else:
            fit += {"name": 0.6, "plain": 0.2 * min(end - start, 2)}.get(kind, 0)
        if head and head in roots[start : end + 1]:  # "Which theorem" is likely answered by "Noether's theorem"
            fit += 1
            if kind != "number" and head not in roots[start:end]:
                text = sentence[words[start].start() : words[end].end()]
        if kind == "date" and "year" in question and (year := re.search(r"\d{4}", text)):
            text = year[0]
        yield fit, text


def _phrases(sentence: str, words: list[re.Match[str]], asked: set[str]) -> Iterator[_Phrase]:
    """The runs of words of one kind, without punctuation, that say something which the question does not."""
    kinds = [_kind(word[0], asked) for word in words]
    for at in range(1, len(words) - 1):
        if words[at][0] in _JOINS and kinds[at - 1] == kinds[at + 1] == "name":
            kinds[at] = "name"
    labels, run = [], 0
    for at, word in enumerate(words):
        gap = sentence[words[at - 1].end() : word.start()].strip() if at else ""
        run += bool(gap) and not (gap == "," and kinds[at] == "number" and _is_date(words[max(0, at - 2)][0]))
        labels.append((run, kinds[at]))
    for (_, kind), group in groupby(range(len(words)), key=labels.__getitem__):
        places = list(group)[:_PHRASE_WORDS]
        said = [words[at][0] for at in places]
        if kind and not all(root(word) in asked for word in said):
            text = sentence[words[places[0]].start() : words[places[-1]].end()]
            dated = kind == "number" and any(map(_is_date, said))
            yield _Phrase(text, "date" if dated else kind, places[0], places[-1] + 1)


def _kind(word: str, asked: set[str]) -> Kind | None:
    lower = word.lower()
    counts = lower in vocabulary.NUMBERS and not lower.endswith(("st", "nd", "rd", "th"))
    if word.lstrip("$£€")[0].isdigit() or counts or lower in vocabulary.OTHER_NUMBERS or _is_date(word):
        return "number"
    if lower in _STOPS:
        return None
    if word[0].isupper():
        return "name"
    return None if root(word) in asked or word.endswith(("ed", "ly")) else "plain"


def _is_date(word: str) -> bool:
    return (word[0].isupper() and word.lower() in vocabulary.MONTHS) or bool(re.fullmatch(r"(1\d|20)\d\ds?", word))

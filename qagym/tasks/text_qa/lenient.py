"""The lenient rule from version 2 on: a reply that states an accepted answer earns half, however much else it says.

It refuses only what would pay without knowing the answer: a pasted context or question, a bare list, a hedge or a
denial that touches the answer, and a word beside the answer that makes it another.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from qagym.tasks.text_qa import polarity, reasons, vocabulary
from qagym.tasks.text_qa.amounts import UNIT_NAMES
from qagym.tasks.text_qa.folding import fold
from qagym.tasks.text_qa.lists import is_a_list
from qagym.tasks.text_qa.memo import remembered
from qagym.tasks.text_qa.mentions import fullest
from qagym.tasks.text_qa.partial import NO_MENTION, read_answers, read_question
from qagym.tasks.text_qa.pleasantries import unwrapped
from qagym.tasks.text_qa.quantities import goes_on
from qagym.tasks.text_qa.reading import Reading
from qagym.tasks.text_qa.spellings import standard
from qagym.tasks.text_qa.words import NUMERIC, Word, read, stem

_REACH = 2  # the new words that may stand between the answer and a hedge that touches it
_PASTED_SHARE = 0.85  # of a piece's pairs of words, that stand so in the context
_PASTED_WORDS = 3  # the new words that a pasted piece may hold beside the answer
_COPIED_WORDS = 40  # the new words that any reply may take from the context
_UNITS = frozenset(map(stem, UNIT_NAMES))
_DOUBTS = vocabulary.HEDGES - {"or"}
# Text from a web page has lost its footnotes' markup and the spaces around its bold words: "sung byAda Korn1."
_SCRAPED = re.compile(r"(?<=[a-z]{3})[1-9]{1,3}(?=[.,;]|$)|(?<=[a-z]{2})(?=[A-Z][a-z]|[0-9]{2})")
_RUN_TOGETHER = re.compile(r"[A-Z0-9](?<=[a-z].)")  # far quicker to search for
_SENTENCE_END = re.compile(r"[.:!?\n]")


def fault(reply: str, answers: Sequence[str], question: str, context: str) -> str | None:
    """Why the reply earns nothing, or None."""
    words, (question_words, asked) = read(_spelled(unwrapped(reply))), read_question(_spelled(question))
    accepted = read_answers(list(map(_spelled, answers)))
    mention = fullest(words, accepted, asked)
    if mention is None:
        return NO_MENTION
    reading = Reading(words, mention, accepted, asked, context)
    if mention.asked and asked.is_pasted_in(words):
        return "it repeats the question"
    if polarity.is_polar(reading):
        return polarity.wavering(reading)
    if _is_another(reading):
        return "it names something else"
    if _is_denied(reading):
        return "it holds a denial"
    if _is_hedged(reading):
        return reasons.HEDGES
    if is_a_list(reading) or (mention.asked and _among_choices(reading, question_words)):
        return reasons.SEVERAL
    return reasons.PASTES if context and _is_pasted(reading) else None


@remembered(texts=16_384, chars=200)
def _spelled(text: str) -> str:
    text = fold(text)
    return standard(_SCRAPED.sub(" ", text) if _RUN_TOGETHER.search(text) else text)


def _is_measure(word: Word) -> bool:
    return word.shape in NUMERIC or word.stem in _UNITS or word.text in vocabulary.MONTHS


def _is_another(reading: Reading) -> bool:
    """As "Neil Young" is for "Neil Armstrong", "West Virginia" for "Virginia", and "741 weeks" for "a week"."""
    words, mention, first, last = reading.words, reading.mention, reading.said[0], reading.said[-1]
    new = {at for at in reading.new | reading.date if not reading.is_initial(at)}
    before = words[mention.start - 1] if mention.start - 1 in new and not first.parted else None
    after = words[mention.end] if mention.end in new and not words[mention.end].parted else None
    within = [words[at] for at in mention.inserted if at in new]
    if within and reading.shape == "name" and any(word.parted for word in reading.said[1:]):
        return True
    if not mention.whole:  # so any word like those that it lacks may stand in their place
        beside = filter(None, (before, after))
        alike = (word.shape == reading.shape != "plain" or not reading.is_sentence for word in beside)
        return any(alike) or any(map(_is_measure, filter(None, (before, after, *within))))
    if before and first.shape in NUMERIC and (before.shape == first.shape or before.text in vocabulary.BEFORE_NUMBER):
        return before.text not in vocabulary.BOUNDS or not reading.restates_question
    if before and before.shape in NUMERIC:
        return first.stem in _UNITS
    if before and before.text in vocabulary.QUALIFIERS and (before.shape == "name" or not reading.is_sentence):
        return True
    return last.shape in NUMERIC and goes_on(reading)


def _near(reading: Reading, step: int, reach: int, across: str = "") -> Iterable[int]:
    """The positions on one side of the answer, up to so many new words or a break that is not one of `across`."""
    for at, _ in reading.outwards(step):
        if reading.words[at + (step < 0)].parted.strip(across) or reach < 0:
            return
        yield at
        reach -= at in reading.new


def _is_denied(reading: Reading) -> bool:
    words, start = reading.words, reading.mention.start
    near = [*_near(reading, -1, _REACH), *_near(reading, 1, 0), *reading.mention.inserted]
    if start > 1 and words[start - 1].text == "but":  # "anything but"
        near.append(start - 2)
    compared = (
        start > 0 and words[start - 1].text == "than" and not (reading.restates_question and reading.shape in NUMERIC)
    )
    return compared or any(words[at].text in vocabulary.DENIALS and at not in reading.asked for at in near)


def _is_hedged(reading: Reading) -> bool:
    """A word of doubt beside the answer or before another of its kind, or an "or" that joins it to something new."""
    words, mention = reading.words, reading.mention
    content = [at for at, word in enumerate(words) if word.shape != "filler"]
    near = {at for step in (-1, 1) for at in _near(reading, step, _REACH, across="( ,")}
    for before, at, after in zip([-1, *content], content, [*content[1:], -1], strict=False):
        text = words[at].text
        if text == "or" and at in reading.rest and at not in reading.accepted:
            between, other = (
                (range(at + 1, mention.start), before) if at < mention.start else (range(mention.end, at), after)
            )
            if at in mention.inserted or (other not in reading.accepted and _are_items(reading, between)):
                return True
        elif text in _DOUBTS and at in reading.new:
            rival = after in reading.new and words[after].shape == reading.shape != "plain"
            if at in near or rival or text == "unanswerable":
                return True
    return False


def _are_items(reading: Reading, positions: range) -> bool:
    """Whether nothing stands here but things of the answer's kind. Plain words show as such only by their commas."""
    words = reading.words
    content = [at for at in positions if words[at].shape != "filler"]
    alike = all(words[at].shape == reading.shape and at not in reading.asked for at in content)
    alike = alike and not any(words[at].text in ("is", "are", "was", "were") for at in positions if content)
    commas = sum(bool(word.parted) for word in words[positions.start : positions.stop + 1])
    return alike and (reading.shape != "plain" or len(content) <= commas)


def _among_choices(reading: Reading, question: Sequence[Word]) -> bool:
    """Where the question offers the answer as a choice, no other may come before it or straight after it."""
    content = [word for word in question if word.shape != "filler"]
    around_or = (content[max(0, at - 1) : at + 2] for at, word in enumerate(content) if word.text == "or")
    on_lines = (question[at : at + 2] for at, word in enumerate(question) if "\n" in word.parted)
    own = {word.stem for answer in reading.answers for word in answer}
    once = {stem for stem, count in Counter(word.stem for word in content).items() if count == 1}
    choices = {word.stem for run in (*around_or, *on_lines) for word in run}.intersection(once) - own
    words = reading.words
    others = [at for at in reading.rest if words[at].shape != "filler"]
    touching = [at for at in others if at < reading.mention.start] + [at for at in others if at >= reading.mention.end][
        :1
    ]
    only_echoes = len(others) == len(reading.rest) > _PASTED_WORDS and not reading.new
    return only_echoes or any(words[at].stem in choices for at in touching)


def _is_pasted(reading: Reading) -> bool:
    """The whole context, or a piece of it that holds the answer among other news."""
    words, mention = reading.words, reading.mention
    # The length test saves reading a context that the reply is too short to hold.
    if reading.rest and len(reading.context_text) < 20 * len(words) and reading.context.is_pasted_in(words):
        return True
    if reading.weight(reading.new) <= _PASTED_WORDS:
        return False
    breaks = [at for at, word in enumerate(words) if _SENTENCE_END.search(word.parted)]
    start = max((at for at in breaks if at <= mention.start), default=0)
    end = min((at for at in breaks if at >= mention.end), default=len(words))
    for piece in (range(start, end), range(len(words))):
        # The reply's measures are in their standard spelling, and the context's are not.
        pairs = [pair for pair in pairwise(words[piece.start : piece.stop]) if not any(map(_is_measure, pair))]
        copied = sum((one.stem, other.stem) in reading.context.pairs for one, other in pairs)
        if copied >= _PASTED_SHARE * len(pairs) and reading.weight(reading.new.intersection(piece)) > _PASTED_WORDS:
            return True
    return reading.weight(reading.copied) > _COPIED_WORDS

"""The two rules for a partial match.

Both want a mention of an accepted answer, and then judge the rest of the reply. It may not deny, hedge, offer a
rival or paste. Strict then allows only a slip at the answer's edges, and lenient allows a sentence around it.
"""

import re
from collections.abc import Iterator, Sequence

from qagym.tasks.text_qa import polarity, reasons, vocabulary
from qagym.tasks.text_qa.memo import remembered
from qagym.tasks.text_qa.mentions import fullest
from qagym.tasks.text_qa.pleasantries import unwrapped
from qagym.tasks.text_qa.reading import Reading
from qagym.tasks.text_qa.rivals import rival
from qagym.tasks.text_qa.words import Passage, Word, read

NO_MENTION = "it holds no accepted answer"

_STRICT_EXTRA_WORDS = 2
_LENIENT_NEW_WORDS = 20  # in neither the question nor an answer
_LENIENT_COPIED_WORDS = 3  # of those, from the context
_CHOICE_WORDS = 3  # beside an answer that the question itself holds

_SIGNALS = vocabulary.DENIALS | vocabulary.HEDGES
_ASIDE = re.compile(r"\([^()0-9]*\)|, (?:who|which|or) .*")


def fault(reply: str, answers: Sequence[str], question: str, context: str, strict: bool) -> str | None:
    """Why the reply is not a partial match, or None if it is one."""
    words = read(reply if strict else unwrapped(reply))
    question_words, asked = read_question(question)
    accepted = read_answers(answers)
    mention = fullest(words, accepted, asked)
    if mention is None:
        return NO_MENTION
    reading = Reading(words, mention, accepted, asked, context)
    polar = polarity.is_polar(reading)
    if mention.asked and (asked.is_pasted_in(words) if polar else _echoes(reading, question_words, asked)):
        return "it repeats the question"
    # The length test saves reading a context that the reply is too short to hold.
    if reading.rest and len(context) < 3 * len(reply) and reading.context.is_pasted_in(read(reply)):
        return reasons.PASTES
    doubt = polarity.wavering(reading) if polar else _wavering(reading, question_words) or rival(reading)
    return doubt or (_beyond_near_miss(reading) if strict else _beyond_sentence(reading))


@remembered(texts=8192, chars=200)
def read_question(question: str) -> tuple[Sequence[Word], Passage]:
    words = read(question)
    return words, Passage([word.stem for word in words])


def read_answers(answers: Sequence[str]) -> list[Sequence[Word]]:
    """Each also without its aside, as in "Mercury (planet)"."""
    return list(map(_read_answer, dict.fromkeys([*answers, *[_ASIDE.sub(" ", text) for text in answers]])))


@remembered(texts=16_384, chars=120)
def _read_answer(answer: str) -> Sequence[Word]:
    return read(answer)


def _echoes(reading: Reading, question_words: Sequence[Word], question: Passage) -> bool:
    """Where the question holds the answer, its other words are no longer harmless: they may be the other choices."""
    content = [word for word in question_words if word.shape != "filler"]
    choices = {word.stem for at, _, _ in _signals(content) for word in content[max(0, at - 1) : at + 2]}
    others = [reading.words[at] for at in reading.rest]
    return (
        question.is_pasted_in(reading.words)
        or reading.weight(reading.rest) > _CHOICE_WORDS
        or any(word.stem in choices or word.shape == reading.shape != "plain" for word in others)
        or any(word.parted for word in reading.words[1:] if word.shape != "filler" and word in others)
    )


def _wavering(reading: Reading, question: Sequence[Word]) -> str | None:
    mention = reading.mention
    own = [word.text for word in mention.answer]
    stems = {word.stem for word in mention.answer}
    asked = {(signal, subject) for _, signal, subject in _signals(question)}
    for at, signal, subject in _signals(reading.words):
        if mention.start <= at < mention.end and signal in own:
            own.remove(signal)
        elif (signal, subject) in asked and subject not in stems and not mention.asked:
            asked.remove((signal, subject))  # "Oslo is not in Sweden", for "Which city is not in Sweden?"
        elif not _is_harmless(reading, at):
            return "it holds a denial" if signal in vocabulary.DENIALS else reasons.HEDGES
    if mention.start and reading.words[mention.start - 1].text == "than":
        return "it only compares something with the answer"
    return None


def _is_harmless(reading: Reading, at: int) -> bool:
    """The "could" of "it could make gold", or an "or" between accepted answers or in a remark after a name."""
    words = reading.words
    if words[at].text in ("could", "might"):
        if at + 2 in reading.asked and words[at + 1].text == "be":
            at += 1
        return at + 1 < len(words) and words[at + 1].shape == "plain" and reading.restates_question
    if words[at].text != "or" or not 0 < at < len(words) - 1:
        return False
    if {at - 1, at + 1} <= reading.accepted:
        return not any(word.text == "and" for word in reading.mention.answer)
    aside = at > reading.mention.end + 1 and words[at - 1].shape == words[at + 1].shape == "plain"
    return aside and reading.shape == "name" and reading.restates_question


def _signals(words: Sequence[Word]) -> Iterator[tuple[int, str, str]]:
    """Each denial or hedge, with its position and the next word that carries meaning."""
    subject = ""
    for at in range(len(words) - 1, -1, -1):
        if words[at].text in _SIGNALS:
            yield at, words[at].text, subject
        if words[at].shape != "filler":
            subject = words[at].stem


def _beyond_near_miss(reading: Reading) -> str | None:
    mention = reading.mention
    extra = [reading.words[at] for at in reading.rest]
    if (
        sum(word.weight for word in extra) > _STRICT_EXTRA_WORDS
        or reading.weight(reading.rest) > reading.weight(range(mention.start, mention.end))
        or any(word.shape == "filler" and word.text not in vocabulary.PREPOSITIONS for word in extra)
        or len(reading.said) > len(mention.answer) + _STRICT_EXTRA_WORDS
        or not all(reading.is_initial(at) or reading.belongs(at) for at in reading.new | reading.date)
    ):
        return reasons.SAYS_MORE
    return None


def _beyond_sentence(reading: Reading) -> str | None:
    new = reading.weight(reading.new)
    if new > _LENIENT_COPIED_WORDS and reading.weight(reading.copied) > _LENIENT_COPIED_WORDS:
        return reasons.COPIES
    repeats = len(reading.words) - len({word.stem for word in reading.words})
    if new > _LENIENT_NEW_WORDS or repeats > len(reading.words) / 2 + 1:
        return reasons.PADDED
    return None

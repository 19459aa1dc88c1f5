"""Scores a reply: 1 for an exact match, 0.5 for a partial match and 0 for a miss.

This runs on every step, so the cheap cases come first. Only a reply that shares something with an accepted answer
without equalling it reaches the partial rules, and the limits here bound the work that those can be given.
"""

from typing import NamedTuple

from qagym.tasks.text_qa import partial
from qagym.tasks.text_qa.folding import exact_form, tokens
from qagym.tasks.text_qa.memo import remembered
from qagym.tasks.text_qa.words import NEEDS_READING, read, stem
from qagym.v1.text_qa_pb2 import OFFICIAL_METRIC_SQUAD_V2, PARTIAL_RULE_STRICT, TextQaProblem

PARTIAL_TOKENS = 300  # in a reply or an answer; a Thai sentence can have 200
PARTIAL_ANSWERS = 128


class Verdict(NamedTuple):
    score: float
    reason: str = ""  # for a miss


EXACT = Verdict(1.0)
PARTIAL = Verdict(0.5)
_UNRELATED = Verdict(0.0, partial.NO_MENTION)


class _Form(NamedTuple):
    exact: str
    stems: tuple[str, ...]
    joined: str  # the stems
    words: str  # the tokens, with spaces between


def abstains(problem: TextQaProblem, reply: str) -> bool:
    if problem.metric != OFFICIAL_METRIC_SQUAD_V2:
        return False
    return (not reply.strip() or form(reply).exact == "unanswerable") and not any(
        form(answer).exact == "unanswerable" for answer in problem.answers
    )


def judge(problem: TextQaProblem, reply: str) -> Verdict:
    answers = problem.answers[:]
    if reply in answers and reply.strip():
        return EXACT
    if not answers:
        return EXACT if abstains(problem, reply) else Verdict(0.0, "the question is unanswerable")
    given = form(reply)
    if not given.exact:
        return Verdict(0.0, "it is empty")

    stems = set(given.stems)
    related: list[str] = []
    unrelated: list[str] = []
    for answer in answers:
        key = form(answer)
        if key.exact == given.exact:
            return EXACT
        if 0 < len(key.stems) <= PARTIAL_TOKENS >= len(given.stems):
            shares = not stems.isdisjoint(key.stems) or key.joined in given.joined
            (related if shares else unrelated).append(answer)
    if not related:
        return _UNRELATED if len(given.stems) <= PARTIAL_TOKENS else Verdict(0.0, "it is far too long")
    accepted = list(dict.fromkeys(related + unrelated))[:PARTIAL_ANSWERS]
    reason = partial.fault(reply, accepted, problem.question, problem.context, problem.partial == PARTIAL_RULE_STRICT)
    return Verdict(0.0, reason) if reason else PARTIAL


@remembered(texts=32_768, chars=120)  # room for every answer of SQuAD dev
def form(text: str) -> _Form:
    its_tokens = tokens(text)
    stems = tuple(map(stem, its_tokens))
    if len(stems) > 1 and not NEEDS_READING.isdisjoint(its_tokens):
        stems = tuple(word.stem for word in read(text))
    return _Form(exact_form(text, its_tokens), stems, "".join(stems), " ".join(its_tokens))

"""Scores the answer that was picked from a reply: equal values match exactly, and then a partial rule decides."""

import re

from qagym.tasks.text_qa import choosing, partial
from qagym.tasks.text_qa.folding import tokens
from qagym.tasks.text_qa.matching import EXACT, PARTIAL, PARTIAL_ANSWERS, PARTIAL_TOKENS, Verdict, abstains, form
from qagym.tasks.text_qa.memo import remembered
from qagym.tasks.text_qa.picking import pick
from qagym.v1.text_qa_pb2 import PARTIAL_RULE_STRICT, TextQaProblem

_GIVES_UP = re.compile(
    r"(?:(?:the|this|that|it|question|answer|is) )*(?:unanswerable|unknown|no answer"
    r"|not (?:answerable|stated|given|mentioned|provided)|can ?not be (?:answered|determined|found))"
    r"(?: (?:in|from|with|by|using|based on)(?: the| these| given| provided)* (?:context|passages?|text|information))?"
)


def judge(problem: TextQaProblem, answer: str) -> Verdict:
    keys = problem.answers[:]
    if answer in keys and answer.strip():
        return EXACT
    strict = problem.partial == PARTIAL_RULE_STRICT
    if not keys:
        if abstains(problem, answer):
            return EXACT
        says_so = not strict and len(answer) < 1000 and _gives_up(answer, problem.question)
        return PARTIAL if says_so else Verdict(0.0, "the question is unanswerable")
    if chosen := choosing.verdict(problem.question, keys, answer):
        return chosen
    given = form(answer)
    if not given.exact:
        return Verdict(0.0, "it is empty")
    if any(form(key).exact == given.exact for key in keys):
        return EXACT
    if len(given.stems) > PARTIAL_TOKENS:
        return Verdict(0.0, "it is far too long")
    return _by_value(problem, answer, keys, strict)


def _by_value(problem: TextQaProblem, answer: str, keys: list[str], strict: bool) -> Verdict:
    """Its modules are imported here because their patterns would add a tenth to a service's start."""
    from qagym.tasks.text_qa.spellings import is_another_measure, is_same, standard, without_initials

    question = problem.question
    keys = [key for key in dict.fromkeys([*keys, *map(_as_picked, keys)]) if 0 < len(form(key).stems) <= PARTIAL_TOKENS]
    given, spelled = form(answer), form(standard(answer))
    stems = {*given.stems, *spelled.stems}
    related = []
    for key in keys:
        wanted = form(key)
        if wanted.exact == given.exact or is_same(answer, key, question):
            return EXACT
        if not stems.isdisjoint(wanted.stems + form(standard(key)).stems) or wanted.joined in given.joined:
            related.append(key)
    if not related:
        return Verdict(0.0, partial.NO_MENTION)
    if answer[0].isdigit() and all(is_another_measure(answer, key) for key in related):
        return Verdict(0.0, "its unit is another")
    keys = list(dict.fromkeys([*related, *map(without_initials, related), *keys]))[:PARTIAL_ANSWERS]
    reason = "" if strict else _lenient(answer, keys, question, problem.context)
    if reason is None:
        return PARTIAL
    near_miss = partial.fault(answer, keys, question, problem.context, strict=True)  # lenient pays all that strict does
    return PARTIAL if near_miss is None else Verdict(0.0, reason or near_miss)


def _gives_up(answer: str, question: str) -> bool:
    return bool(_GIVES_UP.fullmatch(" ".join(tokens(answer)))) or not _lenient(answer, ["unanswerable"], question, "")


def _lenient(answer: str, keys: list[str], question: str, context: str) -> str | None:
    from qagym.tasks.text_qa.lenient import fault

    return fault(answer, keys, question, context)


def contains(problem: TextQaProblem, answer: str) -> bool:
    """Whether an accepted answer stands in it, whatever stands around that."""
    if not problem.answers:
        return abstains(problem, answer)
    said = f" {' '.join(tokens(answer))} "
    return any(f" {' '.join(tokens(key)) or '.'} " in said or key == answer for key in problem.answers)


@remembered(texts=32_768, chars=120)
def _as_picked(key: str) -> str:
    """A key may have markup of its own, as in \\frac{1}{2}, which the right reply has lost."""
    return pick(key).text or key

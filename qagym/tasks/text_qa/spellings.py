"""One standard spelling for each date, amount and usual abbreviation, and which answers are the same in it.

All of it is in tables here. A library's next release could change a score.
"""

import re

from qagym.tasks.text_qa.amounts import (
    CURRENCIES,
    UNIT_NAMES,
    amount_of,
    units_in,
    with_numbers_in_digits,
    with_standard_amounts,
)
from qagym.tasks.text_qa.dates import with_standard_dates
from qagym.tasks.text_qa.folding import fold, letter_runs, tokens
from qagym.tasks.text_qa.matching import form
from qagym.tasks.text_qa.memo import remembered
from qagym.tasks.text_qa.words import stem


def _table(text: str) -> dict[str, str]:
    return dict(pair.strip().split("=") for pair in text.split(","))


_BEFORE_A_NAME = _table(
    "mt=Mount, st=Saint, ste=Sainte, ft=Fort, dr=Doctor, prof=Professor, mr=Mister, rev=Reverend, pres=President, "
    "gen=General, lt=Lieutenant, capt=Captain, col=Colonel, sgt=Sergeant, gov=Governor, sen=Senator, "
    "univ=University, dept=Department, vs=versus"
)
_AFTER_A_NAME = _table(
    "st=Street, ave=Avenue, rd=Road, blvd=Boulevard, dr=Drive, mt=Mountain, mts=Mountains, jr=Junior, jnr=Junior, "
    "sr=Senior, snr=Senior, inc=Incorporated, ltd=Limited, corp=Corporation, co=Company, bros=Brothers, "
    "univ=University, dept=Department, govt=Government, utd=United, ii=2, iii=3, iv=4, vi=6, vii=7, viii=8"
)
_NAMES = _table(
    "us=United States, usa=United States, united states of america=United States, uk=United Kingdom, "
    "uae=United Arab Emirates, ussr=Soviet Union, un=United Nations, eu=European Union, nyc=New York City, "
    "nz=New Zealand, wwi=World War 1, ww1=World War 1, world war i=World War 1, 1st world war=World War 1, "
    "wwii=World War 2, ww2=World War 2, 2nd world war=World War 2"
)
_SHORT = re.compile(rf"\b({'|'.join(_BEFORE_A_NAME | _AFTER_A_NAME)})\b(?!')\.?", re.IGNORECASE | re.ASCII)
_LONG_NAME = re.compile(r"\b(?:united states of america|world war i|(?:1st|2nd) world war)\b", re.IGNORECASE | re.ASCII)
# In capitals or with points, since "us" and "un" are also words.
_INITIALS = re.compile(r"(?<![\w.])(?:[A-Z]{2,4}[12]?\b|(?:[A-Za-z]\.){1,3}[A-Za-z]\b\.?|^[a-z]{2,4}[12]?$)")
_SPACES = re.compile("  +")
_RANGE = re.compile(r"(?:^from )?(?<![\w.,])([0-9][0-9.]{0,20}) to (?=[0-9])", re.IGNORECASE)
_DIGIT = re.compile("[0-9]")
# Whatever is written out has one of these as its first run of letters.
_OPENINGS = frozenset(
    (*_BEFORE_A_NAME, *_AFTER_A_NAME, *(letter_runs(name)[0] for name in _NAMES), *(name[0] for name in _NAMES))
)
_NAMES_BY_NUMBER = re.compile(r"\b(?:version|release|section|chapter|verse|clause)s?\b", re.IGNORECASE)
_SOLVED_FOR = re.compile(r"^(?:[A-Za-z] ?= ?)?(?:(?:[-+*/×÷x^()$.,\d ]|\\times|\\cdot|\\div){1,60}= ?){0,3}")  # a sum
_NAMES_INITIAL = re.compile(r"\b[A-Z]\. ?(?=[A-Z])")
_COUNTED = re.compile(r"\bhow many\b", re.IGNORECASE)


@remembered(texts=32_768, chars=120)
def standard(text: str) -> str:
    """Folded, and with all else as it was written."""
    text = with_numbers_in_digits(_SPACES.sub(" ", fold(text).strip()))
    if _DIGIT.search(text):
        text = with_standard_amounts(with_standard_dates(text))
        if " to " in text.lower():
            text = _RANGE.sub(r"\1-", text)
    if _OPENINGS.isdisjoint(letter_runs(text)):
        return text
    text = _INITIALS.sub(_named, _LONG_NAME.sub(_named, text))
    return _SHORT.sub(_written_out, text)


def is_same(reply: str, answer: str, question: str) -> bool:
    """Whether they are one date, amount or name in two spellings."""
    if "=" in reply and "=" not in answer:
        reply = _SOLVED_FOR.sub("", reply)
    if "(" in answer and reply.replace(" ", "") == answer.replace(" ", ""):
        return True
    given, wanted = form(standard(reply)), form(standard(answer))
    if "." in wanted.exact and _NAMES_BY_NUMBER.search(question):  # 3.10 comes after 3.1
        return False
    if given.exact == wanted.exact:
        return bool(given.exact)
    if not (
        given.words[:1] in "-0123456789" and (one := amount_of(given.words)) and (other := amount_of(wanted.words))
    ):
        return False
    if one.unit and other.unit:
        return one.is_equal(other)
    return one.value == other.value and _goes_without_saying(one.unit or other.unit, question, bool(one.unit))


def is_another_measure(reply: str, answer: str) -> bool:
    """As 120 km is for 120 km/h, though it holds half of its words. Ask only of two that are not the same."""
    one, other = (amount_of(form(standard(text)).words) for text in (reply, answer))
    return bool(one and other and one.unit != other.unit and {one.unit, other.unit} <= UNIT_NAMES)


def without_initials(name: str) -> str:
    """They weigh as words, so that "Kennedy" would be under half of "John F. Kennedy"."""
    return _NAMES_INITIAL.sub("", standard(name)) if "." in name and _NAMES_INITIAL.search(standard(name)) else name


def _goes_without_saying(unit: str, question: str, in_reply: bool) -> bool:
    """A unit or a noun that the question gives. So does a reply's currency, unless the question wants another thing."""
    named = units_in(question)
    if unit in CURRENCIES and in_reply and named.isdisjoint(CURRENCIES):
        return not _COUNTED.search(question)
    if unit in UNIT_NAMES:
        return unit in named or (unit == "percent" and "percentage" in question.lower()) or unit == "ad"
    return len(unit) != 1 and set(map(stem, tokens(question))).issuperset(map(stem, unit.split()))


def _named(found: re.Match[str]) -> str:
    return _NAMES.get(found[0].replace(".", "").lower(), found[0])


def _written_out(found: re.Match[str]) -> str:
    """St is Saint before a name, and Street after one."""
    short, before, after = found[1].lower(), found.string[: found.start()][-2:], found.string[found.end() :][:2]
    if short in _BEFORE_A_NAME and after[:1] == " " and (after[1:].isupper() or not before):
        return _BEFORE_A_NAME[short]
    return _AFTER_A_NAME[short] if short in _AFTER_A_NAME and before[-1:] == " " else found[0]

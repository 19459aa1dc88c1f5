"""Dates and times of day, each in one spelling: "4 March 2021", "15:30". One that reads two ways is left alone."""

import re

from qagym.tasks.text_qa.folding import letter_runs

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_BY_PREFIX = {name[:3].lower(): name for name in _MONTHS}
_MONTH = "|".join(sorted({*_MONTHS, *(name[:3] for name in _MONTHS), "Sept"}, key=lambda name: (-len(name), name)))
_MONTH_WORDS = frozenset(_MONTH.lower().split("|"))
_JOINED_DIGITS = re.compile(r"[0-9] ?[-/.年] ?[0-9]")
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[0-9]{4})"
_WEEKDAY = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day,?\ )?"
_BEFORE, _AFTER = r"(?<![\w.,/:-])", r"(?![\w/]|[.,:-][0-9])"

_NAMED = [
    re.compile(_BEFORE + form + _AFTER, re.VERBOSE | re.IGNORECASE)
    for form in (
        rf"{_WEEKDAY} (?:the\ )? {_DAY} (?:\.?\ |\ of\ |-) (?P<month>{_MONTH}) (?:(?:\.?,?\ |-){_YEAR})?",
        rf"{_WEEKDAY} (?P<month>{_MONTH})\.?\ (?:the\ )? {_DAY} (?!\ (?:{_MONTH})\b) (?:(?:\ ?,\ ?|\ ){_YEAR})?",
        rf"(?P<month>{_MONTH}) (?:\.?,?\ |\ of\ ) {_YEAR}",
    )
]
_YEAR_FIRST = re.compile(
    _BEFORE + r"([0-9]{4})(?:([-/.])([0-9]{1,2})\2([0-9]{1,2})(?:[ T]00:00(?::00(?:\.0+)?)?Z?)?)" + _AFTER
)
_HAN = re.compile(r"([0-9]{4}) ?年 ?([0-9]{1,2}) ?月 ?([0-9]{1,2}) ?[日号]")
_YEAR_LAST = re.compile(_BEFORE + r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4})" + _AFTER)
_SHORT_SPAN = re.compile(_BEFORE + r"(1[0-9]|20)([0-9]{2}) ?- ?([0-9]{2})" + _AFTER)
_CLOCK = re.compile(_BEFORE + r"(1[0-2]|0?[1-9])(?:[:.]([0-5][0-9]))? ?([ap])\.? ?m\b\.?", re.IGNORECASE)


def with_standard_dates(text: str) -> str:
    if _JOINED_DIGITS.search(text):
        text = _YEAR_FIRST.sub(lambda found: _date(found[4], found[3], found[1]) or found[0], text)
        text = _HAN.sub(lambda found: _date(found[3], found[2], found[1]) or found[0], text)
        text = _YEAR_LAST.sub(_if_unambiguous, text)
    if not _MONTH_WORDS.isdisjoint(letter_runs(text)):
        for form in _NAMED:
            text = form.sub(_named, text)
    if "-" in text:  # 2010-11 may be a month, and 2010-13 cannot
        text = _SHORT_SPAN.sub(lambda f: f"{f[1]}{f[2]}-{f[1]}{f[3]}" if f[3] > max(f[2], "12") else f[0], text)
    return _CLOCK.sub(lambda f: f"{int(f[1]) % 12 + 12 * (f[3] in 'pP')}:{f[2] or '00'}", text)


def _date(day: str, month: str, year: str) -> str | None:
    return f"{int(day)} {_MONTHS[int(month) - 1]} {year}" if 1 <= int(day) <= 31 and 1 <= int(month) <= 12 else None


def _if_unambiguous(found: re.Match[str]) -> str:
    readings = {_date(found[1], found[3], found[4]), _date(found[3], found[1], found[4])} - {None}
    return (readings.pop() if len(readings) == 1 else None) or found[0]


def _named(found: re.Match[str]) -> str:
    day = found.groupdict().get("day")
    return " ".join(
        filter(None, (day and str(int(day)), _BY_PREFIX.get(found["month"][:3].lower(), found["month"]), found["year"]))
    )

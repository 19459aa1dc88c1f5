"""Numbers, money and measures, each in one spelling: "$5 million" is "5000000 dollars", "100 °C" "100 celsius"."""

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from qagym.tasks.text_qa import vocabulary
from qagym.tasks.text_qa.folding import letter_runs
from qagym.tasks.text_qa.vocabulary import POWERS

# Each line is a unit's standard name and its other spellings. A plural is a spelling too.
_UNITS = """
dollars: dollar, us dollar, u.s. dollar, usd, $, us$
euros: euro, eur, €
pounds: pound, gbp, £, pounds sterling, british pound
yen: jpy, ¥, japanese yen
percent: %, per cent, pct
celsius: °c, ° c, degree celsius, degrees celsius, degrees centigrade, degrees c, deg c, centigrade
fahrenheit: °f, ° f, degree fahrenheit, degrees fahrenheit, degrees f, deg f
degrees: degree, °, deg
mm: millimetre, millimeter
cm: centimetre, centimeter
metres: metre, meter, m
km: kilometre, kilometer
inches: inch
feet: foot, ft
yards: yard, yd
miles: mile, mi
sqm: square metre, square meter, sq m, m2
sqkm: square kilometre, square kilometer, sq km, km2
sqmi: square mile, sq mi, mi2
sqft: square foot, square feet, sq ft, ft2
kmh: km/h, km/hr, kph, kilometres per hour, kilometers per hour, km per hour
mph: miles per hour, miles an hour
mps: m/s, metres per second, meters per second
mg: milligram, milligramme
grams: gram, gramme, g
kg: kilogram, kilogramme, kilo
tonnes: tonne, metric ton
lb: lb
ounces: ounce, oz
ml: millilitre, milliliter
litres: litre, liter, l
seconds: second, sec
minutes: minute, min
hours: hour, hr, h
days: day
weeks: week, wk
years: year, yr
watts: watt
kw: kilowatt
mw: megawatt
hz: hertz
volts: volt
bc: b.c, bce, b.c.e
ad: a.d, ce, c.e
"""
_NAMES = {
    spelling + plural: name
    for name, _, others in (line.partition(": ") for line in _UNITS.strip().split("\n"))
    for spelling in (name, *others.split(", "))
    for plural in (("", "s") if len(spelling) > 1 and spelling[-1].isalpha() else ("",))
}
# Units that are a whole number of a smaller one, by definition.
_SMALLEST = {
    **{name: ("mm", size) for name, size in (("cm", 10), ("metres", 1000), ("km", 10**6))},
    **{name: ("mg", size) for name, size in (("grams", 1000), ("kg", 10**6), ("tonnes", 10**9))},
    **{
        name: ("seconds", size)
        for name, size in (("minutes", 60), ("hours", 3600), ("days", 86_400), ("weeks", 604_800))
    },
    "litres": ("ml", 1000),
}
CURRENCIES = frozenset(("dollars", "euros", "pounds", "yen"))
UNIT_NAMES = frozenset(_NAMES.values())

_SMALL_PLACES = (
    f"zeroth {vocabulary.ORDINALS} thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_TENS_PLACES = "twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth"
_COUNTS, _PLACES = (
    {word: at for at, word in enumerate(small.split())} | {word: 20 + 10 * at for at, word in enumerate(tens.split())}
    for small, tens in ((vocabulary.UNDER_TWENTY, vocabulary.ROUND_TENS), (_SMALL_PLACES, _TENS_PLACES))
)
_NUMBER_WORDS = frozenset((*_COUNTS, *_PLACES, *POWERS))
_SHORT_POWERS = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9, "tn": 12}


def _either(words: Iterable[str]) -> str:
    return "|".join(re.escape(word) for word in sorted(words, key=lambda word: (-len(word), word)))


_DIGIT_WORD, _TENS_WORD = _either(vocabulary.UNDER_TWENTY.split()[1:10]), _either(vocabulary.ROUND_TENS.split())
_SMALL_WORD = _either(vocabulary.UNDER_TWENTY.split())
_UNDER_100 = rf"(?:(?:{_TENS_WORD})(?:[ -](?:{_DIGIT_WORD}))?|{_SMALL_WORD})\b"
_UNDER_1000 = rf"(?:(?:{_UNDER_100}|a)[ -]hundred\b(?:(?: and)? {_UNDER_100})?|{_UNDER_100})"
_POWER = "thousand|million|billion|trillion"
_IN_WORDS = re.compile(
    rf"\b(?:(?:(?:{_TENS_WORD})[ -])?(?<![0-9] )(?:{_either(_PLACES)})\b"
    rf"|(?:{_UNDER_1000}|a(?= (?:{_POWER})\b))(?: (?:{_POWER})\b(?:(?: and)? {_UNDER_1000})?){{0,4}})",
    re.IGNORECASE | re.ASCII,
)
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_IN_PARTS = re.compile(rf"(?:({_DIGIT_WORD})[ -]|(?:a )?(?=half|quarter))({_either(_PARTS)})s?", re.I | re.ASCII)
_NUMBER = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}|[1-9][0-9]{0,17}|0)(?:\.[0-9]{1,12})?|\.[0-9]{1,12}"
_AMOUNT = re.compile(
    rf"""(?<![\w.,/:^]) (?: (?P<sign>minus\ |negative\ ) | (?P<money>us\$|[$£€¥]|usd|eur|gbp)\ ? )?
    (?P<number>{_NUMBER}) (?![0-9]|[.,/:^][0-9])
    (?: [\ -]?(?P<power>hundred|{_POWER}) \b | (?(money)\ ?(?P<short>{_either(_SHORT_POWERS)})|(?P<terse>k|\ ?bn)) \b )?
    (?: [\ -]?(?P<unit>{_either(_NAMES)}) (?![\w/]) | (?![^\W0-9]) )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_UNIT = re.compile(
    rf"(?<![a-z'])(?:{_either([name for name in _NAMES if len(name) > 1 or not name.isalpha()])})(?![a-z])"
)
_STANDARD = re.compile(r"(-?[0-9]{1,31}(?:\.[0-9]{1,12})?|-?[0-9]{1,4}/[1-9][0-9]{0,3})(?: ([a-z][a-z ]*))?")
_TWO_UNITS = re.compile(r"([0-9]{1,9}) ([a-z]+) (?:and )?([0-9]{1,9}) ([a-z]+)")  # 1 hour 30 minutes


class Amount(NamedTuple):
    value: Fraction
    unit: str  # or any other words after the number; empty for a bare one

    def is_equal(self, other: "Amount") -> bool:
        if {self.unit, other.unit} == {"pounds", "lb"}:
            return self.value == other.value
        (unit, size), (other_unit, other_size) = (_SMALLEST.get(one.unit, (one.unit, 1)) for one in (self, other))
        return unit == other_unit and self.value * size == other.value * other_size


def with_numbers_in_digits(text: str) -> str:
    if part := _IN_PARTS.fullmatch(text):
        count = _COUNTS.get((part[1] or "").lower(), 1)
        return f"{count}/{_PARTS[part[2].lower()]}"
    return text if _NUMBER_WORDS.isdisjoint(letter_runs(text)) else _IN_WORDS.sub(_in_digits, text)


def with_standard_amounts(text: str) -> str:
    return _AMOUNT.sub(_standard, text)


def amount_of(words: str) -> Amount | None:
    """From standard text in lower case, if all of it is one. 6/8 is not: it may be a time signature or a date."""
    if two := _TWO_UNITS.fullmatch(words):
        (unit, size), (other, other_size) = (_SMALLEST.get(name, (name, 1)) for name in (two[2], two[4]))
        if unit == other and size > other_size:
            return Amount(Fraction(int(two[1]) * size + int(two[3]) * other_size), unit)
    found = _STANDARD.fullmatch(words)
    if not found or re.match(r"-?0[0-9]", found[1]):  # 007 is a name
        return None
    value = Fraction(found[1])
    return None if "/" in found[1] and str(value) != found[1] else Amount(value, found[2] or "")


def units_in(text: str) -> set[str]:
    return {_NAMES[name] for name in _UNIT.findall(text.lower())}


def _in_digits(found: re.Match[str]) -> str:
    total = part = 0
    words = re.split("[ -]", found[0].lower())
    for word in words:
        if word == "hundred":
            part *= 100
        elif word in POWERS:
            total, part = total + part * 10 ** POWERS[word], 0
        else:
            part += _COUNTS.get(word) or _PLACES.get(word) or (word == "a")
    ending = {"first": "st", "second": "nd", "third": "rd"}.get(words[-1], "th") if words[-1] in _PLACES else ""
    return f"{total + part}{ending}"


def _standard(found: re.Match[str]) -> str:
    whole, _, decimals = found["number"].replace(",", "").partition(".")
    word = (found["power"] or found["short"] or found["terse"] or "").strip().lower()
    shift = POWERS.get(word) or _SHORT_POWERS.get(word, 0)
    decimals = decimals.ljust(shift, "0")
    number = f"{int(whole + decimals[:shift] or 0)}.{decimals[shift:]}".rstrip("0").removesuffix(".")
    units = dict.fromkeys(_NAMES[name.lower()] for name in (found["money"], found["unit"]) if name)
    return " ".join([f"-{number}" if found["sign"] else number, *units])

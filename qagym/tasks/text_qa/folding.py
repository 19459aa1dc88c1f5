"""Normalising: which spellings are the same answer.

Case, accents, Unicode forms, spacing, articles and most punctuation do not count. What changes the meaning does:
a sign, a decimal point, a fraction bar, and symbols such as those in "C++" and "£5".
"""

import re
import unicodedata
from functools import cache

from qagym.tasks.text_qa import vocabulary

# Scripts without spaces: Thai, Lao, Myanmar and Khmer, whose characters are letters, then kana and Han.
_UNSPACED = (
    *(("\u0e01", "\u0eff"), ("\u1000", "\u109f"), ("\u1780", "\u17ff")),
    *(("\u3041", "\u30ff"), ("\u3400", "\u9fff"), ("\U00020000", "\U0003ffff")),
)
FIRST_KANA = "\u3041"
UNSPACED_RANGES = "".join(f"{first}-{last}" for first, last in _UNSPACED)

_NUMBER = r"""
    (?:(?<![A-Za-z0-9.)%-])(?<![0-9]\ )-{1,9}[$£€¥]?)?  # a sign, but not the dash of a range
    (?:[0-9]+|(?<![A-Za-z0-9.])\.[0-9]+)(?:[.,/:][0-9]+|[\^eE]-?[0-9]+)*
    (?i:(?:st|nd|rd|th|'?s)\b)?
"""
_SYMBOL = r"[$£€¥%+\#<>=&] | (?<=\b[A-Za-z])-(?!\S)"  # the last as in the blood group O-
# Not the A of "vitamin A", "A or B" or "A B", and neither word of "The The".
_ARTICLE = re.compile(
    r"""
    [ATat] (?<![\w.'-].)  # a pattern that opens with a set of characters is searched for far more quickly
    (?i: (?: (?<=t)he | (?<=a)n | (?<=a)(?<!vitamin\ a)(?<!hepatitis\ a)(?<!type\ a)(?<!group\ a)(?<!option\ a) ) \ +
    (?!(?:the|an?|or|and|is|was)\b(?![.-]\w) | [b-z]\b(?![.'-])) ) (?=["'*$£€]*\w)
    """,
    re.VERBOSE,
)
# A sign or a point where a number begins, with a space after it. "- 5" may be a bullet, but to pay it for 5 pays -5.
_LOOSE_MARK = re.compile(
    r"""(^[^\w.-]*+|(?:\bis|\bwas|[:=])\s[\s"'*(]{0,9}+)(-[-\s]*+(?:\.\s*+)?|\.\s++)(?=[$£€¥]?[0-9])""", re.IGNORECASE
)
_MARK_AND_DIGIT = re.compile(r"[-.]\s*+[$£€¥]?[0-9]")
_LOWER_LETTERS = bytes(code | 32 if code < 128 and chr(code).isalpha() else 32 for code in range(256))
_ONLY_WORDS = re.compile(r"(?:(?:(?!(?:the|an?) )[a-z]++|[0-9]++)(?: |\Z))*+")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_RAISED = re.compile("(?<=[0-9])(?=[⁻⁰¹²³⁴-⁹])")
_PLAIN = {
    **dict.fromkeys("‘’‚‛′´ʻʼ", "'"),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("、،·・", ","),
    **dict.fromkeys("。।", "!"),  # unlike ".", it never marks a decimal or an abbreviation
    **dict(zip("øØłŁđĐı⁄∕", "oOlLdDi//", strict=True)),
    "æ": "ae",
    "Æ": "Ae",
    "œ": "oe",
    "Œ": "Oe",
    "—": " - ",
    "‰": " permille ",
    "‱": " permyriad ",
    "≠": " not ",
    "¬": " not ",
    "\u0345": "",
}
_KNOWN_CHARACTERS = 20_000


class _Folds(dict[int, str]):
    """A character at a time, because normalising a whole string takes quadratic time on a long run of marks."""

    def __missing__(self, code: int) -> str:
        if len(self) > _KNOWN_CHARACTERS:
            self.clear()
        character = chr(code)
        parts = character if character in _PLAIN else unicodedata.normalize("NFKD", character)
        folded = "".join(map(_plain, parts))
        self[code] = folded = f" {folded}" if "⁄" in parts[1:] else folded  # 1½ is not 11/2
        return folded


def _plain(character: str) -> str:
    if character.isascii() or character in _PLAIN:
        return _PLAIN.get(character, character)
    kind = unicodedata.category(character)
    if kind == "Cf" or "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f":
        return ""
    if kind == "Nd":
        return str(unicodedata.digit(character))
    if kind[0] == "S":
        return character if character in "£€¥" else f" {character} "
    if kind in ("Pi", "Pf"):
        return '"'
    return character if kind[0] in "LMN" else " " if kind == "Zs" else ";"


_FOLDS = _Folds()


def fold(text: str) -> str:
    """`text` without accents or invisible characters, and with ASCII digits and punctuation. Case is kept."""
    return text if text.isascii() else _RAISED.sub("^", text).translate(_FOLDS)


def tidy(folded: str) -> str:
    """Without articles, and with each sign or point joined to its number."""
    if _MARK_AND_DIGIT.search(folded):
        folded = _LOOSE_MARK.sub(lambda found: found[1] + "".join(found[2].split()), folded)
    return _ARTICLE.sub("", folded)


def letter_runs(folded: str) -> list[str]:
    """Its runs of ASCII letters, in lower case: a quick way to see that a pattern for certain words would find none."""
    return folded.encode(errors="replace").translate(_LOWER_LETTERS).decode().split()


def is_unspaced(character: str) -> bool:
    return not character.isascii() and any(first <= character <= last for first, last in _UNSPACED)


@cache
def token_pattern(is_ascii: bool) -> re.Pattern[str]:
    """Finds the tokens of folded text. Built on first use, as the wide ranges take tens of milliseconds."""
    # Folded text has no punctuation outside ASCII, so every other character is a letter, a mark or a symbol.
    letter = "[A-Za-z]" if is_ascii else rf"[^\x00-@\[-`{{-\x7f£€¥{UNSPACED_RANGES}]"
    kinds = [f"{letter}+(?:[0-9]+{letter}*|'{letter}+)*", _NUMBER, _SYMBOL]
    if not is_ascii:
        # Without spaces, a token is a character with its marks, unless it begins a word that the rules know.
        known = vocabulary.FILLERS | vocabulary.DENIALS | vocabulary.HEDGES
        kinds += sorted((word for word in known if len(word) > 1 and is_unspaced(word[0])), reverse=True)
        kinds.append(rf"[{UNSPACED_RANGES}][\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u3099\u309a]*")
    return re.compile("|".join(kinds), re.VERBOSE)


def is_numeral(token: str) -> bool:
    return token[0] in "0123456789." or (token[0] == "-" and len(token) > 1)


def spelling(token: str) -> str:
    """One spelling for each case-folded token."""
    if token.isalpha() or token.isdigit():
        return token
    if not is_numeral(token):
        return "and" if token == "&" else token.replace("'", "")
    if _THOUSANDS.fullmatch(token):
        token = token.replace(",", "")
    token = token.replace("'", "").replace(",", ".").removesuffix(".00").removesuffix(".0") or "0"
    return "0" + token if token[0] == "." else token.replace("-.", "-0.")


def tokens(text: str) -> list[str]:
    text = fold(text).casefold()
    if _ONLY_WORDS.fullmatch(text):  # most answers, and several times quicker
        return text.split()
    found = token_pattern(text.isascii()).findall(tidy(text))
    return [token if token.isalpha() else spelling(token) for token in found]


def exact_form(text: str, its_tokens: list[str]) -> str:
    """Equal for equal answers. One with no tokens, such as ".", stands for itself."""
    # Spacing counts only around numbers, so that "U.S." is "US" but "1 2" is not "12".
    return "".join([f"{token} " if token[-1].isdigit() else token for token in its_tokens]) or text.strip()

"""Which column plays which part: by the table of layouts, or as the source's settings say."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from string import ascii_lowercase
from typing import Any

from qagym.datasets.boxes.formats import ACCEPTED
from qagym.datasets.faults import Fault
from qagym.datasets.formats.fields import fields_of, folded, unwritten
from qagym.datasets.formats.table import Header
from qagym.datasets.questions.layouts import LAYOUTS, OWN, Layout
from qagym.errors import listed, shown

NONE = "none"  # as in ?context=none
PAIR = ("answer", "answers")  # one key under two names: a file's rows may use either
WRONG_ANSWERS = re.compile(r"((incorrect|wrong)(answer|option|choice)|distractor)(s|\d*|[a-e])|(incorrect|wrong)\d")

_OPTION_COLUMNS = [
    *([f"{stem}{letter}" for letter in ascii_lowercase] for stem in ("", "option", "choice", "opt", "op", "answer")),
    *([f"{stem}{number}" for number in range(first, 26)] for stem in ("option", "choice", "opt") for first in (0, 1)),
]
# answer_1 and answer_2 may be two accepted answers, so they are options only beside a key whose name says it picks one.
_NUMBERED_ANSWERS = [
    [f"{stem}{number}" for number in range(first, 26)]
    for stem in ("answer", "ans", "mcanswer", "ending")
    for first in (0, 1)
]
_PICKS = re.compile(r"correct|right|label|key|cop$|idx|index|num")
# Read as the context only where they hold prose, since they may as well name or number a source.
LOOSE_CONTEXTS = ("paragraph", "document", "documents", "body", "story")
# Read only where there is a corpus for them to name passages of.
_SUPPORTING = (
    "supporting supportingids supportingpassages supportingpassageids supportingtitles supportingdocs supportingfiles "
    "supportingdocuments goldids goldpassages golddocs golddocids relevantids relevantdocs relevantdocids "
    "relevantpassageids referencecontextids passageids docids"
)
_LIKELY = re.compile("answer|gold|truth|target|label|expect|correct|refer|solution|quest|prompt|query|input|output")
_COLUMNS_SHOWN = 40


@dataclass(frozen=True)
class Columns:
    """Each part's columns, as `value_at` takes them. A part that the file lacks has none."""

    layout: Layout
    question: tuple[str, ...]
    answer: tuple[str, ...]
    aliases: tuple[str, ...]
    context: tuple[str, ...]
    options: tuple[str, ...]
    option_each: tuple[str, ...]  # a column for each option
    id: tuple[str, ...]
    rivals: tuple[str, ...]  # which could be the key too, so must agree with it
    supporting: tuple[str, ...]

    @cached_property
    def parts(self) -> dict[str, tuple[str, ...]]:
        return {
            "question": self.question,
            "answer": self.answer + self.aliases,
            "context": self.context,
            "options": self.options + self.option_each,
            "id": self.id,
            "supporting": self.supporting,
        }

    @cached_property
    def used(self) -> frozenset[str]:
        return frozenset(top(path) for paths in self.parts.values() for path in paths)

    @cached_property
    def expected(self) -> frozenset[str]:
        return self.used.union(self.layout.signs.split(), self.layout.others.split())


def columns_of(
    names: Collection[str], settings: Mapping[str, str], known: Layout | None = None, prose: Collection[str] = ()
) -> Columns:
    """`names` are folded. The layout may be `known` from what surrounds the rows. `prose` are of LOOSE_CONTEXTS."""

    def present(paths: str) -> tuple[str, ...]:
        return tuple(path for path in paths.split() if top(path) in names)

    def fits(layout: Layout) -> bool:
        asks = "question" in layout.question.split() if "question" in names else present(layout.question)
        keyed = layout.keyless_test or present(layout.answer)
        return bool(asks and keyed) and all(sign in names for sign in layout.signs.split())

    def part(setting: str, paths: str) -> tuple[str, ...]:
        if setting not in settings:
            return present(paths)
        columns = settings[setting].split(",") if setting == "options" else [settings[setting]]
        return tuple(path for column in columns if top(path := path_of(column, names)) in names)

    layout = known or next(filter(fits, LAYOUTS), OWN)
    question, answer = part("question", layout.question), part("answer", layout.answer)
    context, options = part("context", layout.context), part("options", layout.options)
    aliases, rivals = present(layout.aliases), present(OWN.answer)
    if "answer" in settings:
        rivals = ()
        if answer != present(layout.answer):
            layout, aliases = layout._replace(key=None), ()
    elif layout is OWN:
        answer = tuple(name for name in answer if name in PAIR) or answer[:1]
    if layout is OWN and "question" in question:
        question = ("question",)
    if "context" in context:
        context = ("context",)
    elif not context and "context" not in settings and layout is OWN and len(prose) == 1:
        context = tuple(name for name in prose if name not in question + answer)
    each: tuple[str, ...] = ()
    if "options" in settings and len(options) > 1:
        options, each = (), options
    elif not options and "options" not in settings:
        each = _option_columns(names, answer, layout)
    taken = {*answer, *aliases, *question, *context, *options, *each, *layout.others.split()}
    rivals = tuple(name for name in rivals if name not in taken)
    ids, supporting = part("id", layout.id), part("supporting", _SUPPORTING if "corpus" in settings else "")
    return Columns(layout, question, answer, aliases, context, options, each, ids, rivals, supporting)


def _option_columns(names: Collection[str], answer: tuple[str, ...], layout: Layout) -> tuple[str, ...]:
    """Such as A, B, C and D, or option_1 to option_4, or the correct answer and its distractors."""
    key = next(iter(answer), "")
    known = _OPTION_COLUMNS + _NUMBERED_ANSWERS if _PICKS.search(key) else _OPTION_COLUMNS
    run = max((tuple(takewhile(names.__contains__, series)) for series in known), key=len)
    if len(run) > 1:
        return run
    wrong = sorted(filter(WRONG_ANSWERS.fullmatch, names))
    # A plain `answer` makes an open question, whatever stands beside it.
    return (key, *wrong) if wrong and layout is OWN and key not in ("", *PAIR) and not key.endswith("s") else ()


def box_refusal(names: Iterable[str], place: object) -> Fault | None:
    """For a table without questions whose columns are those of labelled boxes."""
    names = list(names)
    found = set(map(folded, names))
    pictured = found & {"filename", "image", "imageid", "imagepath"} and found & {"objects", "bbox", "bboxes", "boxes"}
    if not (pictured or found >= {"xmin", "ymin", "xmax", "ymax"}):
        return None
    return Fault(place, f"this holds boxes ({shown_columns(names)}) in a layout that is not read; {ACCEPTED}")


def path_of(column: str, names: Collection[str]) -> str:
    """A column's name may itself hold a dot."""
    return folded(column) if folded(column) in names else ".".join(map(folded, column.split(".")))


def top(path: str) -> str:
    return path.partition(".")[0]


def value_at(fields: dict[str, Any], path: str, place: object) -> Any:
    if "." not in path:
        return fields.get(path)
    name, _, rest = path.partition(".")
    inner = unwritten(fields.get(name), place, strict=False)
    return value_at(fields_of(inner, place), rest, place) if isinstance(inner, dict) else None


def first_filled(fields: dict[str, Any], paths: Sequence[str], place: object) -> tuple[str, Any]:
    """A column and its value."""
    for path in paths:
        if (value := value_at(fields, path, place)) not in (None, "", []):
            return path, value
    return "", None


def shown_columns(names: Iterable[str]) -> str:
    """Where the list must be cut, those that could be the question or the key come first."""
    names = list(filter(None, names))
    if len(names) > _COLUMNS_SHOWN:
        names.sort(key=lambda name: not _LIKELY.search(folded(name)))
    return listed([shown(name, 60) for name in names], _COLUMNS_SHOWN)


def either(setting: str, paths: Sequence[str], names: Mapping[str, str], place: object) -> Fault:
    """The refusal of two columns that could play one part."""
    one, other = (names[top(path)] for path in paths[:2])
    return Fault(
        place,
        f"the row has both {one} and {other}, and either could be the {setting.replace('answer', 'key')}; "
        f"choose with ?{setting}={one} or ?{setting}={other}",
    )


def unknown_setting(names: Collection[str], settings: Mapping[str, str]) -> str | None:
    """The first setting that names a column which is not among `names`, as it was typed."""
    for setting in ("question", "answer", "context", "options", "id", "supporting"):
        given = settings.get(setting)
        if given and (given != NONE or setting in ("question", "answer")):
            for column in given.split(",") if setting == "options" else [given]:
                if top(path_of(column, names)) not in names:
                    return f"?{setting}={column}"
    return None


@dataclass(frozen=True)
class QuestionHeader(Header):
    settings: Mapping[str, str]

    def reads(self, names: Sequence[str]) -> Collection[str]:
        columns = columns_of(set(names), self.settings)
        return columns.used if columns.question and columns.answer else ()

    def refusal(self, lines: list[tuple[str, list[str]]]) -> Fault:
        def likeness(cells: list[str]) -> tuple[bool, bool, bool]:
            columns = columns_of(set(map(folded, cells)), self.settings)
            return bool(columns.question), bool(columns.answer), sum(map(bool, cells)) > 1

        place, cells = max(lines, key=lambda line: likeness(line[1]))
        found = f"the line has {shown_columns(cells)}"
        if setting := unknown_setting(set(map(folded, cells)), self.settings):
            return Fault(place, f"{setting} names no column: {found}")
        asks, answers, _ = likeness(cells)
        if asks:
            return Fault(
                place, f"there are no answers to score against: {found}; if one holds them, add ?answer=COLUMN"
            )
        if boxes := box_refusal(cells, place):
            return boxes
        settings = "?question=COLUMN" if answers else "?question=COLUMN&answer=COLUMN"
        return Fault(place, f"no header was found: {found}; name the columns question and answer, or add {settings}")

    def assumed(self, cells: list[str]) -> list[str] | None:
        """MMLU's own files have no header, nor have the lists of questions that DPR made common."""
        if len(cells) == 6 and cells[5] in ("A", "B", "C", "D") and cells[2:] != ["A", "B", "C", "D"]:
            return ["question", "A", "B", "C", "D", "answer"]
        return ["question", "answers"] if len(cells) == 2 and re.match(r"""\[["']""", cells[1]) else None

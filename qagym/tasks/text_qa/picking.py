"""Picks the one answer that a reply commits to, without seeing the key.

Reasoning and end-of-turn tokens are dropped. Of the marks that are left, the last is taken, and with none the whole
reply. Whatever else a reply holds can then earn nothing, so a marked answer is safe to pay in full.
"""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from qagym.errors import clean_text
from qagym.tasks.text_qa.markup import plain

Mark = Literal["tag", "box", "label", "field"]


class Picked(NamedTuple):
    text: str | None  # None if the reply never got beyond its reasoning
    marks: tuple[Mark, ...] = ()  # those around it, outermost first


class _Found(NamedTuple):
    start: int
    end: int
    mark: Mark
    text: str | None
    prose: bool = False  # "the answer is"
    passing: bool = False  # a label within some other remark, as in "many assume the answer is"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.VERBOSE | re.IGNORECASE | re.MULTILINE)


_NESTING = 3  # as in <answer>Final answer: \boxed{42}</answer>
_LINE_CHARS = 2000  # of a labelled answer
_MAY_HAVE_MARKUP = re.compile(r"[<>\\{\[*`$#_:：【◁答☀-➿🇦-🫿]")

_THINKING = r"(?:seed:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|analysis|scratchpad|reflection|explanation)"
REASONING = _pattern(
    rf"""(?P<opens> <{_THINKING}> | \[THINK\] | ◁think▷ | <\|(?:begin_of_thought|START_THINKING)\|>
                  | <\|channel\|>(?:analysis|commentary)<\|message\|> )
       | </{_THINKING}> | \[/THINK\] | ◁/think▷ | <\|(?:end_of_thought|END_THINKING)\|>
       | (?:<\|end\|>\s?<\|start\|>assistant)?<\|channel\|>final<\|message\|>"""
)
_END_OF_TURN = _pattern(
    r"</s> | <eos> | <end_of_turn>"
    r"| <[|｜](?:im_end|eot_id|eom_id|end|return|endoftext|end[_▁]of[_▁](?:text|turn|sentence))[|｜]>"
)
_CONTROL_TOKEN = _pattern(r"<\|(?:im_start|start)\|>(?:assistant)? | <[|｜][\w▁]{1,30}[|｜]> | <(?:s|bos|pad)>")

_TAG_NAMES = r"(?:(?:final[_\ -]?)?answer|final|solution)"
_TAG = _pattern(
    rf"(?P<opens> <{_TAG_NAMES}> | \[ANSWER\] | <\|begin_of_box\|> ) | </{_TAG_NAMES}> | \[/ANSWER\] | <\|end_of_box\|>"
)
_NAMES_THE_TAG = re.compile(r"`? tags?\b")
_BOX = re.compile(r"\\(?:boxed|fbox)\s?\{")
_BRACE = re.compile(r"\\.|[{}]")
_FIELD = _pattern(r"""[{,]\s{0,40} (["']) (?:(?:final|short|exact)[_\ -]?)?(?:answer|choice) \1 \s{0,9}:\s{0,40}""")
_SINGLE_QUOTED = re.compile(r"'((?:[^'\\]|\\.)*+)'")
_JSON = json.JSONDecoder(strict=False, parse_int=str, parse_float=str, parse_constant=str)
_WHOLLY_JSON = re.compile(r"\s*+(?:```\w*+\s*+|<tool_call>\s*+)?\{")
_LABEL_WORDS = r"(?:(?:final|short|exact|correct)[\ _])?(?:answer|antwort|r[ée]ponse|respuesta)"
_CHOICE = r"(?:correct|right|best)\ (?:choice|option)"
_LABEL = _pattern(
    rf"""(?P<prose> \b(?:(?:the|my|our|final|correct|right|best|most\ likely)\ answer | {_CHOICE})
                    \ (?:to\ (?:this|that|the|your)\ question\ )? (?:is|would\ be|must\ be|should\ be)\b
                    (?:\ (?:definitely|clearly|certainly|indeed|simply|therefore|thus|actually)\b)? [*_]{{0,3}} :?
                  | 答案[是为為] [:：]? )
       | (?: (?<![^\W_])(?:{_LABEL_WORDS}|{_CHOICE}) | 答案 ) [*_\ ]{{0,4}} [:：] (?:\*\*(?=\s))?
       | ^ [#*\ ]{{0,9}} (?: {_LABEL_WORDS} [*\ ]{{0,4}} \ [-–—]\  | correction [*\ ]{{0,4}} : )
       | \A (?-i:A):\ (?=.*\s*\Z)
       | ^ [#*\ ]{{0,9}} {_LABEL_WORDS} [*\ ]{{0,4}} \r?$
       | ^ \#{{4}}\ (?=[^\n]*\s*\Z) | (?<=\ )\#{{4}}\ (?=[-$\d])"""
)
# Before "the answer is" these take it back, and after it these tell about the answer instead of giving it.
_UNSURE = _pattern(
    r"\b(?:not|n['’]t|never|doubt|unlikely|if|whether|unless|maybe|perhaps|possibly|either|many|people)\b | n['’]t\b"
)
_ABOUT_IT = _pattern(
    r"\s*(?:based|found|supported|derived|taken|stated|given|mentioned|provided|clear|obvious|simple|correct|because"
    r"|(?:in|from)\ the\ (?:\w+\ )?(?:context|passage|text|sentence|paragraph))\b"
)
_LEADS_UP = _pattern(
    r"(?:[\W_]|(?:so|then|thus|hence|therefore|but|and|no|wait|actually|now|finally|here|is|i|think|believe|that|the"
    r"|my|our|on|reflection|corrected|revised|updated)\b)*+"
)
_TAKEN_BACK = _pattern(
    r"""[\W_]{1,9} (?:(?:no|hmm|but|oh|wait|sorry|oops|actually)\W{1,4}){0,4}
    (?: (?:on\ second\ thoughts?|i\ made\ a\ mistake|that(?:['’]s|\ is)\ (?:wrong|incorrect)|scratch\ that) \W{1,4}
        (?:it['’]s\ |it\ is\ )?
      | (?: (?:wait|sorry|oops|no\W{1,4}actually|actually\W{1,4}no) \W{1,4} (?:(?:no|actually)\W{1,4})?
          | actually\W{1,4} (?=it(?:['’]s|\ is)\ (?-i:[A-Z0-9])) )
        (?:it['’]s|it\ is|i\ meant?|make\ that) \ (?:actually\ )? )"""
)
_ANOTHER = _pattern(r"[\W_]{1,9} or\b")
_JOINS = _pattern(r"[\s$,]{0,9} (?:\\[()]\s?)? (or|and) \s? (?:\\[()])? [\s$]{0,9}")
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
_LEADING = re.compile(r"(?:\s|\*\*(?=\s)|```\w*\n|\\\[|\$\$)*+")
_EMPHASISED = re.compile(r"\*\*([^*]+)\*\*(?=[.,;]| [(—–-])(?!.*(?:\*\*|\bor\b))")
_EXPLANATION = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|Sr|Ft|No|vs))(?<!\bv)(?<!\b(?:Mrs|Gen|Rev))(?<!\bProf)"
    r"(?<!^\d)[.!]\**(?=\s+[A-Z(*])"
    r"|。|, (?:because|since|as|which|not|according to|based on)\b"
)
_REASON = re.compile(r"^(?!(?:It|They|He|She|We|This|That) )(.+?) because\b")


def whole(reply: str) -> Picked:
    return Picked(reply)


def pick(reply: str) -> Picked:
    labelled = "nswer" in reply or "NSWER" in reply or "choice is" in reply or "option is" in reply
    if not labelled and not _MAY_HAVE_MARKUP.search(reply):
        return Picked(reply)
    said, unfinished, reasoned = _outside_reasoning(reply)
    text = next((turn for turn in _END_OF_TURN.split(said) if _CONTROL_TOKEN.sub("", turn).strip()), "")
    # Reasoning that was never closed may have been cut off, so only a mark that is meant as final counts in it.
    found = _last_mark(_END_OF_TURN.split(unfinished)[0], in_prose=False) or _last_mark(text)
    marks: list[Mark] = []
    while found and len(marks) < _NESTING:
        marks.append(found.mark)
        if found.text is None:
            return Picked(None, tuple(marks))
        text = found.text
        found = _last_mark(text)
    text = plain(_CONTROL_TOKEN.sub("", text))
    return Picked(None if reasoned and not text and not marks else text, tuple(marks))


def _outside_reasoning(reply: str) -> tuple[str, str, bool]:
    """What is said outside any block, what follows one that is never closed, and whether there was any."""
    said: list[str] = []
    position, thinking = 0, False
    for edge in REASONING.finditer(reply):
        if edge["opens"] and thinking:
            continue
        if edge["opens"]:
            said.append(reply[position : edge.start()])
        elif not thinking:  # the chat template opened the block, in the prompt
            said.clear()
        position, thinking = edge.end(), bool(edge["opens"])
    rest = reply[position:]
    return "\n".join(said if thinking else [*said, rest]), rest if thinking else "", position > 0


def _last_mark(text: str, in_prose: bool = True) -> _Found | None:
    """The last that does not lie inside another."""
    found = [*_tags(text), *_boxes(text), *_fields(text)]
    if not (_WHOLLY_JSON.match(text) and any(one.mark == "field" for one in found)):
        found += (label for label in _labels(text) if in_prose or not label.prose)
    last = None
    for one in sorted(found, key=lambda one: one.start):
        if last and (one.start < last.end or _gives_way(one, last)):
            continue
        joined = (
            last and last.text and one.text and one.text != last.text and _JOINS.fullmatch(text, last.end, one.start)
        )
        last = one._replace(text=f"{last.text} {joined[1]} {one.text}") if last and joined else one
    if last and (back := _TAKEN_BACK.match(text, last.end)):
        return last._replace(mark="label", text=_labelled(text[back.end() : back.end() + _LINE_CHARS]))
    return last


def _gives_way(later: _Found, earlier: _Found) -> bool:
    remark = later.prose and not earlier.prose and (later.text or "")[:1].islower()
    return remark or (later.passing and not earlier.passing)


def _tags(text: str) -> Iterator[_Found]:
    """The last may be left open, as when a server stops at the closing tag."""
    opening = None
    for edge in _TAG.finditer(text):
        if opening and not edge["opens"] and not _is_quoted(text, opening, edge):
            yield _Found(opening.start(), edge.end(), "tag", text[opening.end() : edge.start()])
        opening = edge if edge["opens"] else None
    if opening and (rest := text[opening.end() :].strip()) and not re.match(r"tags?\b", rest):
        yield _Found(opening.start(), len(text), "tag", rest)


def _is_quoted(text: str, opening: re.Match[str], closing: re.Match[str]) -> bool:
    """As in "I put it in <answer></answer> tags"."""
    return not text[opening.end() : closing.start()].strip(". ") and bool(_NAMES_THE_TAG.match(text, closing.end()))


def _boxes(text: str) -> Iterator[_Found]:
    position = 0
    while opening := _BOX.search(text, position):
        depth = 1
        for brace in _BRACE.finditer(text, opening.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                break
        else:
            return
        position = brace.end()
        if inside := text[opening.end() : brace.start()].strip():  # an empty one quotes the instructions
            yield _Found(opening.start(), position, "box", inside)


def _fields(text: str) -> Iterator[_Found]:
    """Found by its key alone, so that the rest of the object may be cut off or malformed."""
    for key in list(_FIELD.finditer(text))[-1:]:
        if quoted := _SINGLE_QUOTED.match(text, key.end()):
            yield _Found(key.start(), quoted.end(), "field", quoted[1].replace("\\'", "'"))
            continue
        try:
            value, end = _JSON.raw_decode(text, key.end())
        except (ValueError, RecursionError):
            continue
        items = value if isinstance(value, list) else [value]
        words = [str(item).lower() if isinstance(item, bool) else item for item in items]
        said = clean_text(", ".join(words)) if words and all(isinstance(word, str) for word in words) else None
        yield _Found(key.start(), end, "field", said)


def _labels(text: str) -> Iterator[_Found]:
    for label in list(_LABEL.finditer(text))[-8:]:
        lead = re.split(r"[.,;:!?\n]", text[max(0, label.start() - 60) : label.start()])[-1]
        if label["prose"] and (_UNSURE.search(lead) or _ABOUT_IT.match(text, label.end())):
            continue
        leading = _LEADING.match(text, label.end())
        start = leading.end() if leading else label.end()
        if not (said := _labelled(text[start : start + _LINE_CHARS])):
            continue
        if after := _ANOTHER.match(text, start + len(said)):
            said = text[start : after.end()] + " " + _labelled(text[after.end() : after.end() + _LINE_CHARS].lstrip())
        passing = not _LEADS_UP.fullmatch(lead) and not label[0].lower().startswith("final")
        yield _Found(label.start(), start + len(said), "label", said, bool(label["prose"]), passing)


def _labelled(rest: str) -> str:
    """A list, or else the first sentence up to where it starts to explain."""
    line, *more = rest.split("\n")
    if _BULLET.match(line) and more and _BULLET.match(more[0]):
        return "\n".join([line, *more[: next((at for at, item in enumerate(more) if not _BULLET.match(item)), None)]])
    if marked := _TAG.search(line) or _BOX.search(line):
        return line[: marked.start()] if marked[0].startswith(("</", "[/")) else rest
    if emphasised := _EMPHASISED.match(line):
        return emphasised[0]
    sentence = _EXPLANATION.split(line, maxsplit=1)[0]
    return (explained[1] if (explained := _REASON.match(sentence)) else sentence).strip()

"""What a chat model wraps around its answer. Every phrase is fixed and stands alone, so none can carry a guess."""

import re

_PLEASANTRY = re.compile(
    r"""
    (?:^|(?<=[.!?,\n])) \s{0,4}
    (?: sure(?:\ thing)? | certainly | of\ course | absolutely | okay | well | no\ doubt | without\ (?:a\ )?doubt
      | (?:good|great)\ question | (?:i['’]m\ |i\ am\ )?(?:happy|glad)\ to\ help | thanks?(?:\ you)?(?:\ for\ asking)?
      | here(?:\ is|['’]s)\ (?:the|my|your)\ answer
      | (?:based\ on|according\ to|from)\ the\ (?:given\ |provided\ )?(?:context|passage|text|information)
        (?:\ given|\ provided|\ above)?
      | (?:i\ )?hope\ (?:this|that|it)\ helps
      | (?:please\ )?(?:let\ me\ know|feel\ free\ to\ ask)\ if\ you\ (?:need|have|want)\ (?:any\ )?
        (?:anything\ else|(?:more\ |other\ |further\ )?(?:questions|help|information|details|assistance))
      | is\ there\ anything\ else(?:\ i\ can\ help(?:\ you)?\ with)?
    ) (?:[.!?,:]+(?!\S)|$)
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_MARKUP = re.compile(r"(?:\${1,2})?\\boxed\{(?:\\text\{([^{}]*+)\}|([^{}]*+))\}\${0,2}|</?answer>")
_NUMBERING = re.compile(r"^[1-9][.)] (?=[A-Za-z])", re.MULTILINE)


def unwrapped(reply: str) -> str:
    if "\n2" in reply:  # a list's numbers, which one line alone does not have
        reply = _NUMBERING.sub("", reply)
    return _PLEASANTRY.sub(" ", _MARKUP.sub(r" \1\2 ", reply))

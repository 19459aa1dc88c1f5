"""Puts an exception from an agent's code in one line."""

import traceback
from pathlib import Path

from qagym.errors import clean_text

_CHARS = 500
_RUNNER = str(Path(__file__).parent.parent)


def describe(error: BaseException) -> str:
    """Its type and message, and where in the agent it came from."""
    try:
        message = " ".join(str(error).split())[:_CHARS]
    except Exception:  # a broken __str__
        message = ""
    places = [(frame.f_code.co_filename, number) for frame, number in traceback.walk_tb(error.__traceback__)]
    theirs = [place for place in places if not place[0].startswith((_RUNNER, "<")) and "importlib" not in place[0]]
    # The deepest line of the agent's own file says more than one deep in a library.
    own = [f" ({Path(file).name}, line {number})" for file, number in theirs if file == theirs[0][0]]
    return clean_text(f"{type(error).__name__}{': ' if message else ''}{message}{own[-1] if own else ''}")

"""A Start from plain values, as Python callers, command lines and the HTTP front give them."""

import numbers

from qagym.errors import InvalidInput, clean_text, listed, shown
from qagym.v1.episode_pb2 import SPLIT_TEST, SPLIT_TRAIN, Start
from qagym.v1.text_qa_pb2 import PARTIAL_RULE_LENIENT, PARTIAL_RULE_STRICT

SPLITS = {"test": SPLIT_TEST, "train": SPLIT_TRAIN}
PARTIAL_RULES = {"lenient": PARTIAL_RULE_LENIENT, "strict": PARTIAL_RULE_STRICT}


def make_start(
    task: object,
    *,
    seed: object = None,
    index: object = None,
    dataset: object = None,
    split: object = None,
    partial: object = None,
) -> Start:
    """None leaves a field out. A value of the wrong kind raises `InvalidInput`, naming the field."""
    start = Start()
    start.task = _name("task", task)
    if seed is not None:
        start.seed = _whole_number("seed", seed)
    if index is not None:
        start.index = _whole_number("index", index)
    if dataset is not None:
        start.dataset = _name("dataset", dataset)
    if split is not None:
        if not isinstance(split, str) or split not in SPLITS:
            raise InvalidInput(f"split is {shown(split)}; use one of {listed(SPLITS)}")
        start.split = SPLITS[split]
    if partial is not None:
        if not isinstance(partial, str) or partial not in PARTIAL_RULES:
            raise InvalidInput(f"partial is {shown(partial)}; use one of {listed(PARTIAL_RULES)}")
        start.partial = PARTIAL_RULES[partial]
    return start


def _name(field: str, value: object) -> str:
    if not isinstance(value, str) or len(value) > 1000:
        raise InvalidInput(f"{field} is {shown(value)}; it takes a name")
    return clean_text(value)


def _whole_number(field: str, value: object) -> int:
    if type(value) is not int and isinstance(value, numbers.Integral) and not isinstance(value, bool):
        value = int(value)
    if type(value) is not int or not 0 <= value < 2**64:
        raise InvalidInput(f"{field} is {shown(value)}; it takes a whole number from 0 to 2^64 - 1")
    return value

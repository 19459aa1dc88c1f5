"""Gymnasium spaces that hold all of a task's observations and actions.

The stock ones cannot: `Text` needs a closed alphabet, and `Dict` has no place for a score that comes only at the
end. These are read from the task itself, so another package's task needs no code for them.
"""

import string
from typing import Any

from gymnasium import Space

from qagym.errors import InvalidInput
from qagym.tasks import Episode, View, get_task
from qagym.tasks.start import make_start

_ALPHABET = list(string.ascii_lowercase + " ")
_KINDS = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


class _TaskSpace(Space[Any]):
    def __init__(self, task: str) -> None:
        super().__init__()
        self.task = task  # by name, since a vector environment copies the space for each lane

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.task == self.task

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.task!r})"


class Observations(_TaskSpace):
    """Dicts of JSON values with the task's fields. A sample is the first observation of a random problem."""

    def __init__(self, task: str) -> None:
        super().__init__(task)
        # Each field's JSON type, or None for one that begins empty.
        self.fields = {name: _KINDS.get(type(value)) for name, value in self._first(0).items()}

    def sample(self, mask: None = None, probability: None = None) -> View:
        return self._first(int(self.np_random.integers(2**32)))

    def contains(self, x: Any) -> bool:
        if not isinstance(x, dict) or not self.fields.keys() <= x.keys() or not _plain(x):
            return False
        return all(
            kind is None or x[name] is None or _KINDS[type(x[name])] == kind for name, kind in self.fields.items()
        )

    def _first(self, seed: int) -> View:
        return Episode.start(get_task(self.task), make_start(self.task, seed=seed, split="train")).view()


class Actions(_TaskSpace):
    """Every reply that the task can read as an action. A sample has the right shape, and need not make sense."""

    def sample(self, mask: None = None, probability: None = None) -> object:
        text = self._value("string")
        if self.contains(text):
            return text
        kinds = get_task(self.task).action_types
        kind = kinds[int(self.np_random.integers(len(kinds)))]
        action: dict[str, object] = {"action_type": kind.name}
        for name, (json_type, repeated) in kind.fields.items():
            action[name] = [self._value(json_type) for _ in range(4)] if repeated else self._value(json_type)
        return action

    def contains(self, x: Any) -> bool:
        try:
            get_task(self.task).action(x)
        except InvalidInput:
            return False
        return True

    def _value(self, json_type: str) -> object:
        random = self.np_random
        if json_type == "string":
            return "".join(random.choice(_ALPHABET, random.integers(12)))
        if json_type == "number":
            return random.random() / 2  # so that four make a box inside the image
        return int(random.integers(8)) if json_type == "integer" else random.random() < 0.5


def _plain(value: object) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _plain(item) for key, item in value.items())
    return all(map(_plain, value)) if type(value) is list else value is None or type(value) in _KINDS

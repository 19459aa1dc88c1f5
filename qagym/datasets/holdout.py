"""`?holdout=SHARE`: which of a data set's items are for testing, and which may then be trained on.

An item is held out by a hash of what it is about, so neither the file's order nor its other items can move it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qagym.datasets.faults import Fault
from qagym.datasets.notes import Notes
from qagym.errors import shown
from qagym.search.ids import key_of

_SHARE = re.compile(r"0?\.[0-9]{1,15}")
_FOR_TRAINING = re.compile(r"(?<![a-z])train(ing)?(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Holdout:
    share: float
    notes: Notes

    @classmethod
    def read(cls, text: str, notes: Notes) -> "Holdout":
        if not (_SHARE.fullmatch(text) and float(text)):
            raise Fault(None, f"holdout is {shown(text)}; give the share to test on, between 0 and 1, such as 0.1")
        return cls(float(text), notes)

    def sides(self, items: Iterable[tuple[str, Sequence[str]]], noun: str = "item") -> tuple[list[int], list[int]]:
        """The positions to train on, and those to test on. Each item is its name and its marks, such as its passages.

        An item's first mark decides whether it is held out. Another that has any of its marks is on neither side.
        """
        hashed = [(name, [key_of("holdout", mark) for mark in marks]) for name, marks in items]
        test = [at for at, (_, keys) in enumerate(hashed) if keys[0] < self.share * 2**64]
        held, taken = set(test), {key for at in test for key in hashed[at][1]}
        train = []
        for at, (name, keys) in enumerate(hashed):
            if taken.isdisjoint(keys):
                train.append(at)
            elif at not in held:
                self.notes.count(f"{noun}s left out of the train side, as they overlap a held-out one", shown(name))
        if not (train and test):
            groups = len({keys[0] for _, keys in hashed})
            side, advice = ("train", "lower") if test else ("test", "raise")
            raise Fault(
                None,
                f"holdout={self.share:g} leaves nothing to {side} on. What is divided is passages or photos, and its "
                f"{len(hashed):,} {noun}{'s' * (len(hashed) != 1)} come to {groups:,}; "
                + (f"{advice} the share, or add more" if groups > 1 else "add others"),
            )
        return train, test


def undivided_warning(name: str) -> str:
    """For whoever trains on a data set that has no holdout. One that is named for training was divided by its maker."""
    if _FOR_TRAINING.search(name):
        return ""
    return (
        f"the data set {name} is not divided, so its train and test splits are the same problems, and a model trained "
        "on it cannot be tested on it. Add ?holdout=0.1 to its path, or test on another file."
    )

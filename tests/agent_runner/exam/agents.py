"""Candidates' own agents."""

import os
from pathlib import Path

from tests.stored.agent import Erratic


class Broken:
    def select_action(self, observation):
        raise KeyError("no such field")


class Fussy:
    def select_action(self, observation):
        if observation["question"][-2] == "1":
            raise ValueError("not that door")
        return f"k{observation['question'][-2]}z"


class Misspelling:
    def select_action(self, observation):
        return {"anwser": "x"}


class Muddled(Fussy):
    def select_action(self, observation):
        return super().select_action(observation) if observation["question"][-2] != "1" else {"anwser": "x"}


class Dying(Erratic):
    """It remembers things from step to step, and takes its process down once, in mid-episode."""

    def select_action(self, observation):
        if observation["step_count"] == 2 and (fuse := Path(os.environ["FUSE"])).exists():
            fuse.unlink()
            os._exit(9)
        return super().select_action(observation)

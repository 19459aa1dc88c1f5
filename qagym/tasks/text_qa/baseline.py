"""Extracts an answer from the context by rules. It reads observations only."""

import re

from qagym.tasks.task import View


class Baseline:
    def select_action(self, observation: View) -> str:
        asked = set(re.findall(r"\w+", observation["question"].lower()))
        sentences = re.split(r"(?<=[.!?])\s+", observation["context"])
        best = max(sentences, key=lambda sentence: len(asked.intersection(re.findall(r"\w+", sentence.lower()))))
        names = re.findall(r"[A-Z\d]\w*(?: [A-Z\d]\w*)*", best)
        return next((name for name in names if asked.isdisjoint(name.lower().split())), "")

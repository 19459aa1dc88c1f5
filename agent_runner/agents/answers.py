"""`answers:FILE`: scores answers made elsewhere, from a file that gives them by the data set's question ids."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from agent_runner.agents.agent import Agent, Player, Turn
from agent_runner.terminal import counted
from qagym.datasets import Source
from qagym.datasets.faults import faults_of
from qagym.datasets.notes import Notes
from qagym.datasets.questions.choices import wants_yes_or_no
from qagym.datasets.questions.predictions import read_predictions
from qagym.errors import InvalidInput, listed, shown
from qagym.tasks import Task, View, to_action, unparsed


class AnswersAgent(Agent):
    concurrency = 256
    sees = "nothing"

    def __init__(self, path: Path) -> None:
        """`path` may end in settings that name its columns, as in ?id=COL&answer=COL."""
        source = Source.parse(str(path))
        self._path = Path(source.location)
        self._notes = Notes()
        with faults_of(self._path, InvalidInput):
            self._answers = read_predictions(self._path, source.settings, self._notes)

    def settings(self) -> Mapping[str, Any]:
        text = json.dumps(self._answers, sort_keys=True, default=str)
        return {"answers_digest": sha256(text.encode()).hexdigest()[:32]}

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        # An empty answer would abstain, and so be right for every unanswerable question.
        if source_id not in self._answers:
            return _Reply(Turn(unparsed("", f"the answers file has no answer for the id {shown(source_id)}")))
        answer = self._answers[source_id]
        if isinstance(answer, bool):
            return _Truth(task, answer)
        if not isinstance(answer, str):
            written = json.dumps(answer, default=str)
            return _Reply(Turn(unparsed(written, "the answer in the answers file is not text or a number")))
        return _Reply(Turn(to_action(task, answer)))

    def remarks(self, source_ids: Iterable[str]) -> list[str]:
        """How well the file fitted a run that asked for these ids."""
        asked = dict.fromkeys(source_ids)
        missing = [name for name in asked if name and name not in self._answers]
        unusable = [name for name in asked if not isinstance(self._answers.get(name, ""), str | bool)]
        extra = [name for name in self._answers if name not in asked]
        warnings = [f"{self._path}: {self._notes}."] if self._notes else []
        if "" in asked and "" not in self._answers:
            warnings.append(f"Generated problems have no ids, and scored 0. Give --dataset for {self._path}.")
        return warnings + [
            f"{self._path}: {counted(len(names), noun)} {words} ({listed([shown(name) for name in names[:3]])}"
            f"{', ...' if len(names) > 3 else ''})."
            for names, noun, words in (
                (missing, "missing id", "scored 0"),
                (unusable, "answer", "scored 0 for being neither text nor a number"),
                (extra, "extra id", "not asked for in this run"),
            )
            if names
        ]


@dataclass(frozen=True)
class _Reply:
    turn: Turn

    async def act(self, observation: View, reward: float | None) -> Turn:
        return self.turn


@dataclass(frozen=True)
class _Truth:
    """A boolean, said in the words that its question asks for."""

    task: Task
    truth: bool

    async def act(self, observation: View, reward: float | None) -> Turn:
        words = ("no", "yes") if wants_yes_or_no(str(observation.get("question", ""))) else ("false", "true")
        return Turn(to_action(self.task, words[self.truth]))

"""`answers:FILE`: scores answers made elsewhere, from a JSON object of the data set's question ids to answers."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from agent_runner.agents.agent import Agent, Player, Turn
from agent_runner.runs.files import read_error
from agent_runner.terminal import counted
from qagym.errors import InvalidInput, listed, shown
from qagym.tasks import Task, View, to_action, unparsed

_SHAPE = 'give one JSON object from question ids to answers, such as {"q1": "Paris"}'


class AnswersAgent(Agent):
    concurrency = 256

    def __init__(self, path: Path) -> None:
        self._path = path
        self._answers = _read(path)

    def settings(self) -> Mapping[str, Any]:
        return {"answers_digest": sha256(json.dumps(self._answers, sort_keys=True).encode()).hexdigest()[:32]}

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        # An empty answer would abstain, and so be right for every unanswerable question.
        if source_id not in self._answers:
            return _Reply(Turn(unparsed("", f"the answers file has no answer for the id {shown(source_id)}")))
        answer = self._answers[source_id]
        if not isinstance(answer, str):
            return _Reply(Turn(unparsed(json.dumps(answer), "the answer in the answers file is not text or a number")))
        return _Reply(Turn(to_action(task, answer)))

    def remarks(self, source_ids: Iterable[str]) -> list[str]:
        """How well the file fitted a run that asked for these ids."""
        asked = dict.fromkeys(source_ids)
        missing = [name for name in asked if name not in self._answers]
        unusable = [name for name in asked if not isinstance(self._answers.get(name, ""), str)]
        extra = [name for name in self._answers if name not in asked]
        return [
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


def _read(path: Path) -> dict[str, object]:
    def without_conflicts(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for name, value in pairs:
            if found.setdefault(name, value) != value:
                raise InvalidInput(f"{path}: {shown(name)} has both {shown(found[name])} and {shown(value)}; keep one")
        return found

    try:
        # json finds the encoding of bytes by itself. A number is kept as it was typed: 3.10 is not 3.1.
        answers = json.loads(
            path.read_bytes(),
            parse_int=str,
            parse_float=str,
            parse_constant=lambda name: None,
            object_pairs_hook=without_conflicts,
        )
    except OSError as error:
        raise read_error(path, error) from None
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path}: byte {error.start + 1} is not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}; {_SHAPE}") from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deep; {_SHAPE}") from None
    if not isinstance(answers, dict):
        raise InvalidInput(f"{path} holds {shown(answers)}; {_SHAPE}")
    if answers and not any(isinstance(answer, str) for answer in answers.values()):
        name, answer = next(iter(answers.items()))
        raise InvalidInput(f"{path}: no answer is text, and {shown(name)} has {shown(answer)}; {_SHAPE}")
    return answers

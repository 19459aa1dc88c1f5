"""turns.jsonl: each paid turn, written before its action is sent, so that a resumed episode does not buy it again.

It is needed only until every episode is graded, when their lines hold the same turns.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from agent_runner.agents.agent import Turn
from agent_runner.runs.files import LineFile, parse_object, to_json
from agent_runner.runs.lines import is_exchange
from agent_runner.runs.log import EpisodeLog
from qagym.errors import InvalidInput
from qagym.proto_json import from_dict, to_dict
from qagym.v1.episode_pb2 import Action


class PastTurns(Protocol):
    """What the run loop needs of a journal."""

    def turns(self) -> Iterator[Turn]: ...
    def take(self, position: int) -> list[Turn]: ...
    def append(self, position: int, turns: Sequence[Turn], first: int) -> None: ...


class Journal:
    def __init__(self, path: Path, log: EpisodeLog) -> None:
        self._path = path
        self._plan = log.plan
        self._file = LineFile(path, writable=True) if path.exists() else None
        # The offset and length of each turn, for the episodes that are still to be played.
        self._places: dict[int, list[tuple[int, int]]] = {}
        for _, offset, data in self._file.scan() if self._file else ():
            with suppress(InvalidInput):  # a damaged turn is bought again, with those after it
                record = parse_object(data)
                position = log.plan.position(record)
                if log.status(position) in ("unplayed", "failed"):
                    read_turn(record)
                    places, step = self._places.setdefault(position, []), record.get("step")
                    if type(step) is int and 0 <= step <= len(places):
                        places[step:] = [(offset, len(data))]

    @property
    def empty(self) -> bool:
        return self._file is None or not self._file.size

    def turns(self) -> Iterator[Turn]:
        """Of all the episodes that are still to be taken."""
        return (turn for places in self._places.values() for turn in self._read(places))

    def take(self, position: int) -> list[Turn]:
        """The turns that the episode took before this process began."""
        return self._read(self._places.pop(position, []))

    def _read(self, places: Sequence[tuple[int, int]]) -> list[Turn]:
        if not places or self._file is None:
            return []
        return [read_turn(parse_object(self._file.read(*place))) for place in places]

    def append(self, position: int, turns: Sequence[Turn], first: int) -> None:
        """Records an episode's turns from the step `first` on."""
        self._file = self._file or LineFile(self._path, writable=True)
        key = self._plan.key(position).fields()
        for step, turn in enumerate(turns[first:], first):
            self._file.append(to_json({**key, "step": step, **turn_fields(turn)}).encode())

    def close(self) -> None:
        if self._file:
            self._file.close()


def turn_fields(turn: Turn) -> dict[str, Any]:
    return {"action": to_dict(turn.action), "exchange": turn.exchange}


def read_turn(record: dict[str, Any]) -> Turn:
    exchange = record.get("exchange")
    if exchange is not None and not is_exchange(exchange):
        raise InvalidInput("the exchange is malformed")
    return Turn(from_dict(record.get("action"), Action()), exchange)

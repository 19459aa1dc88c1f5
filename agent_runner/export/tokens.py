"""Episodes as the very ids that the model was given and wrote. Nothing is tokenised here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_runner.agents.agent import Exchange
from agent_runner.runs.token_ids import FIELD, Trail
from qagym.chat import Message
from qagym.errors import InvalidInput


@dataclass
class Stretch:
    """Turns that one forward pass covers, as each one's prompt extends the prompt and reply before it."""

    chat: list[Message]  # what its first prompt was made from
    prompt_ids: list[int]
    response_ids: list[int] = field(default_factory=list)
    response_mask: list[int] = field(default_factory=list)
    response_logprobs: list[float] = field(default_factory=list)

    def add(self, ids: list[int], logprobs: Iterable[float] | None = None) -> None:
        """Those with `logprobs` are the model's own."""
        self.response_ids += ids
        self.response_mask += [int(logprobs is not None)] * len(ids)
        self.response_logprobs += [0.0] * len(ids) if logprobs is None else map(float, logprobs)

    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "chat"}


def stretches(turns: Sequence[Exchange]) -> Iterator[Stretch]:
    trail, stretch = Trail(), None
    chat: list[Message] = []
    for turn in turns:
        chat += turn["messages"]
        if (stored := turn.get("token_ids")) is None:
            if any(message.get("role") == "assistant" for message in turn["messages"]):
                raise InvalidInput(f"a reply has no {FIELD}")
            continue
        if trail.follow(stored) and stretch:
            stretch.add(stored["prompt"])
        else:
            if stretch:
                yield stretch
            left_out = turn["sent"]["left_out"] if "sent" in turn else 0
            stretch = Stretch(chat[left_out + bool(left_out) :], trail.ids[: len(trail.ids) - len(stored["reply"])])
        stretch.add(stored["reply"], stored["logprobs"])
    if stretch:
        yield stretch

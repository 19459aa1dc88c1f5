"""One episode, as a harness plays it. Its calls block, so an async harness makes them on a thread."""

from dataclasses import dataclass
from functools import cached_property

from qagym.chat import Message, Problems
from qagym.chat.replies import reasoning_fields
from qagym.endpoint.dialect import Dialect
from qagym.endpoint.settings import EndpointSettings
from qagym.harnesses.plan import Plan
from qagym.tasks import grade
from qagym.v1.episode_pb2 import Trajectory
from qagym.v1.grader_pb2 import Score


@dataclass(frozen=True)
class Outcome:
    trajectory: Trajectory

    @cached_property
    def graded(self) -> Score:
        return grade(self.trajectory)

    @property
    def reward(self) -> float:
        """To train on, as in an export: the score, less the clamp that would tie all rollouts that did harm."""
        return self.graded.raw_score


class Rollout:
    def __init__(self, plan: Plan, problems: Problems, index: int, digest: str) -> None:
        self._episode = plan.open(problems, index, digest)
        self.chat = plan.chat(self._episode, send_reasoning=True)
        self.messages = self._as_sent()

    def play(self, reply: object) -> tuple[Message, list[Message]]:
        """The reply as the chat keeps it, and the messages that answer it."""
        before = len(self.messages)
        self.chat.play(reply)
        self.messages = self._as_sent()
        return self.messages[before], self.messages[before + 1 :]

    def end(self) -> Outcome:
        """Where it stands, since a harness has limits of its own."""
        return Outcome(self._episode.close())

    def _as_sent(self) -> list[Message]:
        """As `qagym run` first tries an endpoint. Reasoning goes back, as a harness finds a reply in its log by it."""
        chat = self.chat.messages
        sent: list[Message] = Dialect("", EndpointSettings()).request(chat, self.chat.tools, 1)[0]["messages"]
        thoughts = (reasoning_fields(message) for message in chat if message["role"] == "assistant")
        return [message | next(thoughts) if message["role"] == "assistant" else message for message in sent]

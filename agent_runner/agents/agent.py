"""What the runner needs from an agent, and who is to blame when one fails.

Any exception from `Player.act` but `Outage` and `Misconfigured` is the agent's own fault: its episode is scored
on the state that it reached.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, Protocol, TypedDict

from agent_runner.agents.sight import Remote, Sees, sight_of
from agent_runner.runs.token_ids import TokenIds
from qagym.endpoint.faults import Misconfigured as Misconfigured
from qagym.endpoint.faults import Outage as Outage
from qagym.endpoint.settings import Sent as Sent
from qagym.tasks import Task, View
from qagym.v1.episode_pb2 import Action


class Exchange(TypedDict):
    """One turn with a language model, as a run folder stores it. Counts and cost are sums over its requests."""

    # Chat messages that are new in this turn. An episode's lists join into its chat. They end with the model's
    # reply, unless the turn takes a further action from an earlier one, and so has none of the optional fields.
    messages: list[dict[str, Any]]
    prompt_tokens: int | None
    completion_tokens: int | None
    latency_s: float
    retries: int
    sent: NotRequired[Sent]
    finish_reason: NotRequired[str]
    model: NotRequired[str]  # as the endpoint names the one that served it
    cached_tokens: NotRequired[int]  # a part of `prompt_tokens`
    reasoning_tokens: NotRequired[int]  # a part of `completion_tokens`
    cost: NotRequired[float]  # in the endpoint's own unit
    reasoning: NotRequired[str]
    reasoning_details: NotRequired[Any]  # OpenRouter's, as they came
    tools: NotRequired[list[dict[str, Any]]]  # on the first turn that offered them
    token_ids: NotRequired[TokenIds]  # of the request that got the reply, under --token-ids


@dataclass(frozen=True)
class Turn:
    action: Action
    exchange: Exchange | None = None  # a turn that has one was paid for, so the runner journals it


class Left(Exception):
    """The episode gets no more turns, and is scored on the state that it reached. The message is its `reason`."""


class Player(Protocol):
    """An agent in one episode."""

    async def act(self, observation: View, reward: float | None) -> Turn:
        """The next turn. `reward` is for the previous action, and reaches a prompt only if the user asked."""


class Agent(Protocol):
    concurrency: int  # the default for --concurrency
    sees: Sees = "image"  # of the picture that an observation names
    pays: bool = False  # its turns have exchanges, from which a player goes on

    def settings(self) -> Mapping[str, Any]:
        """All that decides how it plays, as JSON values. A run resumes only with equal settings. Never a key."""

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        """A player for one episode, which has already taken the `past` turns if it is being resumed."""

    def recall(self, paid: Iterable[Exchange]) -> None:
        """Takes note of the turns that a resumed run has paid for already."""
        return

    def remarks(self, source_ids: Iterable[str]) -> list[str]:
        """What to tell the user after a run on these problems, such as how well a file fitted them."""
        return []

    def status(self) -> str:
        """A few words for the progress bar, such as the retries under way."""
        return ""

    async def aclose(self) -> None:
        return None


async def steps(
    episode: Remote, act: Callable[[View, float | None], Awaitable[Turn]], sees: Sees = "image"
) -> AsyncIterator[Turn]:
    """Plays an episode to its end, and gives each turn once its action has been taken."""
    sight = sight_of(episode, sees)
    while not episode.done:
        turn = await act(await sight.observation() if sight else episode.observation, episode.reward)
        await episode.step(turn.action)
        yield turn

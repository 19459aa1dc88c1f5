"""One episode's turns: first those that an earlier process kept, and then the agent's own."""

import asyncio
from collections.abc import Callable, Sequence

from agent_runner.agents.agent import Agent, Left, Misconfigured, Outage, Player, Turn
from agent_runner.agents.faults import describe
from agent_runner.runs.lines import RAISED
from qagym.tasks import Task, View


class AgentRaised(Left):
    """The agent's own fault."""


class Acting:
    def __init__(
        self,
        agent: Agent,
        task: Task,
        source_id: str,
        turns: list[Turn],
        keep: Callable[[Sequence[Turn], int], None],
        taken: int = 0,
    ) -> None:
        """It adds to `turns`, of which the episode has already `taken` some.

        After a turn that was paid for, `keep` is given them all, and the place of the first that it has not had.
        """
        self._agent = agent
        self._task = task
        self._source_id = source_id
        self._turns = turns
        self._keep = keep
        self._kept = len(turns)
        self._past = iter(turns[taken:])  # one by one, so that a resumed episode counts its earlier invalid actions too
        self._player: Player | None = None

    async def act(self, observation: View, reward: float | None) -> Turn:
        if turn := next(self._past, None):
            return turn
        try:
            self._player = self._player or self._agent.player(self._task, self._source_id, tuple(self._turns))
            turn = await self._player.act(observation, reward)
        except (Outage, Misconfigured, Left):
            raise
        except BaseException as error:  # SystemExit too; signals never raise here
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise AgentRaised(f"{RAISED} {describe(error)}") from None
        self._turns.append(turn)
        if turn.exchange:
            self._keep(self._turns, self._kept)
            self._kept = len(self._turns)
        return turn

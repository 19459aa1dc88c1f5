"""The agent that needs no key: each task's own rules of thumb, which read observations only."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from agent_runner.agents.agent import Agent, Player, Turn
from qagym.tasks import Policy, Task, View, to_action


class BaselineAgent(Agent):
    concurrency = 256

    def __init__(self) -> None:
        self._makers: dict[str, Callable[[], Policy]] = {}

    def settings(self) -> Mapping[str, Any]:
        return {}

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        if task.name not in self._makers:
            self._makers[task.name] = task.policies().baseline
        return _BaselinePlayer(task, self._makers[task.name]())


class _BaselinePlayer:
    def __init__(self, task: Task, policy: Policy) -> None:
        self._task = task
        self._policy = policy

    async def act(self, observation: View, reward: float | None) -> Turn:
        return Turn(to_action(self._task, self._policy.select_action(observation)))

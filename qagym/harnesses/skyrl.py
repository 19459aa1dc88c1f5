"""SkyRL-gym: importing this registers the text environment `qagym`, which plays the rows of `write_prompts`."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import skyrl_gym
from skyrl_gym.envs.base_text_env import BaseTextEnv

from qagym.chat import Message
from qagym.errors import Ended
from qagym.harnesses import parquet
from qagym.harnesses.rollout import Rollout

__all__ = ["TextEnv", "write_prompts"]

_ID = "qagym"


def write_prompts(path: str | PathLike[str], task: str, episodes: int | None = None, **options: Any) -> int:
    """Writes a parquet file for `data.train_data` or `data.val_data`, and gives its number of rows."""
    return parquet.write(path, task, episodes, options, lambda chat: {"env_class": _ID})


class TextEnv(BaseTextEnv):
    """`extras` is a row's other columns, with the generator's `max_turns`. The row leaves `env_config` nothing."""

    def __init__(self, env_config: object = None, extras: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self._extra_info = (extras or {}).get("extra_info")
        self._rollout: Rollout | None = None
        self._metrics: dict[str, float] = {}
        self.max_turns = (extras or {}).get("max_turns")

    def init(self, prompt: list[Message]) -> tuple[list[Message], dict[str, Any]]:
        """A row holds no picture, so a chat that has one takes the place of the row's prompt."""
        self.close()
        self._rollout = rollout = parquet.begin(self._extra_info)
        self._metrics, self.turns = {}, 0
        return rollout.messages if rollout.chat.jpeg or not prompt else prompt, {}

    def step(self, action: str) -> dict[str, Any]:
        if (rollout := self._rollout) is None:
            raise Ended("this environment has no open episode; call init first")
        paid = sum(rollout.chat.rewards)
        _, told = rollout.play(action)
        self.turns += 1
        if rollout.chat.done or self.turns == self.max_turns:
            return {"observations": [], "reward": self._end(rollout) - paid, "done": True, "metadata": self._metrics}
        return {"observations": told, "reward": sum(rollout.chat.rewards) - paid, "done": False, "metadata": {}}

    def get_metrics(self) -> dict[str, float]:
        """The generator asks once it has stopped, which may be before the episode's end."""
        self.close()
        return self._metrics

    def close(self) -> None:
        if self._rollout:
            self._end(self._rollout)

    def _end(self, rollout: Rollout) -> float:
        self._rollout = None
        outcome = rollout.end()
        graded = outcome.graded
        self._metrics = {**graded.metrics, "score": graded.score}
        return outcome.reward


if _ID not in skyrl_gym.registry:
    skyrl_gym.register(_ID, entry_point=f"{__name__}:TextEnv")

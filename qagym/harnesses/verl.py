"""verl: its file of prompts, and the reward of a one-step task. This module needs no verl; `verl_loop` does."""

from os import PathLike
from typing import Any

from qagym.chat import Chat
from qagym.errors import InvalidInput
from qagym.harnesses import parquet
from qagym.harnesses.rollout import Outcome

__all__ = ["compute_score", "write_prompts"]

LOOP = "qagym"


def write_prompts(path: str | PathLike[str], task: str, episodes: int | None = None, **options: Any) -> int:
    """Writes a parquet file for `data.train_files` or `data.val_files`, and gives its number of rows."""
    return parquet.write(path, task, episodes, options, _columns)


def compute_score(
    data_source: str, solution_str: str, ground_truth: object, extra_info: Any = None, **unused: Any
) -> dict[str, float]:
    """For `reward.custom_reward_function`. The row's `extra_info` names the problem, and the rules hold its key."""
    rollout = parquet.begin(extra_info)
    if not _is_one_step(rollout.chat):
        raise InvalidInput(
            f"{data_source} takes several steps, so its agent loop gives the reward; keep the row's agent_name, {LOOP}"
        )
    rollout.play(solution_str)
    return reward_info(rollout.end())


def reward_info(outcome: Outcome) -> dict[str, float]:
    """verl trains on `score` and validates by `acc`. Every row of a batch must have the same keys."""
    return {"score": outcome.reward, "acc": outcome.graded.score}


def _is_one_step(chat: Chat) -> bool:
    return bool(chat.episode.observation["max_steps"] == 1)


def _columns(chat: Chat) -> parquet.Row:
    row: parquet.Row = {
        "agent_name": "single_turn_agent" if _is_one_step(chat) else LOOP,
        "reward_model": {"style": "rule", "ground_truth": ""},
    }
    if chat.jpeg:
        system, user = chat.text_messages
        row |= {"prompt": [system, user | {"content": f"<image>{user['content']}"}], "images": [{"bytes": chat.jpeg}]}
    return row

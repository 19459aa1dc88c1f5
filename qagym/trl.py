"""Tasks for TRL's GRPOTrainer, with the prompts of `qagym.chat`. This module needs no TRL itself.

For its `environment_factory`, TRL makes an object for each rollout, offers its public methods to the model as tools,
and never closes it. So a class is built for each task, with a method for each action type, and all its objects share
one data set or one connection. TRL turns a tool's exception into a message for the model, so a fault that is not the
model's is kept and raised from `get_reward`, where it stops the training instead of being learned from.

An environment never sees a reply in plain text. A task that is answered so is trained with `reward_function`.
"""

import inspect
import keyword
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, cast

from qagym.chat import Chat, Message, Problems
from qagym.errors import InvalidInput, listed
from qagym.problems import AnyEpisode, warn_of_few
from qagym.tasks import ActionType, Content, grade
from qagym.tasks.images import IMAGE, decode
from qagym.tasks.vision import Look

__all__ = ["environment_class", "environment_rows", "prompt_rows", "reward_function"]

_HINTS: dict[str, Any] = {"string": str, "integer": int, "number": float, "boolean": bool}
_LIST_HINTS: dict[str, Any] = {"string": list[str], "integer": list[int], "number": list[float], "boolean": list[bool]}
_OVER = "The episode is over. Make no more tool calls."


def environment_class(task: str, **settings: Any) -> type[Any]:
    """The class to pass as `environment_factory`. The settings are those of `qagym.gym.TaskEnv`.

    For a task with pictures, every function here also takes `boxes`, `image_size` and `model`, as `Chat` does.
    """
    problems, look = _opened(task, settings)
    tools = {kind.name: _tool(task, kind) for kind in problems.task.presentation().spoken(look, None).action_types}
    # TRL logs rewards under the class's name.
    return type(task, (_Rollout,), {"_problems": problems, "_look": look, **tools})


def environment_rows(task: str, indexes: Iterable[int], **settings: Any) -> list[dict[str, Any]]:
    """Training rows for `environment_class`: the system message, and a user's message for `reset` to fill."""

    def row(chat: Chat) -> dict[str, Any]:
        return {"prompt": [chat.text_messages[0], {"role": "user", "content": ""}]}

    return _rows(task, indexes, settings, row, tools=True)


def prompt_rows(
    task: str,
    indexes: Iterable[int],
    *,
    system_prompt: str | None = None,
    user_template: str | None = None,
    **settings: Any,
) -> list[dict[str, Any]]:
    """Training rows for `reward_function`, each with its whole prompt, and any picture as `image`."""

    def row(chat: Chat) -> dict[str, Any]:
        return {"prompt": chat.text_messages} | _image(chat)

    return _rows(task, indexes, settings, row, tools=False, system_prompt=system_prompt, user_template=user_template)


def reward_function(task: str, **settings: Any) -> Callable[..., list[float]]:
    """For `reward_funcs`, with no environment: plays all the actions in each completion."""
    problems, look = _opened(task, settings)
    if waits := [kind.name for kind in problems.task.action_types if kind.reveals]:
        raise InvalidInput(f"a model of {task} must see what {listed(waits)} gives, so use environment_class")

    def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
        rewards = []
        for at, completion in enumerate(completions):
            seed, index = (columns[name][at] if name in columns else None for name in ("seed", "index"))
            chat = _begin(problems, look, seed, index, columns, tools=False)
            chat.play(completion if isinstance(completion, str) else completion[-1])
            rewards.append(_earned(chat))
        return rewards

    reward.__name__ = task
    return reward


def _earned(chat: Chat) -> float:
    """One that stopped early is paid as if its remaining steps were invalid, so silence never beats a wrong answer."""
    episode = cast(AnyEpisode, chat.episode)
    steps_left = 0 if chat.done else episode.observation["max_steps"] - len(chat.rewards)
    if steps_left and episode.task.pays_at_end((trajectory := episode.close()).problem):
        return grade(trajectory).raw_score  # what the last of those steps would earn
    return float(sum(chat.rewards) + steps_left * episode.task.invalid_reward)


def _opened(task: str, settings: dict[str, Any]) -> tuple[Problems, Look]:
    look = Look(**{name: settings.pop(name, None) for name in asdict(Look())})
    return Problems(task, **settings), look


def _image(chat: Chat) -> dict[str, Any]:
    """The very pixels that a model behind an endpoint is sent."""
    return {IMAGE: decode(Content("image/jpeg", chat.jpeg))} if chat.jpeg else {}


def _rows(
    task: str,
    indexes: Iterable[int],
    settings: dict[str, Any],
    row: Callable[[Chat], dict[str, Any]],
    **options: Any,
) -> list[dict[str, Any]]:
    problems, look = _opened(task, settings)
    try:
        rows = [row(Chat(problems.open(index=n), **options, **asdict(look))) | {"index": n} for n in indexes]
        asked = {one["index"] or 0 for one in rows}
        if (size := problems.size) and (found := len({index % size for index in asked})) < len(asked):
            warn_of_few(problems, f"these {len(asked):,} indexes name only {found:,}")
        return rows
    finally:
        problems.close()


def _begin(
    problems: Problems, look: Look, seed: int | None, index: int | None, row: dict[str, Any], tools: bool
) -> Chat:
    if seed is None and index is None:
        raise InvalidInput(
            f"the training row has no seed or index, only {listed(row)}; "
            "give train_dataset one of those columns, so that a group's rollouts get the same problem"
        )
    return Chat(problems.open(seed, index), tools=tools, **asdict(look))


class _Rollout:
    _problems: ClassVar[Problems]
    _look: ClassVar[Look]
    _chat: Chat | None = None
    _fault: Exception | None = None
    _reward = 0.0

    def reset(self, seed: int | None = None, index: int | None = None, **row: Any) -> str | list[Message]:
        """Begins the problem that a row of the training data names, and returns the prompt, with any picture."""
        self._chat, self._fault = _begin(self._problems, self._look, seed, index, row, tools=True), None
        text, image = self._prompt(self._chat, row), _image(self._chat)
        return [{"type": "image", **image}, {"type": "text", "text": text}] if image else text

    def _prompt(self, chat: Chat, row: dict[str, Any]) -> str:
        text: str = chat.text_messages[-1]["content"]
        match row.get("prompt"):
            case [{"role": "system"}, *_]:
                return text
        # Nothing else would tell the model to use its tools.
        return f"{text}\n\nAct only by calling a tool: {listed([k.name for k in self._problems.task.action_types])}."

    def get_reward(self) -> float:
        """Ends the rollout, and gives the sum of its step rewards."""
        chat, self._chat = self._chat, None
        if self._fault:
            raise self._fault
        if chat:
            self._reward = _earned(chat)
        return self._reward

    def _call(self, name: str, arguments: dict[str, object]) -> str:
        chat = self._chat
        if chat is None or chat.done:
            return _OVER
        try:
            chat.play({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
        except Exception as fault:
            self._chat, self._fault = None, fault
            raise
        if not chat.episode.done:
            return str(chat.text_messages[-1]["content"])
        error = chat.episode.observation["last_action_error"]
        return f"That action was invalid: {error}\n{_OVER}" if error else _OVER


def _tool(task: str, kind: ActionType) -> Callable[..., str]:
    """A method that shows TRL the action's fields, and takes any, so that a bad call costs a step as it should."""
    schema = kind.schema()
    names = sorted(kind.fields, key=lambda name: name in kind.optional)
    unfit = [name for name in names if keyword.iskeyword(name) or name == "self"]
    if kind.name in ("reset", "get_reward") or kind.name.startswith("_"):
        unfit.append(kind.name)
    if unfit:
        raise InvalidInput(f"{kind.name} of {task} cannot be a tool, as TRL or Python reserves {listed(unfit)}")

    def tool(self: _Rollout, /, *values: object, **fields: object) -> str:
        if len(values) > len(names):
            raise TypeError(f"{kind.name} takes {listed(names)}, but got {len(values)} values")
        return self._call(kind.name, {**dict(zip(names, values, strict=False)), **fields})

    hints = {name: (_LIST_HINTS if many else _HINTS)[json_type] for name, (json_type, many) in kind.fields.items()}
    plain, required = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    parameters = [
        inspect.Parameter(name, plain, annotation=hints[name], default=None if name in kind.optional else required)
        for name in names
    ]
    arguments = "".join(f"\n    {name}: {schema['properties'][name].get('description', name)}" for name in names)
    tool.__name__ = tool.__qualname__ = kind.name
    tool.__doc__ = kind.description + (f"\n\nArgs:{arguments}" if names else "")
    tool.__annotations__ = {**hints, "return": str}
    tool.__dict__["__signature__"] = inspect.Signature([inspect.Parameter("self", plain), *parameters])
    return tool

"""Environment classes for the `environment_factory` of TRL's GRPOTrainer. This module needs no TRL itself.

TRL makes an object for each rollout, offers its public methods to the model as tools, and never closes it. So a
class is built for each task, with a method for each action type, and all its objects share one data set or one
connection. TRL turns a tool's exception into a message for the model, so a fault that is not the model's is kept
and raised from `get_reward`, where it stops the training instead of being learned from.
"""

import difflib
import inspect
import keyword
from collections.abc import Callable
from typing import Any, ClassVar

from qagym.errors import InvalidInput, listed
from qagym.gym.problems import AnyEpisode, Problems
from qagym.tasks import ActionType, View

__all__ = ["environment_class"]

_HINTS: dict[str, Any] = {"string": str, "integer": int, "number": float, "boolean": bool}
_LIST_HINTS: dict[str, Any] = {"string": list[str], "integer": list[int], "number": list[float], "boolean": list[bool]}
_OVER = "The episode is over. Make no more tool calls."


def environment_class(task: str, **settings: Any) -> type[Any]:
    """The class to pass as `environment_factory`. The settings are those of `qagym.gym.TaskEnv`."""
    problems = Problems(task, **settings)
    tools = {kind.name: _tool(task, kind) for kind in problems.task.action_types}
    return type(task, (_Rollout,), {"_problems": problems, **tools})  # TRL logs rewards under the class's name


class _Rollout:
    _problems: ClassVar[Problems]
    _episode: "AnyEpisode | None" = None
    _fault: Exception | None = None
    _earned = 0.0
    _steps_left = 0
    _text = ""

    def reset(self, seed: int | None = None, index: int | None = None, **row: object) -> str:
        """Begins the problem that a row of the training data names, and returns the prompt."""
        if seed is None and index is None:
            raise InvalidInput(
                f"the training row has no seed or index, only {listed(row)}; "
                "give train_dataset one of those columns, so that a group's rollouts get the same problem"
            )
        (episode,) = self._problems.begin([self._problems.start(seed, index)])
        view = episode.observation
        self._episode, self._fault, self._earned = episode, None, 0.0
        self._steps_left, self._text = view["max_steps"], self._render(view)
        tools = listed([kind.name for kind in self._problems.task.action_types])
        return f"{self._text}\n\nAct only by calling a tool: {tools}."

    def get_reward(self) -> float:
        """Ends the rollout, and gives the sum of its step rewards.

        One that stopped early is paid as if its remaining steps were invalid, so silence never beats a wrong answer.
        """
        self._episode = None
        if self._fault:
            raise self._fault
        return self._earned + self._steps_left * self._problems.task.invalid_reward

    def _act(self, action: dict[str, object]) -> str:
        episode = self._episode
        if episode is None:
            return _OVER
        try:
            self._earned += self._problems.step([episode], [action])[0]
        except Exception as fault:
            self._episode, self._fault = None, fault
            raise
        view = episode.observation
        self._steps_left -= 1
        lines = [f"Invalid action: {view['last_action_error']}"] if view["last_action_error"] else []
        if episode.done:
            self._episode, self._steps_left = None, 0
            return "\n".join([*lines, _OVER])
        # Tool results count against the completion's length, so the unchanged text is not sent again.
        before, self._text = self._text, self._render(view)
        changes = list(difflib.unified_diff(before.splitlines(), self._text.splitlines(), n=0, lineterm=""))[2:]
        lines += [f"{'Was' if line[0] == '-' else 'Now'}: {line[1:]}" for line in changes if line[0] != "@"]
        return "\n".join([*lines, f"Steps left: {self._steps_left}."])

    def _render(self, view: View) -> str:
        return self._problems.task.render({**view, "step_count": 0, "last_action_error": None})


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
        return self._act({**dict(zip(names, values, strict=False)), **fields, "action_type": kind.name})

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

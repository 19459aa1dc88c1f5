"""Some tasks' actions as typed tools, and their observations as a tool's result. The words are `qagym.chat`'s.

A list of tools may not depend on the episode, so tasks whose actions have one name share one tool.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from typing import Any, NamedTuple

from qagym.chat import Conversation
from qagym.chat.pictures import jpeg, picture_in
from qagym.chat.prompts import outcome_text
from qagym.serving.mcp.tools import Json, Tool, object_schema, result
from qagym.tasks import Content, Task, View
from qagym.v1.episode_pb2 import Action

HANDLE: Json = {"type": "string", "description": "The episode's handle, which stays the same."}

_APART = "action_"  # before the name of an action or a field that the front has a use of its own for


class Call(NamedTuple):
    """A use of an action's tool."""

    own: Json  # the front's arguments, such as the episode's handle
    fields: Json  # an action dict

    def action(self, task: Task) -> Action:
        return Conversation(task, tools=True).task.action(self.fields)


class Actions:
    def __init__(self, tasks: Iterable[Task], taken: Collection[str], own: Json) -> None:
        """`taken` names the front's other tools. Every action's tool also takes the arguments in `own`."""
        self._taken = taken
        self._own = own
        self._forms: dict[str, dict[str, Json]] = {}  # by action and task
        for task in tasks:
            for tool in Conversation(task, tools=True).tools:
                self._forms.setdefault(tool["function"]["name"], {})[task.name] = tool["function"]

    def tools(self, act: Callable[[Call, Any], Awaitable[Json]]) -> dict[str, Tool]:
        async def use(name: str, fields: dict[str, str], arguments: Json, caller: Any) -> Json:
            given = {field: arguments[argument] for argument, field in fields.items() if argument in arguments}
            return await act(
                Call({key: arguments.get(key) for key in self._own}, {**given, "action_type": name}), caller
            )

        tools = {}
        for name, forms in self._forms.items():
            schemas = [form["parameters"] for form in forms.values()]
            fields = {_apart(field, self._own): field for schema in schemas for field in schema["properties"]}
            properties = {argument: _merged(field, schemas) for argument, field in fields.items()}
            required = [argument for argument, field in fields.items() if all(field in s["required"] for s in schemas)]
            takes = object_schema(self._own | properties, "episode", *required)
            tools[_apart(name, self._taken)] = Tool(_description(forms), takes, partial(use, name, fields))
        return tools

    async def shown(
        self, handle: str, task: Task, view: View, done: bool, content: Callable[[str], Awaitable[Content]] | None
    ) -> Json:
        """Where an episode stands. Given a way to its `content`, also its picture, with any boxes drawn on it."""
        names = [_apart(kind.name, self._taken) for kind in task.action_types]
        value = {"episode": handle, "task": task.name, "observation": view, "done": done, "tools": names}
        if done:
            return result(value, text=f"{outcome_text(view)}\nThe episode has ended.")
        told, image = Conversation(task, tools=True).tell(view), None
        if content and (picture := picture_in(told)):
            image = Content("image/jpeg", await asyncio.to_thread(jpeg, await content(picture["name"]), picture))
        steps = f"Steps used: {view['step_count']} of {view['max_steps']}."
        heading = f'Episode "{handle}". {steps} To act, call {" or ".join(names)} with this episode.'
        return result(value, image, f"{heading}\n\n{told[-1]['content']}")


def _apart(name: str, taken: Collection[str]) -> str:
    return _APART + name if name in taken else name


def _merged(field: str, schemas: Iterable[Json]) -> Json:
    forms = [schema["properties"][field] for schema in schemas if field in schema["properties"]]
    kinds = {(form["type"], str(form.get("items"))): form for form in reversed(forms)}
    return forms[0] if len(kinds) == 1 else {"anyOf": list(kinds.values())}


def _description(forms: dict[str, Json]) -> str:
    tasks: dict[str, list[str]] = {}
    for task, form in forms.items():
        tasks.setdefault(form["description"], []).append(task)
    return " ".join(text if len(tasks) == 1 else f"In {', '.join(names)}: {text}" for text, names in tasks.items())

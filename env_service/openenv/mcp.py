"""The env service's MCP tools: `begin` and a tool for each action, by a short handle; `reset` and `step`, by a token.

A tool's result goes straight to a model, so it holds no more than the observation. The reward is in `_meta`, which is
for the client, and the trajectory is not on offer.
"""

from functools import partial
from typing import Any

from env_service.openenv.descriptions import ANY_ACTION, DESCRIPTION, TOKEN, action_schema
from env_service.openenv.handles import Handles
from env_service.openenv.messages import RESET_FIELDS, read_action
from env_service.openenv.stateless import Stateless
from qagym.serving.failures import Failures
from qagym.serving.logs import Logger
from qagym.serving.mcp.actions import HANDLE, Actions, Call
from qagym.serving.mcp.tools import Json, Tool, Toolbox, object_schema, result
from qagym.tasks import all_tasks

_RESET = object_schema({name: field for name, field in RESET_FIELDS.items() if name != "trajectory"})
_STEP = object_schema({"episode_token": TOKEN, "action": ANY_ACTION}, "episode_token", "action")


def toolbox(stateless: Stateless, handles: Handles, metadata: Json, failures: Failures, log: Logger) -> Toolbox:
    async def list_tasks(arguments: Json, caller: Any) -> Json:
        return result(metadata)

    async def reset(arguments: Json, caller: Any) -> Json:
        episode, reply = await stateless.reset(arguments)
        name = episode.task.presentation().image(reply["observation"])
        picture = await stateless.content(episode, name) if name else None
        return result(_for_a_model(reply) | {"actions": action_schema(episode.task)["oneOf"]}, picture) | _meta(reply)

    async def step(arguments: Json, caller: Any) -> Json:
        read = partial(read_action, name="action", data=arguments.get("action"))
        _, reply = await stateless.step(arguments.get("episode_token"), read)
        return result(_for_a_model(reply)) | _meta(reply)

    async def begin(arguments: Json, caller: Any) -> Json:
        episode, reply = await stateless.reset(arguments)
        handle, content = await handles.add(reply["episode_token"]), partial(stateless.content, episode)
        shown = await actions.shown(handle, episode.task, episode.view(), episode.done, content)
        return shown | _meta(reply, "episode_token")

    async def act(call: Call, caller: Any) -> Json:
        handle = call.own["episode"]
        while True:  # a model's parallel calls take their turns
            token = await handles.token(handle)
            episode, reply = await stateless.step(token, call.action)
            if await handles.move(handle, token, reply["episode_token"]):
                shown = await actions.shown(handle, episode.task, episode.view(), episode.done, None)
                return shown | _meta(reply, "episode_token")

    by_token = "For programs: the episode is a long token, which any replica can go on from."
    own = {
        "list_tasks": Tool("Lists the tasks and data sets that begin can name.", object_schema({}), list_tasks),
        "begin": Tool("Begins an episode. Gives its handle, the first observation and its tools.", _RESET, begin),
        "reset": Tool(f"As begin. {by_token}", _RESET, reset),
        "step": Tool("Takes one action in an episode that reset began. Gives the next observation.", _STEP, step),
    }
    actions = Actions(all_tasks().values(), own, {"episode": HANDLE})
    instructions = f"{DESCRIPTION} Call begin, then the tools that it names, until the episode has ended."
    return Toolbox(instructions, own | actions.tools(act), failures, log)


def _for_a_model(reply: Json) -> Json:
    return {name: value for name, value in reply.items() if name not in ("metadata", "reward")}


def _meta(reply: Json, *more: str) -> Json:
    return {"_meta": {name: reply[name] for name in ("reward", *more)}}

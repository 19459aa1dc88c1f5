"""The exam's MCP tools: `begin`, `next`, and a tool for each action of its tasks."""

from agent_runner.exam.hall import Hall, Shown, step_number
from agent_runner.exam.roster import Candidate
from qagym.serving.mcp.actions import HANDLE, Actions, Call
from qagym.serving.mcp.tools import Json, Tool, Toolbox, object_schema, result

_STEP: Json = {
    "type": "integer",
    "minimum": 0,
    "description": "The steps used so far. With it, a call is safe to send again. Without it, this is the next step.",
}
_EARLIER: Json = _STEP | {"description": "To see it as it stood after so many steps."}
_INSTRUCTIONS = (
    "This is an exam. Call begin once. Then call next, play its episode to the end with the tools that it names, and "
    "repeat until next has none left. You are not told whether an answer was right, and cannot change it."
)


def toolbox(hall: Hall) -> Toolbox:
    async def told(found: Shown, candidate: Candidate, pictured: bool) -> Json:
        content = (lambda name: hall.photo(candidate, found.handle)) if pictured else None
        return await actions.shown(found.handle, found.task, found.view(), found.done, content)

    async def status(arguments: Json, candidate: Candidate) -> Json:
        return result(hall.status(candidate))

    async def begin(arguments: Json, candidate: Candidate) -> Json:
        return result(await hall.begin(candidate))

    async def next_one(arguments: Json, candidate: Candidate) -> Json:
        found = await hall.next(candidate)
        return await told(found, candidate, True) if isinstance(found, Shown) else result({"episode": None, **found})

    async def look(arguments: Json, candidate: Candidate) -> Json:
        found = await hall.look(candidate, arguments.get("episode"), step_number(arguments.get("step")))
        return await told(found, candidate, True)

    async def leave(arguments: Json, candidate: Candidate) -> Json:
        await hall.leave(candidate, arguments.get("episode"))
        return result({"episode": arguments["episode"], "done": True})

    async def finish(arguments: Json, candidate: Candidate) -> Json:
        return result(await hall.finish(candidate))

    async def act(call: Call, candidate: Candidate) -> Json:
        found = await hall.step(candidate, call.own["episode"], step_number(call.own["step"]), call.action)
        return await told(found, candidate, False)

    nothing, handle = object_schema({}), object_schema({"episode": HANDLE}, "episode")
    own = {
        "begin": Tool("Goes on with your open attempt. With none, uses up a new one.", nothing, begin),
        "next": Tool(
            "Opens the next episode. When none is left, gives a null episode and the score.", nothing, next_one
        ),
        "look": Tool(
            "Shows an open episode again.", object_schema({"episode": HANDLE, "step": _EARLIER}, "episode"), look
        ),
        "leave": Tool("Gives up an episode. It is scored as it stands.", handle, leave),
        "finish": Tool(
            "Ends the attempt early, for good. Episodes that were not played count as zero.", nothing, finish
        ),
        "status": Tool("The exam's terms, your open episodes and your latest score.", nothing, status),
    }
    actions = Actions(hall.paper.tasks.values(), own, {"episode": HANDLE, "step": _STEP})
    return Toolbox(_INSTRUCTIONS, own | actions.tools(act), hall.failures, hall.log)

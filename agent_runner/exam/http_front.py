"""The exam over plain HTTP, its MCP route, and the leaderboard, which alone needs no token."""

from collections.abc import Awaitable, Callable
from functools import lru_cache
from time import monotonic
from typing import Any

from aiohttp import web

from agent_runner.exam.board import Row, board_of
from agent_runner.exam.hall import Hall, Shown, step_number
from agent_runner.exam.mcp_front import toolbox
from agent_runner.exam.page import page_of
from agent_runner.exam.roster import Candidate
from qagym.errors import InvalidInput, shown
from qagym.serving import wire
from qagym.serving.bodies import Bodies, json_response, send_file
from qagym.serving.boundary import check_origin, json_app
from qagym.serving.http_server import Handler
from qagym.serving.mcp.route import McpRoute
from qagym.serving.mcp.tools import Json
from qagym.tasks import Task
from qagym.v1.episode_pb2 import Action

_ADVICE = "POST to /exam/begin, /exam/next and /exam/step, or open / for the leaderboard"
_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
_BOARD_SECONDS = 0.25  # anyone may ask for it, so it is made no more often than this
_REFRESH_SECONDS = "15"


def make_app(hall: Hall) -> web.Application:
    bodies = Bodies()
    mcp = McpRoute(toolbox(hall), bodies, eager=True)

    def guarded(answer: Callable[[web.Request, Candidate], Awaitable[web.StreamResponse]]) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            candidate = hall.admit(request.headers.get("Authorization"))
            async with hall.turn(candidate):
                return await answer(request, candidate)

        return handle

    def call(answer: Callable[[Candidate, Json], Awaitable[object]], *known: str) -> Handler:
        async def respond(request: web.Request, candidate: Candidate) -> web.Response:
            given = wire.fields("the request", await bodies.read(request), known)
            return json_response(await answer(candidate, given))

        return guarded(respond)

    async def status(candidate: Candidate, given: Json) -> object:
        return hall.status(candidate)

    async def next_one(candidate: Candidate, given: Json) -> object:
        found = await hall.next(candidate)
        return _episode(found) if isinstance(found, Shown) else {"episode": None, "observation": None, **found}

    async def step(candidate: Candidate, given: Json) -> object:
        number = step_number(given.get("step"), required=True)
        after = await hall.step(
            candidate, given.get("episode"), number, lambda task: _action(task, given.get("action"))
        )
        return {"observation": after.view(), "done": after.done}

    async def look(candidate: Candidate, given: Json) -> object:
        return _episode(await hall.look(candidate, given.get("episode"), step_number(given.get("step"))))

    async def leave(candidate: Candidate, given: Json) -> object:
        await hall.leave(candidate, given.get("episode"))
        return {}

    async def photo(request: web.Request, candidate: Candidate) -> web.StreamResponse:
        return await send_file(request, await hall.photo(candidate, request.match_info["episode"]), {})

    @lru_cache(1)
    def board(moment: int) -> tuple[Row, str]:
        return (standing := board_of(hall.store.db)), page_of(standing)

    async def leaderboard(request: web.Request) -> web.Response:
        standing, page = board(int(monotonic() / _BOARD_SECONDS))
        if request.path != "/":
            return json_response(standing)
        return web.Response(text=page, content_type="text/html", headers={"Refresh": _REFRESH_SECONDS})

    async def health(request: web.Request) -> web.Response:
        return json_response({"status": "healthy"})

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app = json_app(check_origin, hall.failures, hall.log, lambda path: _ADVICE)
    app.add_routes(
        [
            web.post("/exam/begin", call(lambda candidate, given: hall.begin(candidate))),
            web.post("/exam/next", call(next_one)),
            web.post("/exam/step", call(step, "episode", "step", "action")),
            web.post("/exam/look", call(look, "episode", "step")),
            web.post("/exam/leave", call(leave, "episode")),
            web.post("/exam/finish", call(lambda candidate, given: hall.finish(candidate))),
            web.post("/exam/status", call(status)),
            web.get("/exam/status", call(status)),
            web.get("/exam/photo/{episode}", guarded(photo)),
            web.post("/mcp", guarded(mcp.answer)),
            web.get("/", leaderboard),
            web.get("/exam/leaderboard", leaderboard),
            web.get("/health", health),
        ]
    )
    app.on_response_prepare.append(add_headers)
    app.cleanup_ctx.append(mcp.lifetime)
    return app


def _episode(found: Shown) -> Json:
    observation: dict[str, Any] = found.view()
    reply = {"episode": found.handle, "task": found.task.name, "observation": observation}
    pictured = not found.done and found.task.presentation().image(observation)
    return reply | ({"image_url": f"/exam/photo/{found.handle}"} if pictured else {})


def _action(task: Task, given: object) -> Action:
    if not isinstance(given, dict | str):
        raise InvalidInput(f"action is {shown(given)}; it takes an object with an action's fields, or an answer's text")
    return task.action(given)

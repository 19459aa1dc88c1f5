"""The playground's files. They are looked up in a fixed table, so a request never names a path."""

from importlib.resources import files
from urllib.parse import urlencode

from aiohttp import web

_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


def routes() -> list[web.RouteDef]:
    shared = files("qagym") / "web"  # with the report
    found = [*(files("env_service.openenv") / "static").iterdir(), shared / "scene.js", shared / "theme.css"]
    table = {file.name: file for file in found if file.name.rpartition(".")[2] in _TYPES}

    async def serve(request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in table:
            raise web.HTTPNotFound
        kind = _TYPES[name.rpartition(".")[2]]
        return web.Response(body=table[name].read_bytes(), content_type=kind, charset="utf-8")

    async def lead_there(request: web.Request) -> web.Response:
        # Relative, like every address in the page, so that it works under a proxy's prefix.
        page = "web" if request.path == "/" else "../web"
        query = urlencode(list(request.query.items()), errors="replace")
        return web.Response(status=302, headers={"Location": f"{page}?{query}" if query else page})

    return [
        web.get("/", lead_there),
        web.get("/web/", lead_there),
        web.get("/web", serve),
        web.get("/web/{name}", serve),
    ]

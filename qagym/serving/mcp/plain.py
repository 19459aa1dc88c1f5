"""JSON-RPC with no SDK, up to the protocol of 2025-11-25.

It answers where the `mcp` extra is not installed, and those who send a bare POST that the SDK would refuse, as curl
and OpenEnv's validator do.
"""

from qagym import __version__
from qagym.errors import listed, shown
from qagym.serving.mcp.tools import Json, Toolbox, UnknownTool

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26")

PARSE_ERROR = -32700
INVALID_PARAMS = -32602
_INVALID_REQUEST = -32600
_NO_SUCH_METHOD = -32601


async def answer(box: Toolbox, request: object, version: str | None, caller: object) -> tuple[int, Json | None]:
    """The status and the reply, which a notification lacks. `version` is the MCP-Protocol-Version header."""
    if not isinstance(request, dict):
        return 200, rpc_error(None, _INVALID_REQUEST, f"the request is {shown(request)}; send one JSON-RPC object")
    call_id, method, params = request.get("id"), request.get("method"), request.get("params")
    if type(call_id) not in (int, str, type(None)):
        return 200, rpc_error(None, _INVALID_REQUEST, f"id is {shown(call_id)}; it takes a string or an integer")
    if version not in (None, *VERSIONS):
        newer = "later ones need the service to be installed with qagym[mcp]"
        reason = f"MCP-Protocol-Version is {shown(version)}; initialize with one of {listed(VERSIONS)} ({newer})"
        return 400, rpc_error(call_id, _INVALID_REQUEST, reason)
    if request.get("jsonrpc") != "2.0" or not isinstance(method, str):
        return 200, rpc_error(call_id, _INVALID_REQUEST, 'the request needs "jsonrpc": "2.0" and a method')
    if "id" not in request:
        return 202, None
    if not isinstance(params, dict | None):
        return 200, rpc_error(call_id, INVALID_PARAMS, f"params is {shown(params)}; it takes an object")
    return 200, await _call(box, call_id, method, params or {}, caller)


def rpc_error(call_id: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": call_id, "error": {"code": code, "message": message}}


async def _call(box: Toolbox, call_id: object, method: str, params: Json, caller: object) -> Json:
    result: Json
    if method == "initialize":
        wanted = params.get("protocolVersion")
        result = {
            "protocolVersion": wanted if wanted in VERSIONS else VERSIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "qagym", "version": __version__},
            "instructions": box.instructions,
        }
    elif method == "ping":
        result = {}
    elif method == "tools/list":
        result = box.listing()
    elif method == "tools/call":
        try:
            result = await box.call(params.get("name"), params.get("arguments"), caller)
        except UnknownTool as error:
            return rpc_error(call_id, INVALID_PARAMS, str(error))
    else:
        known = "initialize, ping, tools/list, tools/call"
        return rpc_error(call_id, _NO_SUCH_METHOD, f"method is {shown(method)}; use one of {known}")
    return {"jsonrpc": "2.0", "id": call_id, "result": result}

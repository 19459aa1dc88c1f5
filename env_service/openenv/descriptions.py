"""What the front says about itself: /metadata, /schema and /openapi.json, all made from the tasks."""

from collections.abc import Sequence

from env_service.catalog import Catalog
from env_service.openenv.messages import RESET_FIELDS
from qagym import __version__
from qagym.serving.mcp.tools import Json, object_schema
from qagym.tasks import ActionType, Task, all_tasks
from qagym.tasks.listing import task_facts, uses
from qagym.tasks.presentation import view_schema
from qagym.tasks.settings import described

DESCRIPTION = "Question answering and annotation review environments for LLM agents."
SCHEMA_QUERY = ("task", "rules_version")
TOKEN: Json = {"type": "string", "description": "From the latest reply, unchanged."}
ANY_ACTION: Json = {"type": "object", "description": "An action_type and its fields, as the task's schema gives them."}

_ENDS: Json = {
    "terminated": {"type": "boolean", "description": "The agent answered or submitted."},
    "truncated": {"type": "boolean", "description": "The agent ran out of steps."},
}
_STATE: Json = {
    "episode_id": {"type": ["string", "null"]},
    "step_count": {"type": "integer"},
    "max_steps": {"type": "integer"},
    "done": {"type": "boolean"},
    "task": {"type": "string"},
    "rules_version": {"type": "integer"},
    "settings": {"type": "object", "description": "Those that the reset gave."},
    "dataset": {"type": ["string", "null"]},
    "seed": {"type": "integer"},
    "index": {"type": ["integer", "null"]},
    "problem_digest": {"type": "string"},
    "image_url": {"type": "string", "description": "Where to GET the observation's picture, if it has one."},
    "trajectory": {"type": "object", "description": "A qagym.v1.Trajectory, at the end, if the reset asked for it."},
}


def metadata(catalog: Catalog, default_task: str) -> Json:
    tasks = [{"name": info.name, **task_facts(info)} for info in catalog.listing.tasks]
    datasets = [
        {"name": info.name, "digest": info.digest, "sizes": dict(info.sizes)}
        | {"all_sizes": uses(catalog.listing, info.name)}
        for info in catalog.listing.datasets
    ]
    about = {"name": "qagym", "description": DESCRIPTION, "version": __version__}
    return about | {"default_task": default_task, "tasks": tasks, "datasets": datasets}


def schema(task: Task) -> Json:
    settings = (described(setting.info()) for setting in task.setting_types)
    return {
        "task": task.name,
        "rules_version": task.rules_version,
        "action": action_schema(task),
        "observation": view_schema({**task.presentation().fields, **_ENDS}),
        "state": object_schema(_STATE, "episode_id", "step_count"),
        "settings": object_schema({setting.pop("name"): setting for setting in settings}),
    }


def action_schema(task: Task) -> Json:
    """Every field at the top, where OpenEnv's tools look, and each kind of action under `oneOf`."""
    kinds = task.action_types
    required = ["action_type"] if len(kinds) > 1 else kinds[0].schema()["required"]
    properties: Json = {"action_type": {"type": "string", "enum": [kind.name for kind in kinds]}}
    for kind in kinds:
        for name, field in kind.schema()["properties"].items():
            properties.setdefault(name, field)
            if properties[name].get("type") != field["type"]:
                properties[name] = {}  # two kinds use the name differently
    return object_schema(properties, *required) | {"oneOf": [_kind_schema(kind) for kind in kinds]}


def openapi() -> Json:
    result = object_schema(
        {
            "observation": view_schema(_ENDS),
            "reward": {"type": ["number", "null"]},
            "done": {"type": "boolean"},
            "episode_token": {"type": "string"},
            "metadata": {"type": "object"},
        },
        *("observation", "reward", "done", "episode_token"),
    )
    step = object_schema({"action": ANY_ACTION, "episode_token": TOKEN}, "action", "episode_token")
    state, where = object_schema(_STATE), "Where an episode stands."
    paths = {
        "/reset": {"post": _operation("Begins an episode.", result, object_schema(RESET_FIELDS))},
        "/step": {"post": _operation("Takes one action. Sending it twice does no harm.", result, step)},
        "/state": {
            "get": _operation(where, state, query=["episode_token"]),
            "post": _operation(where, state, object_schema({"episode_token": TOKEN})),
        },
        "/schema": {
            "get": _operation("JSON Schemas of a task's action, observation, state and settings.", query=SCHEMA_QUERY)
        },
        "/metadata": {"get": _operation("The tasks and data sets.")},
        **_task_api(),
        "/files/{name}": {"get": _file_operation()},
        "/health": {"get": _operation("200 while serving, 503 while draining.") | {"security": []}},
        "/mcp": {"post": _operation("The Model Context Protocol, as JSON-RPC.", body={"type": "object"})},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "qagym", "description": DESCRIPTION, "version": __version__},
        "paths": paths,
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{}, {"token": []}],
    }


def _operation(summary: str, reply: Json | None = None, body: Json | None = None, query: Sequence[str] = ()) -> Json:
    refusal = object_schema({"detail": {"type": "string"}, "code": {"type": "string"}}, "detail", "code")
    operation: Json = {
        "summary": summary,
        "responses": {
            "200": {"description": "Done.", **_content(reply or {"type": "object"})},
            "default": {"description": "Refused; nothing has changed.", **_content(refusal)},
        },
    }
    if body:
        operation["requestBody"] = {"required": bool(body.get("required")), **_content(body)}
    if query:
        operation["parameters"] = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in query]
    return operation


def _task_api() -> Json:
    def asking(*required: str, **more: Json) -> Json:
        return object_schema({"split": {"type": "string"}, **more}, "split", *required)

    number, names = {"type": "integer"}, {"type": "array"}
    operations = {
        "schema": ("get", _operation("The same as /schema?task=TASK, for the socket at /TASK/ws.")),
        "splits": ("get", _operation("A task's splits, and those of each data set that it can use.", names)),
        "num_tasks": ("post", _operation("How many problems a split has.", body=asking())),
        "tasks": ("post", _operation("A split's first problems, each as a reset's fields.", body=asking())),
        "task": ("post", _operation("One problem.", body=asking("index", index=number))),
        "task_range": ("post", _operation("A slice of the problems.", body=asking(start=number, stop=number))),
    }
    named = {"parameters": [{"name": "task", "in": "path", "required": True, "schema": {"enum": list(all_tasks())}}]}
    paths = {f"/{{task}}/{route}": {method: operation | named} for route, (method, operation) in operations.items()}
    return {"/list_environments": {"get": _operation("The names of the tasks.", names)}, **paths}


def _file_operation() -> Json:
    operation = _operation("A file that an observation names. A reply's metadata has the whole address, as image_url.")
    operation["responses"]["200"]["content"] = {"image/*": {}}
    places = {"name": "path", "start": "query"}
    given = [{"name": name, "in": at, "required": True, "schema": {"type": "string"}} for name, at in places.items()]
    return operation | {"parameters": given}


def _content(described: Json) -> Json:
    return {"content": {"application/json": {"schema": described}}}


def _kind_schema(kind: ActionType) -> Json:
    own = kind.schema()
    properties = {"action_type": {"const": kind.name}, **own["properties"]}
    return {"title": kind.name, "description": kind.description, **own, "properties": properties}

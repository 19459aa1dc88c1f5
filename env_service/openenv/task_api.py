"""OpenEnv's Task API, by which a client lists the problems that it can reset to.

Each task is one of its environments, and each problem one of its tasks, given as the fields of a reset. Under a
task's name there are also `/schema` and `/ws`, for a client that takes a base URL and no task.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from aiohttp import web

from env_service.catalog import Catalog
from env_service.openenv import descriptions
from env_service.openenv.messages import UNDIVIDED
from env_service.openenv.sockets import Sockets
from qagym.errors import InvalidInput, TooLarge, listed, shown
from qagym.serving.http_server import Handler
from qagym.serving.wire import fields
from qagym.tasks import Task, all_tasks
from qagym.tasks.listing import is_divided, offered, uses
from qagym.tasks.start import SPLITS

MOST_PROBLEMS = 100_000  # in one reply; also the count of a generated split, though a reset takes any index

Json = dict[str, Any]


def socket_routes(sockets: Sockets) -> list[web.RouteDef]:
    return [web.get(f"/{name}/ws", partial(sockets.handle, task=name)) for name in all_tasks()]


def routes(catalog: Catalog, handler: Callable[[Callable[[Any], object]], Handler]) -> list[web.RouteDef]:
    """`handler` makes a route of a function from a request's fields to its reply."""
    table = [web.get("/list_environments", handler(lambda query: list(all_tasks())))]
    for name, task in all_tasks().items():
        problems = _Environment(catalog, task)
        table += [
            web.get(f"/{name}/schema", handler(problems.schema)),
            web.get(f"/{name}/splits", handler(problems.splits)),
            web.post(f"/{name}/num_tasks", handler(problems.num_tasks)),
            web.post(f"/{name}/tasks", handler(problems.tasks)),
            web.post(f"/{name}/task", handler(problems.task)),
            web.post(f"/{name}/task_range", handler(problems.task_range)),
        ]
    return table


class _Environment:
    def __init__(self, catalog: Catalog, task: Task) -> None:
        self._task = task
        listing, size = catalog.listing, task.size(None)
        # A list that is not divided has one split, or a client would train on what it tests on.
        self._sizes = dict.fromkeys(("train", "test"), MOST_PROBLEMS) if size is None else {"test": size}
        for dataset in (info.name for info in listing.datasets if task.name in uses(listing, info.name)):
            for side in ("train", "test") if is_divided(listing, dataset) else (UNDIVIDED,):
                _, size = offered(listing, task.name, None, dataset, split=SPLITS.get(side, SPLITS["test"]))
                self._sizes[f"{dataset}/{side}"] = size or 0

    def schema(self, query: object) -> Json:
        fields("the request", query, [])
        return descriptions.schema(self._task)

    def splits(self, query: object) -> list[Json]:
        types = {name: side if (side := name.rpartition("/")[2]) in SPLITS else "validation" for name in self._sizes}
        return [{"name": name, "type": types[name], "num_tasks": size} for name, size in self._sizes.items()]

    def num_tasks(self, body: object) -> Json:
        return {"num_tasks": len(self._read(body)[1])}

    def tasks(self, body: object) -> Json:
        """The protocol allows a preview of a large split."""
        split, indexes, _ = self._read(body)
        return {"tasks": self._resets(split, indexes[:MOST_PROBLEMS]), "env_name": self._task.name}

    def task(self, body: object) -> Json:
        split, indexes, (index,) = self._read(body, "index")
        if index is None or index not in indexes:
            raise InvalidInput(f"index is {shown(index)}; {split} has the indexes 0 to {len(indexes) - 1}")
        return {"task": self._resets(split, [index])[0]}

    def task_range(self, body: object) -> Json:
        split, indexes, (start, stop) = self._read(body, "start", "stop")
        if len(wanted := indexes[start:stop]) > MOST_PROBLEMS:
            raise TooLarge(f"the range holds {len(wanted)} problems; ask for up to {MOST_PROBLEMS} at a time")
        return {"tasks": self._resets(split, wanted)}

    def _resets(self, split: str, indexes: Iterable[int]) -> list[Json]:
        return [{"task": self._task.name, "split": split, "index": index} for index in indexes]

    def _read(self, body: object, *numbers: str) -> tuple[str, range, list[int | None]]:
        get = fields("the request", body, ["split", *numbers]).get
        if not isinstance(split := get("split"), str) or split not in self._sizes:
            raise InvalidInput(f"split is {shown(split)}; {self._task.name} has {listed(self._sizes)}")
        for name in numbers:
            if get(name) is not None and type(get(name)) is not int:
                raise InvalidInput(f"{name} is {shown(get(name))}; it takes a whole number")
        return split, range(self._sizes[split]), [*map(get, numbers)]

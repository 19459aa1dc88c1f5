"""Real env services with their OpenEnv front on, and the plainest clients for it."""

import json
import urllib.error
import urllib.request
from contextlib import asynccontextmanager, contextmanager

import aiohttp

from qagym.serving.child import ChildService
from qagym.tasks import action_dict
from tests import needs
from tests.ports import held_port
from tests.services import played

SUBMIT = {"action_type": "submit"}
MOVE = {"action_type": "adjust_bbox", "annotation_id": 0, "new_bbox": [0.1, 0.2, 0.15, 0.1]}


def strict(text):
    def refuse(literal):
        raise AssertionError(f"the reply holds {literal}")

    return json.loads(text, parse_constant=refuse)


class Front(ChildService):
    def __init__(self, *arguments, env=None):
        ports = ("--http-port", str(held_port()), "--metrics-port", "0")
        super().__init__("env_service", *ports, *map(str, arguments), env=env, quiet=True)

    @property
    def port(self):
        return self.ports["http-port"]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def request(self, method, path, body=None, headers=None):
        """The status, the headers and the body, which is parsed if it is JSON."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers or {}, method=method)
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            content = reply.read()
        is_json = content and reply.headers.get_content_type() == "application/json"
        return reply.status, reply.headers, strict(content) if is_json else content

    def get(self, path, **headers):
        return self.request("GET", path, headers=headers)[::2]

    def post(self, path, body=None, **headers):
        return self.request("POST", path, body, headers)[::2]

    def reset(self, **data):
        status, reply = self.post("/reset", data)
        assert status == 200, reply
        return reply

    def step(self, latest, action):
        return self.post("/step", {"episode_token": latest["episode_token"], "action": action})

    @asynccontextmanager
    async def socket(self, **options):
        async with aiohttp.ClientSession() as session, session.ws_connect(self.url + "/ws", **options) as ws:
            yield Socket(ws)


class Socket:
    def __init__(self, ws):
        self.ws = ws

    async def send(self, frame):
        await (self.ws.send_bytes if isinstance(frame, bytes) else self.ws.send_str)(frame)
        return strict(await self.ws.receive_str(timeout=30))

    async def ask(self, kind, data=None):
        return (await self.send(json.dumps({"type": kind, "data": data})))["data"]


def recorded(task, seed):
    """The baseline's actions as dicts, and the episode that they make with no service."""
    episode = played(task, seed)
    return [action_dict(episode.task.action_types, action) for action in episode.trajectory.actions], episode


def with_word_task(folder):
    """An environment in which the example of another package's task is installed."""
    info = folder / "word_task-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: word-task\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[qagym.tasks]\nword_guess = word_task:TASKS\n")
    return {"PYTHONPATH": f"{folder}:{needs.ROOT / 'examples' / 'word_task'}"}


@contextmanager
def generic_client(url, **options):
    needs.package("openenv")
    from openenv.core import GenericEnvClient

    with GenericEnvClient(base_url=url, **options).sync() as client:
        yield client

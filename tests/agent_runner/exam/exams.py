"""Real exams on loopback, and the plainest candidates for each front."""

import http.client
import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from typing import NamedTuple

import grpc

from agent_runner.exam import roster, store
from agent_runner.exam.paper import paper_of
from qagym.tasks import Content, action_dict, get_task, to_action, view
from qagym.tasks.images import decode
from qagym.v1 import exam_pb2 as pb
from tests.agent_runner.command import BYTECODE, lines_of, qagym, wait_for
from tests.agent_runner.llm_runs import environment
from tests.ports import held_port
from tests.services import NO_PROXY

SEEDED = "--seed", 0xD1CE_5EED_0BAD_CAFE  # as long as a secret one
QUIZ = {f"What is the code of door {number}?": f"k{number}z" for number in range(8)}


def quiz_in(folder, questions=QUIZ):
    rows = "".join(f"q{at},{question},{answer}\n" for at, (question, answer) in enumerate(questions.items()))
    (folder / "quiz.csv").write_text("id,question,answer\n" + rows)
    return folder / "quiz.csv"


class Exam:
    def __init__(self, path, *flags, variables=None, seed=SEEDED):
        """With no flags, it is one that exists."""
        self.path, self.variables, self.ports = path, variables or {}, {"port": held_port(), "http-port": held_port()}
        self.created = self.host("create", *seed, *flags) if flags else None

    def host(self, command, *arguments, **settings):
        return qagym("exam", command, self.path, *arguments, variables=self.variables, **settings)

    def invite(self, name):
        with store.opened(self.path) as db:
            return store.write(db, roster.invite, name)

    @property
    def paper(self):
        with store.opened(self.path) as db:
            return paper_of(db)

    @property
    def address(self):
        return f"127.0.0.1:{self.ports['port']}"

    def lines(self, attempt):
        return lines_of(self.path / "attempts" / attempt)

    def start(self, *flags, python=sys.executable):
        """Always on the same ports."""
        ports = (word for name in ("port", "http-port") for word in (f"--{name}", self.ports[name]))
        command = [python, "-P", "-m", "agent_runner", "exam", "serve", self.path, "--child", *ports, *flags]
        with self.log.open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen(
                list(map(str, command)), env=environment(BYTECODE | self.variables), **pipes
            )
        self.ports = json.loads(self.process.stdout.readline() or f"{self.log.read_text()!r}!")

    def kill(self):
        with self.process:
            self.process.kill()

    @property
    def log(self):
        return self.path.with_suffix(".log")

    @contextmanager
    def served(self, *flags, **settings):
        self.start(*flags, **settings)
        try:
            yield self
        finally:
            self.process.communicate(timeout=60)
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def http(self, name):
        return Http(self.ports["http-port"], self.invite(name))


class Refused(Exception):
    def __init__(self, status, detail):
        super().__init__(status, detail)
        self.status, self.detail = status, detail


class Held(NamedTuple):
    handle: str
    task: str
    observation: dict


class Http:
    def __init__(self, port, token):
        self.port, self.token = port, token

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            data = body if isinstance(body, bytes | None) else json.dumps(body)
            connection.request(method, path, data, {"Authorization": f"Bearer {self.token}"} | headers)
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def call(self, name, **fields):
        status, body = self.request("POST", f"/exam/{name}", fields)
        if status != 200:
            raise Refused(status, json.loads(body)["detail"])
        return json.loads(body)

    def refusal(self, name, **fields):
        try:
            return f"it was not refused: {self.call(name, **fields)}"
        except Refused as refused:
            return f"{refused.status} {refused.detail}"

    def next(self):
        found = self.call("next")
        return found["episode"] and Held(found["episode"], found["task"], found["observation"])

    def step(self, held, step, action):
        after = self.call(
            "step", episode=held.handle, step=step, action=action_dict(get_task(held.task).action_types, action)
        )
        return None if after["done"] else after["observation"]

    def photo(self, held):
        return self.request("GET", f"/exam/photo/{held.handle}")[1]

    def answer(self, reply):
        """Plays a whole attempt at a quiz, and gives its status."""
        self.call("begin")
        while (found := self.call("next"))["episode"]:
            self.call("step", episode=found["episode"], step=0, action=reply(found["observation"]["question"]))
        if found["score"] is None:  # the server waits for it only so long
            wait_for(lambda: self.call("status")["score"] is not None)
            found |= self.call("status")
        return found


class Grpc:
    """`heard` has every byte of every reply, status and trailer, which HTTP/2 may compress on the wire."""

    def __init__(self, address, token):
        self.channel, self.token, self.heard = grpc.insecure_channel(address, NO_PROXY), token, []

    def raw(self, method, request, streams=False):
        make = self.channel.unary_stream if streams else self.channel.unary_unary
        call, options = (
            make(f"/qagym.v1.ExamService/{method}"),
            {"metadata": [("authorization", f"Bearer {self.token}")]},
        )
        try:
            reply, state = (
                (list(state := call(request, **options)), state) if streams else call.with_call(request, **options)
            )
        except grpc.RpcError as error:
            self.heard.append(f"{error.details()} {error.trailing_metadata()}".encode())
            raise Refused(error.code(), error.details()) from None
        self.heard += [
            *(reply if streams else [reply]),
            f"{state.initial_metadata()} {state.trailing_metadata()}".encode(),
        ]
        return reply

    def call(self, name, **fields):
        method = name.capitalize()
        wire = self.raw(method, getattr(pb, f"{method}Request")(**fields).SerializeToString())
        return getattr(pb, f"{method}Response").FromString(wire)

    def next(self):
        found = self.call("next")
        shown = found.episode
        return Held(shown.episode, shown.task, view(get_task(shown.task), shown.observation)) if shown.episode else None

    def step(self, held, step, action):
        after = self.call("step", episode=held.handle, step=step, action=action)
        assert not after.observation.HasField("score")
        return None if after.done else view(get_task(held.task), after.observation)

    def photo(self, held):
        parts = self.raw("Photo", pb.PhotoRequest(episode=held.handle).SerializeToString(), streams=True)
        return b"".join(pb.PhotoResponse.FromString(part).data for part in parts)


class Mcp:
    def __init__(self, client, port, token, mode="auto"):
        self.client, self.pictures = client, []
        self.version = client.connect(f"http://127.0.0.1:{port}/mcp", mode, token)
        self.photo = Http(port, token).photo  # the baseline reads pixels, and MCP's picture has the boxes drawn on it

    def call(self, name, /, **fields):
        result = self.client.call(name, **fields)
        if "error" in result or result.get("isError"):
            raise Refused(result.get("error"), result.get("message") or result["content"][0]["text"])
        self.pictures += [part for part in result["content"] if part["type"] == "image"]
        return result["structuredContent"]

    def next(self):
        found = self.call("next")
        return found["episode"] and Held(found["episode"], found["task"], found["observation"])

    def step(self, held, step, action):
        fields = action_dict(get_task(held.task).action_types, action)
        after = self.call(fields.pop("action_type"), episode=held.handle, step=step, **fields)
        return None if after["done"] else after["observation"]


def play(candidate, held, meddle=lambda held, step, action: None):
    """As the baseline does."""
    task, observation = get_task(held.task), held.observation
    policy = task.policies().baseline()
    image = {"image": decode(Content("", candidate.photo(held)))} if "photo" in observation else {}
    while observation:
        step, action = observation["step_count"], to_action(task, policy.select_action(observation | image))
        observation = candidate.step(held, step, action)
        meddle(held, step, action)


class Tap:
    """A port that leads to another on loopback, and keeps every byte that comes back."""

    def __init__(self, target):
        self._listener, self._target, self.heard = socket.create_server(("127.0.0.1", 0)), target, []
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                far, back = socket.create_connection(("127.0.0.1", self._target)), bytearray()
                self.heard.append(back)
                for ends in ((near, far, bytearray()), (far, near, back)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink, kept):
        with suppress(OSError):
            while data := source.recv(65536):
                kept += data
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
        source.close()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

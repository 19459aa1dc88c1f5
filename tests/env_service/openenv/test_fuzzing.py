"""Seeded damage to requests. Each must be answered, and none may be the service's own fault."""

import asyncio
import json
import random
from base64 import urlsafe_b64decode, urlsafe_b64encode
from zlib import crc32

import pytest

from qagym.v1.env_pb2 import Reset
from tests.env_service.openenv.fronts import MOVE, SUBMIT, Front
from tests.env_service.openenv.test_limits import HANDSHAKE, connection, frame, post
from tests.fuzzing import FLOATS, INTEGERS, TEXTS, damage
from tests.services import metric, until

VALUES = [*TEXTS, *FLOATS, *INTEGERS, None, True, -1, 2**64, 10**400, "\ud800", [], {}, [[]], {"": {}}, [0.5] * 4]
KEYS = ["type", "data", "action", "action_type", "answer", "metadata", "seed", "dataset", "scene_id", "id", "\udc00"]
RESETS = [{"task": task, "seed": 1, "trajectory": True} for task in ("text_qa", "fix_bboxes", "batch_audit")]
ACTIONS = [
    MOVE,
    SUBMIT,
    {"answer": "Paris"},
    {"action_type": "add_annotation", "new_bbox": [0.1] * 4, "new_class": "car"},
]


def spoil(value, rng):
    if isinstance(value, dict) and value and rng.random() < 0.9:
        key = rng.choice(KEYS if rng.random() < 0.2 else list(value))
        return value | {key: spoil(value.get(key), rng)}
    if isinstance(value, list) and value and rng.random() < 0.7:
        return [spoil(item, rng) if rng.random() < 0.4 else item for item in value]
    return rng.choice(VALUES)


def spoil_bytes(data, rng):
    at = rng.randrange(len(data))
    return (
        data[:at] + bytes(rng.choices(b'{}[]",:\\u0e-\r\n\xff\x00', k=rng.randrange(3))) + data[at + rng.randrange(3) :]
    )


def spoilt(value, rng):
    data = json.dumps(spoil(value, rng) if rng.random() < 0.7 else value).encode()
    return spoil_bytes(data, rng) if rng.random() < 0.15 else data


@pytest.fixture(scope="module")
def target():
    with Front() as front:
        yield front
        assert metric(front, "qagym_env_errors_total", code="internal") == 0
    assert not front.log


async def test_frames(target):
    rng, steps, played = random.Random(1), 0, 0
    async with target.socket() as socket:
        for _ in range(3000):
            kind, data = ("reset", rng.choice(RESETS)) if rng.random() < 0.25 else ("step", rng.choice(ACTIONS))
            sent = spoilt({"type": kind, "data": data}, rng)
            reply = await socket.send(sent.decode("latin-1") if rng.random() < 0.98 else sent)
            if reply["type"] == "error":
                assert (await socket.ask("state"))["step_count"] == steps, sent
            else:
                steps, played = reply["data"]["observation"]["step_count"], played + 1
    assert 300 < played < 2000


def test_bodies(target):
    rng, statuses = random.Random(2), set()
    tokens = [target.reset(**data)["episode_token"] for data in RESETS]
    for _ in range(1500):
        step = {"episode_token": rng.choice(tokens), "action": rng.choice(ACTIONS)}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "step", "arguments": step}}
        state = {"episode_token": step["episode_token"]}
        path, body = rng.choice([("/reset", rng.choice(RESETS)), ("/step", step), ("/state", state), ("/mcp", call)])
        statuses.add(target.post(path, spoilt(body, rng))[0])
    assert {200, 422} <= statuses <= {200, 202, 400, 422}


def test_tokens_with_a_right_checksum(target):
    rng, statuses = random.Random(3), set()
    token = target.step(target.reset(**RESETS[1]), MOVE)[1]["episode_token"]
    sound = urlsafe_b64decode(token + "==")[:-4]
    for _ in range(500):
        past = Reset.FromString(sound[2:])
        damage(past, rng)
        content = sound[:2] + past.SerializeToString()
        content = spoil_bytes(content, rng) if rng.random() < 0.2 else content
        forged = urlsafe_b64encode(content + crc32(content).to_bytes(4)).decode()
        statuses.add(target.step({"episode_token": forged}, SUBMIT)[0])
    assert {200, 412, 422} <= statuses <= {200, 409, 412, 413, 422}


async def test_bytes_on_the_wire(target):
    rng = random.Random(4)
    requests = [
        HANDSHAKE,
        post("Content-Length: 2") + b"{}",
        post("Transfer-Encoding: chunked") + b"2\r\n{}\r\n0\r\n\r\n",
    ]
    for target_path in (b"/?task=%ff", b"/schema?task=a", b"/state?episode_token=AQ", b"/web/scene.js"):
        headers = b"Host: [::1]:8\r\nOrigin: http://[::1]:8\r\nAuthorization: Basic YTpi\r\nqagym-run-id: a"
        requests.append(b"GET %b HTTP/1.1\r\n%b\r\n\r\n" % (target_path, headers))
    for _ in range(1000):
        speaks_frames = rng.random() < 0.4
        async with connection(target, HANDSHAKE if speaks_frames else b"") as (reader, writer):
            if speaks_frames:
                await reader.readuntil(b"\r\n\r\n")
            writer.write(spoil_bytes(frame({"type": "reset"}) * 2 if speaks_frames else rng.choice(requests), rng))
            await asyncio.sleep(0.001)
            writer.write_eof()
            assert b"500 Internal Server Error" not in await reader.read()
    await until(lambda: metric(target, "qagym_env_sessions") == metric(target, "qagym_env_open_episodes") == 0)

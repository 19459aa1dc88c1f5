"""Sits an exam over all three fronts, meddling all the way, and prints all that it heard.

It is a program, so that the example of another package's task can be installed for it alone.
"""

import json
import pickle
import random
import sys
from contextlib import suppress

from qagym.v1.episode_pb2 import Action
from tests.agent_runner.exam.exams import Grpc, Http, Mcp, Refused, Tap, play
from tests.env_service.openenv.test_fuzzing import spoil_bytes, spoilt
from tests.mcp_client import McpClient

CALLS = ("status", "step", "look")  # the others would change the attempt
OTHER = {"action_type": "answer", "answer": "changed"}


def meddler(candidate, http, refusals):
    rng = random.Random(1)

    def attempt(call, *arguments, **fields):
        try:
            call(*arguments, **fields)
        except Refused as refused:
            refusals.append(refused.detail)

    def meddle(held, step, action):
        if step > 1:
            return
        candidate.step(held, step, action)
        attempt(candidate.step, held, step + 7, action)
        attempt(candidate.step, held._replace(handle="0" * 12), step, action)
        attempt(candidate.call, "look", episode=held.handle)
        if isinstance(candidate, Grpc):
            attempt(candidate.step, held, step, Action())
            attempt(candidate.step, held, step + 1, Action(custom={"type_url": "x/qagym.v1.Problem"}))
            attempt(candidate.step, held, step + 1, Action(answer={"answer": "x" * 70_000}))
            attempt(candidate.photo, held)
            for method in map(str.capitalize, CALLS):
                attempt(candidate.raw, method, spoil_bytes(b"\n\x0c" + held.handle.encode() + b"\x10\x63", rng))
            return
        attempt(candidate.call, "step" if candidate is http else "answer", episode=held.handle, step=step, action=OTHER)
        http.photo(held)
        fields = {"episode": held.handle, "step": 99, "action": OTHER}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "look", "arguments": fields}}
        rules = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        for path, body, headers in (("/exam/look", fields, {}), ("/mcp", call, {}), ("/mcp", call, rules)):
            http.request("POST", path, spoilt(body, rng), **headers)

    return meddle


def main(ports, tokens):
    refusals = []
    with Tap(ports["http-port"]) as tap, McpClient() as client:
        by_grpc = Grpc(f"127.0.0.1:{ports['port']}", tokens["grpc"])
        plain = {front: Http(tap.port, token) for front, token in tokens.items()}
        fronts = {"grpc": by_grpc, "http": plain["http"], "mcp": Mcp(client, tap.port, tokens["mcp"])}
        client.tools()
        for front, candidate in fronts.items():
            candidate.call("begin")
            while held := candidate.next():
                play(candidate, held, meddler(candidate, plain[front], refusals))
            for name in ("finish", "status", "begin"):
                with suppress(Refused):
                    candidate.call(name)
        paths = ("/", "/exam/leaderboard", "/health", "/metrics", "/exam.sqlite", "/../attempts/http-1/run.json")
        for path in paths:
            plain["http"].request("GET", path)
    heard = [*map(bytes, tap.heard), *by_grpc.heard]
    pickle.dump((heard, refusals, fronts["mcp"].pictures), sys.stdout.buffer)


if __name__ == "__main__":
    main(*map(json.loads, sys.argv[1:]))

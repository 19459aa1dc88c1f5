"""deploy/compose/upgrade, under clients with no retries of their own."""

import http.client
import json
import subprocess
import threading
from collections import Counter
from contextlib import closing, contextmanager

import grpc
import pytest

from qagym.v1 import env_pb2, env_pb2_grpc, grader_pb2, grader_pb2_grpc
from tests.deploy.stack import docker, inspect, wait_for
from tests.examples.foreign_clients import CLIENTS, check_played, run_client, rust_client
from tests.services import NO_PROXY, played, raw_stream, reset, step

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def stack(new_stack):
    rust_client()
    with new_stack() as started:
        started.serve(env=2, grader=2)
        yield started


def replicas(stack):
    return stack.containers("env") + stack.containers("grader")


@contextmanager
def traffic(stack):
    """Both examples over and over, and clients that keep one connection. Gives their failures."""
    env, grader, web = (stack.address(f"QAGYM_{name}_PORT") for name in ("ENV", "GRADER", "HTTP"))
    trajectory = played("fix_bboxes").trajectory
    succeeded, failures, stop = Counter(), [], threading.Event()
    with (
        grpc.insecure_channel(env, NO_PROXY) as to_env,
        grpc.insecure_channel(grader, NO_PROXY) as to_grader,
        closing(http.client.HTTPConnection(web, timeout=30)) as to_web,
    ):

        def replay():
            request = env_pb2.ReplayRequest(start=reset(0).reset.start, actions=trajectory.actions)
            assert env_pb2_grpc.EnvServiceStub(to_env).Replay(request, timeout=30).result.terminated

        def grade():
            request = grader_pb2.GradeRequest(trajectories=[trajectory])
            assert grader_pb2_grpc.GraderServiceStub(to_grader).Grade(request, timeout=30).results[0].score.score

        def post():
            try:
                to_web.request("POST", "/reset", "{}", {"Content-Type": "application/json"})
                assert "episode_token" in json.load(to_web.getresponse())
            except Exception:
                to_web.close()
                raise

        def repeat(name, call):
            while not stop.wait(0.01):
                try:
                    call()
                    succeeded[name] += 1
                except Exception as error:
                    failures.append((name, error))

        calls = {name: lambda name=name: check_played(run_client(name, env, grader)) for name in CLIENTS}
        calls |= {"Replay": replay, "Grade": grade, "HTTP": post}
        threads = [threading.Thread(target=repeat, args=pair) for pair in calls.items()]

        def each_succeeds_again():
            before = succeeded.copy()
            wait_for(lambda: all(succeeded[name] > before[name] for name in calls), f"every client: {failures}")

        for thread in threads:
            thread.start()
        try:
            each_succeeds_again()
            yield failures
            each_succeeds_again()
        finally:
            stop.set()
            for thread in threads:
                thread.join()
            print("succeeded:", dict(succeeded), "failed:", dict(Counter(name for name, _ in failures)))


async def test_every_replica_is_replaced_and_no_call_is_dropped(stack, tmp_path):
    old, output = replicas(stack), tmp_path / "output"
    newer = f"{stack.project}:newer"
    docker("build", "--tag", newer, "-", input=f"FROM {stack.variables['QAGYM_IMAGE']}\nLABEL project={stack.project}")
    try:
        with traffic(stack) as failures:
            async with raw_stream(stack.address("QAGYM_ENV_PORT")) as thinking:
                await thinking.one(reset(0))
                upgrade = stack.upgrade(output, QAGYM_IMAGE=newer)
                wait_for(lambda: "env: new connections" in output.read_text() or upgrade.poll() is not None, "it")
                with pytest.raises(subprocess.TimeoutExpired):
                    upgrade.wait(30)  # far past the age of a connection and the drain
                assert (await thinking.one(step(0, submit={}))).terminated
            assert upgrade.wait(300) == 0, output.read_text()
        assert not failures and "Warning" not in output.read_text()
        new = replicas(stack)
        assert len(new) == 4 and not set(new) & set(old)
        assert {inspect(container)["Config"]["Image"] for container in new} == {newer}
    finally:
        print(output.read_text())
        docker("rmi", "--force", newer, check=False)


def test_replicas_that_cannot_start_are_removed_and_the_old_ones_go_on(stack, tmp_path):
    old = replicas(stack)
    with traffic(stack) as failures:
        assert stack.upgrade(tmp_path / "output", QAGYM_GRADER_WORKERS="many").wait(300) == 1
    assert "the old ones go on serving" in (said := (tmp_path / "output").read_text()) and "--workers" in said
    assert not failures and replicas(stack) == old


async def test_a_stream_that_outstays_the_wait_is_cut_off_with_a_warning(stack, tmp_path):
    async with raw_stream(stack.address("QAGYM_ENV_PORT")) as stream:
        await stream.one(reset(0))
        assert stack.upgrade(tmp_path / "output", QAGYM_UPGRADE_SECONDS=1).wait(300) == 0
        with pytest.raises(grpc.RpcError) as cut:
            await stream.call.read()
    assert cut.value.code() == grpc.StatusCode.UNAVAILABLE
    assert "cutting off 1 connections to the old env" in (tmp_path / "output").read_text()


def test_the_same_clients_do_lose_calls_when_compose_replaces_the_replicas_itself(stack):
    with traffic(stack) as failures:
        scale = "--scale", "env=2", "--scale", "grader=2"
        stack.compose("up", "--wait", "--no-deps", "--force-recreate", *scale, "env", "grader")
    assert failures

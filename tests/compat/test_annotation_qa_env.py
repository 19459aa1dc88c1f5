import asyncio
import signal
import socket
import subprocess
import sys

import numpy
import pytest

from annotation_qa_env import AnnotationQAAction, AnnotationQAEnv
from qagym.access import Access
from qagym.errors import AccessDenied, Ended, InvalidInput, NotOpen, Unavailable
from tests.env_service.openenv.fronts import MOVE, SUBMIT, Front, recorded
from tests.serving.test_access import pems  # noqa: F401

SNIPPET = """
from annotation_qa_env import AnnotationQAEnv, AnnotationQAAction
with AnnotationQAEnv(base_url="http://localhost:8000").sync() as env:
    result = env.reset(task="fix_bboxes")
    print(result.observation.annotations)
    result = env.step(AnnotationQAAction(action_type="adjust_bbox", annotation_id=0, new_bbox=[0.1, 0.2, 0.15, 0.1]))
    print(result.reward)
"""


@pytest.fixture(scope="module")
def front():
    with Front() as service:
        yield service


def test_the_snippet_runs_without_openenv(front):
    code = "import sys; sys.modules['openenv'] = None" + SNIPPET.replace("8000", str(front.port))
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    annotations, reward = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, "")
    assert "'class_label'" in annotations
    assert -10 <= float(reward) <= 10


async def test_it_gets_the_rewards_that_the_rules_give(front):
    actions, episode = recorded("batch_audit", 4)
    async with AnnotationQAEnv(front.url + "/") as env:
        assert (await env.state()).episode_id is None
        assert (await env.reset("batch_audit", seed=4, trajectory=True)).metadata["seed"] == 4
        results = await asyncio.gather(*(env.step(AnnotationQAAction(**action)) for action in actions))
        state = await env.state()
    assert [result.reward for result in results] == results[-1].metadata["trajectory"]["rewards"]
    assert [result.reward for result in results] == list(episode.trajectory.rewards)
    assert (results[-1].observation.score, results[-1].observation.terminated) == (episode.score, True)
    assert (state.task, state.step_count, state.done) == ("batch_audit", len(actions), True)


def test_a_mistake_is_named_and_costs_nothing(front):
    with AnnotationQAEnv(f"ws://127.0.0.1:{front.port}").sync() as env:
        with pytest.raises(NotOpen, match="reset"):
            env.step(SUBMIT)
        env.reset(seed=numpy.int64(1))
        with pytest.raises(InvalidInput, match="text_qa"):
            env.reset("text_qa")
        for wrong, named in [([float("nan")] * 4, "new_bbox"), ("wide", "new_bbox"), (object(), "cannot be sent")]:
            with pytest.raises(InvalidInput, match=named):
                env.step(AnnotationQAAction("adjust_bbox", 0, wrong))
        assert env.step(AnnotationQAAction("adjust_bbox", 0, numpy.full(4, 0.25))).observation.step_count == 1
        env.step(SUBMIT)
        with pytest.raises(Ended):
            env.step(SUBMIT)


async def test_an_episode_outlives_its_service():
    with Front() as first:
        env = AnnotationQAEnv(first.url)
        await env.reset()
        moved = await env.step(MOVE)
        first.process.kill()
    async with env:
        stepping = asyncio.create_task(env.step(SUBMIT))
        with Front("--http-port", first.port):
            last = (await stepping).observation
    assert (last.step_count, last.annotations) == (2, moved.observation.annotations)


@pytest.mark.long
async def test_a_hung_service_is_given_up_on_and_the_step_is_taken_once(front):
    async with AnnotationQAEnv(front.url, timeout=4, patience=0) as env:
        await env.reset()
        front.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(Unavailable, match="no reply within 4 s"):
                await env.step(MOVE)
        finally:
            front.process.send_signal(signal.SIGCONT)
        assert (await env.step(MOVE)).observation.step_count == 1


def test_a_wrong_address_is_explained():
    for address in ("ftp://localhost", "http://localhost:port", "", None):
        with pytest.raises(InvalidInput, match="base_url"):
            AnnotationQAEnv(address)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        env = AnnotationQAEnv(f"127.0.0.1:{unused.getsockname()[1]}", timeout=0.2).sync()
        with pytest.raises(Unavailable, match="--http-port"):
            env.reset()


def test_it_speaks_mutual_tls_with_a_token(pems):  # noqa: F811
    def reset(token="s3cret", ca="ca"):
        access = Access(token, pems / ca, pems / "client.crt", pems / "client.key")
        with AnnotationQAEnv(f"https://localhost:{guarded.port}", access=access).sync() as env:
            return env.reset()

    tls = ("--tls-cert", pems / "server.crt", "--tls-key", pems / "server.key", "--tls-ca", pems / "ca")
    with Front("--token", "s3cret", *tls) as guarded:
        assert reset().observation.max_steps == 15
        with pytest.raises(AccessDenied, match="token"):
            reset(token="wrong")
        with pytest.raises(AccessDenied, match="TLS"):
            reset(ca="other-ca")

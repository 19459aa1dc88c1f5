"""Fifty candidates sit at once while the host, an env replica and a grader are killed."""

import asyncio
import signal
import sqlite3
from collections import defaultdict
from contextlib import ExitStack, closing

import pytest

from agent_runner.agents.user_class import UserAgent
from agent_runner.exam import sitting, store
from qagym.client import Access, ExamClient, SeatedEpisode
from qagym.tasks import to_action
from qagym.v1.episode_pb2 import Action
from tests import needs
from tests.agent_runner.command import lines_of, qagym
from tests.agent_runner.exam.exams import Exam
from tests.services import env_service, grader_service, until
from tests.stored.agent import Erratic, Wandering

CANDIDATES = 50


class Either:
    def __init__(self):
        self.agents = Erratic(), Wandering()

    def select_action(self, observation):
        shown = {name: value for name, value in observation.items() if name != "question_id"}
        return self.agents["results" in shown or "photo" in shown].select_action(shown)


class Awaited(Either):
    async def select_action(self, observation):
        return super().select_action(observation)


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("episodes", "rounds"), [(1, 1), pytest.param(6, 4, marks=pytest.mark.slow)])
@pytest.mark.long
async def test_no_acknowledged_step_is_lost_and_each_score_is_that_of_a_run(episodes, rounds, tmp_path, monkeypatch):
    acknowledged, step = defaultdict(list), SeatedEpisode.step

    async def noted(episode, reply):
        await step(episode, reply)
        acknowledged[episode.handle].append(to_action(episode.task, reply))

    def steps_taken():
        return sum(map(len, acknowledged.values()))

    async def sit(token):
        async with ExamClient(exam.address, access=Access(token)) as client:
            return await sitting.sit(client, token, UserAgent(Awaited, True, {}), 2, 600)

    def replace(services, start):
        port = (service := services.pop(0)).ports["port"]
        service.process.send_signal(signal.SIGKILL)
        service.stop()
        services.append(stack.enter_context(start("--port", port)))

    monkeypatch.setattr(SeatedEpisode, "step", noted)
    flags = (
        "text_qa_easy",
        "fix_classes",
        "search_qa",
        "photo_review",
        "--episodes",
        episodes,
        "--set",
        "passages=200",
    )
    with ExitStack() as stack:
        envs, graders = ([stack.enter_context(start()) for _ in range(2)] for start in (env_service, grader_service))
        backstage = [
            f"--{name}={','.join(one.address for one in own)}" for name, own in (("env", envs), ("grader", graders))
        ]
        exam = Exam(tmp_path / "exam", *flags, "--attempts", 1, backstage[0])
        seed, agent = exam.paper.manifest["settings"]["seed"], "tests.agent_runner.exam.test_crowd:Either"
        qagym("run", *flags, *backstage, "--seed", seed, "--agent", agent, "--out", tmp_path / "run", cwd=needs.ROOT)
        expected = lines_of(tmp_path / "run")
        total = CANDIDATES * sum(len(line["trajectory"]["actions"]) for line in expected)

        stack.enter_context(exam.served(*backstage))
        crowd = asyncio.gather(*(sit(exam.invite(f"c{number}")) for number in range(CANDIDATES)))
        for number in range(2 * rounds):
            await until(
                lambda number=number: crowd.done() or steps_taken() > total * (number + 1) / (2 * rounds + 2), 300
            )
            if number % 2:
                exam.kill()
                await asyncio.to_thread(exam.start, *backstage)
            else:
                replace(envs, env_service)
        await until(lambda: crowd.done() or len(list(exam.path.glob("attempts/*"))) > 3, 300)
        replace(graders, grader_service)
        exam.kill()  # now in the midst of marking
        assert not crowd.done()
        await asyncio.to_thread(exam.start, *backstage)
        statuses = await crowd

    stored = defaultdict(list)
    with closing(sqlite3.connect(exam.path / store.FILE)) as db:
        for handle, action in db.execute(
            "SELECT handle, action FROM steps JOIN episodes ON id = episode ORDER BY number"
        ):
            stored[handle].append(Action.FromString(action))
    assert stored == acknowledged and steps_taken() == total
    assert len({(status.attempt, status.score) for status in statuses}) == 1
    for number in range(CANDIDATES):
        assert [(x["score"], x["trajectory"]) for x in exam.lines(f"c{number}-1")] == [
            (x["score"], x["trajectory"]) for x in expected
        ]
    print(f"{total:,} steps")

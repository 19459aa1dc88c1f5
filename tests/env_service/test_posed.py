import random

from env_service import posed
from env_service.catalog import Catalog
from qagym.tasks import Episode, get_task, problem_digest, to_action
from qagym.tasks.start import make_start
from qagym.v1.episode_pb2 import Observation
from tests.services import raw_stream, reset, step


async def test_a_problem_from_the_cache_plays_as_a_fresh_one_does(env_address):
    rng = random.Random(0)
    async with raw_stream(env_address) as stream:
        for _ in range(300):
            task = get_task(rng.choice(["text_qa", "text_qa_hard"]))
            start = make_start(task.name, index=rng.randrange(12), partial=rng.choice([None, "lenient", "strict"]))
            fresh = Episode.start(task, start)
            observation = Observation()
            fresh.observe(observation)
            reply = rng.choice(["{}", "The answer is {}.", "not {}"]).format(
                fresh.trajectory.problem.text_qa.answers[0]
            )
            first, last = await stream.send(reset(7, start), step(7, answer={"answer": reply}))
            assert (first.episode_id, first.observation) == (7, observation)
            assert first.problem_digest == problem_digest(fresh.trajectory.problem)
            assert first.source_id == fresh.trajectory.problem.source_id
            assert last.reward == fresh.step(to_action(task, reply))
            assert last.trajectory == fresh.trajectory


def test_the_cache_keeps_listed_problems_that_come_again_and_drops_the_oldest(monkeypatch):
    monkeypatch.setattr(posed, "_CACHE_BYTES", 10_000)
    problems = posed.PosedCache(Catalog({}))

    def begin(task, index):
        return problems.begin(make_start(task, index=index))[1]

    first, second, third = (begin("text_qa", 0) for _ in range(3))
    assert first is not second and second is third
    assert len({begin("fix_bboxes", 0) for _ in range(3)}) == 3
    latest = [begin("text_qa", index) for index in range(1, 33) for _ in range(2)][-1]
    assert begin("text_qa", 32) is latest and begin("text_qa", 0) is not second

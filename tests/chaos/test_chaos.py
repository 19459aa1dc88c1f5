"""A run under kills and pauses gives what a run without them gives.

make chaos CHAOS_EPISODES=100000 CHAOS_FAULTS=150 CHAOS_SEED=1

The first two tests share those episodes and faults between them. The last has a size of its own.
"""

import filecmp
import json
import os
from collections import Counter
from contextlib import closing
from hashlib import sha256

import pytest

from qagym.endpoint.truncation import PROBE_LIMIT
from tests.agent_runner.command import lines_of, tasks_of
from tests.agent_runner.fake_endpoint import MODEL, FakeEndpoint, completion, limit_of
from tests.chaos.faults import JUDGE_CONCURRENCY, REPLICAS, Fleet, Judge
from tests.chaos.plan import Dealer, plan
from tests.grader_service.judges import quiz, replies

pytestmark = [pytest.mark.slow, pytest.mark.timeout(0)]  # the fleet fails a run that has stopped moving

SEED = int(os.environ.get("CHAOS_SEED", "0"))
PLAYED, JUDGED = plan(SEED, int(os.environ.get("CHAOS_EPISODES", "20000")), int(os.environ.get("CHAOS_FAULTS", "36")))


def named(leg):
    return f"rules-{leg.version}"


def assert_each_once(history, episodes):
    """Each episode was recorded as played once and as graded once, across all of the runner's lives."""
    assert not history["failed"]
    for status in ("ungraded", "graded"):
        assert len(history[status]) == history[status].total() == episodes


def assert_same_as_calm(leg, arguments, folder, *env_arguments, **settings):
    """Gives what the judge was paid for in the rough run. Each run has graders of its own, which remember nothing."""
    arguments = [*arguments, "--rules-version", leg.version, "--judge", MODEL]
    paid = {}
    for name, faults in (("rough", leg.faults), ("calm", [])):
        with Judge() as judge, closing(Fleet(judge, *env_arguments)) as fleet:
            history, landed = fleet.run(folder / name, arguments, faults, SEED, **settings)
        assert all(done < leg.episodes for done in landed)
        assert_each_once(history, leg.episodes)
        paid[name] = judge.paid
    assert {name: task["episodes"] for name, task in tasks_of(folder / "rough").items()} == dict.fromkeys(
        leg.tasks, leg.share
    )
    for file in ("episodes.jsonl", "summary.json"):
        assert filecmp.cmp(folder / "rough" / file, folder / "calm" / file, shallow=False), f"see {folder}"
    assert paid["rough"].keys() == paid["calm"].keys() != set()
    return paid["rough"]


@pytest.mark.parametrize("leg", PLAYED, ids=named)
def test_every_task_comes_through_kills_and_pauses_of_all_three_programs(leg, tmp_path):
    assert_same_as_calm(leg, [*leg.tasks, "--episodes", leg.share, "--concurrency", min(256, leg.share // 8)], tmp_path)


@pytest.mark.parametrize("leg", JUDGED, ids=named)
def test_faults_change_no_verdict_and_only_cases_in_flight_are_paid_for_twice(leg, tmp_path):
    given = replies(leg.episodes)
    task, flag, path, *agent = quiz(tmp_path, given)
    paid = assert_same_as_calm(leg, [task, flag, "quiz", *agent], tmp_path, flag, f"quiz={path}", by="graded")
    verdicts = [line["judge"]["verdict"] for line in lines_of(tmp_path / "rough")]
    assert verdicts == ["yes" if reply.startswith("right") else "no" for reply in given]
    print(f"the judge was paid {paid.total()} times for {len(paid)} cases")
    in_flight = {"judge": 0, "grader": JUDGE_CONCURRENCY, "runner": REPLICAS * JUDGE_CONCURRENCY}
    # Twice, since as many again may have been answered, and be on their way to the disk.
    assert paid.total() - len(paid) <= sum(2 * in_flight[fault.target] for fault in leg.faults)


class Model:
    """Plays what the endpoint's book lacks, and counts each chat that it is paid for, pictures included."""

    def __init__(self):
        self.paid, self.probes, self.pictures = Counter(), 0, 0

    def __call__(self, body):
        messages = body["messages"]
        if limit_of(body) == PROBE_LIMIT:
            # Checks that a picture is seen, and that a prompt is not cut in silence. Which chat is asked about varies.
            self.probes += 1
            return completion({"content": "ok"}, prompt_tokens=len(json.dumps(messages)) // 4)
        chat = json.dumps(messages)
        self.paid[sha256(chat.encode()).hexdigest()] += 1
        if '"image_url"' in chat:
            self.pictures += 1
            actions = [{"action_type": "remove_annotation", "annotation_id": 0}, {"action_type": "submit"}]
        elif any(tool["function"]["name"] == "search" for tool in body.get("tools", [])):
            search = {"action_type": "search", "query": messages[1]["content"][:200]}
            actions = [search, {"action_type": "answer", "answer": "Oslo", "citations": []}]
        else:
            return None
        turn = sum(message["role"] == "assistant" for message in messages)
        return completion({"content": json.dumps(actions[turn])}, prompt_tokens=len(chat) // 4 | 1)


def test_faults_in_the_services_repeat_no_llm_call(tmp_path):
    tasks, share = ["fix_bboxes", "search_qa", "photo_review", "batch_audit"], 150
    arguments = [*tasks, "--episodes", share, "--agent", "llm", "--concurrency", 16]

    def paid_run(name, faults):
        model = Model()
        with FakeEndpoint(latency=0.2, problems=50, keep=False, script=model) as endpoint, closing(Fleet()) as fleet:
            history, landed = fleet.run(tmp_path / name, arguments, faults, SEED, endpoint.variables)
        assert all(played < share * len(tasks) for played in landed)
        assert_each_once(history, share * len(tasks))
        lines = [(line["score"], line["raw_score"], line["trajectory"]) for line in lines_of(tmp_path / name)]
        assert model.probes <= 4 and model.pictures >= share
        assert model.paid.total() == sum(len(trajectory["actions"]) for _, _, trajectory in lines)
        return model.paid, lines

    faults = Dealer(SEED).deal(["env", "grader"], share, [3] * len(tasks))
    assert paid_run("rough", faults) == paid_run("calm", [])

"""What a candidate may do, over HTTP. The fronts share these rules."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from qagym.tasks import get_task, to_action
from tests.agent_runner.command import qagym, wait_for
from tests.agent_runner.exam.exams import QUIZ, Grpc, Http, Refused

BOXES = ("fix_bboxes", "--episodes", 4)
MOVE = {"action_type": "adjust_bbox", "annotation_id": 0, "new_bbox": [0.1, 0.2, 0.15, 0.1]}
SUBMIT = {"action_type": "submit"}


@pytest.fixture(scope="module")
def quiz(new_exam, backstage):
    with new_exam(attempts=2, max_open=6).served(*backstage) as exam:
        yield exam


@pytest.fixture(scope="module")
def boxes(new_exam, backstage):
    with new_exam(*BOXES).served(*backstage) as exam:
        yield exam


def at_once(count, call):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, range(count)))


def test_an_attempt_gets_one_rounded_score_on_the_public_part(quiz):
    status = quiz.http("half").answer(lambda question: QUIZ[question] if question[-2] in "012" else "no")
    lines = quiz.lines("half-1")
    public = [line["score"] for line in lines if line["tags"]["exam_part"] == "public"]
    assert (len(public), sum(line["score"] for line in lines)) == (4, 3)
    assert (status["score"], status["ended"], status["played"]) == (round(sum(public) / 4, 2), True, 8)
    assert (status["private_score"], status["rank"], status["observation"]) == (None, None, None)


def test_each_attempt_has_an_order_of_its_own(quiz):
    orders = [[] for _ in range(3)]
    for number, order in enumerate(orders):
        quiz.http(f"order {number}").answer(lambda question, order=order: order.append(question) or "no")
    assert all(sorted(order) == sorted(QUIZ) for order in orders)
    assert len(set(map(tuple, orders))) > 1


def test_a_step_may_be_sent_again_and_never_changed(boxes):
    ada = boxes.http("again")
    ada.call("begin")
    episode = ada.next().handle
    replies = [ada.call("step", episode=episode, step=n, action=action) for n, action in enumerate([MOVE, MOVE])]
    assert ada.refusal("step", episode=episode, step=0, action=SUBMIT).startswith("409 step 0 was taken with another")
    assert ada.refusal("step", episode=episode, step=3, action=SUBMIT).endswith("next step is 2")
    assert ada.call("look", episode=episode, step=1)["observation"] == replies[0]["observation"]
    assert ada.call("look", episode=episode)["observation"] == replies[1]["observation"] != replies[0]["observation"]
    replies.append(ada.call("step", episode=episode, step=2, action=SUBMIT))
    assert ada.refusal("step", episode=episode, step=3, action=MOVE).startswith("409 the episode has ended")
    ada.call("finish")
    again = [ada.call("step", episode=episode, step=n, action=one) for n, one in enumerate([MOVE, MOVE, SUBMIT])]
    assert again == replies and replies[2]["done"]
    assert max(len(line["trajectory"].get("actions", ())) for line in boxes.lines("again-1")) == 3


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"step": None}, "step is None"),
        ({"step": True}, "step is True"),
        ({"step": -1}, "step is -1"),
        ({"action": None}, "action is None"),
        ({"action": {"action_type": "fly"}}, "action_type is 'fly'"),
        ({"action": MOVE | {"new_bbox": "left"}}, "new_bbox is 'left'"),
        ({"seed": 1}, "has no field 'seed'"),
    ],
)
def test_a_malformed_step_is_named_and_costs_nothing(boxes, fields, said):
    ada = boxes.http(f"malformed {said}")
    ada.call("begin")
    sound = {"episode": ada.next().handle, "step": 0, "action": MOVE}
    refusal = ada.refusal("step", **sound | fields)
    assert refusal.startswith("422") and said in refusal
    assert ada.call("step", **sound)["observation"]["step_count"] == 1


def test_odd_actions_over_grpc_can_be_marked(boxes):
    ada = Grpc(boxes.address, boxes.invite("odd"))
    ada.call("begin")
    episode = ada.next().handle
    odd = [
        {},
        {"adjust_bbox": {"new_bbox": [float("nan")] * 4}, "confidence": float("inf")},
        {"search": {"query": "a"}},
    ]
    for number, action in enumerate(odd):
        assert ada.call("step", episode=episode, step=number, action=action).observation.last_action_error
    with pytest.raises(Refused, match="custom arm"):
        ada.call("step", episode=episode, step=3, action={"custom": {"type_url": "x/unknown", "value": b"\xff"}})
    assert ada.call("finish").status.HasField("score")


def test_one_candidate_cannot_read_or_move_anothers_episode(new_exam, backstage):
    with new_exam("photo_review", "--episodes", 2).served(*backstage) as exam:
        ada, eve = exam.http("ada"), exam.http("eve")
        for candidate in (ada, eve):
            candidate.call("begin")
        held, by_grpc = ada.next(), Grpc(exam.address, eve.token)
        for name, more in (("step", {"step": 0, "action": SUBMIT}), ("look", {}), ("leave", {})):
            theirs, nobodys = (eve.refusal(name, episode=handle, **more) for handle in (held.handle, "0" * 12))
            assert theirs.startswith("404") and theirs.replace(held.handle, "0" * 12) == nobodys
            with pytest.raises(Refused, match="NOT_FOUND"):
                by_grpc.call(name, episode=held.handle, **(more and {"step": 0, "action": {"submit": {}}}))
            call = {"name": "submit" if more else name, "arguments": {"episode": held.handle}}
            _, reply = eve.request("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
            assert json.loads(reply)["result"]["isError"]
        assert eve.request("GET", f"/exam/photo/{held.handle}")[0] == 404
        with pytest.raises(Refused, match="NOT_FOUND"):
            by_grpc.photo(held)
        assert ada.call("look", episode=held.handle)["observation"] == held.observation
        assert ada.photo(held).startswith(b"\x89PNG")


def test_racing_answers_take_one(quiz):
    ada = quiz.http("racing answers")
    ada.call("begin")
    winners = {}
    while held := ada.next():
        said = at_once(10, lambda n, held=held: ada.refusal("step", episode=held.handle, step=0, action=f"guess {n}"))
        assert Counter(text[:3] for text in said) == {"it ": 1, "409": 9}
        winners[held.observation["question"]] = f"guess {[text[:3] for text in said].index('it ')}"
    stored = [line["trajectory"] for line in quiz.lines("racing-answers-1")]
    assert {one["problem"]["text_qa"]["question"]: one["actions"][0]["answer"]["answer"] for one in stored} == winners


def test_racing_requests_take_no_extra_attempt_or_episode(quiz):
    ada = quiz.http("racing attempts")
    assert {status["attempt"] for status in at_once(10, lambda n: ada.call("begin"))} == {1}
    said = at_once(10, lambda n: ada.refusal("next"))
    assert Counter(text[:3] for text in said) == {"it ": 6, "429": 4} and len(set(ada.call("status")["open"])) == 6
    for _ in range(4):
        at_once(10, lambda n: ada.refusal("begin" if n % 2 else "finish"))
    assert ada.call("finish")["attempt"] == 2
    assert ada.refusal("begin") == "409 no attempt is left: the exam allows 2 attempts"


def test_begin_gives_the_open_episodes_again_and_leaving_one_makes_room(quiz):
    ada = quiz.http("lost place")
    assert ada.refusal("next").startswith("409 no attempt has begun")
    ada.call("begin")
    first = [ada.next() for _ in range(6)]
    assert first[0].handle in ada.refusal("next")
    ada.call("leave", episode=first[0].handle)
    assert ada.call("begin")["open"] == [held.handle for held in first[1:]]
    assert [ada.next() for _ in range(5)] == first[1:]
    assert ada.next() not in first


def test_unplayed_episodes_count_as_zero_and_a_half_played_one_as_it_stands(boxes):
    ada, task = boxes.http("early"), get_task("fix_bboxes")
    ada.call("begin")
    held = ada.next()
    ada.step(held, 0, to_action(task, task.policies().baseline().select_action(held.observation)))
    ada.next()
    assert ada.call("finish")["ended"]
    outcomes = Counter((line["score"] > 0, line["reason"]) for line in boxes.lines("early-1"))
    assert outcomes == {(True, "the candidate did not finish it"): 1, (False, "the candidate took no step"): 3}


def test_a_flood_is_refused_and_slows_nobody_else(new_exam, backstage):
    with new_exam(rate=4, max_open=2).served(*backstage) as exam:
        eve, ada = exam.http("eve"), exam.http("ada")
        with ThreadPoolExecutor(30) as pool:
            flood = [pool.submit(eve.refusal, "status") for _ in range(30)]
            assert not ada.refusal("status").startswith("429")
            refused = [said for said in (one.result() for one in flood) if said.startswith("429")]
        assert len(refused) >= 10 and "4 requests at once" in refused[0]
        began = time.monotonic()
        assert all(eve.call("status") for _ in range(10))  # one at a time is held back, and never refused
        assert time.monotonic() - began > 1


def test_a_token_is_stored_hashed_and_ends_when_it_is_revoked_or_renewed(quiz):
    done = quiz.host("invite", "Grace Hopper")
    (token,) = done.stdout.split()
    ada = Http(quiz.ports["http-port"], token)
    assert ada.answer(QUIZ.get)["score"] == 1
    wait_for(lambda: "Grace" in (quiz.path / "leaderboard.html").read_text())  # the last file that the server writes
    assert not any(token.encode() in path.read_bytes() for path in quiz.path.rglob("*") if path.is_file())
    assert "invited already" in quiz.host("invite", " grace  HOPPER", code=2).stderr
    quiz.host("revoke", "grace hopper")
    assert ada.refusal("status").startswith("401") and "Grace" not in (quiz.path / "leaderboard.html").read_text()
    with pytest.raises(Refused) as refusal:
        Grpc(quiz.address, token).call("status")
    assert refusal.value.status == grpc.StatusCode.UNAUTHENTICATED
    listed = {one["name"]: one for one in json.loads(quiz.host("list", "--json").stdout)["candidates"]}
    assert listed["Grace Hopper"]["revoked"] and listed["Grace Hopper"]["attempts"][0]["private_score"] == 1
    renewed = Http(ada.port, quiz.host("invite", "Grace Hopper", "--renew").stdout.strip())
    assert renewed.call("status")["attempt"] == 1 and ada.refusal("status").startswith("401")


@pytest.mark.parametrize("path", ["/exam/begin", "/exam/next", "/exam/step", "/exam/finish", "/mcp"])
def test_a_stranger_and_a_foreign_page_are_kept_out(quiz, path):
    assert Http(quiz.ports["http-port"], "").request("POST", path)[0] == 401
    assert quiz.http(f"page {path}").request("POST", path, Origin="https://example.org")[0] == 403


def test_attempts_are_run_folders_that_compare_and_grade_read(quiz, tmp_path, grader_address):
    for name, reply in (("knows", QUIZ.get), ("guesses", lambda question: "no")):
        quiz.http(name).answer(reply)
    runs = [quiz.path / "attempts" / name for name in ("guesses-1", "knows-1")]
    assert json.loads(qagym("compare", *runs, "--json").stdout)["overall"]["better"] == "b"
    graded = qagym("grade", runs[1], "--out", tmp_path / "again", "--json", "--grader", grader_address)
    assert json.loads(graded.stdout)["tasks"]["text_qa"]["mean_score"] == 1
    assert (runs[0] / "report.html").exists()

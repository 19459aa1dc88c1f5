import pytest

from qagym.errors import QagymError
from tests.env_service.openenv.fronts import MOVE, SUBMIT, Front, recorded


def test_any_worker_or_replica_goes_on_from_a_token(front):
    actions, episode = recorded("batch_audit", seed=5)
    with Front("--workers", 2) as other:
        latest, rewards = front.reset(task="batch_audit", seed=5, trajectory=True), []
        for turn, action in enumerate(actions):
            _, latest = (other, front)[turn % 2].step(latest, action)
            rewards.append(latest["reward"])
    assert rewards == list(episode.trajectory.rewards) == latest["metadata"]["trajectory"]["rewards"]
    assert latest["observation"]["score"] == episode.score
    assert front.step(latest, SUBMIT)[0] == 409


def test_a_reset_needs_no_body_and_a_step_can_be_sent_twice(front):
    status, first = front.post("/reset")
    assert status == 200
    assert front.step(first, MOVE) == front.step(first, MOVE)


def test_the_state_follows_the_token(front):
    _, latest = front.step(front.reset(seed=9, episode_id="mine"), MOVE)
    _, state = front.get(f"/state?episode_token={latest['episode_token']}")
    assert (state["episode_id"], state["step_count"], state["seed"]) == ("mine", 1, 9)
    assert front.post("/state", {"episode_token": latest["episode_token"]}) == (200, state)
    assert front.get("/state") == (200, {"episode_id": None, "step_count": 0})


def test_a_step_without_a_token_is_told_how_to_get_one(front):
    status, reply = front.post("/step", {"action": SUBMIT, "timeout_s": 5})
    assert status == 422
    assert "episode_token is missing" in reply["detail"]


def test_a_token_that_was_cut_or_changed_is_refused(front):
    token = front.step(front.reset(), MOVE)[1]["episode_token"]
    changed = token[:30] + ("A" if token[30] != "A" else "B") + token[31:]
    for wrong in [*(token[:length] for length in range(len(token))), changed, "é", 5, [token]]:
        status, reply = front.step({"episode_token": wrong}, SUBMIT)
        assert (status, reply["detail"][:13]) == (422, "episode_token"), wrong


def test_a_replica_with_other_data_refuses_the_token(front, tmp_path):
    (tmp_path / "quiz.csv").write_text("question,context,answer\nOther?,Yes.,Yes\n")
    with Front("--dataset", f"quiz={tmp_path / 'quiz.csv'}") as other:
        status, reply = other.step(front.reset(dataset="quiz"), {"answer": "Yes"})
    assert status == 412
    assert "rules or data differ" in reply["detail"]


def test_a_token_is_bounded_and_its_episode_can_still_end(front):
    latest, status = front.reset(), 200
    while status == 200:
        before = latest
        status, latest = front.step(before, {"action_type": "change_class", "new_class": "x" * 60_000})
    assert (status, "episode_token" in latest["detail"]) == (413, True)
    assert front.step(before, SUBMIT)[1]["done"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"{'seed': 1}", "not JSON"),
        (b"\xff\xfe", "UTF-8"),
        (b'{"seed": NaN}', "seed"),
        (b'{"seed": true}', "seed"),
        (b'{"task": "\\udc00"}', "task"),
        (b'{"colour": 1}', "colour"),
        (b"[1]", "object"),
    ],
)
def test_a_body_of_the_wrong_shape_is_named(front, body, named):
    status, reply = front.post("/reset", body)
    assert status == 422
    assert named in reply["detail"]


def test_an_unknown_route_or_method_is_answered_in_json(front):
    assert front.get("/nope")[0] == front.get("/web/..%2Fapp.py")[0] == 404
    assert front.get("/reset") == (
        405,
        {"detail": "GET '/reset': method not allowed; use POST", "code": "VALIDATION_ERROR"},
    )
    assert "WebSocket" in front.get("/ws")[1]["detail"]


@pytest.mark.parametrize(("flag", "value"), [("--default-task", "nope"), ("--allow-host", "http://example.org")])
def test_a_wrong_setting_stops_the_service_with_its_name(flag, value):
    with Front(flag, value) as service, pytest.raises(QagymError, match=f"{flag}.*{value}"):
        service.url  # noqa: B018

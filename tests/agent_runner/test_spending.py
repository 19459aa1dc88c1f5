import pytest
from aiohttp import web

from agent_runner.spending import Price, usage
from qagym.errors import InvalidInput
from tests.agent_runner.command import lines_of, qagym, tasks_of
from tests.agent_runner.fake_endpoint import FakeEndpoint


@pytest.fixture(scope="module")
def play(services):
    def play(endpoint, out, *flags, code=0):
        chosen = ("fix_classes", "text_qa_easy", "--episodes", 3, "--agent", "llm", "--concurrency", 2)
        return qagym("run", *chosen, *services, "--out", out, *flags, code=code, variables=endpoint.variables)

    return play


@pytest.fixture(scope="module")
def unlimited(play, tmp_path_factory):
    out = tmp_path_factory.mktemp("unlimited")
    with FakeEndpoint() as endpoint:
        assert ", and cost 0.1" in play(endpoint, out, "--price", "1,4").stderr
    return out, endpoint.calls


def test_cached_tokens_have_their_own_price_and_a_price_overrides_a_stored_cost():
    turns = [{"prompt_tokens": 1000, "cached_tokens": 600, "completion_tokens": 50, "cost": 9.0}, {"cost": 1.0}]
    assert usage(turns)["cost"] == 10.0 and "reasoning_tokens" not in usage(turns)
    assert usage(turns[:1], Price.read("$2, $8, 0.5"))["cost"] == pytest.approx((400 * 2 + 600 * 0.5 + 50 * 8) / 1e6)
    assert usage(turns, Price.read((2, 8)))["cost"] == pytest.approx(1 + (1000 * 2 + 50 * 8) / 1e6)


@pytest.mark.parametrize("text", ["1", "1,2,3,4", "a,b", "-1,2", "nan,1", "1,inf", ""])
def test_a_price_that_cannot_be_meant_is_refused(text):
    with pytest.raises(InvalidInput, match="IN,OUT"):
        Price.read(text)


@pytest.mark.parametrize("flag", ["--max-cost", "--max-total-tokens"])
@pytest.mark.long
def test_a_limit_stops_the_run_holds_on_resume_and_a_higher_one_pays_for_nothing_twice(play, unlimited, flag, tmp_path):
    whole, calls = unlimited
    spent = usage(tasks_of(whole).values())
    total = spent["cost"] if flag == "--max-cost" else spent["prompt_tokens"] + spent["completion_tokens"]
    part = total / 3 if flag == "--max-cost" else total // 3
    with FakeEndpoint() as endpoint:
        assert f"and {flag} is" in play(endpoint, tmp_path, "--price", "1,4", flag, part, code=3).stderr
        before = endpoint.calls
        assert 0 < before < calls and not any(task["failed"] for task in tasks_of(tmp_path).values())
        play(endpoint, tmp_path, "--price", "1,4", flag, part, code=3)
        assert endpoint.calls == before
        play(endpoint, tmp_path, "--price", "1,4", flag, 2 * total)
    assert endpoint.calls == calls and tasks_of(tmp_path) == tasks_of(whole)
    assert all("cost" in line["turns"][0] for line in lines_of(tmp_path))


def test_a_limit_that_cannot_be_measured_stops_the_run_and_is_not_ignored(play, tmp_path):
    with FakeEndpoint() as endpoint:
        assert "give --price" in play(endpoint, tmp_path / "a", "--max-cost", 100, code=3).stderr
        assert endpoint.calls <= 2
    uncounted = {"choices": [{"message": {"role": "assistant", "content": "Oslo"}, "finish_reason": "stop"}]}
    with FakeEndpoint(script=lambda body: web.json_response(uncounted)) as endpoint:
        assert "how many tokens" in play(endpoint, tmp_path / "b", "--max-total-tokens", 10**9, code=3).stderr
        assert endpoint.calls <= 2


def test_a_class_cannot_be_given_a_limit(services, tmp_path):
    done = qagym("run", "--agent", "mine.py:Mine", "--max-cost", 1, *services, "--out", tmp_path, code=2)
    assert "for --agent llm" in done.stderr


def test_a_cost_that_leaves_turns_out_says_so(play, tmp_path):
    with FakeEndpoint() as endpoint:
        assert "the limit raised" in play(endpoint, tmp_path, "--max-total-tokens", 1, code=3).stderr
        assert "The cost leaves out" in play(endpoint, tmp_path, "--price", "1,4").stderr


def test_a_model_s_flags_are_not_ignored_in_silence(services, tmp_path):
    said = qagym("run", "text_qa_easy", "--model", "alpha", *services, "--out", tmp_path).stderr
    assert "the agent is baseline, which ignores --model" in said

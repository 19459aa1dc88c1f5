"""`--token-ids` and `qagym export --format tokens`, against the stand-in's vLLM and SGLang."""

import json
from base64 import b64decode
from pathlib import Path
from random import Random

import pytest
from aiohttp import web

from agent_runner import evaluate, model
from agent_runner.export.tokens import stretches
from agent_runner.report.episodes import describe
from agent_runner.runs.token_ids import Trail
from qagym.endpoint.tokens import Tokens
from tests.agent_runner.command import lines_of, qagym, write_lines
from tests.agent_runner.fake_endpoint import MODEL, FakeEndpoint, completion, error, prompt_ids, token_ids, written


@pytest.fixture(scope="module")
def play(env_address, grader_address):
    def play(endpoint, out, *flags, code=0):
        chosen = ("--agent", "llm", "--episodes", 1, "--token-ids", "--env", env_address, "--grader", grader_address)
        return qagym("run", "fix_classes", *chosen, "--out", out, *flags, variables=endpoint.variables, code=code)

    return play


@pytest.fixture(scope="module")
def clean(play, tmp_path_factory):
    """A run, and the requests that made it."""
    with FakeEndpoint("several_calls", provider="vllm") as endpoint:
        play(endpoint, out := tmp_path_factory.mktemp("clean"))
    return out, [body for _, body in endpoint.requests]


def exported(*arguments, kind="tokens"):
    return [json.loads(line) for line in qagym("export", *arguments, "--format", kind).stdout.splitlines()]


def own(line, field):
    return [value for value, mask in zip(line[field], line["response_mask"], strict=True) if mask]


def replies_in(run):
    said = (message for turn in lines_of(run)[0]["turns"] for message in turn["messages"])
    return [message for message in said if message["role"] == "assistant"]


def test_an_episode_is_one_line_of_the_servers_ids_masked_to_the_models_own(clean):
    run, requests = clean
    (line,), replies = exported(run), [token_ids(written(reply)) for reply in replies_in(run)]
    assert 2 < len(requests) == len(replies) < len(lines_of(run)[0]["turns"])
    assert line["prompt_ids"] == prompt_ids(requests[0])
    assert line["prompt_ids"] + line["response_ids"] == prompt_ids(requests[-1]) + replies[-1]
    assert own(line, "response_ids") == [token for reply in replies for token in reply]
    pairs = zip(line["response_ids"], line["response_mask"], strict=True)
    assert line["response_logprobs"] == [-(token % 7) / 8 * mask for token, mask in pairs]
    assert (line["reward"], line["advantage"], line["parts"]) == (lines_of(run)[0]["raw_score"], 0, 1)


def test_a_run_stores_each_id_once_and_its_report_none(clean):
    (stored,), (line,) = lines_of(clean[0]), exported(clean[0])
    kept = [turn["token_ids"] for turn in stored["turns"] if "token_ids" in turn]
    assert [token for ids in kept for token in ids["prompt"] + ids["reply"]] == line["prompt_ids"] + line[
        "response_ids"
    ]
    shown = describe(stored, None)[1]["turns"]
    assert len(shown) == len(stored["turns"]) and not any("token_ids" in turn for turn in shown)


def test_sglangs_ids_outlast_a_resume_and_a_regrading_and_none_is_bought_twice(play, clean, tmp_path):
    with FakeEndpoint("several_calls", provider="sglang") as endpoint:
        endpoint.script = lambda body: error(500, "down") if endpoint.answered.total() == 2 else None
        play(endpoint, tmp_path / "run", "--llm-retries", 0, code=3)
        endpoint.script = None
        play(endpoint, tmp_path / "run")
    assert endpoint.answered.total() == len(clean[1])
    qagym("grade", tmp_path / "run", "--out", tmp_path / "again")
    assert exported(tmp_path / "again") == exported(clean[0])


@pytest.mark.parametrize("habit", ["think", "small_context"])
def test_a_prompt_that_does_not_extend_the_last_starts_a_line(play, tmp_path, habit):
    with FakeEndpoint(habit, provider="vllm") as endpoint:
        play(endpoint, tmp_path, "--max-tokens", 1000)
    lines, asked = exported(tmp_path), [prompt_ids(body) for _, body in endpoint.requests]
    assert len(lines) > 1 and [line["part"] for line in lines] == list(range(lines[0]["parts"]))
    assert {line["reward"] for line in lines} == {lines_of(tmp_path)[0]["raw_score"]}
    starts = 0
    for line in lines:
        ids, mask = line["prompt_ids"] + line["response_ids"], [0] * len(line["prompt_ids"]) + line["response_mask"]
        before_replies = [ids[:at] for at in range(1, len(ids)) if mask[at] > mask[at - 1]]
        assert all(prompt in asked for prompt in before_replies)
        starts += len(before_replies)
    assert starts == endpoint.answered.total()


def test_every_reply_is_exported_once_after_its_own_prompt_however_prompts_change():
    for seed in range(200):
        chance, trail, last, calls, turns, breaks = Random(seed), Trail(), [], [], [], 0
        for _ in range(chance.randint(1, 6)):
            kept = chance.choice([len(last), chance.randint(0, len(last))])
            prompt = last[:kept] + chance.choices(range(3), k=chance.randint(not kept, 3))
            reply = chance.choices(range(3), k=chance.randint(1, 3))
            breaks += not last or prompt[: len(last)] != last
            calls += [(prompt + reply[: at + 1], -chance.random()) for at in range(len(reply))]
            tokens = Tokens(prompt, reply, [logprob for _, logprob in calls[-len(reply) :]])
            turns.append({"messages": [], "token_ids": trail.store(tokens)})
            last = prompt + reply
        found = list(stretches(turns))
        assert len(found) == breaks
        assert calls == [
            (one.prompt_ids + one.response_ids[: at + 1], one.response_logprobs[at])
            for one in found
            for at, mask in enumerate(one.response_mask)
            if mask
        ]


def answering(**changes):
    choice = {"message": {"content": "Hm."}, "token_ids": [5, 6], "logprobs": {"content": [{"logprob": -1}] * 2}}
    return lambda body: web.json_response({"prompt_token_ids": [1], "choices": [choice | changes]})


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "no list of ids as prompt_token_ids"),
        (lambda body: error(400, "Unrecognized request argument supplied: return_token_ids"), "Unrecognized"),
        (answering(token_ids=["5", "6"]), "no list of ids as token_ids"),
        (answering(logprobs=None), "no logprobs"),
        (answering(token_ids=[5]), "1 token_ids, but 2 logprobs"),
        (answering(logprobs={"content": [{"logprob": float("nan")}] * 2}), "not a finite number"),
    ],
)
def test_an_endpoint_that_gives_no_ids_is_refused_at_the_first_call(play, tmp_path, script, cause):
    with FakeEndpoint(script=script) as endpoint:
        said = play(endpoint, tmp_path / "run", "--repeats", 3, code=2).stderr
    assert "gives no token ids" in said and cause in said
    assert endpoint.calls == 1 and not (tmp_path / "run").exists()


def test_after_the_first_reply_with_ids_calls_go_out_together(play, tmp_path):
    with FakeEndpoint("several_calls", provider="vllm", latency=0.05) as endpoint:
        play(endpoint, tmp_path, "--repeats", 4)
    assert endpoint.peak > 1


def test_each_line_lists_the_picture_that_its_prompt_held(env_address, grader_address, tmp_path):
    reply = answering(message={"content": '{"action_type": "remove_annotation", "annotation_id": 0}'})
    sent = []

    def script(body):
        if len(body["messages"]) > 2:
            return error(400, "this model's maximum context length is exceeded")
        sent.append(b64decode(body["messages"][1]["content"][0]["image_url"]["url"].partition(",")[2]))
        return reply(body) if len(sent) == 1 else answering(message={"content": '{"action_type": "submit"}'})(body)

    with FakeEndpoint(script=script) as endpoint:
        agent = model(MODEL, base_url=endpoint.url, token_ids=True, max_tokens=99)
        evaluate(agent, "photo_review", episodes=1, env=env_address, grader=grader_address, out=tmp_path / "run")
    lines = exported(tmp_path / "run", "--images", tmp_path / "images")
    assert [Path(line["images"][0]).read_bytes() for line in lines] == sent and len(set(sent)) == 2


def test_a_later_reply_without_ids_is_asked_for_again(play, clean, tmp_path):
    with FakeEndpoint("several_calls", provider="vllm") as endpoint:
        endpoint.script = lambda body: completion({"content": "Hm."}) if endpoint.calls == 2 else None
        play(endpoint, tmp_path)
    assert exported(tmp_path) == exported(clean[0])


def test_a_notebooks_model_asks_for_ids_only_when_told_to(env_address, grader_address, tmp_path):
    with FakeEndpoint(provider="vllm") as endpoint:
        for name, wanted in (("with", True), ("without", False)):
            agent = model(MODEL, base_url=endpoint.url, token_ids=wanted)
            evaluate(agent, "text_qa_easy", episodes=1, env=env_address, grader=grader_address, out=tmp_path / name)
    assert [("return_token_ids" in body, "logprobs" in body) for _, body in endpoint.requests] == [(1, 1), (0, 0)]
    assert len(exported(tmp_path / "with")) == 1
    refused = qagym("export", tmp_path / "without", "--format", "tokens", "--out", tmp_path / "ids.jsonl", code=2)
    assert "--token-ids" in refused.stderr and not (tmp_path / "ids.jsonl").exists()


@pytest.mark.parametrize("damage", [{"shared": 10**6}, {"logprobs": []}, None])
def test_an_episode_with_damaged_ids_is_named_and_left_out(clean, tmp_path, damage):
    (line,) = lines_of(clean[0])
    stored = line["turns"][0].pop("token_ids")
    line["turns"][0] |= {"token_ids": stored | damage} if damage else {}
    (tmp_path / "run.json").write_bytes((clean[0] / "run.json").read_bytes())
    write_lines(tmp_path, [line])
    done = qagym("export", tmp_path, "--format", "tokens")
    assert not done.stdout and "episodes.jsonl, line 1" in done.stderr


@pytest.mark.parametrize("habit", ["think", "reasoning_content"])
def test_exports_keep_reasoning_on_request_and_only_once(play, tmp_path, habit):
    with FakeEndpoint(habit, provider="vllm") as endpoint:
        play(endpoint, tmp_path, "text_qa_easy")
    assert "reasoning_content" not in json.dumps(exported(tmp_path, kind="sft"))
    chats = exported(tmp_path, "--reasoning", kind="sft")
    replies = [message for chat in chats for message in chat["messages"] if message["role"] == "assistant"]
    assert len(chats) == 2 and all(reply["reasoning_content"].startswith("Perhaps") for reply in replies)
    assert not any("Perhaps" in reply["content"] for reply in replies)

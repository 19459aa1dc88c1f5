"""The real Inspect, verifiers and SkyRL-gym send a model the chats that `qagym run` does, and give the same scores."""

import json

import pytest

from qagym.chat import Problems
from tests import needs
from tests.agent_runner.fake_endpoint import MODEL, completion
from tests.conformance import harnesses
from tests.conformance.harnesses import CASES, EPISODES, TOKEN, Case
from tests.env_service.openenv.fronts import Front

pytestmark = [pytest.mark.peer, pytest.mark.timeout(400)]

SEARCH = Case("search_qa", {"hops": 2})
FIRST_SEARCHES = [0, 1, 1]  # the first problem begins with an invalid action


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with harnesses.bench(tmp_path_factory.mktemp("harnesses")) as bench:
        yield bench


def scores(lines):
    return [line["score"] for line in lines]


def reference(bench, venv, tools):
    needs.venv(venv)
    lines, summaries, sent = bench.reference(tools)
    assert {task: scores(played) for task, played in lines.items() if len(set(scores(played))) == 1} == {}
    return lines, summaries, sent


def test_inspect(bench):
    def job(case, *more, model=MODEL):
        options = bench.options(case) | (case.settings or {})
        flags = (f"-T{name}={value}" for name, value in options.items())
        return ["eval", f"qagym/{case.task}", "--model", f"openai-api/local/{model}", *flags, *more]

    lines, summaries, sent = reference(bench, "inspect", "auto")
    odd = [
        job(Case("fix_bboxes"), "--message-limit", "2", "--epochs", "2"),
        ["score", "--scorer", "qagym/grader", "--overwrite", "--action", "append"],
        job(Case("search_qa", {"hop": 2})),
        job(SEARCH, model="cramped"),
        job(SEARCH, "--max-retries", "0", "--no-fail-on-error", model="down"),
    ]
    local = {"LOCAL_BASE_URL": bench.endpoint.url, "LOCAL_API_KEY": "none"}
    results, chats = bench.drive("inspect", "inspect_cli", [*map(job, CASES), *odd], **local)
    *logs, cut, again, misspelt, cramped, down = results

    for case, log in zip(CASES, logs, strict=True):
        assert log["status"] == "success", log["error"]
        graded = [sample["scores"]["grader"] for sample in log["samples"]]
        assert [(one["value"], one["explanation"], one["metadata"]["metrics"]) for one in graded] == [
            (line["score"], line["feedback"], line["metrics"]) for line in lines[case.task]
        ]
        figures = {name: one["value"] for part in log["results"]["scores"] for name, one in part["metrics"].items()}
        summary = summaries[case.task] | {"mean": summaries[case.task]["mean_score"], "stderr": figures["stderr"]}
        assert figures.keys() > lines[case.task][0]["metrics"].keys()
        assert figures == pytest.approx({name: summary[name] for name in figures})
        assert TOKEN not in json.dumps(log)
    assert chats == sent

    assert [(sample["limit"]["type"], sample["scores"]["grader"]["value"]) for sample in cut["samples"]] == [
        ("message", 0)
    ] * (2 * EPISODES)
    assert isinstance(again, dict), again
    assert all(one["scores"]["grader1"]["metadata"] == one["scores"]["grader"]["metadata"] for one in again["samples"])
    assert "search_qa has no option 'hop'; its settings are hops" in misspelt
    assert [one["scores"]["grader"]["metadata"]["metrics"]["searches"] for one in cramped["samples"]] == FIRST_SEARCHES
    assert [(bool(one["error"]), one["scores"] or None) for one in down["samples"]] == [(True, None)] * EPISODES


def vf_job(bench, taskset, options, *more, model=MODEL):
    client = ("--client.base-url", bench.endpoint.url, "--client.api-key-var", "NO_KEY", "-m", model)
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in options.items() if value}
    return [taskset, *client, *(word for name in texts for word in (f"--env.taskset.{name}", texts[name])), *more]


def traces_of(episodes):
    assert all(episode["ok"] for episode in episodes), episodes
    return sorted((episode["traces"][0] for episode in episodes), key=lambda trace: trace["task"]["data"]["idx"])


def test_verifiers(bench):
    def job(case, *more, model=MODEL):
        settings = {"settings": case.settings} if case.remote else case.settings or {}  # both ways to give them
        options = {"task-name": case.task, **settings, **bench.options(case)}
        return vf_job(bench, "qagym-taskset", options, *more, model=model)

    lines, _, sent = reference(bench, "verifiers", "auto")
    endless = vf_job(bench, "qagym-taskset", {"task-name": "fix_bboxes"})
    odd = [job(SEARCH, "--env.agent.max-turns", "1"), endless, job(Case("search_qa", {"hop": 2}))]
    failing = [job(SEARCH, model="cramped"), job(SEARCH, model="down")]
    results, chats = bench.drive("verifiers", "vf_eval", [*map(job, CASES), *odd, *failing])
    *runs, cut, unbounded, misspelt, cramped, down = results

    for case, episodes in zip(CASES, runs, strict=True):
        for trace, line in zip(traces_of(episodes), lines[case.task], strict=True):
            assert trace["metrics"] == {"score": line["score"], **line["metrics"]}
            assert trace["rewards"]["reward"]["score"] == pytest.approx(line["raw_score"])
            assert trace["info"]["feedback"] == line["feedback"]
        assert TOKEN not in json.dumps(episodes)
    assert chats == sent

    assert [(t["stop_condition"], t["metrics"]["score"]) for t in traces_of(cut)] == [("max_turns", 0)] * EPISODES
    assert "is infinite" in unbounded
    assert "has no setting 'hop'" in misspelt
    assert [trace["metrics"]["searches"] for trace in traces_of(cramped)] == FIRST_SEARCHES
    assert [(episode["ok"], episode["traces"][0]["rewards"]) for episode in down] == [(False, {})] * EPISODES


def test_skyrl_gym(bench):
    def job(case, **more):
        return {"task": case.task, "split": "test", "settings": case.settings, **bench.options(case), **more}

    lines, summaries, sent = reference(bench, "inspect", "off")
    jobs = [*map(job, CASES), job(Case("fix_bboxes"), max_turns=1)]
    (*runs, cut), chats = bench.drive("inspect", "skyrl_loop", jobs)

    for case, run in zip(CASES, runs, strict=True):
        for episode, line in zip(run["episodes"], lines[case.task], strict=True):
            assert episode["metrics"] == {"score": line["score"], **line["metrics"]}
            assert sum(episode["rewards"]) == pytest.approx(line["raw_score"])
        assert run["means"]["score"] == pytest.approx(summaries[case.task]["mean_score"])
    assert harnesses.as_cut(chats) == sent

    for episode, line in zip(cut["episodes"], lines["fix_bboxes"], strict=True):
        assert episode["rewards"] == pytest.approx([sum(line["trajectory"]["rewards"][:3])])


def test_verifiers_own_openenv_task_set_gets_the_schema_of_the_task_that_it_plays(bench):
    """Its prompt is the observation and the schema as JSON. A reply that is not JSON fills the one required field."""

    def model(body):
        shown.append(json.loads(body["messages"][-1]["content"]))
        replies = {"answer": key, "search": '{"action_type": "answer", "answer": "nobody", "citations": []}'}
        return completion({"content": replies[shown[-1]["action_schema"]["oneOf"][0]["title"]]})

    def job(task):
        _, listed = front.post(f"/{task}/task_range", {"split": "test", "stop": 2})
        taskset = {"id": "openenv", "base_url": f"{front.url}/{task}", "resets": listed["tasks"]}
        player = {"runtime": {"type": "subprocess"}, "harness": {"id": "plain_chat"}}
        config = bench.folder / f"{task}.json"  # its command refuses this task set's flags
        config.write_text(json.dumps({"env": {"taskset": taskset, "player": player}}))
        return ["@", *vf_job(bench, str(config), {})]

    needs.venv("verifiers")
    shown, key = [], Problems("text_qa", split="test").open(0, 0).close().problem.text_qa.answers[0]
    with Front() as front, pytest.MonkeyPatch.context() as patch:
        patch.setattr(bench.endpoint, "script", model)
        (questions, searches), _ = bench.drive("verifiers", "vf_eval", [job("text_qa"), job("search_qa")])
        schemas = [front.get(f"/schema?task={task}")[1]["action"] for task in ("text_qa", "search_qa")]
    assert [one["action_schema"] for one in shown] == [schemas[0]] * 2 + [schemas[1]] * 2
    assert [t["rewards"]["openenv_reward"]["score"] for t in traces_of(questions)] == [1, -0.1]
    assert len(traces_of(searches)) == 2

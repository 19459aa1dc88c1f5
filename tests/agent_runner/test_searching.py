"""search_qa through the runner: a model, a replica that dies, the summary, the exports and the report."""

import json
import re

import pytest

from tests.agent_runner.command import launch, line_count, lines_of, qagym, results_of, tasks_of, wait_for
from tests.agent_runner.fake_endpoint import FakeEndpoint, chat_fault, completion, error
from tests.agent_runner.llm_runs import finish
from tests.browser import browser, page  # noqa: F401
from tests.needs import ROOT
from tests.services import env_service, metric

# ruff: noqa: F811

MARKUP = '<img src=x onerror="alert(1)">'
FILLER = " The harbour froze in winter, and the ferries waited for the thaw." * 6
PARAGRAPHS = [
    ("Korn Bridge", "The Korn Bridge was designed by Ada Moreno." + FILLER, True),
    ("Ada Moreno", f"Ada Moreno was born in Tromso. {MARKUP}" + FILLER, True),
    ("Herring", "Herring spawn in spring." + FILLER, False),
    ("Cod", "Cod dry on racks." + FILLER, False),
]


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    """The flags that run one question of two hops."""
    paragraphs = [{"title": title, "paragraph_text": text, "is_supporting": flag} for title, text, flag in PARAGRAPHS]
    question = {"id": "q", "question": "Where was the Korn Bridge's designer born?", "answer": "Tromso"}
    path = tmp_path_factory.mktemp("data") / "bridge.jsonl"
    path.write_text(json.dumps(question | {"paragraphs": paragraphs}))
    with env_service("--dataset", f"bridge={path}") as env:
        yield ("search_qa", "--env", env.address, "--dataset", "bridge", "--set", "top_k=1")


def model(most_chars):
    """It takes a detour, and answers from nothing but the chat that it is sent."""
    queries = iter(["Korn Bridge", "Moreno born", "herring", "cod"])

    def reply(body):
        chat = "\n".join(message["content"] for message in body["messages"])
        if len(chat) > most_chars:
            return error(400, "This model's maximum context length is 900 tokens", code="context_length_exceeded")
        assert chat_fault(body["messages"]) is None
        if query := next(queries, None):
            name, fields, text = "search", {"query": query}, f"<think>Hm.</think><search>{query}</search>"
        else:
            place = re.search(r"born in (\w+)", chat)[1]
            ids = re.findall(r"\[(\w+)\] \((?:Korn Bridge|Ada Moreno)\)", chat)
            name, fields, text = "answer", {"answer": place, "citations": ids}, f"<answer>{place}</answer> {ids}"
        call = {
            "id": f"call{len(chat)}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(fields)},
        }
        return completion({"content": None, "tool_calls": [call]} if "tools" in body else {"content": text})

    return reply


@pytest.mark.parametrize(
    ("tools", "most_chars"),
    [("on", 2300), ("off", 2300), *(pytest.param(tools, 10_000, marks=pytest.mark.slow) for tools in ("on", "off"))],
)
def test_a_model_chains_its_searches_even_when_earlier_turns_are_left_out(
    bridge, grader_address, tmp_path, tools, most_chars
):
    with FakeEndpoint(script=model(most_chars), problems=0) as endpoint:
        flags = ("--agent", "llm", "--tools", tools, "--grader", grader_address, "--out", tmp_path)
        qagym("run", *bridge, *flags, variables=endpoint.variables)
    (line,) = lines_of(tmp_path)
    assert (line["score"], line["metrics"]["searches"], line.get("invalid_actions")) == (1, 4, None)
    assert bool(line["turns"][-1]["sent"]["left_out"]) == (most_chars < 10_000)


@pytest.fixture(scope="module")
def scripted(bridge, grader_address, tmp_path_factory):
    out = tmp_path_factory.mktemp("scripted")
    agent = f"{ROOT}/tests/agent_runner/users_agents.py:Searching"
    qagym("run", *bridge, "--agent", agent, "--grader", grader_address, "--out", out)
    return out


def test_a_line_keeps_each_passage_that_was_seen_once_and_outside_the_trajectory(scripted):
    (line,) = lines_of(scripted)
    assert [(kept["title"], kept["text"]) for kept in line["seen"].values()] == [one[:2] for one in PARAGRAPHS[:3]]
    assert "harbour" not in json.dumps(line["trajectory"])
    assert (line["tags"]["hops"], line["tags"]["answerable"]) == ("2", "yes")


def test_an_export_tells_the_passages_to_a_model_that_is_to_learn_from_it(scripted, tmp_path):
    qagym("export", scripted, "--format", "sft", "--out", tmp_path / "sft.jsonl")
    messages = json.loads((tmp_path / "sft.jsonl").read_text())["messages"]
    assert messages[2]["content"] == "<search>Korn Bridge</search>" and PARAGRAPHS[0][1] in messages[3]["content"]
    assert messages[-1]["content"].startswith("<answer>Tromso</answer>\n<citations>")


def test_the_report_shows_each_query_and_what_was_cited_and_supporting(scripted, page):
    page.goto((scripted / "report.html").as_uri())
    page.locator("#detail .passage").first.wait_for()
    asked = ["Korn Bridge", "Moreno born", "", "Korn Bridge", "herring", "Tromso"]
    assert page.locator("#detail .asked").all_text_contents() == asked
    marks = [row.locator("b, .pill").all_text_contents() for row in page.locator("#detail .evidence").all()]
    assert marks == [
        ["Korn Bridge", "supporting", "not cited"],
        ["Ada Moreno", "supporting", "cited"],
        ["Herring", "cited"],
        ["", "cited", "never retrieved"],
    ]
    assert MARKUP in page.locator("#detail .passage p").nth(1).inner_text()
    assert "the query is empty" in page.locator("#detail .timeline").inner_text()


def test_a_corpus_of_ones_own_runs_search_qa_and_says_that_the_answer_alone_is_scored(grader_address, tmp_path):
    (tmp_path / "q.csv").write_text("id,question,answer\nq,Who designed the Korn Bridge?,Ada Moreno\n")
    (tmp_path / "corpus.jsonl").write_text(json.dumps({"_id": "1", "title": "Korn", "text": PARAGRAPHS[0][1]}))
    (tmp_path / "answers.json").write_text('{"q": "Ada Moreno"}')
    flags = ("--dataset", f"{tmp_path}/q.csv?corpus={tmp_path}/corpus.jsonl", "--grader", grader_address)
    flags += ("--agent", f"answers:{tmp_path}/answers.json", "--out", tmp_path / "run")
    done = qagym("run", *flags, variables={"XDG_CACHE_HOME": str(tmp_path)})
    ((name, summary),) = tasks_of(tmp_path / "run").items()
    assert (name, summary["mean_score"], "evidence_f1" in summary) == ("search_qa", 1, False)
    assert "the answer alone is scored" in summary["remarks"][0] and summary["remarks"][0] in done.stderr


@pytest.mark.long
def test_killing_a_replica_in_mid_run_changes_no_result(grader_address, tmp_path):
    agent = f"{ROOT}/tests/agent_runner/users_agents.py:GatedSearching"
    flags = ("run", "search_qa", "--episodes", 40, "--set", "passages=300", "--set", "unanswerable=0.3")
    flags += ("--agent", agent, "--concurrency", 8, "--grader", grader_address)
    gate = {"GATE": str(tmp_path / "gate")}
    with env_service() as first:
        port = first.ports["port"]
        run = launch(*flags, "--env", first.address, "--out", tmp_path / "hit", variables=gate)
        wait_for(lambda: line_count(tmp_path / "gate.waiting") == 8, run)  # each open episode has searched twice
        assert metric(first, "qagym_env_open_episodes") == 8
        first.process.kill()
    with env_service("--port", port) as second:
        (tmp_path / "gate").touch()
        assert finish(run).returncode == 0
        done = qagym(*flags, "--env", second.address, "--out", tmp_path / "calm", variables=gate)
    assert results_of(tmp_path / "hit") == results_of(tmp_path / "calm")
    summary = tasks_of(tmp_path / "hit")["search_qa"]
    assert summary["mean_score"] > 0.9 and summary["abstention_recall"] > 0.9 and "Abstain recall" in done.stdout

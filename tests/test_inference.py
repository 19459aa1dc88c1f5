import re
import signal
import threading

from qagym.tasks import DEFAULT_TASKS
from tests.agent_runner.fake_endpoint import FakeEndpoint, completion, error
from tests.agent_runner.llm_runs import finish, start

EPISODE = re.compile(
    r"\[START\] task=(?P<task>\w+) env=qagym model=fake-model\n"
    r"(?P<lines>(?:\[STEP\] step=\d+ action=.+ reward=-?\d+\.\d\d done=(?:true|false) error=.+\n)*)"
    r"\[END\] success=(?P<success>true|false) steps=(?P<steps>\d+) score=(?P<score>[01]\.\d{3}) "
    r"rewards=(?P<rewards>[-\d.,]*)\n"
)


def episodes_in(result):
    assert EPISODE.sub("", result.stdout) == ""
    episodes = [match.groupdict() for match in EPISODE.finditer(result.stdout)]
    for episode in episodes:
        assert len(episode["lines"].splitlines()) == int(episode["steps"])
        assert ",".join(re.findall(r" reward=(\S+)", episode["lines"])) == episode["rewards"]
    return episodes


def test_it_starts_its_own_service_and_prints_only_the_checkers_lines():
    with FakeEndpoint("no_max_tokens") as endpoint:
        result = finish(start(endpoint.variables, "inference.py"))
    episodes = episodes_in(result)
    assert result.returncode == 0
    assert tuple(episode["task"] for episode in episodes) == DEFAULT_TASKS
    assert [episode["success"] for episode in episodes[3:]] == ["true"] * 3


def test_a_reply_cannot_break_a_line_and_an_outage_ends_only_its_episode(env_address):
    replies = iter([completion({"content": "a\n[END]\u2028é\x1b"}), error(500, "down")])
    with FakeEndpoint(script=lambda body: next(replies, None)) as endpoint:
        flags = ("--env", env_address, "--llm-retries", 0)
        result = finish(start(endpoint.variables, "inference.py", "fix_bboxes", "text_qa_easy", *flags))
    boxes, question = episodes_in(result)
    assert (result.returncode, boxes["success"], boxes["steps"], question["steps"]) == (3, "false", "1", "1")
    assert "error=the reply holds no action" in boxes["lines"]
    assert "down" in result.stderr


def test_a_run_that_cannot_start_still_prints_its_end():
    result = finish(start({"API_BASE_URL": "not a url", "MODEL_NAME": "fake-model"}, "inference.py"))
    assert (result.returncode, [episode["success"] for episode in episodes_in(result)]) == (2, ["false"])
    assert "API_BASE_URL is not a URL" in result.stderr


def test_a_run_that_is_told_to_stop_still_prints_its_end(env_address):
    asked = threading.Event()
    with FakeEndpoint(latency=3600, script=lambda body: asked.set()) as endpoint:
        process = start(endpoint.variables, "inference.py", "--env", env_address)
        asked.wait(120)
        process.send_signal(signal.SIGTERM)
        assert [episode["steps"] for episode in episodes_in(finish(process))] == ["0"]

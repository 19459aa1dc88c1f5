"""What every harness is asked to play, the model that plays it, and what `qagym run` makes of the same."""

import json
import re
import subprocess
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from aiohttp import web

from qagym.chat import Chat, Problems
from qagym.serving.child import ChildService
from qagym.tasks import action_dict, to_action
from qagym.tasks.images import Viewer
from tests import needs
from tests.agent_runner.command import BYTECODE, lines_of, qagym, tasks_of
from tests.agent_runner.fake_endpoint import MODEL, FakeEndpoint, completion, error
from tests.agent_runner.llm_runs import environment
from tests.env_service.openenv.fronts import with_word_task

EPISODES = 3
QUIZ = needs.ROOT / "examples" / "quiz.csv"
TOKEN = "s3cret-token"
TOO_SOON = {"action_type": "answer", "answer": "a guess", "citations": []}  # sent with a search, so it is cut
PICTURE = "data:image/jpeg"
FAILING = {  # models that give only a first reply
    "cramped": lambda: error(400, "This model's maximum context length is 4096 tokens", code="context_length_exceeded"),
    "down": lambda: error(503, "Model is loading"),
}
QUIET = {
    **dict.fromkeys(("DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "HF_DATASETS_OFFLINE"), "1"),
    "PRIME_RUNS_MODE": "disabled",
    "WANDB_MODE": "disabled",
    "RAY_USAGE_STATS_ENABLED": "0",
    "NO_PROXY": "*",
}


class Case(NamedTuple):
    task: str
    settings: dict | None = None
    dataset: str | None = None  # by its name at the service
    remote: bool = False


CASES = (
    Case("text_qa_medium"),
    Case("text_qa", dataset="quiz"),
    Case("text_qa", dataset="quiz", remote=True),
    Case("fix_bboxes"),
    Case("batch_audit", remote=True),
    Case("search_qa", {"hops": 2}),
    Case("search_qa", {"hops": 2}, remote=True),
    Case("word_guess", {"candidates": 2}),
    Case("photo_review", remote=True),
)


def opening(messages):
    content = messages[1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def baseline_turns(episode, index):
    """Each turn's actions. The last problem is answered badly, and the first begins with an invalid action."""
    task, viewer, actions = episode.task, Viewer(episode), []
    policy = task.policies().baseline()
    while not episode.done:
        actions.append(to_action(task, policy.select_action(viewer.observation())))
        episode.step(actions[-1])
    turns = [[action_dict(task.action_types, action)] for action in actions]
    if task.name == "text_qa":
        key = episode.trajectory.problem.text_qa.answers[0]
        return [[{"action_type": "answer", "answer": (key, f"I would say that it is {key}", "Zürich")[index]}]]
    if task.name == "search_qa":
        turns[0].append(TOO_SOON)
        turns[-1][0] |= {"citations": []} if index == EPISODES - 1 else {}
    elif index == EPISODES - 1:
        del turns[0]
    return [[{"action_type": "fly"}]] * (index == 0) + turns


@cache
def scripted():
    """The endpoint's own model plays only the default tasks. For the others, the turns by the opening message."""
    book = {}
    for case in {case.task: case for case in CASES if case.task in ("text_qa", "search_qa", "photo_review")}.values():
        problems = Problems(case.task, dataset=case.dataset and QUIZ, split="test", settings=case.settings)
        for index in range(EPISODES):
            episode = problems.open(0, index)
            first = opening(Chat(episode).text_messages)
            book[first] = baseline_turns(episode, index)
    return book


def model(body):
    first, turn = opening(body["messages"]), sum(message["role"] == "assistant" for message in body["messages"])
    if turn and body["model"] in FAILING:
        return FAILING[body["model"]]()
    if "hidden word" in first:
        candidates = first.partition("candidates: [")[2].partition("]")[0].replace("'", "").split(", ")
        turns = [[{"action_type": "guess", "word": min(candidates)}], [{"action_type": "give_up"}]]
    elif not (turns := scripted().get(first)):
        return None
    actions = turns[turn]
    if "tools" not in body:
        return completion(
            {"content": actions[0].get("answer") if len(turns) == 1 else "\n".join(map(json.dumps, actions))}
        )
    calls = [{"name": a["action_type"], "arguments": json.dumps(dict([*a.items()][1:]))} for a in actions]
    listed = [{"id": f"call_{turn}_{n}", "type": "function", "function": call} for n, call in enumerate(calls)]
    return completion({"content": None, "tool_calls": listed})


def chats(requests):
    """What a model was shown, less the ways of writing it that mean nothing to one."""

    def plain(message):
        content = message.get("content") or ""
        parts = [content] if isinstance(content, str) else [p.get("text") or p["image_url"]["url"] for p in content]
        calls = [(c["function"]["name"], json.loads(c["function"]["arguments"])) for c in message.get("tool_calls", ())]
        return message["role"], parts, calls, message.get("tool_call_id")

    def tools(body):
        functions = (tool["function"] for tool in body.get("tools", ()))
        return [(one["name"], one["description"], one["parameters"]["properties"]) for one in functions]

    return {json.dumps([tools(body), *map(plain, body["messages"])], sort_keys=True) for _, body in requests}


def as_cut(chats):
    """A trainer keeps a reply whole, where the runner cuts an answer that came before its search's results."""
    return {chat.replace(json.dumps("\n" + json.dumps(TOO_SOON))[1:-1], "") for chat in chats}


class WholeEndpoint(FakeEndpoint):
    """With the fields of a completion that qagym can do without, and verifiers cannot."""

    async def _handle(self, request):
        response = await super()._handle(request)
        if response.status != 200:
            return response
        body = json.loads(response.body)
        body["usage"]["total_tokens"] = body["usage"]["prompt_tokens"] + body["usage"]["completion_tokens"]
        return web.json_response({"id": f"reply-{self.calls}", "created": 0, "model": MODEL, **body})


class Bench:
    """An endpoint and an env service that wants a token, with a plug-in task installed on both sides."""

    def __init__(self, folder, endpoint, env, grader_address, plug_in):
        self.folder, self.endpoint, self.env = folder, endpoint, env
        self._services = ("--env", env.address, "--grader", grader_address)
        self._variables = {**endpoint.variables, **plug_in, "QAGYM_TOKEN": TOKEN}
        self._runs = {}

    def options(self, case):
        place = {"address": self.env.address, "dataset": case.dataset} if case.remote else {}
        given = {"episodes": EPISODES, "dataset": case.dataset and str(QUIZ), **place}
        return {name: value for name, value in given.items() if value}

    def reference(self, tools):
        """`qagym run`'s lines and summaries by task, and the chats that it sent."""
        if tools not in self._runs:
            self.endpoint.requests.clear()
            lines, summaries = {}, {}
            own = dict.fromkeys(case.task for case in CASES if not case.dataset)
            settings = {f"--set={name}={value}" for case in CASES for name, value in (case.settings or {}).items()}
            for name, flags in {"own": [*own, *settings], "quiz": ["text_qa", "--dataset", "quiz"]}.items():
                out = self.folder / f"{name}-{tools}"
                agent = ("--agent", "llm", "--tools", tools, "--episodes", EPISODES, "--out", out)
                qagym("run", *flags, *agent, *self._services, variables=self._variables)
                summaries |= tasks_of(out)
                for line in lines_of(out):
                    lines.setdefault(line["task"], []).append(line)
            # Once, the runner also leaves a picture out, to learn whether the endpoint reads them.
            sent = chats(self.endpoint.requests)
            sent -= {re.sub(f'"{PICTURE}[^"]*", ', "", chat) for chat in sent if PICTURE in chat}
            self._runs[tools] = lines, summaries, sent
        return self._runs[tools]

    def drive(self, venv, driver, jobs, **variables):
        """The driver's results, and the chats that its harness sent."""
        python, home = needs.venv(venv), self.folder / "home"
        files = self.folder / "jobs.json", self.folder / "results.json"
        files[0].write_text(json.dumps(jobs))
        self.endpoint.requests.clear()
        private = {"HOME": str(home), **{f"XDG_{kind}_HOME": str(home) for kind in ("CACHE", "CONFIG", "DATA")}}
        # verl installs a package named tests, and verifiers finds a harness by its bare name.
        paths = [needs.ROOT, needs.ROOT / "tests" / "conformance" / "drivers", self._variables["PYTHONPATH"]]
        variables["PYTHONPATH"] = ":".join(map(str, paths))
        done = subprocess.run(
            [python, "-m", f"tests.conformance.drivers.{driver}", *files],
            cwd=self.folder,
            env=environment(BYTECODE | QUIET | private | self._variables | variables),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-5000:]
        return json.loads(files[1].read_text()), chats(self.endpoint.requests)


@contextmanager
def bench(folder):
    plug_in = with_word_task(folder)
    with (
        WholeEndpoint("several_calls", script=model, problems=EPISODES - 1) as endpoint,
        ChildService("env_service", "--token", TOKEN, "--dataset", f"quiz={QUIZ}", env=plug_in) as env,
        ChildService("grader_service", env=plug_in) as grader,
    ):
        yield Bench(folder, endpoint, env, grader.address, plug_in)

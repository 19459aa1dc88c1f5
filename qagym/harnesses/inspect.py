"""Inspect: its entry point imports this, which registers every task as `qagym/NAME`.

The solver leaves a trajectory in the sample's store, and the scorer needs nothing else. So
`inspect score --scorer qagym/grader` can grade a log again without the data set or the env service.
"""

import json
from dataclasses import replace
from typing import Any

import anyio
from anyio.to_thread import run_sync
from inspect_ai import Task, task
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ContentText, get_model, messages_from_openai
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, mean, metric, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolInfo
from rich.markup import escape

from qagym.chat import Message, Problems
from qagym.errors import InvalidInput, QagymError
from qagym.harnesses.plan import Plan
from qagym.harnesses.rollout import Rollout
from qagym.proto_json import from_dict, to_dict
from qagym.tasks import Tally, all_tasks, get_task, grade
from qagym.tasks.presentation import row_of
from qagym.tasks.registry import GENERATED_EPISODES
from qagym.v1 import grader_pb2
from qagym.v1.episode_pb2 import Trajectory

__all__ = ["make_task"]

_TRAJECTORY = "qagym:trajectory"

_listed: dict[str, Problems] = {}  # by plan; a solver's arguments go in the log, so it cannot be given these


def make_task(name: str, /, **options: Any) -> Task:
    """The options are what `-T` takes."""
    # Inspect cuts the value of a -T at each comma.
    plan = Plan.of(name, **{key: _joined(value) for key, value in options.items()})
    if plan.is_endless(problems := plan.load()):
        plan = replace(plan, episodes=GENERATED_EPISODES)
    _listed[plan.to_json()] = problems
    samples = [
        Sample(chat.text_messages[-1]["content"], id=index, metadata={"problem_digest": digest})
        for index, digest, chat in plan.listing(problems)
    ]
    return Task(samples, solver=play(plan.to_json()), scorer=grader(), version=problems.task.rules_version)


@solver
def play(plan: str) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model, planned = get_model(), Plan.from_json(plan)
        planned = replace(planned, model=planned.model or model.name)
        problem = int(state.sample_id), state.metadata["problem_digest"]
        rollout = await run_sync(lambda: Rollout(planned, _listed.get(plan) or planned.shared(), *problem))
        tools = [ToolInfo(**tool["function"]) for tool in rollout.chat.tools]
        try:
            state.messages = await messages_from_openai(rollout.messages)
            while not rollout.chat.done:
                state.output = await model.generate(state.messages, tools)
                if state.output.stop_reason == "model_length":  # its text is the server's refusal, and no reply
                    break
                kept, told = await run_sync(rollout.play, _as_reply(state.output.message))
                state.messages.extend([_as_kept(state.output.message, kept), *await messages_from_openai(told)])
        finally:  # a sample that meets one of Inspect's limits is scored as it stands
            with anyio.CancelScope(shield=True):
                state.store.set(_TRAJECTORY, to_dict((await run_sync(rollout.end)).trajectory))
        return state

    return solve


@metric(scores="unreduced")
def parts() -> Metric:
    """The figures of the grader's report, of which some are ratios and not means."""

    def summed(scores: list[SampleScore]) -> dict[str, float]:
        tally = Tally()
        for sample in scores:
            tally.add(from_dict(sample.score.metadata, grader_pb2.Score()))
        return {name: value for report in tally.reports() for name, value in sorted(report.metrics.items())}

    return summed


@scorer(metrics=[mean(), stderr(), parts()])
def grader() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        if (stored := state.store.get(_TRAJECTORY)) is None:
            raise InvalidInput("the sample has no trajectory, as another solver played it; leave --solver out")
        trajectory = from_dict(stored, Trajectory())
        graded = grade(trajectory)
        row = row_of(get_task(graded.task, graded.rules_version).presentation(), trajectory)
        return Score(value=graded.score, answer=row.answer, explanation=graded.feedback, metadata=to_dict(graded))

    return score


def _joined(value: object) -> object:
    return ",".join(map(str, value)) if isinstance(value, list) else value


def _as_reply(message: ChatMessageAssistant) -> Message:
    """Inspect keeps only an error of arguments that it could not read. They must not pass for none."""
    calls = [
        {"id": call.id, "function": {"name": call.function, "arguments": _arguments(call)}}
        for call in message.tool_calls or ()
    ]
    return {"content": message.text, "tool_calls": calls}


def _arguments(call: Any) -> str:
    return str(call.parse_error or json.dumps(call.arguments))


def _as_kept(message: ChatMessageAssistant, kept: Message) -> ChatMessageAssistant:
    """The provider's own message, with any signed reasoning, less what the chat cut from it."""
    pairs = zip(message.tool_calls or (), kept.get("tool_calls", ()), strict=False)
    calls = [replace(call, id=stored["id"]) for call, stored in pairs]
    content = message.content
    if message.text != kept["content"]:
        others = [] if isinstance(content, str) else [part for part in content if part.type != "text"]
        content = [*others, ContentText(text=kept["content"])] if others else kept["content"]
    return message.model_copy(update={"content": content, "tool_calls": calls or None})


def _register(name: str) -> None:
    def make(**options: Any) -> Task:
        try:
            return make_task(name, **options)
        except QagymError as error:
            raise PrerequisiteError(escape(str(error))) from error  # the one kind that it prints with no traceback

    make.__doc__ = get_task(name).description
    task(name=name)(make)


for _name in all_tasks():
    _register(_name)

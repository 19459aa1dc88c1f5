"""verifiers: `vf-eval qagym-taskset` plays any task. See docs/harnesses.md.

verifiers takes the task set, the harness and the environment from `__all__`. The harness plays in verifiers' own
process and runs nothing that a model writes, so the environment asks for no sandbox. It leaves a trajectory in the
trace's `info`, which is all that scoring needs.
"""

import asyncio
import json
import ssl
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, Self

import verifiers.v1 as vf
from openai import APIStatusError, AsyncOpenAI, DefaultAsyncHttpxClient
from pydantic import model_validator
from verifiers.v1.envs.single_agent import SingleAgentEnvConfig
from verifiers.v1.harnesses.utils.compaction import is_context_overflow

from qagym.errors import InvalidInput, QagymError, listed, shown
from qagym.harnesses.plan import Plan
from qagym.harnesses.rollout import Rollout
from qagym.proto_json import from_dict, to_dict
from qagym.tasks import grade
from qagym.v1.episode_pb2 import Trajectory

__all__ = ["QagymEnv", "QagymHarness", "QagymTaskset"]


class QagymConfig(vf.TasksetConfig):
    task_name: str = "text_qa"
    """One that `qagym tasks` lists."""
    settings: dict[str, Any] | None = None
    """The task's settings, as a JSON object. Each may also be an option of its own, such as `hops`."""
    dataset: str | None = None
    """A path or a hub name; with `address`, a name that the service has."""
    split: str = "test"
    """`train` is for training, and takes the strict rule."""
    seed: int = 0
    episodes: int | None = None
    """Else a whole list, or generated problems without end."""
    sample: int | None = None
    """So many different problems of a list, drawn evenly by `seed`."""
    rules_version: int | None = None
    address: str | None = None
    """HOST:PORT of an env service. Else the episodes are played in this process."""
    tools: bool | None = None
    """Offer the actions as tools. Else they are offered unless the reply is a plain answer."""
    user_template: str | None = None
    boxes: str | None = None
    """How boxes on a photo are written. Else by the model's name."""
    image_size: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _gathered(cls, given: Any) -> Any:
        """What is no field is one of the task's settings, which differ from task to task."""
        if not isinstance(given, dict):
            return given
        alone = {name.replace("-", "_"): value for name, value in given.items()}
        own = {name: alone.pop(name) for name in cls.model_fields if name in alone}
        if not alone:
            return given
        settings = own.get("settings") or {}
        settings = json.loads(settings) if isinstance(settings, str) else settings
        if not isinstance(settings, dict):
            raise ValueError(f"settings is {shown(settings)}; give a JSON object")
        if twice := sorted(alone.keys() & settings.keys()):
            raise ValueError(f"{listed(twice)} is given alone and in settings; give it once")
        return own | {"settings": settings | alone}

    @model_validator(mode="after")
    def _checked(self) -> Self:
        """Here a mistake is shown as one of the command's own, and not as a traceback."""
        try:
            self.plan()
        except QagymError as error:
            raise ValueError(str(error)) from None
        return self

    def plan(self) -> Plan:
        own = QagymConfig.model_fields.keys() - vf.TasksetConfig.model_fields.keys() - {"task_name"}
        return Plan.of(self.task_name, **{name: getattr(self, name) for name in own})


class QagymData(vf.TaskData):
    plan: str
    index: int
    problem_digest: str


class QagymTask(vf.Task[QagymData]):
    @vf.reward
    async def reward(self, trace: vf.Trace) -> float:
        return float(_left_in(trace)["reward"])

    @vf.metric
    async def grader(self, trace: vf.Trace) -> dict[str, float]:
        graded = grade(from_dict(_left_in(trace)["trajectory"], Trajectory()))
        trace.info["feedback"] = graded.feedback
        return {**graded.metrics, "score": graded.score}


class QagymTaskset(vf.Taskset[QagymTask, QagymConfig]):
    def __init__(self, config: QagymConfig) -> None:
        super().__init__(config)
        self._plan = config.plan()
        self.INFINITE = self._plan.is_endless(self._plan.shared())

    def load(self) -> Iterator[QagymTask]:
        plan = self._plan
        for index, digest, chat in plan.listing(plan.shared()):
            prompt = chat.text_messages[-1]["content"]
            problem = {"plan": plan.to_json(), "index": index, "problem_digest": digest}
            yield QagymTask(QagymData(name=f"{plan.task}#{index}", prompt=prompt, **problem), self.config.task)


class QagymHarness(vf.Harness[vf.HarnessConfig]):
    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self, ctx: vf.ModelContext, trace: vf.Trace, runtime: vf.Runtime, endpoint: str, secret: str, *unused: object
    ) -> vf.ProgramResult:
        data = trace.task.data
        plan = replace(Plan.from_json(data.plan), model=ctx.model, system_prompt=data.system_prompt)
        rollout = await asyncio.to_thread(lambda: Rollout(plan, plan.shared(), data.index, data.problem_digest))
        request: dict[str, Any] = {"model": ctx.model} | ({"tools": rollout.chat.tools} if rollout.chat.tools else {})
        connections = DefaultAsyncHttpxClient(verify=_trusted())
        try:
            async with AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=None, http_client=connections) as client:
                while not rollout.chat.done:
                    request["messages"] = rollout.messages
                    completion = await client.chat.completions.create(**request)
                    await asyncio.to_thread(rollout.play, completion.choices[0].message)
        except APIStatusError as error:
            if not is_context_overflow(error):
                raise
        finally:  # an episode that meets one of verifiers' limits is scored as it stands
            outcome = await asyncio.to_thread(rollout.end)
            trace.info["qagym"] = {"reward": outcome.reward, "trajectory": to_dict(outcome.trajectory)}
        return vf.ProgramResult(0, "", "")


class QagymEnvConfig(SingleAgentEnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())


class QagymEnv(vf.Env[QagymEnvConfig]):
    async def run(self, task: QagymTask, agents: vf.Agents) -> None:
        await agents.agent.run(task)


@cache
def _trusted() -> ssl.SSLContext:
    """Reading the certificates for each rollout would hold up all the others."""
    return ssl.create_default_context()


def _left_in(trace: vf.Trace) -> Any:
    if "qagym" not in trace.info:
        raise InvalidInput("the trace has no trajectory, as another harness played it; leave the harness's id out")
    return trace.info["qagym"]

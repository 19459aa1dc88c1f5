"""Plays an episode as one chat.

Every step is one `Exchange`, so steps and turns line up in a run folder. When a reply holds several actions, the
steps after its first cost nothing, and their exchanges hold only how the step before went. All that a player
knows is in its exchanges, which is what lets an episode go on after a crash.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from agent_runner.agents.agent import Agent, Exchange, Player, Turn
from agent_runner.agents.llm.endpoint import Bill, Endpoint, Overflow
from agent_runner.agents.llm.options import LlmSettings
from agent_runner.agents.llm.prompts import observation_text, outcome_text, system_prompt, tools_for
from agent_runner.agents.llm.replies import Message, Reply, actions_in, plain_field
from agent_runner.agents.llm.target import resolve
from qagym.tasks import Task, View, unparsed
from qagym.v1.episode_pb2 import Action

# A reply's length without --max-tokens: the usual limit, the limit after a cut, and the least to fit a context.
_USUAL_TOKENS, _MOST_TOKENS, _LEAST_TOKENS = 4096, 16_384, 256


class LlmAgent(Agent):
    concurrency = 16

    def __init__(self, llm: LlmSettings) -> None:
        self._llm = llm
        self._target = resolve(llm, os.environ)
        self._endpoint = Endpoint(self._target, llm)
        self._briefs: dict[str, tuple[Message, list[Message]]] = {}

    def settings(self) -> Mapping[str, Any]:
        names = ("system_prompt", "temperature", "top_p", "max_tokens", "extra_body", "tools", "show_rewards")
        chosen = {name: getattr(self._llm, name) for name in names}
        return {"base_url": self._target.url, "model": self._target.model, **chosen}

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        llm = self._llm
        if task.name not in self._briefs:
            offer = llm.tools == "on" or (llm.tools == "auto" and not plain_field(task))
            system = {"role": "system", "content": llm.system_prompt or system_prompt(task)}
            self._briefs[task.name] = system, tools_for(task) if offer else []
        return _Chat(self._endpoint, llm, task, *self._briefs[task.name], past)

    def status(self) -> str:
        return self._endpoint.status()

    async def aclose(self) -> None:
        await self._endpoint.aclose()


class _Chat:
    def __init__(
        self,
        endpoint: Endpoint,
        llm: LlmSettings,
        task: Task,
        system: Message,
        tools: list[Message],
        past: Sequence[Turn],
    ) -> None:
        self._endpoint = endpoint
        self._llm = llm
        self._task = task
        self._system = system
        self._tools = tools
        self._max_tokens = llm.max_tokens or _USUAL_TOKENS
        self._window: list[Message] = []  # what the model still sees
        self._shown: list[str] = []  # the observations so far, as they were sent
        self._planned: list[Action] = []  # the latest reply's actions that are yet to be taken
        self._open_calls: list[str] = []  # the ids of its tool calls that have no result yet
        for turn in past:
            if turn.exchange:
                self._record(turn.exchange["messages"])

    async def act(self, observation: View, reward: float | None) -> Turn:
        paid = f"\nReward for the last action: {reward:+.3f}" if self._llm.show_rewards and reward is not None else ""
        if self._planned:
            messages = [self._result(outcome_text(observation) + paid)]
            free = Exchange(messages=messages, prompt_tokens=0, completion_tokens=0, latency_s=0.0, retries=0)
            return Turn(self._record(messages), free)

        opening = [] if self._window else [self._system]
        bill = Bill()
        # After a reply whose only action was invalid, things stand as the model last saw them.
        as_seen = observation["last_action_error"] and self._window and self._window[-1]["role"] == "assistant"
        text = outcome_text(observation) if as_seen else observation_text(self._task, observation, self._shown)
        prompt = self._result(text + paid)
        try:
            reply = await self._ask([*self._window, *opening, prompt], bill)
        except Overflow:
            if opening:
                raise
            # An observation says where things stand, so the model can do without the turns before it.
            prompt = self._result(observation_text(self._task, observation, ()) + paid)
            afresh = [self._system, {"role": "user", "content": prompt["content"]}]
            reply = await self._ask(afresh, bill)
            action = self._record([prompt, reply.message])
            self._window = [*afresh, reply.message]
        else:
            action = self._record([*opening, prompt, reply.message])

        exchange = Exchange(
            messages=[*opening, prompt, reply.message],
            prompt_tokens=bill.prompt_tokens,
            completion_tokens=bill.completion_tokens,
            latency_s=round(bill.latency_s, 4),
            retries=bill.retries,
        )
        if reply.reasoning:
            exchange["reasoning"] = reply.reasoning
        if opening and self._tools:
            exchange["tools"] = self._tools
        if reply.cut_off and action.HasField("unparsed"):
            action = unparsed(action.unparsed.raw_text, "the reply reached its token limit before a whole action")
        return Turn(action, exchange)

    async def _ask(self, chat: list[Message], bill: Bill) -> Reply:
        """A limit that the user set is kept. Ours shrinks to fit the context, and grows once for a cut reply."""
        adapts = self._llm.max_tokens is None
        while True:
            try:
                reply = await self._endpoint.complete(chat, self._tools, self._max_tokens, bill)
                break
            except Overflow:
                if not adapts or self._max_tokens <= _LEAST_TOKENS:
                    self._max_tokens = self._llm.max_tokens or _USUAL_TOKENS
                    raise
                self._max_tokens //= 4
        if reply.cut_off and adapts and self._max_tokens == _USUAL_TOKENS:
            bill.retries += 1
            with suppress(Overflow):
                reply = await self._endpoint.complete(chat, self._tools, _MOST_TOKENS, bill)
        return reply

    def _result(self, text: str) -> Message:
        if self._open_calls:
            return {"role": "tool", "tool_call_id": self._open_calls[0], "content": text}
        return {"role": "user", "content": text}

    def _record(self, messages: list[Message]) -> Action:
        """Takes in one step's messages, new or from the journal, and gives that step's action."""
        self._window += messages
        del self._open_calls[:1]
        if messages[-1]["role"] == "assistant":
            self._shown.append(messages[-2]["content"])
            self._planned = actions_in(self._task, messages[-1])
            self._open_calls = [call["id"] for call in messages[-1].get("tool_calls", ())]
        return self._planned.pop(0)

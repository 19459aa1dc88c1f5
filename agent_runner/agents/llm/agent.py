"""Plays an episode as one conversation with an endpoint, within its context and token limits.

Every step is one `Exchange`, so steps and turns line up in a run folder, and an episode can go on from them after
a crash.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, cast

from agent_runner.agents.agent import Agent, Exchange, Misconfigured, Player, Turn
from agent_runner.agents.llm.options import LlmSettings
from agent_runner.agents.llm.seeing import Easel, SightTest
from agent_runner.runs.token_ids import Trail
from agent_runner.spending import Meter
from qagym.chat import Conversation, Message
from qagym.chat.pictures import picture_in
from qagym.endpoint.budget import Budget, Cramped
from qagym.endpoint.completions import MALFORMED, Bill
from qagym.endpoint.endpoint import Answer, ChatRefused, Endpoint
from qagym.endpoint.target import resolve
from qagym.endpoint.tokens import Tokens
from qagym.endpoint.truncation import Truncation, size_of
from qagym.errors import InvalidInput
from qagym.tasks import Task, View, unparsed
from qagym.tasks.images import IMAGE

_RECAP_SHARES = (0.4, 0.2, 0.08, 0)  # of a chat that was too long; each is tried in turn


class LlmAgent(Agent):
    concurrency = 16
    sees = "content"
    pays = True

    def __init__(self, llm: LlmSettings) -> None:
        self._llm = llm
        self._target = resolve(llm, os.environ)
        self._endpoint = Endpoint(self._target, llm)
        self._truncation = Truncation(self._endpoint)
        self._sight_test = SightTest(self._endpoint)
        self._meter = Meter(llm.price, llm.max_cost, llm.max_total_tokens)

    def settings(self) -> Mapping[str, Any]:
        sampling = ("temperature", "top_p", "max_tokens", "extra_body")
        names = ("system_prompt", "user_template", *sampling, "tools", "show_rewards")
        chosen = {name: getattr(self._llm, name) for name in names}
        chosen |= {name: value for name in ("boxes", "image_size", "token_ids") if (value := getattr(self._llm, name))}
        return {"base_url": self._target.url, "model": self._target.model, **chosen}

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        llm = self._llm
        tools = {"on": True, "off": False}.get(llm.tools)
        conversation = Conversation(
            task,
            tools=tools,
            system_prompt=llm.system_prompt,
            user_template=llm.user_template,
            show_rewards=llm.show_rewards,
            boxes=llm.boxes,
            image_size=llm.image_size,
            model=self._target.model,
        )
        budget = Budget(self._endpoint, self._truncation, llm.max_tokens)
        trail = Trail() if llm.token_ids else None
        return _Speaker(self._endpoint, budget, self._meter, self._sight_test, conversation, trail, past)

    def recall(self, paid: Iterable[Exchange]) -> None:
        def noted(exchange: Exchange) -> Exchange:
            self._sight_test.taken |= IMAGE in exchange.get("sent", ())
            return exchange

        self._meter.recall(map(noted, paid))

    def status(self) -> str:
        return ", ".join(filter(None, (self._endpoint.status(), self._meter.status())))

    async def aclose(self) -> None:
        await self._endpoint.aclose()


class _Speaker:
    def __init__(
        self,
        endpoint: Endpoint,
        budget: Budget,
        meter: Meter,
        sight_test: SightTest,
        conversation: Conversation,
        trail: Trail | None,
        past: Sequence[Turn],
    ) -> None:
        self._endpoint = endpoint
        self._budget = budget
        self._meter = meter
        self._sight_test = sight_test
        self._easel = Easel()
        self._conversation = conversation
        self._trail = trail
        self._left_out = 0  # the messages after the system's that the model no longer sees
        self._tools_stored = False
        for turn in past:
            if turn.exchange:
                self._recall(turn.exchange)
                conversation.record(_with_reasoning(turn.exchange), turn.action)

    async def act(self, observation: View, reward: float | None) -> Turn:
        conversation = self._conversation
        self._easel.photo = observation.get(IMAGE)
        try:
            told = conversation.tell(observation, reward)
        except InvalidInput as error:  # the user's template
            raise Misconfigured(str(error)) from None
        if not conversation.wants_reply:
            free = Exchange(messages=told, prompt_tokens=0, completion_tokens=0, latency_s=0.0, retries=0)
            return Turn(conversation.record(told), free)

        self._meter.check()
        bill, answer = Bill(), None
        try:
            told, answer = await self._reply(told, observation, reward, bill)
        finally:  # requests that led nowhere were paid for too
            self._meter.add(bill.usage, answered=answer is not None and not answer.reply.empty)

        exchange = self._exchange(told, answer, bill)
        action = conversation.record(_with_reasoning(exchange))
        if action.HasField("unparsed") and answer.reply.cut_off:
            action = unparsed(action.unparsed.raw_text, "the reply reached its token limit before a whole action")
        elif action.HasField("unparsed") and answer.reply.finish_reason == MALFORMED:
            action = unparsed(action.unparsed.raw_text, "the tool call was malformed, so the server could not read it")
        return Turn(action, exchange)

    async def _reply(
        self, told: list[Message], observation: View, reward: float | None, bill: Bill
    ) -> tuple[list[Message], Answer]:
        """With what the model was told in the end."""
        conversation = self._conversation
        try:
            return told, await self._ask(told, bill, last_resort=not conversation.messages)
        except ChatRefused as refusal:
            if not conversation.messages:
                raise
            self._endpoint.warn_once("leaving out an episode's earlier turns", str(refusal))
        # An observation and a recap say where things stand, so the model can do without the turns before them.
        refused = sum(len(message["content"]) for message in self._chat(told))
        *longer, bare = (
            conversation.tell(observation, reward, whole=True, room=int(share * refused)) for share in _RECAP_SHARES
        )
        self._left_out, self._budget.size = len(conversation.messages) - 1, None
        for told, _ in groupby(one for one in longer if one != bare):
            bill.retries += 1
            with suppress(ChatRefused):
                return told, await self._ask(told, bill, last_resort=False)
        bill.retries += 1
        return bare, await self._ask(bare, bill, last_resort=True)

    async def _ask(self, told: list[Message], bill: Bill, last_resort: bool) -> Answer:
        chat, tools = await self._easel.illustrated(self._chat(told)), self._conversation.tools
        try:
            answer = await self._budget.ask(chat, tools, bill)
        except Cramped as cramped:
            if not last_resort:
                raise
            answer = cramped.answer
        if self._easel.photo:
            await self._sight_test.take(chat, tools, answer, bill)
        return answer

    def _chat(self, told: list[Message]) -> list[Message]:
        chat = [*self._conversation.messages, *told]
        if not self._left_out:
            return chat
        opening, *rest = chat[1 + self._left_out :]
        return [chat[0], {"role": "user"} | {key: opening[key] for key in ("content", IMAGE) if key in opening}, *rest]

    def _exchange(self, told: list[Message], answer: Answer, bill: Bill) -> Exchange:
        reply, sent = answer
        sent["left_out"] = self._left_out
        if picture := picture_in(self._chat(told)):
            sent["image"] = picture["name"]
        optional = {
            "finish_reason": reply.finish_reason,
            "model": reply.model,
            "reasoning": reply.reasoning,
            "reasoning_details": reply.reasoning_details,
            "tools": sent["tools"] and not self._tools_stored and self._conversation.tools,
            "token_ids": self._trail and isinstance(reply.tokens, Tokens) and self._trail.store(reply.tokens),
        }
        self._tools_stored |= sent["tools"]
        cut_in_thought = reply.cut_off and not reply.message["content"].strip()
        message = reply.message if cut_in_thought else self._conversation.as_it_came(reply.message, reply.said)
        always = Exchange(
            messages=[*told, message],
            prompt_tokens=None,
            completion_tokens=None,
            latency_s=round(bill.latency_s, 4),
            retries=bill.retries,
            sent=sent,
        )
        return cast(Exchange, {**always, **bill.usage, **{name: value for name, value in optional.items() if value}})

    def _recall(self, exchange: Exchange) -> None:
        """Takes up what a stored turn had found out. One of an earlier release has no `sent`."""
        *told, last = exchange["messages"]
        self._tools_stored |= "tools" in exchange
        self._endpoint.dialect.keeps_tools |= "tool_calls" in last
        if self._trail and "token_ids" in exchange:
            self._trail.follow(exchange["token_ids"])
        if sent := exchange.get("sent"):
            self._left_out = sent["left_out"]
            self._budget.recall(sent["token_limit"], exchange.get("completion_tokens"))
            tokens = exchange.get("prompt_tokens")
            self._budget.size = size_of(self._chat(told), tokens) if tokens and not exchange.get("retries") else None


def _with_reasoning(exchange: Exchange) -> list[Message]:
    """A turn's messages, with the reasoning that the endpoint may want back. The stored ones stay a plain chat."""
    *told, last = exchange["messages"]
    reasoning = {"reasoning_content": exchange.get("reasoning"), "reasoning_details": exchange.get("reasoning_details")}
    return [*told, last | {name: value for name, value in reasoning.items() if value}]

"""Gets one reply from a server that may be busy, flaky or particular, and assigns every failure.

A fault that every episode would meet is `Misconfigured`. One that outlasts the retries is an `Outage`. Neither is
ever passed off as the model's reply. An error that only reports what the model did is its reply, and is not retried.
"""

import asyncio
import math
import random
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from typing import NamedTuple

from qagym.chat.replies import Message, read_message
from qagym.endpoint.completions import MALFORMED, Bill, Reply, read_completion
from qagym.endpoint.connection import Connection
from qagym.endpoint.dialect import REASONING_WORDS, TOOL_WORDS, Dialect, has_replies
from qagym.endpoint.faults import Misconfigured, NoAnswer, Outage
from qagym.endpoint.refusals import NO_TOOLS, Cause, Refusal, from_response
from qagym.endpoint.settings import EndpointSettings, Sent
from qagym.endpoint.target import Target
from qagym.endpoint.throttle import Throttle
from qagym.endpoint.tokens import ASKING
from qagym.errors import shown
from qagym.serving.logs import get_logger

FIRST_BACKOFF = 0.5  # seconds, as are the next three
_LONGEST_BACKOFF = 30.0
_LONGEST_RETRY_AFTER = 600.0
_LOG_EVERY = 10.0
_EMPTY_RETRIES = 2
_SAID_CHARS = 600


class ChatRefused(Outage):
    """The endpoint does not take this chat. It may take one without the earlier turns."""


class Overflow(ChatRefused):
    """The prompt and the token limit do not fit the model's context. A limit of `room` would, if that is known."""

    room: int | None = None


class Capped(Outage):
    """The token limit is above what the model may write. The endpoint's `cap` now says what that is."""


class Answer(NamedTuple):
    reply: Reply
    sent: Sent


class Endpoint:
    def __init__(self, target: Target, llm: EndpointSettings) -> None:
        self.target = target
        self.dialect = Dialect(target.model, llm)
        self.cap = sys.maxsize  # the most tokens that a reply may have
        self._retries = llm.llm_retries
        self._needs_ids = llm.token_ids
        self._connection = Connection(target, llm.llm_timeout)
        self._throttle = Throttle()
        self._trial = asyncio.Lock()
        self._log = get_logger()
        self._has_answered = False
        self._has_given_up = False
        self._stopped: str | None = None
        self._lessons: set[str] = set()
        self._retried = 0
        self._logged_at = -math.inf

    async def complete(self, chat: Sequence[Message], tools: Sequence[Message], limit: int, bill: Bill) -> Answer:
        failures, doubted = 0, False
        while True:
            trial = self._alone_on_trial() if self._needs_ids else nullcontext()
            async with self._throttle.slot() as ticket, trial:
                if self._stopped:
                    raise Misconfigured(self._stopped)
                request, sent = self.dialect.request(chat, tools, limit)
                try:
                    return Answer(await self._ask(request, len(chat), bill, failures), sent)
                except Refusal as refusal:
                    if not doubted and self._may_pass(request, refusal):
                        doubted = True
                        continue
                    if self._learn(request, limit, refusal):
                        continue
                    failures += 1
                    wait = self._wait_after(refusal, failures)
                    if refusal.cause is Cause.BUSY:
                        self._throttle.lower(ticket, refusal.retry_after or 0.0)
                    self._report(refusal, wait)
            bill.retries += 1
            await asyncio.sleep(wait)

    def try_again(self) -> None:
        """After `Misconfigured`, for a service that outlives the fault, as when a quota is renewed."""
        self._stopped = None

    def warn_once(self, lesson: str, because: str) -> None:
        if lesson not in self._lessons:
            self._lessons.add(lesson)
            self._log.warning(lesson, because=because)

    def status(self) -> str:
        throttle = self._throttle
        parts = (
            self._retried and f"{self._retried} {'retry' if self._retried == 1 else 'retries'}",
            throttle.limit < math.inf and f"slowed to {int(throttle.limit)} at once",
            throttle.pause and f"waiting {math.ceil(throttle.pause)} s as asked",
        )
        return ", ".join(part for part in parts if isinstance(part, str))

    async def aclose(self) -> None:
        await self._connection.aclose()

    @asynccontextmanager
    async def _alone_on_trial(self) -> AsyncIterator[None]:
        """Until a reply shows that the endpoint gives ids, no second one is bought. An outage ends the wait."""
        async with self._trial:
            if not (self._has_answered or self._retried):
                yield
                return
        yield

    async def _ask(self, request: Message, turn: int, bill: Bill, failures: int) -> Reply:
        began = time.monotonic()
        reply = await self._reply(request, turn)
        bill.add(reply, time.monotonic() - began)
        if reply.finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise Refusal(Cause.BROKEN, "the server broke off the reply")
        if reply.empty and not reply.cut_off and reply.finish_reason != MALFORMED:
            if reply.finish_reason == "content_filter":
                raise Refusal(Cause.CONTENT, "a content filter withheld the reply")
            # Silence is the model's own only if it lasts, and the server shows that the model ran.
            ran = reply.usage.get("completion_tokens") or reply.reasoning
            if failures < min(_EMPTY_RETRIES, self._retries) or not ran:
                raise Refusal(Cause.BROKEN, "the reply was empty")
        if self._needs_ids and isinstance(reply.tokens, str):
            raise Refusal(Cause.NO_TOKEN_IDS, reply.tokens)
        self._has_answered = True
        self.dialect.answered(request)
        self._throttle.lift()
        return reply

    async def _reply(self, request: Message, turn: int) -> Reply:
        try:
            body = await self._connection.post(request)
            if reply := read_completion(body, turn):
                return reply
            refusal = from_response(200, {}, body)
            refusal.message = f"no message in the reply: {refusal.message}"
        except Refusal as raised:
            refusal = raised
        if finish_reason := {Cause.MALFORMED: MALFORMED, Cause.SPENT: "length"}.get(refusal.cause):
            message, reasoning = read_message({"content": refusal.generation}, turn)
            return Reply(message, reasoning, said=refusal.generation, finish_reason=finish_reason)
        raise refusal

    def _may_pass(self, request: Message, refusal: Refusal) -> bool:
        """A refusal that names tools, without saying that it has none, may be about one generation."""
        words = refusal.message.lower()
        if refusal.cause is not Cause.REQUEST or "tools" not in request or REASONING_WORDS.search(words):
            return False
        return bool(TOOL_WORDS.search(words)) and (self._has_answered or not NO_TOOLS.search(words))

    def _learn(self, request: Message, limit: int, refusal: Refusal) -> bool:
        """Whether the same chat can now be put better. Raises if it is the chat or the limit that must change."""
        dialect, words, said = self.dialect, refusal.message.lower(), self._said(refusal)
        if refusal.cause is Cause.CAP:
            if not dialect.limit_is_fixed and refusal.room and refusal.room < limit:
                self.cap = min(self.cap, refusal.room)
                self.warn_once(f"keeping replies to {self.cap:,} tokens", said)
                raise Capped(said) from None
            refusal.cause = Cause.REQUEST if dialect.limit_is_fixed else Cause.OVERFLOW
        if refusal.cause is Cause.REQUEST:
            if lesson := dialect.learn(request, words):
                self.warn_once(lesson, said)
                return True
            if has_replies(request) and (REASONING_WORDS.search(words) or TOOL_WORDS.search(words)):
                raise ChatRefused(f"{self.target.url} refused this episode's chat ({said})") from None
        if refusal.cause is Cause.OVERFLOW or (
            refusal.cause is Cause.REQUEST and dialect.asks_too_much(request, words)
        ):
            overflow = Overflow(f"the prompt and reply do not fit the context of {self.target.model} ({said})")
            overflow.room = refusal.room
            raise overflow from None
        return False

    def _wait_after(self, refusal: Refusal, failures: int) -> float:
        """Seconds until the next try. Raises if there is to be none."""
        cause, url, said = refusal.cause, self.target.url, self._said(refusal)
        if advice := self._advice(refusal):
            self._stopped = f"{url} {advice} ({said})"
            raise Misconfigured(self._stopped) from None
        if cause in (Cause.CONTENT, Cause.REQUEST, Cause.KEY):
            raise Outage(f"{url} refused this episode's request ({said})") from None
        # An endpoint that has never answered is probably not there: do not wait for it again in every episode.
        if failures > self._retries or (self._has_given_up and not self._has_answered):
            self._has_given_up = True
            tries = "1 try" if failures == 1 else f"{failures} tries"
            raise NoAnswer(f"{url} gave no answer in {tries} ({said})") from None
        backoff = min(_LONGEST_BACKOFF, FIRST_BACKOFF * 2.0 ** min(failures - 1, 16)) * random.uniform(0.5, 1.0)
        return max(backoff, refusal.retry_after or 0.0)

    def _advice(self, refusal: Refusal) -> str | None:
        """What the user must put right, if no episode can go on. A key or model that has worked is not wrong."""
        target = self.target
        if refusal.cause is Cause.QUOTA:
            return "says that the quota is used up; add credit, then resume the run"
        if refusal.cause is Cause.DAILY_QUOTA:
            return "says that the daily quota is used up; resume the run when it is renewed"
        if refusal.cause is Cause.NO_IMAGES:
            return f"takes no images for {shown(target.model)}, and the task shows one; choose a vision model"
        if refusal.cause is Cause.OTHER_API:
            return (
                f"serves {shown(target.model)} only through /v1/responses, and qagym speaks /v1/chat/completions; "
                "choose another model, or a gateway that converts between them"
            )
        if (refusal.retry_after or 0) > _LONGEST_RETRY_AFTER:
            return f"asks for a wait of {refusal.retry_after:.0f} s; resume the run after that"
        if refusal.cause is Cause.KEY and (refusal.status == 401 or not self._has_answered):
            if target.key_source:
                return f"refused the key from {target.key_source}; check it, and that it may use {target.model}"
            return f"wants a key; set {target.names.key_variable} or {target.names.key_flag}"
        if refusal.cause is Cause.MODEL and not self._has_answered:
            return (
                f"does not serve the model {shown(target.model)}; check {target.names.model}, "
                "and the address, which usually ends in /v1"
            )
        if self._needs_ids and not self._has_answered and _is_about_ids(refusal):
            return "gives no token ids with log-probabilities; use a recent vLLM or SGLang, or leave out --token-ids"
        if refusal.cause is Cause.REQUEST and not self._has_answered:
            return f"refused the request; check the model, {'--token-ids, ' * self._needs_ids}{target.names.request}"
        return None

    def _report(self, refusal: Refusal, wait: float) -> None:
        self._retried += 1
        if time.monotonic() - self._logged_at >= _LOG_EVERY:
            self._logged_at = time.monotonic()
            self._log.warning("retrying the LLM", because=self._said(refusal), wait_s=round(wait, 1), now=self.status())

    def _said(self, refusal: Refusal) -> str:
        words = "".join(c for c in self.target.scrub(refusal.message)[:_SAID_CHARS] if c.isprintable())
        return f"HTTP {refusal.status}: {words}" if refusal.status else words


def _is_about_ids(refusal: Refusal) -> bool:
    named = any(name in refusal.message.lower() for name in ASKING)
    return refusal.cause is Cause.NO_TOKEN_IDS or (refusal.cause is Cause.REQUEST and named)

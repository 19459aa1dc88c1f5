"""The request, in the form that one endpoint accepts. It starts standard and learns from refusals."""

import json
import re
from collections.abc import Sequence

from qagym.chat.pictures import in_parts
from qagym.chat.replies import Message, arguments_of
from qagym.endpoint.refusals import LIMIT_FIELD
from qagym.endpoint.settings import EndpointSettings, Sent
from qagym.endpoint.tokens import ASKING

TOOL_WORDS = re.compile(r"tool|function.?call")
REASONING_WORDS = re.compile(r"reasoning.(content|details)|thought.signature")
_UNKNOWN_FIELD = re.compile(r"unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected")
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_SILENCE = "(no reply)"  # Gemini and Anthropic refuse an empty message, even one that they made


class Dialect:
    def __init__(self, model: str, llm: EndpointSettings) -> None:
        sampling = {"temperature": llm.temperature, "top_p": llm.top_p}
        self._fields = {name: value for name, value in sampling.items() if value is not None}
        self._fixed = {**llm.extra_body, **(ASKING if llm.token_ids else {}), "model": model, "stream": False}
        self.limit_is_fixed = any(name in llm.extra_body for name in _LIMIT_FIELDS)
        self._length_field = "max_completion_tokens" if "max_completion_tokens" in llm.extra_body else "max_tokens"
        self._highest_limit = 0  # of the requests that were answered
        self.keeps_tools = llm.tools == "on"  # or they have worked
        self._takes_tools = True
        self._takes_system = True
        self._dropped: list[str] = []
        # Only an endpoint that wants `reasoning_details` gives them. Many give `reasoning_content` and refuse it back.
        self._sends_back = {"reasoning_content": False, "reasoning_details": True}

    def request(self, chat: Sequence[Message], tools: Sequence[Message], limit: int) -> tuple[Message, Sent]:
        """The body, and the record of it."""
        offered = {"tools": tools} if tools and (self._takes_tools or self.keeps_tools) else {}
        renamed = {} if self._length_field in ("max_tokens", *self._fixed) else {"max_tokens": self._length_field}
        messages: list[Message] = []
        for stored in chat:
            message = _with_sound_calls(stored) if offered else _as_text(stored)
            if message["role"] == "system" and not self._takes_system:
                message = {**message, "role": "user"}
            if message["role"] != stored["role"]:
                renamed[stored["role"]] = message["role"]
            if message["role"] == "assistant":
                message = self._reply(message, stored)
            # Many chat templates insist that user and assistant take turns.
            if messages and messages[-1]["role"] == message["role"] == "user":
                before = messages.pop()
                message = {**before, **message, "content": f"{before['content']}\n\n{message['content']}"}
            messages.append(message)
        messages = [*map(in_parts, messages)]
        body = {**self._fields, self._length_field: limit, **self._fixed, **offered, "messages": messages}

        sent = Sent(tools=bool(offered), token_limit=_limit_in(body), left_out=0)
        if dropped := self._dropped + ["tools"] * bool(tools and not offered):
            sent["dropped"] = dropped
        if renamed:
            sent["renamed"] = renamed
        if sent_back := [name for name in self._sends_back if _carries(body, name)]:
            sent["sent_back"] = sent_back
        return body, sent

    def answered(self, request: Message) -> None:
        """What has worked once is never blamed for a later refusal."""
        self.keeps_tools |= "tools" in request
        self._highest_limit = max(self._highest_limit, _limit_in(request) or 0)

    def asks_too_much(self, request: Message, words: str) -> bool:
        """Whether a refusal names the token limit, when a lower one has worked."""
        return bool(re.search(LIMIT_FIELD, words)) and 0 < self._highest_limit < (_limit_in(request) or 0)

    def learn(self, request: Message, words: str) -> str | None:
        """Avoids what a refusal's `words` object to in `request` from now on, and says how. None if nothing would."""
        if REASONING_WORDS.search(words):  # these speak of tools too
            return self._learn_reasoning(request, words)
        if "max_tokens" in request and not self.limit_is_fixed and re.search(LIMIT_FIELD, words):
            if self._highest_limit and not _UNKNOWN_FIELD.search(words) and self._length_field == "max_tokens":
                return None
            self._length_field = "max_completion_tokens"
            return "sending max_completion_tokens in place of max_tokens"
        for name in ("temperature", "top_p"):
            if name in request and name not in self._fixed and name in words:
                if self._fields.pop(name, None) is not None:
                    self._dropped.append(name)
                return f"leaving out {name}, so the endpoint's default applies"
        if "tools" in request and not self.keeps_tools and TOOL_WORDS.search(words):
            self._takes_tools = False
            return "asking for JSON in text in place of tool calls"
        if request["messages"][0]["role"] == "system" and re.search(r"\bsystem\b|roles must alternate", words):
            self._takes_system = False
            return "putting the system message in the first user message"
        return None

    def _learn_reasoning(self, request: Message, words: str) -> str | None:
        if "reasoning_content" in words and has_replies(request) and not _carries(request, "reasoning_content"):
            self._sends_back["reasoning_content"] = True
            return "sending each reply's reasoning_content back with it"
        if _UNKNOWN_FIELD.search(words) and "reasoning_details" in words and _carries(request, "reasoning_details"):
            self._sends_back["reasoning_details"] = False
            return "leaving out reasoning_details"
        return None

    def _reply(self, message: Message, stored: Message) -> Message:
        reply = {name: value for name, value in message.items() if name not in self._sends_back}
        if not reply["content"] and "tool_calls" not in reply:
            reply["content"] = _SILENCE
        if self._sends_back["reasoning_content"]:  # DeepSeek wants the field even where there was none
            reply["reasoning_content"] = stored.get("reasoning_content", "")
        if self._sends_back["reasoning_details"] and "reasoning_details" in stored:
            reply["reasoning_details"] = stored["reasoning_details"]
        return reply


def has_replies(request: Message) -> bool:
    return any(message["role"] == "assistant" for message in request["messages"])


def _carries(request: Message, name: str) -> bool:
    return any(name in message for message in request["messages"])


def _limit_in(request: Message) -> int | None:
    return next((request[name] for name in _LIMIT_FIELDS if type(request.get(name)) is int), None)


def _with_sound_calls(message: Message) -> Message:
    """Servers refuse a chat that holds a call with broken arguments, even one that they made."""
    if "tool_calls" not in message:
        return message
    calls = [
        call if arguments_of(call) else {**call, "function": {**call["function"], "arguments": "{}"}}
        for call in message["tool_calls"]
    ]
    return {**message, "tool_calls": calls}


def _as_text(message: Message) -> Message:
    if message["role"] == "tool":
        return {"role": "user", "content": message["content"]}
    if "tool_calls" not in message:
        return message
    calls = ({"action_type": call["function"]["name"], **(arguments_of(call) or {})} for call in message["tool_calls"])
    return {"role": "assistant", "content": "\n".join([message["content"], *map(json.dumps, calls)]).strip()}

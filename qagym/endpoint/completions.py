"""Reads the body of a chat completion, and adds up what the replies of a turn cost."""

from dataclasses import dataclass, field
from typing import Any

from qagym.chat.replies import Message, read_message, reasoning_fields, said_in
from qagym.endpoint.tokens import Tokens, read_tokens
from qagym.errors import clean_text

CUT_OFF = ("length", "max_tokens", "model_length")  # finish reasons
MALFORMED = "malformed_tool_call"  # a finish reason of our own, for every provider's way of saying so
_NAME_CHARS = 200


@dataclass(frozen=True)
class Reply:
    message: Message
    reasoning: str = ""
    said: str = ""  # the message's text before its reasoning was taken out
    reasoning_details: Any = None
    finish_reason: str = ""
    model: str = ""
    usage: dict[str, Any] = field(default_factory=dict)  # by the names that an `Exchange` has
    tokens: Tokens | str = "the server sent an error in place of the reply"  # or why it has none

    @property
    def empty(self) -> bool:
        return not self.said.strip() and "tool_calls" not in self.message

    @property
    def cut_off(self) -> bool:
        return self.finish_reason in CUT_OFF


@dataclass
class Bill:
    """What one turn cost, over all of its requests."""

    usage: dict[str, Any] = field(default_factory=dict)
    latency_s: float = 0.0  # of the requests that were answered, without waits
    retries: int = 0

    def add(self, reply: Reply, seconds: float) -> None:
        self.latency_s += seconds
        for name, amount in reply.usage.items():
            self.usage[name] = self.usage.get(name, 0) + amount


def read_completion(body: Any, turn: int) -> Reply | None:
    """None if the body holds no reply of the model's. `turn` names the tool calls that came without an id."""
    match body:
        case {"choices": [dict(choice), *_]}:
            sent = choice.get("message")
        case _:
            return None
    finish_reason = _name(choice.get("finish_reason"))
    # Gemini may then give no message at all, and OpenRouter calls it an error.
    if "malformed_function_call" in (finish_reason + _name(choice.get("native_finish_reason"))).lower():
        finish_reason, sent = MALFORMED, sent if isinstance(sent, dict) else {}
    elif not isinstance(sent, dict) or body.get("error") or choice.get("error"):
        return None
    message, reasoning = read_message(sent, turn)
    as_given = reasoning_fields(sent)
    return Reply(
        message,
        reasoning=as_given.get("reasoning_content") or reasoning,
        said=said_in(sent),
        reasoning_details=as_given.get("reasoning_details"),
        finish_reason=finish_reason,
        model=_name(body.get("model")),
        usage=_usage(body.get("usage")),
        tokens=read_tokens(body, choice),
    )


def _usage(usage: Any) -> dict[str, Any]:
    prompt, completion, total = (_count(usage, f"{part}_tokens") for part in ("prompt", "completion", "total"))
    reasoning = _count(usage, "completion_tokens_details", "reasoning_tokens")
    if prompt is not None and total is not None and total > prompt + (completion or 0):
        # Gemini counts its thinking only in the total.
        reasoning, completion = total - prompt - (completion or 0), total - prompt
    cached = _count(usage, "prompt_tokens_details", "cached_tokens")
    cost: Any = usage.get("cost") if isinstance(usage, dict) else None
    found = {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "cached_tokens": _count(usage, "prompt_cache_hit_tokens") if cached is None else cached,
        "reasoning_tokens": reasoning,
        "cost": float(cost) if type(cost) in (int, float) and 0 <= cost < 1e12 else None,
    }
    return {name: amount for name, amount in found.items() if amount is not None}


def _count(value: Any, *path: str) -> int | None:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if type(value) is int and 0 <= value < 2**32 else None


def _name(value: object) -> str:
    return clean_text(value[:_NAME_CHARS]) if isinstance(value, str) else ""

"""The ids that a server gave its model and got from it. Tokenising a chat again may give others."""

from typing import Any, NamedTuple, TypeGuard

ASKING = {"return_token_ids": True, "logprobs": True}  # request fields, for vLLM and SGLang alike


class Tokens(NamedTuple):
    prompt: list[int]
    reply: list[int]
    logprobs: list[float]  # one for each of the reply's ids


def read_tokens(body: dict[str, Any], choice: dict[str, Any]) -> Tokens | str:
    """Or what is wrong with them. vLLM puts the prompt's ids in the body, and SGLang in the choice."""
    prompt, reply = choice.get("prompt_token_ids") or body.get("prompt_token_ids"), choice.get("token_ids")
    if not (prompt and are_ids(prompt)):
        return "the reply has no list of ids as prompt_token_ids"
    if not (reply and are_ids(reply)):
        return "the reply has no list of ids as token_ids"
    match choice.get("logprobs"):
        case {"content": list(entries)}:
            logprobs = [entry.get("logprob") if isinstance(entry, dict) else None for entry in entries]
        case _:
            return "the reply has no logprobs"
    if not are_logprobs(logprobs):
        return "the reply has a logprob that is not a finite number"
    if len(logprobs) != len(reply):
        return f"the reply has {len(reply):,} token_ids, but {len(logprobs):,} logprobs"
    return Tokens(prompt, reply, logprobs)


def are_ids(value: object) -> TypeGuard[list[int]]:
    return isinstance(value, list) and set(map(type, value)) <= {int} and min(value, default=0) >= 0


def are_logprobs(value: object) -> TypeGuard[list[float]]:
    return isinstance(value, list) and all(type(one) in (int, float) and abs(one) <= 1e100 for one in value)

"""A turn's token ids as a run stores them. A prompt mostly repeats the turn before, so only the rest of it is kept."""

from typing import TypedDict

from qagym.endpoint.tokens import Tokens, are_ids, are_logprobs
from qagym.errors import InvalidInput

FIELD = "token_ids"  # of a turn


class TokenIds(TypedDict):
    shared: int  # how many ids the prompt begins with that are those of the last prompt and reply
    prompt: list[int]  # those after them
    reply: list[int]
    logprobs: list[float]


class Trail:
    """An episode's latest prompt and reply, as `ids`."""

    def __init__(self) -> None:
        self.ids: list[int] = []

    def store(self, tokens: Tokens) -> TokenIds:
        pairs = enumerate(zip(self.ids, tokens.prompt, strict=False))
        shared = next((at for at, (old, new) in pairs if old != new), min(len(self.ids), len(tokens.prompt)))
        stored = TokenIds(shared=shared, prompt=tokens.prompt[shared:], reply=tokens.reply, logprobs=tokens.logprobs)
        self.follow(stored)
        return stored

    def follow(self, stored: TokenIds) -> bool:
        """Takes in the next turn. True if its prompt extends all that went before."""
        shared, before = stored["shared"], len(self.ids)
        if shared > before:
            raise InvalidInput(f"a turn's {FIELD} share {shared:,} ids with the turn before, which has {before:,}")
        self.ids[shared:] = stored["prompt"] + stored["reply"]
        return 0 < before == shared


def is_sound(stored: object) -> bool:
    match stored:
        case {"shared": int(shared), "prompt": prompt, "reply": reply, "logprobs": logprobs} if shared >= 0:
            return are_ids(prompt) and are_ids(reply) and are_logprobs(logprobs) and len(reply) == len(logprobs)
    return False

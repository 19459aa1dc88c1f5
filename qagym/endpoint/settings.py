"""What to ask of an endpoint, and the record of how it was asked."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NotRequired, TypedDict


@dataclass(frozen=True)
class Names:
    """What the user calls each setting, for messages. These are the LLM agent's."""

    url_flag: str = "--base-url"
    url_variable: str = "API_BASE_URL"
    key_flag: str = "--api-key"
    key_variable: str = "QAGYM_API_KEY"
    model: str = "MODEL_NAME or --model"
    timeout: str = "--llm-timeout"
    max_tokens: str = "--max-tokens"
    request: str = "--tools and --extra-body"


@dataclass(frozen=True)
class EndpointSettings:
    """What the user asked for. `target.resolve` fills in the address, model and key from the environment."""

    names: ClassVar[Names] = Names()

    base_url: str | None = field(default=None, repr=False)  # may hold credentials
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    extra_body: dict[str, Any] = field(default_factory=dict)
    tools: str = "auto"
    llm_timeout: float = 300.0  # seconds, for one request
    llm_retries: int = 7
    token_ids: bool = False  # every reply must then come with them


class Sent(TypedDict):
    """How the request that got a turn's reply was put, which may not be as the run's settings ask."""

    tools: bool  # whether they were offered
    token_limit: int | None
    left_out: int  # how many messages after the system's were not sent
    image: NotRequired[str]  # the hash of the photo whose picture went with it
    dropped: NotRequired[list[str]]  # fields that the endpoint does not take
    renamed: NotRequired[dict[str, str]]  # fields and roles that it takes under another name
    sent_back: NotRequired[list[str]]  # the fields in which earlier replies' reasoning went with them

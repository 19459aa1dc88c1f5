"""The LLM agent's settings and their flags. Every command imports this, so it imports nothing heavy."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from agent_runner.spending import Price
from qagym.endpoint.flags import finite, request_fields, text_or_file
from qagym.endpoint.settings import EndpointSettings
from qagym.errors import InvalidInput, listed, shown
from qagym.serving.options import option
from qagym.tasks import all_tasks
from qagym.tasks.vision import LEAST_SIDE, MOST_SIDE, USUAL_SIDE


@dataclass(frozen=True)
class LlmSettings(EndpointSettings):
    system_prompt: str | None = None
    user_template: str | None = None
    show_rewards: bool = False
    price: Price | None = None
    max_cost: float | None = None
    max_total_tokens: int | None = None
    boxes: str | None = None
    image_size: int | None = None


def llm_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the LLM flags to a click command, which gets them as `llm: LlmSettings`."""

    @wraps(command)
    def gathered(*args: Any, **kwargs: Any) -> Any:
        llm = LlmSettings(**{setting.name: kwargs.pop(setting.name) for setting in fields(LlmSettings)})
        return command(*args, llm=llm, **kwargs)

    decorated: Callable[..., Any] = gathered
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated


def typed_flags(ignoring: Container[str] = ()) -> list[str]:
    """Those of these flags that stand on the running command's line."""
    source = click.get_current_context().get_parameter_source
    names = (setting.name for setting in fields(LlmSettings) if setting.name not in ignoring)
    return [f"--{name.replace('_', '-')}" for name in names if source(name) is click.core.ParameterSource.COMMANDLINE]


@contextmanager
def addressed(base_url: str | None) -> Iterator[None]:
    """As its variable, an address tells `qagym.keys` that HF_TOKEN may be that endpoint's key, not a Hub mirror's."""
    if not base_url or os.environ.get("QAGYM_BASE_URL"):
        yield
        return
    os.environ["QAGYM_BASE_URL"] = base_url
    try:
        yield
    finally:
        os.environ.pop("QAGYM_BASE_URL", None)


def _address(context: click.Context, _flag: click.Parameter, value: str | None) -> str | None:
    context.with_resource(addressed(value))
    return value


def _price(_context: click.Context, _flag: click.Parameter, value: str | None) -> Price | None:
    try:
        return Price.read(value) if value else None
    except InvalidInput as error:
        raise click.BadParameter(str(error)) from None


def _boxes(_context: click.Context, _flag: click.Parameter, value: str | None) -> str | None:
    if value:
        known = dict.fromkeys(name for task in all_tasks().values() for name in task.presentation().conventions)
        if value not in known:
            raise click.BadParameter(f"there is no convention {shown(value)}; give one of {listed(known)}")
    return value or None


_FLAGS = (
    option(
        "--base-url", metavar="URL", callback=_address, help="LLM: the endpoint. Else API_BASE_URL or OPENAI_BASE_URL."
    ),
    option("--model", metavar="NAME", help="LLM: the model. Else MODEL_NAME or OPENAI_MODEL."),
    option("--api-key", metavar="KEY", help="LLM: the key. QAGYM_API_KEY keeps it out of the process list."),
    option("--system-prompt", metavar="TEXT|@FILE", callback=text_or_file, help="LLM: replaces the system message."),
    option(
        "--user-template",
        metavar="TEXT|@FILE",
        callback=text_or_file,
        help="LLM: replaces the first user message. {question} and other fields of the observation are filled in.",
    ),
    option("--temperature", type=click.FloatRange(0), callback=finite, help="LLM: else the endpoint's default."),
    option("--top-p", type=click.FloatRange(0, 1), callback=finite, help="LLM: else the endpoint's default."),
    option("--max-tokens", type=click.IntRange(1), help="LLM: a fixed limit on each reply. Else it adapts."),
    option("--extra-body", metavar="JSON|@FILE", callback=request_fields, help="LLM: more fields for every request."),
    option(
        "--tools",
        type=click.Choice(["auto", "on", "off"]),
        default=LlmSettings.tools,
        help="LLM: offer the actions as tools. auto does so unless the reply is a plain answer.",
    ),
    option(
        "--boxes",
        metavar="CONVENTION",
        callback=_boxes,
        help="LLM: how boxes on a photo are written, such as qwen3 or gemini. Else by the model's name.",
    ),
    option(
        "--image-size",
        type=click.IntRange(LEAST_SIDE, MOST_SIDE),
        metavar="PIXELS",
        help=f"LLM: the longer side of a picture, at most. Else {USUAL_SIDE}.",
    ),
    option("--show-rewards", is_flag=True, help="LLM: tell the model each step's reward."),
    option("--token-ids", is_flag=True, help="LLM: keep vLLM's or SGLang's ids, for `export --format tokens`."),
    option(
        "--llm-timeout",
        type=click.FloatRange(0, min_open=True),
        callback=finite,
        default=LlmSettings.llm_timeout,
        help="LLM: seconds to wait for one reply.",
    ),
    option(
        "--llm-retries",
        type=click.IntRange(0),
        default=LlmSettings.llm_retries,
        help="LLM: retries of one call before its episode fails.",
    ),
    option(
        "--price",
        metavar="IN,OUT[,CACHED]",
        callback=_price,
        help="LLM: the prices of a million tokens. Else the cost is the endpoint's, if it gives one.",
    ),
    option(
        "--max-cost",
        type=click.FloatRange(0),
        callback=finite,
        metavar="AMOUNT",
        help="LLM: stop once the run has cost this. It resumes under a higher limit.",
    ),
    option(
        "--max-total-tokens",
        type=click.IntRange(0),
        metavar="N",
        help="LLM: stop once the run has taken this many tokens, in and out.",
    ),
)

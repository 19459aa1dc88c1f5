"""Whatever a Python caller gives as an agent: a model, a class, an object, a function, or what `--agent` takes."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from functools import partial
from types import SimpleNamespace
from typing import Any

import click

from agent_runner.agents import agent_name, make_agent
from agent_runner.agents.agent import Agent
from agent_runner.agents.llm.options import LlmSettings, llm_options
from agent_runner.agents.user_class import UserAgent
from agent_runner.judging import JudgeChoice
from agent_runner.notebook.fingerprint import fingerprint
from qagym.datasets import Source
from qagym.endpoint.judge import JudgeSettings, judge_options
from qagym.errors import InvalidInput, listed, shown

_SETTINGS = [setting.name for setting in fields(LlmSettings) if setting.name != "model"]


def model(name: str | None = None, **settings: Any) -> LlmSettings:
    """A model behind an OpenAI-compatible endpoint, as an agent.

    The settings are the LLM flags of `qagym run`, such as `base_url`, `temperature`, `price` and `max_cost`. One that
    is not given is read from the same variables.
    """
    if unknown := [key for key in settings if key not in _SETTINGS]:
        raise InvalidInput(f"a model has no setting {listed(unknown)}; it has {listed(_SETTINGS, len(_SETTINGS))}")
    read: LlmSettings = _read(llm_options(lambda llm: llm), {"model": name, **settings})
    return read


def _as_flag(key: str, value: object) -> Iterator[str]:
    flag = f"--{key.replace('_', '-')}"
    if key == "tools" and isinstance(value, bool):
        yield f"{flag}={'on' if value else 'off'}"
    elif key in ("show_rewards", "token_ids"):
        yield from [flag] if value else []
    elif isinstance(value, Mapping):
        yield f"{flag}={json.dumps(dict(value), default=str)}"
    elif value is not None:
        yield f"{flag}={','.join(map(str, value)) if isinstance(value, list | tuple) else value}"


def agent_of(given: object) -> tuple[str, Callable[[Source | None], Agent]]:
    """Its name in a run, and how to make it."""
    if isinstance(given, LlmSettings):
        return "llm", partial(make_agent, "llm", given)
    if isinstance(given, str):
        return agent_name(given), partial(make_agent, given, model())
    select: Any = getattr(given, "select_action", None if isinstance(given, type) else given)
    if not callable(select):
        raise InvalidInput(
            f"the agent is {shown(given)}; give model(NAME), a function of the observation, or a class or an object "
            "with select_action(observation)"
        )
    _check_arguments(select, given)
    named = given.func if isinstance(given, partial) else given
    name = getattr(named, "__name__", type(named).__name__)
    settings = {"source_digest": fingerprint(given)}
    asynchronous = inspect.iscoroutinefunction(select) or inspect.iscoroutinefunction(type(select).__call__)
    if isinstance(given, type):
        return name, lambda _: UserAgent(given, asynchronous, settings)
    # One object cannot keep two episodes apart, unless it was written to.
    shared = {} if select is given else {"concurrency": 1}
    return name, lambda _: UserAgent(lambda: SimpleNamespace(select_action=select), asynchronous, settings, **shared)


def _check_arguments(select: Callable[..., Any], given: object) -> None:
    """Or every episode would be played, and score 0."""
    calls: list[tuple[Callable[..., Any], tuple[None, ...], str]] = [(select, (None,), "the observation alone")]
    if isinstance(given, type):
        calls = [(given, (), "no arguments, as one is made for each episode")]
    for function, arguments, words in calls:
        try:
            inspect.signature(function).bind(*arguments)
        except ValueError:  # one that is not written in Python
            pass
        except TypeError as error:
            raise InvalidInput(f"the agent {shown(given)} must take {words} ({error})") from None


def judge_from(given: object, agent: object) -> JudgeChoice:
    """What `--judge` would make of a name, with the settings of a `model` over those of the variables."""
    if given is None or given is False:
        return given
    named = LlmSettings(model=given) if isinstance(given, str) else given
    if not isinstance(named, LlmSettings) or not named.model:
        raise InvalidInput(f"judge is {shown(given)}; give a model's name, model(NAME, base_url=...), or False")
    settings = {
        "judge": named.model,
        "judge_url": named.base_url,
        "judge_api_key": named.api_key,
        "judge_max_tokens": named.max_tokens,
        "judge_extra_body": named.extra_body or None,
        "judge_timeout": None if named.llm_timeout == LlmSettings.llm_timeout else named.llm_timeout,
    }
    judge: JudgeSettings = _read(judge_options(lambda judge: judge), settings)
    return judge.beside(agent) if isinstance(agent, LlmSettings) else judge


def _read(command: Callable[..., Any], settings: Mapping[str, object]) -> Any:
    flags = [flag for key, value in settings.items() for flag in _as_flag(key, value)]
    try:
        return click.command()(command).main(flags, "model", standalone_mode=False)
    except click.ClickException as error:
        raise InvalidInput(error.format_message()) from None

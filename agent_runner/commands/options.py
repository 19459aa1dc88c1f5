"""Flags that several subcommands share."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from agent_runner.services import Reach
from agent_runner.terminal import say
from qagym.client import Access
from qagym.endpoint.judge import JudgeSettings
from qagym.endpoint.judge import judge_options as graders_judge_options
from qagym.errors import listed, shown
from qagym.serving.logs import LEVELS, configure_logs
from qagym.serving.options import client_access_options, option
from qagym.tasks.registry import GENERATED_EPISODES
from qagym.tasks.start import PARTIAL_RULES

Command = Callable[..., Any]

_COUNT = click.IntRange(1)
PATH = click.Path(path_type=Path)


class Number(click.FloatRange):
    """NaN passes every check of a range, and would then pass every gate."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail(f"{value} is not a number", param, ctx) if math.isnan(number) else number


env_option = option("--env", metavar="HOST:PORT", help="A running env service. Else one is started.")
grader_option = option("--grader", metavar="HOST:PORT", help="A running grader. Else one is started.")
out_option = option("--out", type=PATH, metavar="DIR", help="The run folder to write. Else a new one under runs/.")
json_option = option("--json", "as_json", is_flag=True, help="Put the result alone on standard output, as JSON.")
rules_version_option = option(
    "--rules-version", type=click.IntRange(0, 2**32 - 1), metavar="N", help="The version of the rules. Else the newest."
)
gate_option = option(
    "--fail-under", type=Number(0, 1), metavar="SCORE", help="Exit 1 if any task's mean score is below this."
)


def _pairs(_context: click.Context, _flag: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not name or not equals:
            raise click.BadParameter(f"{shown(pair)} is not KEY=VALUE; `qagym tasks` lists each task's settings")
        if settings.setdefault(name, value) != value:
            raise click.BadParameter(f"{shown(name)} is set to both {shown(settings[name])} and {shown(value)}")
    return settings


def rules_options(command: Command) -> Command:
    """Adds the flags that say under which rules to play, as `rules_version` and `settings`."""
    settings = option(
        "--set",
        "settings",
        multiple=True,
        callback=_pairs,
        metavar="KEY=VALUE",
        help="A setting, for each task that has it. `qagym tasks` lists them.",
    )
    return rules_version_option(settings(command))


def problem_options(command: Command) -> Command:
    """Adds the tasks and the flags that choose problems: all that a `Selection` takes but its seed."""
    flags: list[Callable[[Command], Command]] = [
        click.argument("tasks", nargs=-1, metavar="[TASK]..."),
        option("--dataset", metavar="NAME|PATH", help="A file or a hub name; with --env, a name that the service has."),
        option("--config", metavar="NAME", help="A hub data set's config."),
        option(
            "--max-questions", type=_COUNT, metavar="N", help="Use only the data set's first N questions or scenes."
        ),
        option(
            "--episodes",
            type=_COUNT,
            metavar="N",
            help=f"Problems for each task, in order. Else all of a list, or {GENERATED_EPISODES} generated ones.",
        ),
        option("--sample", type=_COUNT, metavar="N", help="Different problems of each list, drawn evenly by --seed."),
        option(
            "--split", metavar="NAME", help="test (the default) or train; for a hub data set, its split (validation)."
        ),
        option("--partial", type=click.Choice(list(PARTIAL_RULES)), help="Text QA's partial match rule. Else lenient."),
        rules_options,
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


def warn_of_unused_llm_flags(spec: str, ignoring: tuple[str, ...] = ()) -> None:
    from agent_runner.agents.llm.options import typed_flags

    if spec != "llm" and (typed := typed_flags(ignoring=ignoring)):
        say(f"Warning: the agent is {spec}, which ignores {listed(typed)}. To play a model, add --agent llm.")


def judge_options(command: Command) -> Command:
    """Adds the judge's flags, and passes them on as `judge`, a `JudgeChoice`."""

    @graders_judge_options
    @option("--no-judge", is_flag=True, help="Use no judge, even if --grader has one.")
    @wraps(command)
    def with_judge(*, judge: JudgeSettings | None, no_judge: bool, **values: Any) -> Any:
        return command(judge=False if no_judge else judge, **values)

    return with_judge


def reach_options(command: Command) -> Command:
    """Adds the flags for talking to services, and passes them on as `reach`."""

    @option("--patience", default=60.0, type=Number(0), metavar="SECONDS", help="How long to wait for a service.")
    @client_access_options
    @option("--log-level", default="info", type=click.Choice(LEVELS, case_sensitive=False))
    @wraps(command)
    def with_reach(*, access: Access, patience: float, log_level: str, **values: Any) -> Any:
        configure_logs(log_level)
        return command(reach=Reach(access, patience), **values)

    return with_reach

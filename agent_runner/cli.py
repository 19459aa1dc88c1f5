"""The `qagym` command. A subcommand's module is imported only when it runs, which keeps `--help` quick."""

import io
import signal
import sys
from importlib import import_module
from typing import Any

import click

from agent_runner.exits import Exit, Interrupted, Unfinished
from agent_runner.interrupts import raise_on_signals
from agent_runner.terminal import say
from qagym.errors import QagymError, Unavailable

_COMMANDS = {
    "run": "Play episodes with an agent and grade them.",
    "tasks": "List the tasks and data sets.",
    "data": "Show how a data set is read.",
    "grade": "Grade a stored run again.",
    "compare": "Compare two runs on the problems that they share.",
    "export": "Write a run as training data or CSV.",
    "merge": "Join the shards of a run.",
    "review": "Suggest corrections to labelled photos, and apply those that you accept.",
    "exam": "Host an exam that keeps its answers secret, or sit one.",
    "agreement": "Measure how often a judge, and the rules, agree with people.",
    "audit": "Check that rewards cannot be earned without doing the task.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"agent_runner.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        raise_on_signals()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except QagymError as error:
            say(f"Error: {error}")
            ctx.exit(Exit.UNFINISHED if isinstance(error, Unfinished | Unavailable) else Exit.BAD_USAGE)
        except BrokenPipeError:  # as with `| head`; click ends quietly
            raise
        except OSError as error:  # such as standard output on a full disk
            say(f"Error: {error}")
            ctx.exit(Exit.UNFINISHED)
        except KeyboardInterrupt as stop:
            say("Interrupted.")
            ctx.exit(Exit.SIGNALLED + (stop.signal_number if isinstance(stop, Interrupted) else signal.SIGINT))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="qagym", prog_name="qagym")
def main() -> None:
    """Question answering and annotation review environments for LLM agents."""

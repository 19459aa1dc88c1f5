"""`qagym audit`: checks that a task's rewards cannot be earned without doing it."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import click

from agent_runner.audit.checks import Audit
from agent_runner.audit.determinism import other_process
from agent_runner.audit.trial import GENERATED_EPISODES, Finding, Trial, trials
from agent_runner.commands.options import json_option, rules_options
from agent_runner.exits import Exit
from agent_runner.selection import chosen_partial, dealt
from agent_runner.terminal import claim_stdout, counted, harmless, print_json, print_table, say
from qagym.datasets import Source, load
from qagym.errors import InvalidInput, listed
from qagym.serving.logs import configure_logs
from qagym.serving.options import option
from qagym.tasks import DEFAULT_TASKS, Task, all_tasks, get_task
from qagym.tasks.data import Dataset
from qagym.tasks.registry import usual_tasks
from qagym.tasks.start import PARTIAL_RULES

_HEADINGS = ("Task", "Policy or check", "Tried", "Measure", "Value", "Limit", "Result")
_FEW_PROBLEMS = 100


@click.command("audit")
@click.argument("names", nargs=-1, metavar="[TASK]...")
@option("--dataset", "source", metavar="NAME|PATH", help="A file or a hub name to audit the tasks on.")
@option(
    "--episodes",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help=f"Problems for each policy. Else all of a list, or {GENERATED_EPISODES} generated ones.",
)
@option("--seed", default=0, type=click.IntRange(0, 2**64 - 1), metavar="N", help="Picks the generated problems.")
@option("--partial", type=click.Choice(list(PARTIAL_RULES)), help="Text QA's partial match rule. Else both.")
@rules_options
@json_option
def command(
    names: Sequence[str],
    source: str | None,
    episodes: int | None,
    seed: int,
    partial: str | None,
    rules_version: int | None,
    settings: dict[str, str],
    as_json: bool,
) -> None:
    """Play the baseline beside blind policies, send invalid actions, and check determinism.

    With no TASK it audits the six default tasks, or those that can use --dataset. It exits 1 if a check fails.
    """
    json_out = claim_stdout() if as_json else None
    configure_logs("warning")
    named = [get_task(name) for name in dict.fromkeys(names)]
    source = None if source is None else str(Source.parse(source).undivided)  # a flaw on either side matters
    dataset = None if source is None else load(source, warn=say)
    tasks = [get_task(task.name, rules_version) for task in _tasks(named, dataset)]
    own, partial = dealt(tasks, settings), chosen_partial(partial, settings)
    results: list[tuple[Trial, list[Finding]]] = []
    with other_process(source) as env:
        for trial in (
            trial for task in tasks for trial in trials(task, dataset, seed, episodes, partial, own[task.name])
        ):
            say(f"Auditing {_title(trial)} on {counted(len(trial.indexes), 'problem')}.")
            results.append((trial, list(Audit(trial).findings(lambda: env.address))))

    findings = [finding for _, found in results for finding in found]
    checks = sum(finding.limit is not None for finding in findings)
    failures = sum(not finding.passed for finding in findings)
    if json_out:
        print_json({"passed": not failures, "audits": [_record(*result) for result in results]}, json_out)
    else:
        rows = (_row(trial, finding) for trial, found in results for finding in found)
        print_table(_HEADINGS, rows, sys.stdout)
        for trial, found in results:
            for finding in found:
                if finding.detail:
                    print(harmless(f"{_title(trial)}, {finding.check}: {finding.detail}"))
        sys.stdout.flush()
    if failures:
        say(f"The audit failed {failures:,} of {counted(checks, 'check')}.")
        for remark in _meaning(results) if dataset else ():
            say(remark)
        sys.exit(Exit.GATE_FAILED)
    unchecked = f" It has no limit for {counted(len(findings) - checks, 'more row')}." if checks < len(findings) else ""
    say(f"The audit passed all {counted(checks, 'check')}.{unchecked}")


def _meaning(results: list[tuple[Trial, list[Finding]]]) -> Iterator[str]:
    """What it says about a user's data that blind policies earn too much on it."""
    paid = [
        (trial, finding)
        for trial, found in results
        for finding in found
        if not finding.passed and finding.check in {policy.name for policy in trial.task.policies().blind}
    ]
    if not paid:
        return
    trial, best = max(paid, key=lambda pair: pair[1].value)
    yield (
        f"On this data set, reward can be earned without doing the task: in {_title(trial)}, the blind policy "
        f"{best.check!r} gets {best.value:.2f}. Scores on it overstate skill, and training on it may teach that trick. "
        "Add problems on which the trick fails."
    )
    if best.cases < _FEW_PROBLEMS:
        yield (
            f"With only {counted(best.cases, 'problem')} the figures are noisy: "
            f"one lucky guess moves a figure by up to {1 / best.cases:.2f}."
        )


def _tasks(named: list[Task], dataset: Dataset | None) -> list[Task]:
    if dataset is None:
        return named or list(map(get_task, DEFAULT_TASKS))
    fitting = {name: task for name, task in all_tasks().items() if task.accepts(dataset)}
    for task in named:
        if task.name not in fitting:
            raise InvalidInput(f"{task.name} cannot use this data set; it is for {listed(fitting)}")
    return named or usual_tasks(dataset)


def _title(trial: Trial) -> str:
    return f"{trial.task.name} ({trial.partial})" if trial.partial else trial.task.name


def _row(trial: Trial, finding: Finding) -> tuple[str, ...]:
    spec = ".0f" if finding.measure == "faults" else ".3f"
    limit = "-" if finding.limit is None else f"{'>=' if finding.bound == 'at least' else '<='} {finding.limit:{spec}}"
    result = "FAIL" if not finding.passed else "-" if finding.limit is None else "ok"
    return _title(trial), finding.check, f"{finding.cases:,}", finding.measure, f"{finding.value:{spec}}", limit, result


def _record(trial: Trial, findings: list[Finding]) -> dict[str, Any]:
    rules = {"rules_version": trial.task.rules_version, "settings": dict(trial.settings)}
    return {"task": trial.task.name, **rules, "partial": trial.partial, "checks": list(map(asdict, findings))}

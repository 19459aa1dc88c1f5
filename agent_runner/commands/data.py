"""`qagym data`: reads a data set as a run would, and shows what was read."""

import json
import sys
from typing import Any

import click

from agent_runner.commands import options
from agent_runner.terminal import harmless, print_json
from qagym.datasets import Source
from qagym.datasets.corpora.describe import describe_corpus
from qagym.datasets.loader import load_with_notes
from qagym.errors import listed
from qagym.serving.options import option
from qagym.tasks import Episode, Task, all_tasks
from qagym.tasks.data import Dataset, Divided, QuestionSet
from qagym.tasks.listing import can_use
from qagym.tasks.start import make_start

_VALUE_CHARS = 300
_LABEL_WIDTH = 18


@click.command("data")
@click.argument("source")
@option("--items", default=3, type=click.IntRange(0), metavar="N", help="How many of the first items to show.")
@options.json_option
def command(source: str, items: int, as_json: bool) -> None:
    """Show how SOURCE is read: its layout, the columns used and left, counts, corpus, warnings and first items.

    SOURCE is whatever --dataset takes: a path, a hub name or hf:OWNER/NAME, with any settings after a ?.
    """
    parsed = Source.parse(source)
    kind, loaded, notes = load_with_notes(parsed)
    dataset = loaded.whole if isinstance(loaded, Divided) else loaded
    counts, first = kind.describe(dataset, items)
    tasks = [task for task in all_tasks().values() if can_use(task, loaded)]
    facts = {
        "source": str(parsed),
        "kind": kind.name,
        "layout": notes.layout or None,
        "part": notes.part or None,
        "digest": loaded.digest(),
        "columns": notes.columns,
        "counts": counts,
        "corpus": describe_corpus(dataset, items) if isinstance(dataset, QuestionSet) else None,
        "tasks": {task.name: task.size(dataset) for task in tasks},
        "warnings": [*notes.sentences(), *_further_warnings(dataset, tasks, notes.sentences())],
        "items": first or (_observations(tasks[0], dataset, items) if tasks else []),
    }
    if isinstance(loaded, Divided):
        facts["holdout"] = {t.name: {"train": t.size(loaded.train), "test": t.size(loaded.test)} for t in tasks}
    if as_json:
        print_json(facts, sys.stdout)
    else:
        print(harmless("\n".join(_lines(facts))))


def _further_warnings(dataset: Dataset, tasks: list[Task], common: list[str]) -> list[str]:
    """Those that concern only some of the tasks."""
    told: dict[str, list[str]] = {}
    for task in tasks:
        for sentence in task.warnings(dataset) or ():
            told.setdefault(sentence, []).append(task.name)
    return [f"For {listed(names)}: {sentence}" for sentence, names in told.items() if sentence not in common]


def _observations(task: Task, dataset: Dataset, items: int) -> list[dict[str, Any]]:
    """What an agent would see first, for a kind that does not describe its own items."""
    starts = (make_start(task.name, index=index) for index in range(min(items, task.size(dataset) or items)))
    return [Episode.start(task, start, dataset).view() for start in starts]


def _lines(facts: dict[str, Any]) -> list[str]:
    tasks = [name if size is None else f"{name} ({size:,})" for name, size in facts["tasks"].items()]
    top = {name: facts[name] for name in ("source", "kind", "layout", "part", "digest")} | {"tasks": listed(tasks)}
    sections = {
        "Data set": top,
        "Columns": {part: ", ".join(names) for part, names in facts["columns"].items()},
        "Counts": {name: f"{count:,}" for name, count in facts["counts"].items()},
        "Holdout": {name: "{train} train, {test} test".format_map(n) for name, n in facts.get("holdout", {}).items()},
        "Corpus": _corpus_rows(facts["corpus"]) if facts["corpus"] else {},
    }
    lines = [line for title, section in sections.items() if section for line in _section(title, section)]
    lines += ["Warnings", *(f"  {sentence}" for sentence in facts["warnings"] or ["None."]), ""]
    for title, items in ("Item", facts["items"]), ("Passage", facts["corpus"]["passages"] if facts["corpus"] else []):
        for number, item in enumerate(items, 1):
            lines += _section(f"{title} {number}", {name: _short(value) for name, value in item.items()})
    return lines[:-1]


def _corpus_rows(corpus: dict[str, Any]) -> dict[str, str]:
    meanings = {
        "with evidence": " (questions that name their supporting passages)",
        "answer alone": " (questions that name none, so that only the answer is scored)",
        "refused": f" (as in: {''.join(corpus['refusals'])})",
        "left out": " (questions that are unanswerable from their own context, which the corpus may answer)",
    }
    counts = {name: f"{count:,}{meanings.get(name, '')}" for name, count in corpus["counts"].items() if count}
    return {"source": corpus["source"], "digest": corpus["digest"]} | counts


def _section(title: str, values: dict[str, Any]) -> list[str]:
    indent = "\n" + " " * (_LABEL_WIDTH + 2)
    rows = (
        f"  {name:<{_LABEL_WIDTH - 1}} {indent.join(filter(None, text.splitlines()))}"
        for name, text in values.items()
        if text
    )
    return [title, *rows, ""]


def _short(value: object) -> str:
    text = value if isinstance(value, str) else "" if value == {} else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _VALUE_CHARS else f"{text[:_VALUE_CHARS]}… ({len(text):,} characters)"

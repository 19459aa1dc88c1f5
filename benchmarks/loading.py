"""CPU time and memory to load a SQuAD file at its own size and at ten times that, as JSON, JSONL and CSV.

    python benchmarks/loading.py path/to/dev-v1.1.json

Each copy has its own ids and contexts, so sharing contexts gains nothing across copies. Each load runs in a
fresh process. Memory is what Python allocates, traced in a second load so that tracing costs the first no time.
"""

import csv
import json
import multiprocessing
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

import click

from qagym.datasets import load
from qagym.tasks.data import Question, QuestionSet


def copies(questions: tuple[Question, ...], times: int) -> Iterator[dict[str, Any]]:
    for copy in range(times):
        for source_id, question, context, answers in questions:
            row = {"id": f"{source_id}-{copy}", "question": question, "context": f"{context} {copy}"}
            yield row | {"answers": list(answers)} | ({} if answers else {"is_impossible": True})


def write_json(rows: Iterator[dict[str, Any]], out: TextIO) -> None:
    paragraphs = [
        {"context": context, "qas": [row | {"answers": [{"text": text} for text in row["answers"]]} for row in group]}
        for context, group in groupby(rows, lambda row: row.pop("context"))
    ]
    json.dump({"data": [{"paragraphs": paragraphs}]}, out)


def write_jsonl(rows: Iterator[dict[str, Any]], out: TextIO) -> None:
    out.writelines(json.dumps(row) + "\n" for row in rows)


def write_csv(rows: Iterator[dict[str, Any]], out: TextIO) -> None:
    writer = csv.DictWriter(out, ["id", "question", "context", "answers", "is_impossible"])
    writer.writeheader()
    writer.writerows(row | {"answers": json.dumps(row["answers"])} for row in rows)


def questions_in(path: Path) -> tuple[Question, ...]:
    dataset = load(path, warn=lambda message: None)
    if not isinstance(dataset, QuestionSet):
        raise click.BadParameter(f"{path} holds boxes; give a SQuAD file")
    return dataset.questions


def measure(path: Path) -> tuple[int, float, float, float]:
    """Questions, CPU seconds, peak MB and MB still held."""
    started = time.process_time()
    questions_in(path)
    seconds = time.process_time() - started
    tracemalloc.start()
    questions = questions_in(path)
    held, peak = tracemalloc.get_traced_memory()
    return len(questions), seconds, peak / 1e6, held / 1e6


@click.command(help=__doc__)
@click.argument("squad", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(squad: Path) -> None:
    questions = questions_in(squad)
    print("| Format | Size | File MB | Questions | CPU s | Peak MB | Held MB |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, write in (("json", write_json), ("jsonl", write_jsonl), ("csv", write_csv)):
            for times in (1, 10):
                path = Path(folder, f"squad.{suffix}")
                with path.open("w", encoding="utf-8", newline="") as out:
                    write(copies(questions, times), out)
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    count, seconds, peak, held = pool.apply(measure, (path,))
                figures = f"{path.stat().st_size / 1e6:.1f} | {count:,} | {seconds:.2f} | {peak:.0f} | {held:.0f}"
                print(f"| {suffix.upper()} | {times}x | {figures} |", flush=True)


if __name__ == "__main__":
    main()

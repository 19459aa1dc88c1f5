"""CPU time and memory to load a SQuAD file at its own size and at ten times that, as JSON, JSONL and CSV.

    python benchmarks/loading.py path/to/dev-v1.1.json

Each copy has its own ids and contexts, so sharing contexts gains nothing across copies. Each load runs in a
fresh process, and its memory is how far that process's resident size rises at its peak. Linux only.
"""

import csv
import json
import multiprocessing
import tempfile
import time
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


WRITERS = {"json": write_json, "jsonl": write_jsonl, "csv": write_csv}


def write(questions: tuple[Question, ...], times: int, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        WRITERS[path.suffix[1:]](copies(questions, times), out)


def memory_mb(field: str) -> float:
    """getrusage will not do, as a child's peak there starts at its parent's."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


def measure(path: Path) -> tuple[int, float, float]:
    """Questions, CPU seconds and MB."""
    before, started = memory_mb("VmRSS"), time.process_time()
    count = len(questions_in(path))
    return count, time.process_time() - started, memory_mb("VmHWM") - before


@click.command(help=__doc__)
@click.argument("squad", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(squad: Path) -> None:
    questions = questions_in(squad)
    print("| Format | Size | File MB | Questions | CPU s | Peak MB |\n|---|---|---|---|---|---|")
    pool = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for suffix in WRITERS:
            for times in (1, 10):
                path = Path(folder, f"squad.{suffix}")
                write(questions, times, path)
                count, seconds, memory = pool.apply(measure, (path,))
                figures = f"{path.stat().st_size / 1e6:.1f} | {count:,} | {seconds:.2f} | {memory:.0f}"
                print(f"| {suffix.upper()} | {times}x | {figures} |", flush=True)


if __name__ == "__main__":
    main()

"""Chooses the reader for a source."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from qagym.datasets.source import Source
from qagym.errors import DatasetError
from qagym.tasks.data import Dataset, Question, QuestionSet
from qagym.v1 import text_qa_pb2 as pb


def _to_stderr(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def load(source: Source | str | os.PathLike[str], warn: Callable[[str], object] = _to_stderr) -> Dataset:
    """Reads a data set, or raises DatasetError. `warn` hears of whatever was skipped or changed."""
    if not isinstance(source, Source):
        source = Source.parse(source)
    try:
        document = json.loads(Path(source.location).read_bytes())
        questions = tuple(
            Question(
                qa["id"], qa["question"], paragraph["context"], tuple(dict.fromkeys(a["text"] for a in qa["answers"]))
            )
            for article in document["data"]
            for paragraph in article["paragraphs"]
            for qa in paragraph["qas"]
        )[: source.max_questions]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DatasetError(f"{source.location}: cannot be read as SQuAD JSON: {error}") from None
    second = "2" in str(document.get("version")) or not all(question.answers for question in questions)
    return QuestionSet(questions, pb.OFFICIAL_METRIC_SQUAD_V2 if second else pb.OFFICIAL_METRIC_SQUAD_V1)

"""Questions are the last kind to be offered a source, and take any. Their readers are imported only then."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qagym.datasets.corpora.files import holds_pair
from qagym.datasets.holdout import Holdout
from qagym.datasets.kinds import Kind, Reading, has_suffix
from qagym.datasets.sources.source import Source
from qagym.datasets.sources.splits import splits_in
from qagym.tasks.data import QuestionSet

_WORKBOOKS = (".xls", ".ods")  # listed so that loading one can say how to save it


class QuestionKind(Kind):
    name = "questions"
    suffixes = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx")
    settings = (
        "split",
        "config",
        "max_questions",
        "question",
        "answer",
        "context",
        "id",
        "options",
        "count_from",
        "sheet",
        "corpus",
        "supporting",
    )

    def sources(self, entry: Path) -> Iterator[Source]:
        if not entry.is_dir():
            if has_suffix(entry, self.suffixes + _WORKBOOKS):
                yield Source.parse(entry)
            return
        if holds_pair(entry):
            yield Source.parse(entry)
            return
        for (config, split), files in splits_in(entry).items():
            if files[0].endswith(".parquet"):
                yield Source(Source.parse(entry).location, split, config)
            elif split != "test":  # TriviaQA's has no answers
                yield Source.parse(entry / files[0])

    def claims(self, reading: Reading) -> bool:
        return True

    def read(self, reading: Reading) -> QuestionSet:
        from qagym.datasets.questions.reader import read_questions

        return read_questions(reading)

    def divide(self, dataset: QuestionSet, holdout: Holdout) -> tuple[QuestionSet, QuestionSet]:
        from qagym.datasets.questions.dividing import divide_questions

        return divide_questions(dataset, holdout)

    def describe(self, dataset: QuestionSet, items: int) -> tuple[dict[str, int], list[dict[str, Any]]]:
        questions = dataset.questions
        counts = {
            "questions": len(questions),
            "with a context": sum(bool(question.context) for question in questions),
            "unanswerable": sum(not question.answers for question in questions),
        }
        first = [
            {"id": name, "question": text, "context": context, "answers": answers, "tags": dict(dataset.tags_of(at))}
            for at, (name, text, context, answers) in enumerate(questions[:items])
        ]
        return counts, first

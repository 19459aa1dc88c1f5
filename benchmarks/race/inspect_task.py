"""SQuAD as a user of Inspect would write it, with Inspect's own reader, solver and scorers and nothing of qagym's."""

from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import exact, f1
from inspect_ai.solver import generate


def _sample(row: dict[str, Any]) -> Sample:
    prompt = f"Reply with the answer alone.\n\nContext: {row['context']}\n\nQuestion: {row['question']}"
    return Sample(input=prompt, target=row["answers"], id=row["id"])


@task  # type: ignore[untyped-decorator]
def squad(questions: str) -> Task:
    return Task(dataset=json_dataset(questions, _sample), solver=generate(), scorer=[exact(), f1()])

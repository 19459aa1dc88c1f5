"""What grading gives. Both types are dicts of JSON values whose keys can also be read as attributes."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, Self

from qagym.errors import listed
from qagym.v1.episode_pb2 import Trajectory
from qagym.v1.grader_pb2 import Report, Score


class _Record(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"{type(self).__name__} has no {name}; it has {listed(self)}")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class QAResult(_Record):
    """One question."""

    question_id: int
    source_id: str  # the data set's own id
    question: str
    answer: str | None  # None if the agent raised, or its reply could not be read
    accepted: list[str]
    correct: bool
    partial: bool  # only partly right
    score: float
    exact_match: float
    f1: float
    feedback: str
    error: str | None

    @classmethod
    def of(cls, trajectory: Trajectory, score: Score, error: str | None) -> Self:
        problem = trajectory.problem.text_qa
        answers = (action.answer.answer for action in trajectory.actions if action.HasField("answer"))
        return cls(
            question_id=problem.question_id,
            source_id=trajectory.problem.source_id,
            question=problem.question,
            answer=next(answers, None),
            accepted=list(problem.answers),
            correct=score.score == 1,
            partial=0 < score.score < 1,
            score=score.score,
            exact_match=score.metrics["exact_match"],
            f1=score.metrics["f1"],
            feedback=score.feedback,
            error=error,
        )


class QAReport(_Record):
    """One agent on every question. Printing it gives a summary."""

    task: str
    passed: bool  # at an accuracy of 0.70, or a partial accuracy of 0.85
    grade: str  # A+ to F, by accuracy
    questions: int
    errors: int
    mean_score: float
    accuracy: float  # 0..1
    partial_accuracy: float  # exact or partial, 0..1
    exact_match: float  # the data set's official metric, 0..100
    f1: float  # likewise
    results: list[QAResult]

    @classmethod
    def of(cls, report: Report, results: list[QAResult]) -> Self:
        return cls(
            task=report.task,
            passed=report.passed,
            grade=report.grade,
            questions=report.episodes,
            errors=sum(result.error is not None for result in results),
            mean_score=report.mean_score,
            **dict(sorted(report.metrics.items())),
            results=results,
        )

    def to_json(self, path: str | PathLike[str] | None = None) -> str:
        """The whole report as JSON, also written to `path` if one is given."""
        text = json.dumps(self, indent=2)
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text + "\n", encoding="utf-8")
        return text

    def __str__(self) -> str:
        summary = (
            f"{self.task}: {'PASS' if self.passed else 'FAIL'}, grade {self.grade}, {self.questions} questions\n"
            f"accuracy {self.accuracy:.1%}, partial accuracy {self.partial_accuracy:.1%}, "
            f"exact match {self.exact_match:.1f}, F1 {self.f1:.1f}"
        )
        errors = [result.error for result in self.results if result.error]
        return f"{summary}\n{len(errors)} had no answer; the first: {errors[0]}" if errors else summary

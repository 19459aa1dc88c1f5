"""Grades an agent at each difficulty, and writes the report on all the questions to runs/grade_agent.json.

The same class runs through both services with `qagym run text_qa --agent examples/grade_agent.py:NameAgent`.
"""

import re
from typing import Any

from text_qa_env import QAGrader, run_automated_grading


class NameAgent:
    """Answers with the first new name or number in the sentence that is most like the question."""

    def select_action(self, observation: dict[str, Any]) -> str:
        asked = _words(observation["question"])
        sentence = max(observation["context"].split(". "), key=lambda text: len(asked & _words(text)))
        names = re.findall(r"(?!The\b|An?\b)\b[A-Z0-9]\w*(?: [A-Z0-9]\w*)*", sentence)
        return next((name for name in names if not _words(name) <= asked), "")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


if __name__ == "__main__":
    for difficulty in ("easy", "medium", "hard"):
        print(run_automated_grading(NameAgent(), difficulty=difficulty), end="\n\n")

    report = QAGrader(difficulty="all").grade(NameAgent())
    for result in [result for result in report.results if not result.correct][:3]:
        print(result.question, result.feedback)
    report.to_json("runs/grade_agent.json")
    print("The whole report is in runs/grade_agent.json")

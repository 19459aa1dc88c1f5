"""Text question answering, on the built-in questions or a data set."""

from qagym.tasks.task import Task
from qagym.tasks.text_qa.questions import EASY, HARD, MEDIUM
from qagym.tasks.text_qa.rules import TextQa

TASKS: tuple[Task, ...] = (
    TextQa("text_qa_easy", "Answer from a passage: capitals, people and basic science.", EASY),
    TextQa("text_qa_medium", "Answer from a passage: several steps, dates and concepts.", MEDIUM, len(EASY)),
    TextQa("text_qa_hard", "Answer from a passage: inference, science and theorems.", HARD, len(EASY + MEDIUM)),
    TextQa("text_qa", "Answer every built-in question, or those of a data set.", EASY + MEDIUM + HARD, imports=True),
)

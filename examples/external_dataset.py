"""Grades the baseline on a data set: a path, or squad, squad_v2 or trivia_qa from the Hugging Face Hub.

With no argument it reads quiz.csv, whose questions are model-written, and needs no network.
"""

import sys
from pathlib import Path

from qagym.errors import QagymError
from qagym.tasks import get_task
from text_qa_env import run_automated_grading

if __name__ == "__main__":
    dataset = sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("quiz.csv")
    baseline = get_task("text_qa").policies().baseline
    try:
        print(run_automated_grading(baseline(), difficulty="external", external_dataset=dataset, max_questions=1000))
    except QagymError as error:
        sys.exit(f"Error: {error}")

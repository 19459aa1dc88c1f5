"""Text question answering as a Gymnasium environment and a grader, in this process or at an env service."""

from text_qa_env.env import TextQAEnv
from text_qa_env.grader import QAGrader, run_automated_grading
from text_qa_env.report import QAReport, QAResult

__all__ = ["QAGrader", "QAReport", "QAResult", "TextQAEnv", "run_automated_grading"]

"""How questions are shown."""

from collections.abc import Mapping

from qagym.limits import ANSWER_CHARS
from qagym.tasks.data import Dataset, QuestionSet
from qagym.tasks.presentation import Metric, Presentation, Prompt, Row
from qagym.tasks.task import View
from qagym.tasks.text_qa.formats import ALONE, asked_in
from qagym.tasks.text_qa.misses import MISSES, why_missed
from qagym.tasks.text_qa.picking import pick
from qagym.tasks.text_qa.rules import TextQa
from qagym.v1.episode_pb2 import Observation, Problem, Trajectory


class Questions(Presentation):
    task: TextQa
    fields = {
        "question": {"type": "string"},
        "context": {"type": "string", "description": "The passage to answer from; empty in a closed-book data set."},
        "question_id": {"type": "integer", "description": "The question's position in its data set, from 0."},
        "task_description": {"type": "string", "description": "What to reply with, and how to abstain."},
    }
    metrics = {
        "accuracy": Metric("Accuracy", 1, percent=True),
        "partial_accuracy": Metric("Partial", 1, percent=True),
        "exact_match": Metric("EM"),
        "f1": Metric("F1"),
    }
    misses = MISSES
    report_script = "qagym/tasks/text_qa/report.js"
    report_replays = False

    def prompt(self, view: View) -> Prompt:
        prompt, form = super().prompt(view), asked_in(view["task_description"])
        if form is ALONE:
            return prompt._replace(form=form.request)
        return Prompt(
            prompt.text, form.request, "End your reply with the answer, in the form that is asked for.", chosen=True
        )

    def withhold(self, observation: Observation) -> None:
        observation.text_qa.ClearField("question_id")

    def row(self, trajectory: Trajectory) -> Row:
        posed, actions = trajectory.problem.text_qa, trajectory.actions
        said = actions[-1].answer.answer or actions[-1].unparsed.raw_text if actions else None
        return Row(posed.question, said, posed.answers[:])

    def miss(self, trajectory: Trajectory, score: float, metrics: Mapping[str, float]) -> str:
        if not trajectory.actions:
            return "abstained"
        action = trajectory.actions[-1]
        if not action.HasField("answer") or len(action.answer.answer) > ANSWER_CHARS:
            return "format"
        return why_missed(self.task.rules, trajectory.problem.text_qa, action.answer.answer, score)

    def tags(self, problem: Problem, dataset: Dataset | None) -> Mapping[str, str]:
        return dataset.tags_of(problem.text_qa.question_id) if isinstance(dataset, QuestionSet) else {}


class PickedAnswers(Questions):
    """For rules that pick one answer from a reply."""

    metrics = {
        **Questions.metrics,
        "contains_answer": Metric("Contains", 1, percent=True),
        "wrong": Metric("Wrong", 1, percent=True),
        "missed_format": Metric("Off format", 1, percent=True, remark="missed the format that was asked for"),
    }

    def row(self, trajectory: Trajectory) -> Row:
        prompt, said, key = super().row(trajectory)
        return Row(prompt, said and pick(said).text, key)

"""The text QA task: one question, one answer, and a reward of +1.0, +0.5 or -0.1.

Posing, beginning and observing are on the env service's hot path, so they only copy fields. The official metrics
and the feedback wait for the grader.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qagym import limits
from qagym.errors import InvalidAction, InvalidInput, TooLarge, listed, shown
from qagym.tasks import seeds
from qagym.tasks.actions import ActionType, parse_action
from qagym.tasks.data import Dataset, Question, QuestionSet
from qagym.tasks.presentation import Presentation
from qagym.tasks.settings import Setting
from qagym.tasks.start import change_partial
from qagym.tasks.task import Assessment, Case, Policies, State, Task, View
from qagym.tasks.text_qa.formats import ALONE, ANSWER_FORMAT, BY_NAME, FORMATS
from qagym.tasks.text_qa.matching import Verdict, abstains
from qagym.tasks.text_qa.official import official_scores
from qagym.tasks.text_qa.picking import Picked, whole
from qagym.tasks.text_qa.replies import too_long
from qagym.v1 import text_qa_pb2 as pb
from qagym.v1.episode_pb2 import Action, Observation, Problem, Start

MISS_REWARD = -0.1

_RULES = (pb.PARTIAL_RULE_LENIENT, pb.PARTIAL_RULE_STRICT)
_ASK = "Answer the question, from the context if there is one. "
_ABSTAIN = {
    pb.OFFICIAL_METRIC_SQUAD_V1: "",
    pb.OFFICIAL_METRIC_SQUAD_V2: ' If the context does not give the answer, reply "unanswerable".',
    pb.OFFICIAL_METRIC_TRIVIA_QA: "",
}
_DESCRIPTIONS = {
    (metric, form.number): _ASK + form.request + (words if form is ALONE else words.replace("reply", "answer"))
    for metric, words in _ABSTAIN.items()
    for form in FORMATS
}
_ANSWER = ActionType(
    "answer",
    pb.Answer,
    "Answers the question and ends the episode.",
    {"answer": "The answer alone."},
    fields_lead="its fields are:",
)
_NO_ANSWER = Verdict(0.0, "it gives no answer outside its reasoning")


@dataclass(frozen=True)
class Rules:
    """The pieces that one version is made of."""

    version: int
    settings: Sequence[Setting[Any]]
    read: Callable[[object], str]  # whatever an agent returns, as the text that the trajectory keeps
    pick: Callable[[str], Picked]
    judge: Callable[[pb.TextQaProblem, str], Verdict]  # of what was picked
    measures: Callable[[pb.TextQaProblem, Picked | None, float], Mapping[str, float]]  # beside the usual four
    verdict: Callable[[Mapping[str, float]], tuple[bool, float]]  # on a run, from its mean metrics


class TextQaState(State):
    __slots__ = ("picked", "problem", "reason", "reply", "rules", "score", "terminated")

    def __init__(self, rules: Rules, problem: pb.TextQaProblem) -> None:
        self.rules = rules
        self.problem = problem
        self.reply: str | None = None
        self.picked: Picked | None = None
        self.score = 0.0
        self.reason = ""
        self.terminated = False

    def apply(self, action: Action) -> float:
        reply = action.answer.answer
        if not reply and not action.HasField("answer"):
            raise InvalidAction(f"the action is {action.WhichOneof('kind') or 'empty'}; this task takes only answer")
        if len(reply) > limits.ANSWER_CHARS:
            raise InvalidAction(too_long(reply))
        self.reply = reply
        self.terminated = True
        self.picked = picked = self.rules.pick(reply)
        self.score, self.reason = _NO_ANSWER if picked.text is None else self.rules.judge(self.problem, picked.text)
        return self.score or MISS_REWARD

    def observe(self, out: Observation) -> None:
        problem, seen = self.problem, out.text_qa
        seen.question = problem.question
        seen.context = problem.context
        seen.question_id = problem.question_id
        seen.task_description = _DESCRIPTIONS[problem.metric, problem.answer_format]

    def observe_changes(self, out: Observation) -> None:
        """Answering changes nothing that the agent sees."""

    def raw_score(self) -> float:
        return self.score

    def assess(self) -> Assessment:
        problem, reply, picked = self.problem, self.reply, self.picked
        answer = picked.text if picked else None
        exact = f1 = 0.0
        outcome = "No answer was given."
        if reply is not None:
            judged = "right" if self.score == 1 else "a partial match" if self.score else f"wrong: {self.reason}"
            outcome = f"{shown(reply if answer is None else answer)}{_source(reply, picked)} is {judged}."
        if answer is not None:
            exact, f1 = official_scores(problem.metric, "" if abstains(problem, answer) else answer, problem.answers)
        key = f"Accepted: {', '.join(map(shown, problem.answers[:5]))}." if problem.answers else "It is unanswerable."
        metrics = {
            "accuracy": float(self.score == 1),
            "partial_accuracy": float(self.score > 0),
            "exact_match": 100 * exact,
            "f1": 100 * f1,
            **self.rules.measures(problem, picked, self.score),
        }
        return Assessment(metrics, f"{outcome} {key}")

    def for_judge(self) -> Case | bool:
        problem, answer = self.problem, (self.picked and self.picked.text) or ""
        if self.score == 1 or not answer.strip() or abstains(problem, answer):
            return self.score == 1
        return Case(problem.question, problem.answers[:], answer)


def _source(reply: str, picked: Picked | None) -> str:
    if picked is None or picked.text in (None, reply):
        return ""
    return f", picked from the reply's {picked.marks[-1]}," if picked.marks else ", picked from the reply,"


class TextQa(Task):
    max_steps = 1
    invalid_reward = MISS_REWARD
    verdict_metrics = ("accuracy", "partial_accuracy")

    def __init__(
        self,
        rules: Rules,
        name: str,
        description: str,
        questions: tuple[Question, ...],
        first_id: int = 0,
        imports: bool = False,
    ) -> None:
        """`first_id` is the position of `questions` among all the built-in ones."""
        self.rules = rules
        self.rules_version = rules.version
        self.setting_types = rules.settings
        self.action_types = (replace(_ANSWER, readers={"answer": rules.read}),)
        self.picks_answer = rules.pick is not whole
        self.name = name
        self.description = description
        self._own = QuestionSet(questions)
        self._first_id = first_id
        self._imports = imports

    def size(self, dataset: Dataset | None) -> int:
        return len(self._questions(dataset).questions)

    def accepts(self, dataset: Dataset) -> bool:
        return self._imports and isinstance(dataset, QuestionSet)

    def caveat(self, dataset: Dataset) -> str:
        library = self._questions(dataset).library
        return f"{self.name} shows nothing of the corpus. To use it, run search_qa." if library and library.own else ""

    def pose(self, start: Start, dataset: Dataset | None, out: Problem) -> None:
        source = self._questions(dataset)
        position = seeds.position(start, len(source.questions))
        problem = out.text_qa
        out.source_id, problem.question, problem.context, answers = source.questions[position]
        problem.question_id = self._first_id + position
        problem.answers.extend(answers)
        problem.partial = start.partial or pb.PARTIAL_RULE_LENIENT
        problem.metric = source.metric
        if start.settings:
            problem.answer_format = BY_NAME[ANSWER_FORMAT.of(start)].number

    def begin(self, problem: Problem) -> TextQaState:
        posed = problem.text_qa
        if posed.partial not in _RULES or (posed.metric, posed.answer_format) not in _DESCRIPTIONS:
            raise InvalidInput(self._fault(problem))
        if not posed.answers and posed.metric != pb.OFFICIAL_METRIC_SQUAD_V2:
            raise InvalidInput("the problem has no answers; only OFFICIAL_METRIC_SQUAD_V2 allows that")
        if posed.ByteSize() > limits.QUESTION_BYTES:
            size = sum(len(text.encode()) for text in (posed.question, posed.context, *posed.answers))
            if size > limits.QUESTION_BYTES:
                raise TooLarge(f"the question takes {size} bytes in all; the limit is {limits.QUESTION_BYTES}")
        return TextQaState(self.rules, posed)

    def score_by(self, settings: Mapping[str, str], problem: Problem) -> bool:
        return change_partial(problem.text_qa, settings)

    def view(self, observation: Observation) -> View:
        seen = observation.text_qa
        return {
            "question": seen.question,
            "context": seen.context,
            "question_id": seen.question_id or (0 if seen.HasField("question_id") else None),  # an exam withholds it
            "task_description": seen.task_description,
        }

    def render(self, view: View) -> str:
        context = f"Context: {view['context']}\n\n" if view["context"] else ""
        return f"{view['task_description']}\n\n{context}Question: {view['question']}"

    def action(self, reply: object) -> Action:
        fields = not isinstance(reply, str) and isinstance(reply, (dict, Mapping))
        return parse_action(self.action_types, reply if fields else {"answer": reply})

    def verdict(self, mean_score: float, metrics: Mapping[str, float]) -> tuple[bool, float]:
        return self.rules.verdict(metrics)

    def policies(self) -> Policies:
        from qagym.tasks.text_qa.policies import POLICIES, POLICIES_WITH_MARKS

        return POLICIES_WITH_MARKS if self.picks_answer else POLICIES

    def presentation(self) -> Presentation:
        from qagym.tasks.text_qa.presentation import PickedAnswers, Questions

        return PickedAnswers(self) if self.picks_answer else Questions(self)

    def _questions(self, dataset: Dataset | None) -> QuestionSet:
        if dataset is None:
            return self._own
        if self._imports and isinstance(dataset, QuestionSet) and dataset.questions:
            return dataset
        raise InvalidInput(f"{self.name} cannot use this data set; text_qa takes one that has questions")

    def _fault(self, problem: Problem) -> str:
        if not problem.HasField("text_qa"):
            return f"the problem's kind is {problem.WhichOneof('kind') or 'absent'}; {self.name} takes text_qa"
        if problem.text_qa.partial not in _RULES:
            return f"the partial rule is {problem.text_qa.partial}; use PARTIAL_RULE_LENIENT or PARTIAL_RULE_STRICT"
        if problem.text_qa.metric in _ABSTAIN:
            return f"the answer format is {problem.text_qa.answer_format}; use one of {listed(pb.AnswerFormat.keys())}"
        known = ", ".join(map(pb.OfficialMetric.Name, _ABSTAIN))
        return f"the problem's metric is {problem.text_qa.metric}; use one of {known}"

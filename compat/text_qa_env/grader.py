"""Puts every question to an agent, and scores the answers with the rules that the grader service runs."""

import inspect
from os import PathLike
from typing import Any

from qagym.errors import InvalidInput, shown
from qagym.gym.problems import Problems
from qagym.tasks import Tally, View, grade
from text_qa_env.report import QAReport, QAResult
from text_qa_env.settings import task_settings


class QAGrader:
    """Takes the arguments of `TextQAEnv`. It reads a data set once, however many agents it grades."""

    def __init__(
        self,
        difficulty: str | None = None,
        external_dataset: str | PathLike[str] | None = None,
        max_questions: int | None = None,
        **others: Any,
    ) -> None:
        self._problems = Problems(**task_settings(difficulty, external_dataset, max_questions, others))

    def grade(self, agent: Any) -> QAReport:
        """Asks each question once, in order. An exception from the agent costs it that question only.

        `agent` has `select_action(observation)`, plain or async. Given a class, each question gets a new instance.
        """
        if not callable(getattr(agent, "select_action", None)):
            raise InvalidInput(f"the agent {shown(agent)} has no method select_action(observation); give it one")
        tally = Tally()
        try:
            results = [self._ask(agent, index, tally) for index in range(self._problems.size or 0)]
        finally:
            self._problems.close()
        return QAReport.of(tally.reports()[0], results)

    def _ask(self, agent: Any, index: int, tally: Tally) -> QAResult:
        problems = self._problems
        (episode,) = problems.begin([problems.start(index=index)])
        observation = episode.observation
        try:
            reply = _reply(agent, observation)
        except Exception as fault:
            error = f"the agent raised {shown(fault, 500)}"
        else:
            problems.step([episode], [reply])
            error = episode.observation["last_action_error"]
        trajectory = episode.close()
        score = grade(trajectory)
        tally.add(score)
        return QAResult.of(trajectory, score, error)


def run_automated_grading(agent: Any, difficulty: str | None = None, **settings: Any) -> QAReport:
    """`QAGrader(difficulty, **settings).grade(agent)`."""
    return QAGrader(difficulty, **settings).grade(agent)


def _reply(agent: Any, observation: View) -> object:
    reply = (agent() if isinstance(agent, type) else agent).select_action(observation)
    if inspect.iscoroutine(reply):
        from qagym.client.sync import wait  # its loop lasts between questions, and works inside a notebook's

        return wait(reply)
    return reply

"""How often a way of marking answers, by rules or by a judge, agrees with people."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from agent_runner.statistics import Scores
from agent_runner.terminal import say
from qagym.datasets.faults import faults_of
from qagym.datasets.notes import Notes
from qagym.datasets.questions.judged import JudgedAnswer, read_judged
from qagym.errors import DatasetError, InvalidInput, TooLarge
from qagym.tasks import Episode, all_tasks, get_task, to_action
from qagym.tasks.data import TRIVIA_QA, Question, QuestionSet
from qagym.tasks.start import make_start


class Agreement(NamedTuple):
    answers: int
    agrees: float | None
    ci95: list[float] | None
    credits_wrong: float | None  # of the answers that people judged wrong
    refuses_right: float | None  # of those that they judged right
    systems: dict[str, tuple[float, float]]  # the share of each one's answers that is credited, and that people credit


def load_judged(path: Path) -> list[JudgedAnswer]:
    notes = Notes()
    with faults_of(path, DatasetError):
        answers = read_judged(path, notes)
    if notes:
        say(f"Warning: {path}: {notes}.")
    return answers


def played(answer: JudgedAnswer, partial: str | None = None, rules_version: int | None = None) -> Episode:
    """An episode with that reply, of the first task that takes bare questions."""
    dataset = QuestionSet((Question("", answer.question, "", answer.answers),), TRIVIA_QA)
    task = get_task(next(name for name, task in all_tasks().items() if task.accepts(dataset)), rules_version)
    try:
        episode = Episode.start(task, make_start(task.name, partial=partial), dataset)
    except (InvalidInput, TooLarge) as error:
        raise DatasetError(f"{answer.place}: {error}") from None
    episode.step(to_action(task, answer.response))
    return episode


def agreement_of(marked: Iterable[tuple[JudgedAnswer, bool | None]]) -> Agreement:
    """Each answer comes with whether it was credited. None is no verdict, which agrees with nobody."""
    scores = Scores()
    agreed: list[bool] = []
    errors: dict[bool, list[bool]] = {True: [], False: []}
    systems: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    for answer, credited in marked:
        agreed.append(credited == answer.right)
        scores.add(answer.question, float(agreed[-1]))  # answers to one question are one piece of evidence
        errors[answer.right].append(bool(credited) != answer.right)
        systems[answer.system].append((bool(credited), answer.right))
    shares = {
        name: (fmean(ours for ours, _ in seen), fmean(people for _, people in seen)) for name, seen in systems.items()
    }
    interval = scores.problems().interval()
    return Agreement(len(agreed), _share(agreed), interval, _share(errors[False]), _share(errors[True]), shares)


def _share(marks: list[bool]) -> float | None:
    return fmean(marks) if marks else None

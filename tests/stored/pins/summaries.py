"""Pass marks and letter grades, a hundredth apart and just under each."""

from itertools import product

from qagym.tasks import Tally, grade
from qagym.v1.grader_pb2 import Score
from tests.stored.pins import questions, scenes, searches
from tests.stored.pins.records import Dice, reported, start, step

MARKS = [max(0.0, hundredths / 100 - under) for hundredths in range(101) for under in (0, 1e-9)]


def summary(scores):
    tally = Tally()
    for score in scores:
        tally.add(score)
    return [reported(report) for report in tally.reports()]


def marks(version):
    for name, mark in product(scenes.TASKS, MARKS):
        yield summary([Score(task=name, rules_version=version, score=mark, metrics={"recall": 1 - mark})])
    for name, mark in product(questions.TASKS, MARKS):
        for accuracy, partial in ((mark, mark), (mark / 2, mark)):
            metrics = {"accuracy": accuracy, "partial_accuracy": partial}
            yield summary([Score(task=name, rules_version=version, score=1 - mark, metrics=metrics)])


def runs(version):
    """Means over played episodes of all tasks at once, by agents of rising skill."""
    dice = Dice("runs")
    for skill in range(11):
        scores = []
        for name, index in product((*scenes.TASKS, *questions.TASKS), range(7)):
            episode = start(name, version, seed=skill, index=index)
            problem = episode.trajectory.problem
            if name in scenes.TASKS:
                replies = [
                    r for r in scenes.mending(episode.view(), problem.annotation.truth) if dice.draw() < skill / 10
                ]
            else:
                answer = problem.text_qa.answers[0]
                replies = [answer if dice.draw() < skill / 10 else dice.pick((f"It is {answer}.", "no idea"))]
            for reply in replies[: episode.max_steps]:
                step(episode, reply)
            scores.append(grade(episode.trajectory))
        yield summary(scores)


def photo_marks(version):
    for before, mark in product((0.5, 1.0), MARKS):
        metrics = {"initial_quality": before, "final_quality": mark, "gain": mark - before, "gap": 1 - before}
        yield summary([Score(task="photo_review", rules_version=version, score=0.5, metrics=metrics)])


def search_runs(version):
    dice = Dice("search runs")
    scores = []
    for index in range(50):
        searches.played(dice, episode := start("search_qa", version, index=index, settings={"passages": 100}))
        scores.append(grade(episode.trajectory))
    yield from (summary(scores[first : first + 5]) for first in range(46))


GROUPS = {"summaries/marks": marks, "summaries/runs": runs}
FROM_2 = {"summaries/photos": photo_marks, "summaries/searches": search_runs}

import copy
import json
import pickle

import pytest

from qagym.errors import InvalidInput
from qagym.tasks.text_qa.questions import EASY
from tests import needs
from text_qa_env import QAGrader, run_automated_grading


class Knows:
    """Answers the first `exact` easy questions exactly, and the next `partial` in a sentence."""

    def __init__(self, exact=15, partial=0):
        self.exact, self.partial = exact, partial

    def select_action(self, observation):
        number = observation["question_id"]
        answer = EASY[number].answers[0]
        return answer if number < self.exact else f"It is {answer}" if number < self.exact + self.partial else "?"


@pytest.mark.parametrize(
    ("exact", "partial", "passed", "grade"),
    [(15, 0, True, "A+"), (11, 0, True, "B"), (10, 2, False, "C"), (2, 11, True, "F"), (0, 0, False, "F")],
)
def test_the_report_has_the_verdict_the_accuracies_and_each_question(exact, partial, passed, grade):
    report = run_automated_grading(Knows(exact, partial), difficulty="easy")
    assert (report.passed, report["grade"], report.questions) == (passed, grade, 15)
    assert (report.accuracy, report["partial_accuracy"]) == (exact / 15, (exact + partial) / 15)
    assert [result.question for result in report.results] == [question.question for question in EASY]
    assert [result["correct"] for result in report.results] == [number < exact for number in range(15)]
    assert ("PASS" in str(report)) == passed


def test_an_agent_that_raises_or_replies_with_nothing_loses_that_question_only():
    class Shaky(Knows):
        def select_action(self, observation):
            if observation["question_id"] == 3:
                raise KeyError("lost")
            return None if observation["question_id"] == 5 else super().select_action(observation)

    report = run_automated_grading(Shaky())
    assert (report.accuracy, report.errors) == (13 / 15, 2)
    assert (report.results[3].answer, report.results[3].error) == (None, "the agent raised KeyError('lost')")
    assert "the answer is None" in report.results[5].error
    assert "KeyError" in str(report)


async def test_an_async_agent_and_a_class_work_even_inside_a_running_loop():
    class Async(Knows):
        async def select_action(self, observation):
            return super().select_action(observation)

    assert run_automated_grading(Async).accuracy == 1


def test_a_grader_can_be_used_again(env_address):
    grader = QAGrader("easy", address=env_address)
    assert [grader.grade(Knows(exact)).accuracy for exact in (3, 15)] == [0.2, 1]


def test_something_that_is_no_agent_is_refused():
    with pytest.raises(InvalidInput, match="select_action"):
        run_automated_grading("easy")


def test_the_report_exports_whole(tmp_path):
    report = run_automated_grading(Knows(7, 2))
    path = tmp_path / "new" / "report.json"
    assert json.loads(report.to_json(path)) == json.loads(path.read_text()) == json.loads(json.dumps(report)) == report
    assert pickle.loads(pickle.dumps(report)).results[0].answer == copy.deepcopy(report).results[0].answer == "Oslo"
    with pytest.raises(AttributeError, match="accuracy"):
        _ = report.acuracy


@pytest.mark.long
def test_a_published_models_answers_get_the_official_figures():
    answers = json.loads(needs.shared_data("squad/v1.1-bert.answers.json").read_bytes())
    path = needs.shared_data("squad/dev-v1.1.json")
    articles = json.loads(path.read_bytes())["data"]
    ids = [qa["id"] for article in articles for paragraph in article["paragraphs"] for qa in paragraph["qas"]]

    class Bert:
        def select_action(self, observation):
            return answers[ids[observation["question_id"]]]

    report = run_automated_grading(Bert(), "external", external_dataset=path)
    assert (report.exact_match, report.f1) == pytest.approx((86.20624408703878, 92.19557978351145))

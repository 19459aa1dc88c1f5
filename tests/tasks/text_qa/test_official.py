"""The official metrics give what each data set's own scorer gives."""

import json

import pytest

from qagym.datasets import load
from qagym.tasks import Episode, get_task, grade, to_action
from qagym.tasks.start import make_start
from qagym.tasks.text_qa.official import official_scores
from qagym.v1.text_qa_pb2 import OFFICIAL_METRIC_SQUAD_V1, OFFICIAL_METRIC_SQUAD_V2, OFFICIAL_METRIC_TRIVIA_QA
from tests import needs


@pytest.mark.parametrize("name", ["v1.1-bert", "v1.1-logreg", "v2.0-sample"])
@pytest.mark.long
def test_published_answers_get_the_official_scores_on_every_question(name):
    task, dataset = get_task("text_qa"), load(needs.shared_data(f"squad/dev-{name[:4]}.json"))
    answers, expected = (
        json.loads(needs.shared_data(f"squad/{name}.{kind}.json").read_bytes()) for kind in ("answers", "expected")
    )
    assert expected["per_question_em_f1"].keys() <= {question.source_id for question in dataset.questions}
    for index, question in enumerate(dataset.questions):
        episode = Episode.start(task, make_start(task.name, index=index), dataset)
        if question.source_id in answers:
            episode.step(to_action(task, answers[question.source_id]))
        metrics = grade(episode.trajectory).metrics
        exact, f1 = expected["per_question_em_f1"].get(question.source_id, (0, 0))
        assert metrics["exact_match"] == 100 * exact, question
        assert abs(metrics["f1"] - 100 * f1) < 1e-4, question


@pytest.mark.parametrize(
    ("metric", "reply", "answers", "scores"),
    [
        (OFFICIAL_METRIC_SQUAD_V1, "314", ["3.14"], (1, 1)),
        (OFFICIAL_METRIC_SQUAD_V1, "well known", ["well-known"], (0, 0)),
        (OFFICIAL_METRIC_SQUAD_V1, "it’s", ["it's"], (0, 0)),
        (OFFICIAL_METRIC_SQUAD_V1, "", [".", "Oslo"], (1, 0)),
        (OFFICIAL_METRIC_SQUAD_V2, "", [".", "Oslo"], (0, 0)),
        (OFFICIAL_METRIC_SQUAD_V2, "the", [], (1, 1)),
        (OFFICIAL_METRIC_TRIVIA_QA, "314", ["3.14"], (0, 0)),
        (OFFICIAL_METRIC_TRIVIA_QA, "well known", ["well_known"], (1, 1)),
        (OFFICIAL_METRIC_TRIVIA_QA, "it’s", ["it's"], (1, 1)),
        (OFFICIAL_METRIC_TRIVIA_QA, "the A-Team van", ["Bergen", "Team"], (0, 2 / 3)),
    ],
)
def test_each_scorer_keeps_its_quirks(metric, reply, answers, scores):
    assert official_scores(metric, reply, answers) == pytest.approx(scores)

"""`pytest -s` prints the coverage of samples of SQuAD."""

import json
from collections import Counter

import numpy as np
import pytest

from agent_runner.runs.plan import Plan
from agent_runner.statistics import interval
from qagym.datasets import load
from qagym.errors import InvalidInput
from qagym.tasks import Episode, get_task, to_action
from qagym.tasks.seeds import sample
from qagym.tasks.start import make_start
from tests import needs
from tests.agent_runner.command import lines_of, qagym, results_of


def test_a_sample_is_the_same_for_ever_and_a_larger_one_begins_with_it():
    assert sample(10_570, 5, 0) == [8925, 8011, 4446, 2738, 5406]
    for seed in range(50):
        whole = sample(40, 40, seed)
        assert sorted(whole) == list(range(40)) and sample(40, seed % 40, seed) == whole[: seed % 40]


def test_every_pair_of_problems_is_as_likely_as_any_other():
    counts = Counter(tuple(sample(5, 2, seed)) for seed in range(10_000))
    assert len(counts) == 20 and all(420 < count < 580 for count in counts.values())


def test_a_stored_line_that_is_not_of_the_sample_is_refused():
    settings = {"tasks": ["t"], "episodes": {"t": 3}, "repeats": 2, "seed": 0, "sampled_from": {"t": 100}}
    plan = Plan(settings)
    assert [plan.position(plan.key(at).fields()) for at in range(6)] == list(range(6))
    with pytest.raises(InvalidInput, match="not in this run's sample"):
        plan.position({"task": "t", "index": 0, "repeat": 0})
    with pytest.raises(InvalidInput, match="sampled_from"):
        Plan(settings | {"sampled_from": {"t": 2}})


def test_a_run_plays_its_sample_in_shards_too_and_resumes_only_as_that_sample(services, tmp_path):
    flags = ("text_qa", "fix_bboxes", "--sample", 7, "--seed", 4, *services)
    assert "Warning" not in qagym("run", *flags, "--out", tmp_path / "whole").stderr
    lines = lines_of(tmp_path / "whole")
    asked = [line["trajectory"]["problem"]["text_qa"]["question_id"] for line in lines[:7]]
    assert [line["index"] for line in lines] == [*asked, *range(7)] and asked == sample(33, 7, 4)
    for shard in (0, 1):
        qagym("run", *flags, "--shard", f"{shard}/2", "--out", tmp_path / "parts" / str(shard))
    qagym("merge", tmp_path / "parts", "--out", tmp_path / "merged")
    assert results_of(tmp_path / "merged") == results_of(tmp_path / "whole")
    first = ("text_qa", "fix_bboxes", "--episodes", 7, "--seed", 4, *services, "--out", tmp_path / "whole")
    assert "sampled_from" in qagym("run", *first, code=2).stderr


@pytest.mark.long
def test_the_intervals_of_samples_of_squad_hold_the_whole_set_s_score():
    questions, task = load(needs.shared_data("squad/dev-v1.1.json")), get_task("text_qa")
    for name in ("bert", "logreg"):
        answers, scores = json.loads(needs.shared_data(f"squad/v1.1-{name}.answers.json").read_text()), []
        for index, question in enumerate(questions.questions):
            episode = Episode.start(task, make_start("text_qa", index=index), questions)
            episode.step(to_action(task, answers.get(question.source_id, "")))
            scores.append(episode.score)
        whole, scores = np.mean(scores), np.array(scores)
        bounds = [interval(scores[sample(len(scores), 400, seed)]) for seed in range(200)]
        held, (low, high) = np.mean([low <= whole <= high for low, high in bounds]), interval(scores[:500])
        print(f"\n{name}: {whole:.3f}, held by {held:.1%}; the first 500 give {low:.3f} to {high:.3f}", end="")
        assert 0.92 <= held <= 0.99 and not low <= whole <= high

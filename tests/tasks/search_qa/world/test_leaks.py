"""A classifier learns on some worlds and is tried on others. A planted leak shows that it would tell."""

import zlib
from functools import cache
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from scipy import optimize, sparse, special, stats

from qagym.tasks.search_qa.world import ask, make_world

WORLDS = 16
EACH = 400  # questions of a world
CHANCE = 0.53  # the most area under the ROC curve that passes for it
LEAK = 0.2  # the share of the positives that a planted leak marks
_COLUMNS = 2**15


def pieces(text):
    marked = f"^{text}$"
    grams = [marked[at : at + size] for size in (1, 2, 3) for at in range(len(marked) - size + 1)]
    return [*grams, f"{len(text)} long"]


def lengths(text):
    counts = {"characters": len(text) // 15, "words": len(text.split()) // 3, "sentences": text.count(".")}
    return [f"{count} {unit}" for unit, count in counts.items()]


def wording(text):
    words = text.split()
    return [*words, *map(" ".join, pairwise(words)), *lengths(text)]


@cache
def examples():
    """For each world: passages with whether they support a question, and questions with whether they have no answer."""
    worlds = []
    for number in range(WORLDS):
        world, chance = make_world(number, False, 2000), Random(number)
        by_id = {passage.id: passage for passage in world.passages}
        asked = [ask(world, chance.random, 1 + at % 6, chance.random() < 0.5) for at in range(EACH)]
        supporting = [by_id[chance.choice(question.supporting)] for question in asked if question.supporting]
        others = chance.sample(world.passages, len(supporting))
        passages = [(passage, True) for passage in supporting] + [(passage, False) for passage in others]
        worlds.append({"passages": passages, "questions": [(one.question, not one.answers) for one in asked]})
    return worlds


def area_under_curve(halves):
    """Of a logistic regression that is fitted to the first half, on the second."""
    (x, y), (tried, truth) = ((matrix([row for row, _ in half]), np.array([y for _, y in half])) for half in halves)

    def loss(weights):
        odds = x @ weights
        cost = np.logaddexp(0, odds).sum() - (y * odds).sum() + 5 * (weights * weights).sum()
        return cost, x.T @ (special.expit(odds) - y) + 10 * weights

    weights = optimize.minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 30}).x
    scores = tried @ weights
    return stats.mannwhitneyu(scores[truth], scores[~truth]).statistic / truth.sum() / (~truth).sum()


def matrix(rows):
    columns = [zlib.crc32(feature.encode()) % _COLUMNS for row in rows for feature in row]
    return sparse.csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])), (len(rows), _COLUMNS))


CLUES = {
    "id": ("passages", lambda passage: passage.id, pieces, lambda text: text[:-2] + "00"),
    "length": ("passages", lambda passage: passage.text, lengths, lambda text: text + " And so on." * 10),
    "title": ("passages", lambda passage: passage.title, pieces, lambda text: text + "s"),
    "wording": ("questions", str, wording, lambda text: "Tell me: " + text),
}


def told_by(clue, leak=0.0):
    source, read, features, plant = CLUES[clue]
    chance, worlds = Random(0), examples()
    return area_under_curve(
        [
            (features(plant(read(item)) if label and chance.random() < leak else read(item)), label)
            for world in half
            for item, label in world[source]
        ]
        for half in (worlds[::2], worlds[1::2])
    )


@pytest.mark.parametrize("clue", CLUES)
@pytest.mark.long
def test_a_classifier_does_no_better_than_chance_until_a_leak_is_planted(clue):
    plain, planted = told_by(clue), told_by(clue, LEAK)
    print(f"{clue}: {plain:.3f}, and {planted:.3f} with a leak")
    assert 1 - CHANCE < plain < CHANCE < planted

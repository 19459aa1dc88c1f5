"""Q-learning on text QA: learns which span of a context to answer with, from rewards alone.

An action is a candidate span. Q(question, span) is linear in features that hold no particular word, so what is
learned carries over to new questions. An episode has one step, which makes the Q-learning target just its reward.
"""

import argparse
import random
import re
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from text_qa_env import TextQAEnv

Vector = NDArray[np.float64]

FEATURES = 8
LEARNING_RATE = 0.03
REPLAYS = 16  # remembered episodes that are learned from again after each new one
COPULAS = {"is", "was", "are", "were", "called", "as"}
SMALL_WORDS = COPULAS | set(
    re.findall(
        r"\w+",
        "a about after an and at be but by did do does for from had has have he her his how in into it its not of "
        "on or she so than that the their there these they this to what when where which while who whose with",
    )
)
NUMBER = re.compile(r"\d.*|one|two|three|four|five|six|seven|eight|nine|ten")
WANTS_NUMBER = re.compile(r"how (many|much|long)|^when|year|date|temperature")


class QAgent:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.weights: Vector = np.zeros(FEATURES)
        self.memory: list[tuple[Vector, float]] = []

    def best(self, spans: dict[str, Vector]) -> list[str]:
        """The spans that tie for the highest Q. Before training, that is all of them."""
        values = {span: float(self.weights @ features) for span, features in spans.items()}
        highest = max(values.values())
        return [span for span, value in values.items() if value == highest]

    def select_action(self, observation: dict[str, Any]) -> str:
        return self.random.choice(self.best(candidates(observation)))

    def learn(self, features: Vector, reward: float) -> None:
        self.memory.append((features, reward))
        for seen, paid in [self.memory[-1], *self.random.choices(self.memory, k=REPLAYS)]:
            self.weights += LEARNING_RATE * (paid - self.weights @ seen) * seen


@dataclass
class Training:
    agent: QAgent
    rewards: list[float]  # of each training episode
    trained_on: list[int]  # question ids
    held_out: list[int]
    before: float  # mean reward on the held-out questions
    after: float


def train_simple_agent(episodes: int = 100, difficulty: str = "easy", seed: int = 0) -> Training:
    """Trains on two thirds of a difficulty's questions, and measures on every other built-in question."""
    env, everything = TextQAEnv(difficulty, partial="strict"), TextQAEnv("all", partial="strict")
    trained_on = [number for place, number in enumerate(question_ids(env)) if place % 3 != 2]
    held_out = [number for number in question_ids(everything) if number not in trained_on]
    agent = QAgent(seed)
    before = mean_reward(agent, everything, held_out)

    rewards: list[float] = []
    observation, _ = env.reset(seed=seed)
    while len(rewards) < episodes:
        if observation["question_id"] in trained_on:
            spans = candidates(observation)
            exploring = agent.random.random() < max(0.1, 1 - len(rewards) / (0.7 * episodes))
            span = agent.random.choice(list(spans) if exploring else agent.best(spans))
            rewards.append(env.step(span)[1])
            agent.learn(spans[span], rewards[-1])
        observation, _ = env.reset()
    return Training(agent, rewards, trained_on, held_out, before, mean_reward(agent, everything, held_out))


def question_ids(env: TextQAEnv) -> list[int]:
    """Resets repeat no question until all have been asked."""
    seen: set[int] = set()
    while (number := env.reset()[0]["question_id"]) not in seen:
        seen.add(number)
    return sorted(seen)


def mean_reward(agent: QAgent, env: TextQAEnv, indexes: list[int]) -> float:
    """What greedy play earns. Spans that tie are averaged, so luck has no part in it."""

    def reward(index: int, span: str) -> float:
        env.reset(options={"index": index})
        return env.step(span)[1]

    best = {index: agent.best(candidates(env.reset(options={"index": index})[0])) for index in indexes}
    return fmean(fmean(reward(index, span) for span in spans) for index, spans in best.items())


def candidates(observation: dict[str, Any]) -> dict[str, Vector]:
    """Each run of names, of numbers or of other new words in the context, with its features."""
    question = observation["question"].lower()
    asked = {stem(word) for word in re.findall(r"\w+", question) if word not in SMALL_WORDS}

    def kind(word: str) -> str | None:
        if not word[0].isalnum() or word.lower() in SMALL_WORDS or stem(word) in asked:
            return None
        return "number" if NUMBER.fullmatch(word.lower()) else "name" if word[0].isupper() else "word"

    sentences = [re.findall(r"\w+|\S", text) for text in re.split(r"(?<=[.!?]) ", observation["context"])]
    overlaps = [len(asked & set(map(stem, words))) for words in sentences]
    spans: dict[str, Vector] = {}
    for overlap, words in sorted(zip(overlaps, sentences, strict=True)):  # a repeated span keeps its best sentence
        cues = [at for at, word in enumerate(words) if stem(word) in asked]
        for span_kind, run in groupby(range(len(words)), key=lambda at: kind(words[at])):
            if span_kind:
                places = list(run)
                gap = min((abs(cue - at) for cue in cues for at in places), default=np.inf)
                fits = span_kind == ("number" if WANTS_NUMBER.search(question) else "name")
                in_best = overlap == max(overlaps)
                after_copula = not COPULAS.isdisjoint(words[max(0, places[0] - 2) : places[0]])
                features = [1, in_best, overlap / max(1, len(asked)), 1 / gap, fits, fits * in_best, fits / gap]
                spans[" ".join(words[at] for at in places)] = np.array([*features, after_copula * in_best], float)
    return spans or {"": np.zeros(FEATURES)}


def stem(word: str) -> str:
    return word.lower().removesuffix("s")[:6]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--difficulty", default="easy", choices=["easy", "medium", "hard", "all"])
    parser.add_argument("--seed", type=int, default=0)
    training = train_simple_agent(**vars(parser.parse_args()))
    for first in range(0, len(training.rewards), 20):
        block = training.rewards[first : first + 20]
        print(f"episodes {first + 1}-{first + len(block)}: mean reward {fmean(block):+.2f}")
    print(
        f"Trained on {len(training.trained_on)} questions. On {len(training.held_out)} others, "
        f"the mean reward went from {training.before:+.2f} to {training.after:+.2f}."
    )

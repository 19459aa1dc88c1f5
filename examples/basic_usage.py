"""Plays a question and an annotation review. Give HOST:PORT to play them at an env service instead of in process."""

import sys

import gymnasium

import qagym.gym
from qagym.tasks import get_task
from text_qa_env import TextQAEnv


def answer_a_question(address: str | None) -> None:
    with TextQAEnv(difficulty="easy", address=address) as env:
        for answer in ("Oslo", "The capital is Oslo.", "Bergen", None):
            observation, _ = env.reset(options={"index": 0})
            _, reward, _, _, info = env.step(answer)
            print(f"{observation['question']} {answer!r}: reward {reward}, correct {info['correct']}")


def review_annotations(address: str | None) -> None:
    agent = get_task("fix_bboxes").policies().baseline()
    with gymnasium.make(qagym.gym.env_id("fix_bboxes"), address=address) as env:
        observation, info = env.reset(seed=1)
        print(f"\n{env.render()}\n")
        while "score" not in info:
            action = agent.select_action(observation)
            observation, reward, _, _, info = env.step(action)
            print(f"{reward:+.3f} {action}")
        print(f"score {info['score']:.3f}")


if __name__ == "__main__":
    address = sys.argv[1] if sys.argv[1:] else None
    answer_a_question(address)
    review_annotations(address)

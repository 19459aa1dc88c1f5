"""Decides whether a reply is an exact match, a partial match or a miss."""

from enum import Enum

from qagym.tasks.text_qa.official import official_scores
from qagym.v1.text_qa_pb2 import OFFICIAL_METRIC_SQUAD_V2, TextQaProblem


class Match(Enum):
    EXACT = 1.0
    PARTIAL = 0.5
    MISS = 0.0


def abstains(problem: TextQaProblem, reply: str) -> bool:
    return problem.metric == OFFICIAL_METRIC_SQUAD_V2 and reply.strip().lower() in ("", "unanswerable")


def match(problem: TextQaProblem, reply: str) -> Match:
    if not problem.answers:
        return Match.EXACT if abstains(problem, reply) else Match.MISS
    exact, f1 = official_scores(problem.metric, reply, problem.answers)
    return Match.EXACT if exact and reply.strip() else Match.PARTIAL if f1 >= 0.5 else Match.MISS

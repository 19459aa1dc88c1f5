"""The exact match and F1 of each data set's own scorer, quirks included. They never affect the reward."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from qagym.v1.text_qa_pb2 import OFFICIAL_METRIC_SQUAD_V2, OFFICIAL_METRIC_TRIVIA_QA

_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_SQUAD_PUNCTUATION = str.maketrans("", "", string.punctuation)
_TRIVIA_QA_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation + "‘’´", " "))


def official_scores(metric: int, reply: str, answers: Sequence[str]) -> tuple[float, float]:
    """Exact match and F1, each in 0..1 and each against the answer that suits it best."""
    punctuation = _TRIVIA_QA_PUNCTUATION if metric == OFFICIAL_METRIC_TRIVIA_QA else _SQUAD_PUNCTUATION
    given, *accepted = (_ARTICLES.sub(" ", text.lower().translate(punctuation)).split() for text in (reply, *answers))
    if metric == OFFICIAL_METRIC_SQUAD_V2:
        # v2.0 drops answers such as "." that normalise to nothing. v1.1 gives an empty reply EM 1 and F1 0 on them.
        accepted = [words for words in accepted if words]
        if not accepted:
            return (0.0, 0.0) if given else (1.0, 1.0)
    counts = Counter(given)
    return float(given in accepted), max(_f1(counts, len(given), words) for words in accepted)


def _f1(counts: Counter[str], length: int, accepted: list[str]) -> float:
    shared = (Counter(accepted) & counts).total()
    if not shared:
        return 0.0
    precision, recall = shared / length, shared / len(accepted)
    return 2 * precision * recall / (precision + recall)

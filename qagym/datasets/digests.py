"""A data set's identity: a hash of its content as loaded, so no trace of the file's name, format or encoding."""

import hashlib
import json

from qagym.tasks.data import Dataset, QuestionSet


def digest(dataset: Dataset) -> str:
    """32 hexadecimal digits. Equal digests give equal problems."""
    total = hashlib.sha256()
    if not isinstance(dataset, QuestionSet):
        total.update(json.dumps(["scenes", dataset.class_groups, dataset.scenes]).encode())
        return total.hexdigest()[:32]
    total.update(b"questions %d" % dataset.metric)
    context, context_hash = None, b""
    for question in dataset.questions:
        if question.context != context:  # neighbours often share a passage
            context, context_hash = question.context, hashlib.sha256(_bytes(question.context)).digest()
        # UTF-8 never holds the bytes FE and FF, so no text can pass for a separator.
        texts = map(_bytes, (question.source_id, question.question, *question.answers))
        total.update(b"\xfe" + context_hash + b"\xff".join(texts))
    return total.hexdigest()[:32]


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")

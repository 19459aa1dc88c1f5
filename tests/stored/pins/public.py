"""The public data sets under ../shared/data. Only digests of them are stored."""

import json
from functools import partial

from qagym.datasets import digest
from qagym.tasks import get_task
from qagym.v1 import text_qa_pb2 as pb
from tests.needs import shared_data
from tests.stored.pins.questions import RULES, answered, verdict
from tests.stored.pins.records import Dice, posed, quietly_load, start
from tests.stored.pins.replies import any_reply
from tests.stored.pins.scenes import imported_play, photo_play
from tests.stored.pins.searches import listed_play

# A source, how many of its questions are played, and a published model's answers to them.
QUESTIONS = (
    ("squad/dev-v1.1.json", 600, "squad/v1.1-logreg.answers.json"),
    ("squad/dev-v2.0.json", 400, "squad/v2.0-sample.answers.json"),
    ("squad/xquad.de.json", 300, None),
    ("squad/xquad.zh.json", 300, None),
    ("triviaqa/sample?config=wikipedia&split=train", 30, None),
    ("triviaqa/sample?config=web&split=train", 30, None),
    ("triviaqa/sample?config=web.nocontext&split=dev", 30, None),
    *((f"messy/{name}.csv", 30, None) for name in ("clean", "excel-semicolons-cp1252", "title-row-bom")),
)
JUDGED = (
    ("triviaqa/judged-answers.jsonl", "response", pb.OFFICIAL_METRIC_TRIVIA_QA),
    ("nq/judged-answers.jsonl", "response", pb.OFFICIAL_METRIC_SQUAD_V1),
    ("messy/replies.jsonl", "reply", pb.OFFICIAL_METRIC_SQUAD_V2),
)
BOXES = (
    *(
        f"boxes/{name}.json"
        for name in ("coco-val2017-79", "lvis-val-100", "roboflow-chess", "label-studio", "cvat-voc100")
    ),
    "messy/odd-boxes.json",
)


def loaded(source):
    path, mark, settings = source.partition("?")
    return quietly_load(f"{shared_data(path)}{mark}{settings}")


def questions(source, count, answers_file, version):
    dataset, dice = loaded(source), Dice(source)
    published = json.loads(shared_data(answers_file).read_bytes()) if answers_file else {}
    size = get_task("text_qa", version).size(dataset)
    yield [digest(dataset), size]
    for number in range(count):
        for rule in RULES:
            begin = partial(start, "text_qa", version, dataset, index=number * size // count, partial=rule)
            episode = begin()
            problem = episode.trajectory.problem
            record = [posed(episode), answered(episode, any_reply(dice, problem.text_qa))]
            if problem.source_id in published:
                record.append(answered(begin(), published[problem.source_id]))
            yield record


def judged(name, column, metric, version):
    """The long files are sampled, and more thinly for the strict rule, which refuses most of their replies."""
    dice = Dice(name)
    for row in map(json.loads, shared_data(name).read_bytes().splitlines()):
        fields = {field: row.get(field) for field in ("question", "context", "answers")}
        for rule, share in (("lenient", 0.5), ("strict", 0.1)):
            if column == "reply" or dice.draw() < share:
                yield verdict(version, row[column], rule, metric=metric, **fields)


def boxes(source, version):
    return imported_play(loaded(source), version)


def corrected_photos(version):
    return photo_play(loaded(f"photos/blood-voc?reference={shared_data('photos/blood-yolo')}"), version, rates=(0.3,))


GROUPS = {
    **{f"public/{row[0]}": partial(questions, *row) for row in QUESTIONS},
    **{f"public/{row[0]}": partial(judged, *row) for row in JUDGED},
    **{f"public/{source}": partial(boxes, source) for source in BOXES},
}
FROM_2 = {
    "public/photos/coco": lambda version: photo_play(loaded("photos/coco/instances.json"), version),
    "public/photos/blood": corrected_photos,
    "public/multihop/hotpotqa-60.json": lambda version: listed_play(loaded("multihop/hotpotqa-60.json"), version),
}

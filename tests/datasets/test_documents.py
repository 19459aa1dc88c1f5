import copy
import gzip
import json
import random

import pytest

from qagym.datasets import digest, load
from qagym.errors import DatasetError
from qagym.v1 import text_qa_pb2 as pb
from tests import needs
from tests.datasets.stand_in_hub import squad_row, trivia_row

ROWS = [
    {"id": 7, "question": "Who?", "context": "Zoë did.", "answer": "Zoë"},
    {"ID": "b", "Question": "Why?", "answers": ["So", "Thus"]},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
ANSWERED = {"id": "a", "question": "Who?", "answers": [{"text": "Ada", "answer_start": 0}]}
EMPTY = {"id": "b", "question": "Why?", "answers": []}


def squad(*qas, **top):
    return {**top, "data": [{"paragraphs": [{"context": "Ada did.", "qas": list(qas)}]}]}


@pytest.mark.parametrize(
    ("name", "size", "unanswerable", "metric"),
    [
        ("dev-v1.1.json", 10_570, 0, pb.OFFICIAL_METRIC_SQUAD_V1),
        ("dev-v2.0.json", 11_873, 5_945, pb.OFFICIAL_METRIC_SQUAD_V2),
        ("xquad.de.json", 1_190, 0, pb.OFFICIAL_METRIC_SQUAD_V1),
        ("xquad.zh.json", 1_190, 0, pb.OFFICIAL_METRIC_SQUAD_V1),
    ],
)
def test_the_official_files_load_whole_and_silently(warnings, name, size, unanswerable, metric):
    dataset = load(needs.shared_data(f"squad/{name}"), warnings.append)
    assert (len(dataset.questions), dataset.metric, warnings) == (size, metric, [])
    assert sum(not question.answers for question in dataset.questions) == unanswerable


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        LINES.encode("cp1252"),
        gzip.compress(LINES.encode()),
        f"```jsonl\n{LINES}```",
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        json.dumps(ROWS),
        json.dumps([*ROWS, None, {}], indent=1),
        json.dumps({"name": "Quiz", "questions": ROWS}),
    ],
)
@pytest.mark.parametrize("name", ["quiz.jsonl", "quiz.txt"])
def test_rows_read_the_same_in_any_json_form(read, content, name):
    assert read(content, name).questions == (("7", "Who?", "Zoë did.", ("Zoë",)), ("b", "Why?", "", ("So", "Thus")))


def test_numbers_keep_the_text_that_was_written(read):
    [question] = read('{"id": 12345678901234567890, "question": "Which?", "answers": [1.10, 1e3, -0, true]}').questions
    assert question == ("12345678901234567890", "Which?", "", ("1.10", "1e3", "-0", "true"))


def test_nuls_and_lone_surrogates_are_cleaned_and_counted(read, warnings):
    [question] = read([{"question": "Who\ud83d?", "answer": "Ada\0"}]).questions
    assert question == ("0", "Who\ufffd?", "", ("Ada",))
    assert "texts cleaned of a NUL or half a character: 2 (line 2, [0])" in warnings[0]


@pytest.mark.parametrize(
    ("document", "metric"),
    [
        (squad(ANSWERED, version="1.2"), pb.OFFICIAL_METRIC_SQUAD_V1),
        (squad(ANSWERED, EMPTY, version="v2.0"), pb.OFFICIAL_METRIC_SQUAD_V2),
        (squad(ANSWERED, version=2), pb.OFFICIAL_METRIC_SQUAD_V2),
        (squad(ANSWERED, EMPTY | {"is_impossible": True}), pb.OFFICIAL_METRIC_SQUAD_V2),
        ([squad_row("a", "Who?", "Ada.", ["Ada"]), squad_row("b", "Why?", "Ada.", [])], pb.OFFICIAL_METRIC_SQUAD_V2),
        ([trivia_row("a", "Who?", ["Ada"])], pb.OFFICIAL_METRIC_TRIVIA_QA),
    ],
)
def test_the_whole_file_decides_the_metric_even_under_a_cap(read, document, metric):
    dataset = read(document, "", "?max_questions=1")
    assert (len(dataset.questions), dataset.metric) == (1, metric)


def test_a_repeated_context_is_held_once(read):
    first, _, third = read([{"question": "Who?", "context": text * 50, "answer": "a"} for text in "aba"]).questions
    assert first.context is third.context


def test_the_digest_follows_the_content_alone(read):
    base = digest(read([{"question": "ab", "context": "c", "answers": ["d", "e"]}]))
    assert base == digest(read('question;context;answers\nab;c;["d", "e"]'.encode("utf-16"), "other.csv"))
    others = [
        {"question": "a", "context": "bc", "answers": ["d", "e"]},
        {"question": "ab", "context": "c", "answers": ["de"]},
        {"question": "ab", "context": "c", "answers": ["d", "e"], "id": "x"},
        {"question": "ab", "context": "c", "answers": ["d", "e"], "is_impossible": False},
    ]
    assert len({base, *(digest(read([row])) for row in others)}) == 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (squad(ANSWERED, EMPTY, version="1.1"), "line 19, data[0].paragraphs[0].qas[1]: the answer is empty"),
        (squad(ANSWERED, EMPTY | {"is_impossible": False}), "qas[1]: the answer is empty"),
        (squad(ANSWERED | {"is_impossible": True}), "is_impossible is true, yet 'Ada' is an answer"),
        (squad(ANSWERED, ANSWERED | {"question": "When?"}), "the id 'a' is also on line 8"),
        (squad(EMPTY, version="v2.0"), "there are no answers"),
        ([squad_row("b", "Why?", "Ada.", []), squad_row("c", "Why?", "Ada.", [])], "there are no answers"),
        ([trivia_row("a", "Who?", ["<unk>"])], "there are no answers"),
        ([trivia_row("a", "Who?", ["Ada"]), squad_row("b", "Why?", "Ada.", [])], "keep them in separate files"),
        ([{"prompt": "Who?", "answer": "Ada"}], "there is no question field, only 'prompt', 'answer'"),
        ([{"question": ["Who?"], "answer": "Ada"}], 'the question is ["Who?"]; it should be one piece of text'),
        ([{"question": "Who?", "answer": "Ada", "Answer": "Bo"}], "the field 'answer' is given twice"),
        ({"q1": "Ada", "q2": "Bo"}, "so it is no data set"),
        (LINES + '{"question": "Who?", "answer": "Ada", "answer": "Bo"}', "line 3: the answer is given twice"),
        (LINES + '{"question": "Who?", "answer": NaN}', "line 3: the answer is empty"),
        (LINES + '{"question": "Who?",}\n' + LINES, "line 3, column 2"),
        (LINES + '{"question": "Wh', "may have been cut short"),
        (LINES + "// note", "line 3, column 1: not valid JSON: comments are not allowed"),
        (LINES + "[" * 100_000, "line 3: the JSON is nested too deeply"),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else "",
)
def test_broken_json_is_refused_with_its_line_and_cause(refusal, content, message):
    assert message in refusal(content, "quiz.jsonl")


def test_a_cap_does_not_let_a_split_without_answers_through(refusal):
    assert "there are no answers" in refusal(squad(EMPTY, version="v2.0"), "", "?max_questions=1")


def test_a_value_of_the_wrong_type_anywhere_loads_or_is_refused_but_never_crashes(read):
    boxes = {
        "images": [{"id": 1, "width": 9, "height": 9}],
        "categories": [{"id": 1, "name": "cat", "supercategory": "pet"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 4, 4], "iscrowd": 0}],
    }
    official = {"Data": [{"Question": "Who?", "Answer": {"Aliases": ["Ada"]}, "EntityPages": [{"Filename": "a"}]}]}
    documents = [
        squad(ANSWERED, EMPTY, version="v2.0"),
        ROWS,
        [trivia_row("a", "Who?", ["Ada"], ["Ada."])],
        official,
        boxes,
    ]
    odd = [None, True, 0, -1, 1e308, "", "\0", "\ud800", "[", [], [[]], [None], {}, {"text": {}}, {"": 1}]
    rng = random.Random(3)
    refused = 0
    for _ in range(800):
        parent = document = copy.deepcopy(rng.choice(documents))
        while True:
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.8):
                break
            parent = parent[key]
        parent[key] = rng.choice(odd)
        try:
            assert digest(read(document))
        except DatasetError as error:
            refused += 1
            assert str(error).isprintable()
    assert 0 < refused < 800


@pytest.mark.parametrize(
    ("name", "content", "clue"),
    [
        ("quiz.csv", "question,context,answer\nA?,Oslo\n", "another number of cells than the header"),
        ("quiz.jsonl", '{"question": "A?", "answer": NaN}\n', "NaN count as empty"),
    ],
)
def test_a_users_own_rows_with_no_answers_are_to_be_filled_in(refusal, name, content, clue):
    message = refusal(content, name)
    assert "fill in each row's answer" in message
    assert clue in message
    assert "split" not in message

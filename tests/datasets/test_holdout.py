"""`?holdout=`: nothing is on both sides, every face gets the same sides, and training without one warns."""

import csv
import json
import warnings
from random import Random

import gymnasium
import pytest

import qagym.gym  # noqa: F401
from agent_runner import evaluate
from agent_runner.selection import Selection
from env_service.catalog import Catalog
from qagym.datasets import load
from qagym.errors import DatasetError
from qagym.problems import Problems, UndividedWarning
from qagym.trl import environment_class
from tests import needs
from tests.agent_runner.command import lines_of
from tests.agent_runner.command import qagym as command
from tests.datasets.albums.photo_files import scene
from tests.services import env_service

SPLITS = ("train", "test")


def rows(passages=40):
    return [
        {"id": f"q{n}-{k}", "question": f"What {what} is hut{n}?", "context": f"Hut{n} is red and tall.", "answer": key}
        | {"topic": f"t{n}"}
        for n in range(passages)
        for k, (what, key) in enumerate([("colour", "red"), ("size", "tall")])
    ]


def saved(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def ids(side):
    return {question.source_id for question in side.questions}


def played(task, dataset, split, **options):
    problems = Problems(task, dataset=dataset, split=split, **options)
    try:
        return [problems.open(index=index).close().problem for index in range(problems.size)]
    finally:
        problems.close()


@pytest.fixture
def quiz(tmp_path):
    return saved(tmp_path / "quiz.csv", rows())


@pytest.fixture
def labels(tmp_path):
    """Photos 40 to 59 are the first 20 under other names, and 60 to 79 are Roboflow's variants of the next."""
    names = [f"p{n}.jpg" for n in range(60)] + [f"p{n}_jpg.rf.{n:032x}.jpg" for n in range(20, 40)]
    (tmp_path / "images").mkdir()
    for n, name in enumerate(names):
        (tmp_path / "images" / name).write_bytes(scene(n - 40 if 40 <= n < 60 else n))
    images = [{"id": n, "file_name": name, "width": 100, "height": 50} for n, name in enumerate(names)]
    boxes = [{"id": n, "image_id": n, "category_id": n % 2, "bbox": [n // 2, 5, 30, 30]} for n in range(2, 80)]
    classes = [{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}]
    (tmp_path / "labels.json").write_text(json.dumps({"images": images, "annotations": boxes, "categories": classes}))
    return f"{tmp_path / 'labels.json'}?holdout=0.3&images={tmp_path / 'images'}"


def test_a_passage_stays_on_its_side_whatever_the_order_the_spelling_and_the_other_rows(quiz, tmp_path):
    first = load(f"{quiz}?holdout=0.25")
    assert ids(first.train) | ids(first.test) == ids(load(quiz)) and not ids(first.train) & ids(first.test)
    assert first.whole.digest() == load(quiz).digest() != first.digest() != load(f"{quiz}?holdout=0.5").digest()
    more = [
        row | {"context": row["context"].upper().replace(" ", "  ")} if "-1" in row["id"] else row for row in rows(999)
    ]
    Random(0).shuffle(more)
    second = load(f"{saved(tmp_path / 'more.csv', more)}?holdout=0.25")
    assert ids(first.test) < ids(second.test) and ids(first.train) < ids(second.train)
    assert len(second.test.questions) / len(more) == pytest.approx(0.25, abs=0.04)
    assert all(second.test.tags_of(at)["topic"][1:] == q.source_id[1:-2] for at, q in enumerate(second.test.questions))


def test_questions_with_no_context_are_divided_by_their_text(tmp_path):
    asked = [{"id": n, "question": f"What is {n // 2} doubled?", "answer": n} for n in range(80)]
    divided = load(f"{saved(tmp_path / 'sums.csv', asked)}?holdout=0.3")
    train, test = ({question.question for question in side.questions} for side in (divided.train, divided.test))
    assert len(train) + len(test) == len(train | test) == 40


def test_one_question_that_is_asked_of_every_passage_does_not_join_them(tmp_path):
    asked = [row | {"question": "Is it red?", "answer": "red"} for row in rows()[::2]]
    divided = load(f"{saved(tmp_path / 'form.csv', asked)}?holdout=0.3")
    assert len(divided.train.questions) + len(divided.test.questions) == 40


def test_no_passage_of_a_held_out_question_is_shown_or_found_in_training(tmp_path):
    def row(n):
        texts = [[f"T{k}", [f"Fact{k} is so."]] for k in (n, n + 100, Random(n).randrange(200, 300))]
        facts = [[f"T{n}", 0], [f"T{n + 100}", 0]]
        return {"_id": str(n), "question": f"Why {n}?", "answer": "so", "context": texts, "supporting_facts": facts}

    (path := tmp_path / "hops.json").write_text(json.dumps([row(n) for n in range(80)]))
    told = []
    divided = load(f"{path}?holdout=0.2", told.append)
    train, test = (found(side) for side in (divided.train, divided.test))
    assert train and test and not train & test
    lost = 80 - len(divided.train.questions) - len(divided.test.questions)
    assert lost and f"left out of the train side, as they overlap a held-out one: {lost} " in told[0]
    for side, own in ((divided.train, train), (divided.test, test)):
        assert all(len(own.intersection(side.supporting_of(at))) == 2 for at in side.searchable)


def found(side):
    return {hit.id for n in range(300) for hit in side.corpus.search(f"Fact{n}", 5)}


def test_questions_over_a_corpus_are_divided_by_the_passages_that_they_rest_on(tmp_path):
    passages = [{"id": f"d{n}", "title": "", "text": f"Hut{n} is red and tall."} for n in range(40)]
    (tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, passages)))
    asked = [{"question": r["question"], "answer": r["answer"], "supporting": f"d{r['topic'][1:]}"} for r in rows()]
    source = f"{saved(tmp_path / 'faq.csv', asked)}?holdout=0.3&corpus={tmp_path / 'corpus.jsonl'}"
    train, test = ({p.search_qa.supporting_ids[0] for p in played("search_qa", source, split)} for split in SPLITS)
    assert len(train) + len(test) == len(train | test) == 40


@pytest.mark.parametrize("name", ["squad/dev-v1.1.json", "multihop/hotpotqa-60.json", "multihop/musique-60.jsonl"])
def test_published_sets_share_no_paragraph(name):
    divided = load(f"{needs.shared_data(name)}?holdout=0.2", lambda _: None)
    train, test = (
        {part for question in side.questions for part in question.context.split("\n\n")}
        for side in (divided.train, divided.test)
    )
    assert not train & test and len(divided.train.questions) > len(divided.whole.questions) / 2


def test_a_photo_and_its_copies_are_on_one_side_for_every_task(labels):
    def pictures(task, split):
        return {int(n) % 40 for problem in played(task, labels, split) for n in problem.source_id.split(",")}

    train, test = (pictures("photo_review", split) for split in SPLITS)
    assert len(train) + len(test) == len(train | test) == 40
    for task in ("fix_bboxes", "batch_audit"):
        assert pictures(task, "train") <= train and pictures(task, "test") <= test


def test_a_service_gives_the_same_sides_and_sizes(quiz, labels):
    sources = {"quiz": f"{quiz}?holdout=0.25", "labels": labels}
    with env_service(*(part for pair in sources.items() for part in ("--dataset", "=".join(pair)))) as service:
        for task, name in (("text_qa", "quiz"), ("search_qa", "quiz"), ("photo_review", "labels")):
            for split in SPLITS:
                assert played(task, name, split, address=service.address) == played(task, sources[name], split)


def test_a_run_plays_one_side_and_its_export_warns_unless_that_is_the_train_side(quiz, tmp_path):
    divided, said = load(f"{quiz}?holdout=0.25"), {}
    for split in SPLITS:
        evaluate("baseline", "text_qa", quiz, read_with={"holdout": 0.25}, split=split, out=tmp_path / split)
        lines = lines_of(tmp_path / split)
        assert sorted(line["source_id"] for line in lines) == sorted(ids(getattr(divided, split)))
        assert all(line["tags"] == {"topic": f"t{line['source_id'][1:-2]}"} for line in lines)
        said[split] = command("export", tmp_path / split).stderr
    assert "Warning" not in said["train"] and "held-out side of quiz" in said["test"]
    done = command("run", "--dataset", quiz, "--split", "train", "--episodes", 1, "--out", tmp_path / "whole")
    assert "Add ?holdout=0.1" in done.stderr
    assert "Add ?holdout=0.1" in command("export", tmp_path / "whole", "--format", "sft").stderr
    assert "Warning" not in command("export", tmp_path / "whole", "--format", "csv").stderr
    sizes = json.loads(command("data", f"{quiz}?holdout=0.25", "--json").stdout)["holdout"]["text_qa"]
    assert sizes == {split: len(lines_of(tmp_path / split)) for split in SPLITS}


@pytest.mark.parametrize(
    ("source", "flag", "hubs", "side"),
    [
        ("squad?holdout=0.25", "train", "validation", "train"),
        ("squad?holdout=0.25&split=train", None, "train", "test"),
        ("squad?holdout=0.25", "dev", "dev", "test"),
    ],
)
def test_on_the_hub_train_and_test_name_the_sides(quiz, source, flag, hubs, side):
    chosen = Selection(["text_qa"], source, None, None, None, 0, flag, None, own_env=True)
    divided = load(f"{quiz}?holdout=0.25")
    settings, _ = chosen.resolve(Catalog({chosen.source.name: divided}).listing)
    assert (chosen.source.split, settings["split"]) == (hubs, side)
    assert settings["episodes"] == {"text_qa": len(getattr(divided, side).questions)}


@pytest.mark.parametrize(
    ("name", "query", "split"), [("quiz", "", None), ("quiz", "?holdout=0.25", "train"), ("train", "", "train")]
)
def test_a_run_that_tests_or_that_trains_on_divided_data_does_not_warn(tmp_path, name, query, split):
    source, told = f"{saved(tmp_path / f'{name}.csv', rows())}{query}", []
    chosen = Selection(["text_qa"], source, None, None, None, 0, split, None, own_env=True)
    chosen.resolve(Catalog({name: load(source)}).listing, tell=told.append)
    assert not told


def test_an_export_draws_the_train_sides_photos(labels, tmp_path):
    evaluate("baseline", "photo_review", labels, split="train", episodes=2, out=tmp_path / "run")
    done = command("export", tmp_path / "run", "--dataset", labels, "--images", tmp_path / "drawn")
    assert len(done.stdout.splitlines()) == len(list((tmp_path / "drawn").iterdir())) == 2


@pytest.mark.parametrize(
    "make", [Problems, environment_class, lambda task, **options: gymnasium.make(f"qagym/{task}-v2", **options)]
)
def test_training_on_an_undivided_file_warns(make, quiz, tmp_path):
    with pytest.warns(UndividedWarning, match=r"quiz is not divided.*\?holdout="):
        make("text_qa", dataset=quiz)
    with warnings.catch_warnings(action="error", category=UndividedWarning):
        make("text_qa", dataset=quiz, split="test")
        make("text_qa", dataset=f"{quiz}?holdout=0.25")
        make("text_qa", dataset=saved(tmp_path / "quiz_train.csv", rows()))
        make("fix_bboxes")


def test_training_on_a_services_undivided_file_warns(quiz):
    with env_service("--dataset", quiz) as service, pytest.warns(UndividedWarning):
        played("text_qa", "quiz", "train", address=service.address, max_problems=1)


@pytest.mark.parametrize("share", ["0", "0.0", "1", "10", "10%25", "-0.1", "nan", "a"])
def test_a_share_must_lie_between_0_and_1(quiz, share):
    with pytest.raises(DatasetError, match=r"quiz\.csv: holdout is .* such as 0\.1"):
        load(f"{quiz}?holdout={share}")


def test_an_empty_side_is_refused(quiz, tmp_path):
    with pytest.raises(DatasetError, match=r"nothing to test on.* 80 questions come to 40; raise"):
        load(f"{quiz}?holdout=0.00001")
    with pytest.raises(DatasetError, match="2 questions come to 1; add others"):
        load(f"{saved(tmp_path / 'one.csv', rows(1))}?holdout=0.5")

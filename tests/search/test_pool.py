import json
import re
import subprocess
import sys
from statistics import fmean

import pytest

from qagym.datasets import load
from qagym.datasets.questions import gathering
from qagym.errors import DatasetError
from qagym.tasks.data import Question, QuestionSet
from tests import needs

MILL, KORN, VALLEY = ["Tolva Mill", ["Ada Korn built it."]], ["Ada Korn", ["Born in Lisk."]], ["Brenna", ["A valley."]]


def hotpot(name, context, titles):
    facts = [[title, 0] for title in titles]
    return {"_id": name, "question": f"Where {name}?", "answer": "Lisk", "context": context, "supporting_facts": facts}


@pytest.fixture
def loaded(tmp_path):
    def loaded(rows, settings=""):
        (tmp_path / "set.json").write_text(json.dumps(rows))
        return load(f"{tmp_path}/set.json{settings}", warn=lambda _: None)

    return loaded


def supporting(dataset, position):
    passages = {passage.id: passage for passage in dataset.library.passages}
    return [passages[id][1:] for id in dataset.supporting_of(position)]


def test_passages_are_pooled_once_each_under_ids_that_ignore_their_order(loaded):
    rows = [hotpot("a", [VALLEY, MILL, KORN], ["Tolva Mill", "Ada Korn"]), hotpot("b", [KORN, VALLEY], ["Ada Korn"])]
    dataset = loaded(rows)
    assert not dataset.own_corpus and not dataset.corpus.ready and len(dataset.library.passages) == 3
    assert supporting(dataset, 0) == [("Tolva Mill", "Ada Korn built it."), ("Ada Korn", "Born in Lisk.")]
    assert all(re.fullmatch("[0-9a-f]{16}", id) for id in dataset.supporting_of(0))
    other = loaded([hotpot("c", [KORN, MILL, VALLEY], ["Brenna"])])
    assert other.corpus.digest() == dataset.corpus.digest()
    assert other.corpus.search("born", 5)[0].id == dataset.supporting_of(1)[0]


def test_passages_survive_blank_lines_missing_titles_and_cleaning(loaded):
    context = [["", ["No\n\ntitle\0."]], ["Half \ud83d", ["a\0 character"]], KORN]
    dataset = loaded([hotpot("a", context, ["Ada Korn"])])
    texts = [passage[1:] for passage in dataset.library.passages]
    assert texts == [("", "No\n\ntitle."), ("Half \ufffd", "a character"), ("Ada Korn", "Born in Lisk.")]


def test_a_supporting_passage_may_be_another_questions_and_is_refused_if_it_is_nobodys(loaded):
    dataset = loaded([hotpot("a", [MILL], ["Tolva Mill", "Ada Korn"]), hotpot("b", [KORN], ["Ada Korn", "Lisk"])])
    assert [title for title, _ in supporting(dataset, 0)] == ["Tolva Mill", "Ada Korn"]
    with pytest.raises(DatasetError, match="question 'b' rests on the passage 'Lisk'"):
        dataset.supporting_of(1)


def test_a_lone_context_supports_its_question_and_unmarked_ones_do_not(loaded):
    contexts = ["Ada built it.", ["Ada built it.", "Bo sold it."], "Words go on. " * 500, ""]
    dataset = loaded([{"question": "Who?", "answer": "Ada", "context": each, "title": "Old_Mill"} for each in contexts])
    assert supporting(dataset, 0) == [("Old Mill", "Ada built it.")]
    assert [dataset.supporting_of(position) for position in (1, 2, 3)] == [None] * 3
    assert max(len(passage.text) for passage in dataset.library.passages) <= 1_200


def test_a_set_that_is_made_in_python_is_pooled_too():
    dataset = QuestionSet((Question("1", "Who?", "Ada built it.", ("Ada",)),))
    assert dataset.supporting_of(0) == (dataset.corpus.search("built", 1)[0].id,)
    assert QuestionSet((Question("1", "Who?", "", ("Ada",)),)).corpus is None


def test_a_question_that_only_its_own_passages_fail_to_answer_is_left_out(loaded):
    def row(text, answerable):
        paragraphs = [{"title": "Ada", "paragraph_text": text, "is_supporting": answerable}]
        return {"id": "q", "question": "Born?", "answer": "Lisk", "paragraphs": paragraphs, "answerable": answerable}

    assert list(loaded([row("A builder.", False), row("Born in Lisk.", True)]).searchable) == [1]
    assert list(loaded([row("A builder.", False)]).searchable) == [0]


def test_a_large_pool_is_indexed_once_for_every_worker(loaded, monkeypatch, capsys):
    rows = [hotpot("a", [VALLEY, MILL, KORN], ["Brenna"])]
    expected = loaded(rows).corpus.search("Ada", 5)
    monkeypatch.setattr(gathering, "_IN_MEMORY", 2)
    assert [loaded(rows).corpus.search("Ada", 5) for _ in range(2)] == [expected] * 2
    assert capsys.readouterr().err.count("index built") == 1


def test_loading_a_set_imports_no_search_library():
    code = "import sys, qagym.datasets as d; assert d.load(sys.argv[1]).corpus; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, needs.ROOT / "examples/quiz.csv"], text=True).split()
    assert "qagym.search.pool" in modules and {"tantivy", "numpy"}.isdisjoint(modules)


@pytest.mark.parametrize("name", ["hotpotqa-60.json", "musique-60.jsonl", "2wiki-2.json"])
def test_searching_for_the_supporting_titles_finds_the_supporting_passages(name):
    dataset = load(needs.shared_data(f"multihop/{name}"))
    found = [
        (title, text) in [passage[1:] for passage in dataset.corpus.search(title, 5)]
        for position in dataset.searchable
        for title, text in supporting(dataset, position)
    ]
    assert len(found) >= 2 * len(dataset.questions) and fmean(found) >= 0.9


@pytest.mark.parametrize("name", ["dev-v1.1.json", "xquad.zh.json"])
@pytest.mark.long
def test_recall_on_pooled_squad_is_within_two_points_of_bm25s_and_high_in_chinese(name):
    path = needs.shared_data(f"squad/{name}")
    needs.package("bm25s")
    from benchmarks.search.recall import recall

    figures = recall(path)
    assert figures["qagym"] >= max(figures["bm25s"] - 2, 92)

"""Another package's kind of data set, as docs/adding-a-kind.md gives it, with a task that plays it."""

import gzip
import hashlib
import json
import os

import pytest

from qagym.client import SyncEnvClient
from qagym.serving.child import ChildService
from tests import needs
from tests.agent_runner.command import lines_of, qagym
from tests.examples.scripts import python
from tests.test_docs import blocks

TASK = """
from qagym.tasks import seeds
from word_task.rules import WordGuess, WordProblem

class Listed(WordGuess):
    name = "listed_words"

    def accepts(self, dataset):
        return isinstance(dataset, WordList)

    def size(self, dataset):
        return dataset and len(dataset.words)

    def pose(self, start, dataset, out):
        super().pose(start, dataset, out)
        if dataset:
            out.source_id = word = dataset.words[seeds.position(start, len(dataset.words))]
            others = [other for other in WordProblem.FromString(out.custom.value).candidates if other != word]
            out.custom.Pack(WordProblem(candidates=sorted([word, *others]), word=word), deterministic=True)

class Bare(WordLists):
    def read(self, reading):
        return ["apple"]

TASK, BARE = Listed(), Bare()
"""
WORDS = ["apple", "river", "tiger", "whale", "stone", "cloud"]
DIGEST = hashlib.sha256(" ".join(WORDS).encode()).hexdigest()[:32]


def installed(folder, attribute="KIND"):
    """The variables under which the package is installed, with `attribute` as its kind."""
    page = (needs.ROOT / "docs/adding-a-kind.md").read_text("utf-8")
    [kind] = [code for _, code in blocks(page) if "class WordLists" in code]
    (folder / "lists.py").write_text(kind + TASK)
    (info := folder / "lists-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lists\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[qagym.tasks]\na = lists:TASK\n[qagym.datasets]\na = lists:{attribute}\n")
    (folder / "short.words").write_text("\n" + "\n".join(WORDS))
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(needs.ROOT / "examples/word_task")])}


def test_it_is_played_graded_and_audited(tmp_path):
    settings = {"variables": installed(tmp_path), "cwd": tmp_path}
    done = qagym("run", "--dataset", "short.words", "--out", "run", "--json", **settings)
    assert list(json.loads(done.stdout)["tasks"]) == ["listed_words"]
    assert json.loads(done.stdout)["tasks"]["listed_words"]["mean_score"] == 1
    assert [line["source_id"] for line in lines_of(tmp_path / "run")] == WORDS
    assert DIGEST in (tmp_path / "run/run.json").read_text()
    assert "Empty lines skipped: 1 (line 1)." in done.stderr
    shown = json.loads(qagym("data", "short.words", "--json", **settings).stdout)
    assert (shown["kind"], shown["tasks"]) == ("word lists", {"listed_words": 6})
    assert "apple" in shown["items"][0]["candidates"]
    assert "listed_words" in qagym("audit", "--dataset", "short.words", **settings).stdout


def test_it_is_divided_by_its_own_reader_or_refused(tmp_path):
    variables = installed(tmp_path)
    code = """
from lists import KIND
from qagym.datasets.kinds import Kind
from qagym.problems import Problems
for split in ("train", "test"):
    problems = Problems("listed_words", dataset="short.words?holdout=0.5", split=split)
    print(*(problems.open(index=n).close().problem.source_id for n in range(problems.size)))
type(KIND).divide = Kind.divide
try: Problems("listed_words", dataset="short.words?holdout=0.5")
except ValueError as error: print(error)
"""
    train, test, refusal = python("-c", code, cwd=tmp_path, variables=variables).stdout.splitlines()
    assert train and test and sorted(f"{train} {test}".split()) == sorted(WORDS)
    assert "word lists, whose reader has no divide()" in refusal


def test_a_served_folder_offers_it_beside_the_built_in_kinds(tmp_path):
    variables = installed(tmp_path)
    (data := tmp_path / "data").mkdir()
    (data / "short.words.gz").write_bytes(gzip.compress("\r\n".join(WORDS).encode("utf-16")))
    (data / "quiz.csv").write_text("question,answer\nWho?,Ada\n")
    service = ChildService("env_service", "--data-dir", str(data), env=variables, quiet=True)
    with service, SyncEnvClient(service.address) as client:
        offered = {info.name: info for info in client.list_tasks().datasets}
    assert sorted(offered) == ["quiz", "short"]
    assert (offered["short"].digest, dict(offered["short"].sizes)) == (DIGEST, {"listed_words": 6})


def test_gymnasium_plays_it_and_its_faults_name_the_source(tmp_path):
    variables = installed(tmp_path)
    (tmp_path / "bad.words").write_text("apple\n42\n")
    code = """
import gymnasium, qagym.gym
from qagym.datasets import load
env = gymnasium.make("qagym/listed_words-v1", dataset="short.words?max_questions=1")
env.reset()
print(env.step({"action_type": "guess", "word": "apple"})[1])
for source in ("bad.words", "short.words?split=train"):
    try:
        load(source)
    except ValueError as error:
        print(error)
"""
    assert python("-c", code, cwd=tmp_path, variables=variables).stdout.splitlines() == [
        "1.0",
        "bad.words, line 2: this is not a word; give one word a line",
        "short.words: it holds word lists, which have no setting split; theirs are max_questions",
    ]


@pytest.mark.parametrize(
    ("attribute", "words"),
    [("WordLists", "is a class"), ("TASK", "has no suffixes"), ("gone", "failed to load"), ("BARE", "no digest()")],
)
def test_a_broken_kind_is_named(tmp_path, attribute, words):
    code = "from qagym.datasets import load\ntry: load('short.words')\nexcept ValueError as error: print(error)"
    assert words in python("-c", code, cwd=tmp_path, variables=installed(tmp_path, attribute)).stdout

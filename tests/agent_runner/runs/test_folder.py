import codecs
import json
import random
import re

import pytest

from agent_runner.agents.agent import Turn
from agent_runner.export.spreadsheet import write_csv
from agent_runner.results import conclude
from agent_runner.runs.folder import claim, read_run, write_run
from agent_runner.runs.journal import Journal
from qagym.errors import InvalidInput
from qagym.tasks import unparsed
from tests.agent_runner.command import lines_of, results_of, write_lines

ODD_VALUES = (None, True, -1, 1e999, 10**400, "", "\ud83d", [], [None], {}, {"a": None}, {"\ud83d": 1})


def read(path):
    with read_run(path) as run:
        return list(run.log.lines())


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(InvalidInput, match=r"not a run folder and holds summary\.json"), claim(tmp_path, resume=True):
        pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_what_a_kill_left_before_the_run_began_is_no_obstacle(tmp_path):
    for name in (".lock", "run.json.partial"):
        (tmp_path / name).write_text("{")
    with claim(tmp_path, resume=True) as earlier:
        assert earlier is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 2}, "format_version is 2, and this release reads 1; upgrade"),
        ({"settings": None}, "settings is None"),
        ({"settings": {"tasks": ["a"], "episodes": {"a": 10**12}, "repeats": 1}}, "the limit is 100,000,000"),
    ],
)
def test_a_run_json_that_cannot_be_used_is_refused_by_name(change, words, run_copy):
    (run_copy / "run.json").write_text(json.dumps(json.loads((run_copy / "run.json").read_text()) | change))
    with pytest.raises(InvalidInput, match=re.escape(words)):
        read(run_copy)


def test_only_a_line_feed_ends_a_line_and_editors_marks_are_ignored(run_copy):
    lines = lines_of(run_copy)
    lines[0]["feedback"] = "a\u2028b\x85c"
    text = "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    (run_copy / "episodes.jsonl").write_bytes(codecs.BOM_UTF8 + text.encode())
    assert read(run_copy) == read(run_copy / "episodes.jsonl") == lines
    (run_copy / "episodes.jsonl").write_text(text, "utf-16")
    with pytest.raises(InvalidInput, match="is UTF-16"):
        read(run_copy)
    (run_copy / "episodes.jsonl").write_bytes(text.replace("\r\n\r\n", "\r").encode())
    with pytest.raises(InvalidInput, match="carriage return alone"):
        read(run_copy)


@pytest.mark.parametrize("cut", [1, 2, 500])
def test_a_line_can_be_appended_after_a_tear_anywhere(cut, small_run, run_copy):
    whole = (small_run / "episodes.jsonl").read_bytes()
    (run_copy / "episodes.jsonl").write_bytes(whole[:-cut])
    with claim(run_copy, resume=True) as earlier, write_run(run_copy, earlier, earlier) as run:
        assert run.log.counts["graded"] == (24 if cut == 1 else 23)
        run.log.append(23, "graded", whole.split(b"\n")[-2])
        assert read(run_copy) == lines_of(small_run)
        conclude(run, None)
    assert results_of(run_copy) == results_of(small_run)


def test_no_odd_value_in_a_line_crashes_a_reader(small_run, run_copy, tmp_path):
    chance = random.Random(0)
    for _ in range(25):
        lines = lines_of(small_run)
        for line in lines:
            line["status"] = chance.choice(["graded", "graded", "failed", "ungraded"])
            line[chance.choice([*line, "turns"])] = chance.choice(ODD_VALUES)
        write_lines(run_copy, lines)
        with read_run(run_copy) as run, (tmp_path / "run.csv").open("w", errors="replace") as out:
            assert write_csv(run.log, out) == 24 - run.log.damaged
            assert sum(task["unplayed"] for task in conclude(run, None)["tasks"].values()) == run.log.damaged


def test_the_journal_gives_back_unbroken_turns_of_unfinished_episodes_only(run_copy):
    write_lines(run_copy, lines_of(run_copy)[:1])
    turns = [Turn(unparsed(str(step), "why"), {"messages": []}) for step in range(3)]
    path = run_copy / "turns.jsonl"
    with read_run(run_copy) as run:
        journal = Journal(path, run.log)
        for position in range(3):
            journal.append(position, turns, 0)
        journal.close()
        records = path.read_bytes().split(b"\n")
        records[7] = b"damaged"
        path.write_bytes(b"\n".join(records) + b'{"torn')
        journal = Journal(path, run.log)
        assert [journal.take(position) for position in range(3)] == [[], turns, turns[:1]]
        journal.close()

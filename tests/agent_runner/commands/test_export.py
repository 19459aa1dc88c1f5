import csv
import json
import os
import pty
from contextlib import suppress

import pytest

from qagym.proto_json import from_dict
from qagym.tasks import grade
from qagym.v1.episode_pb2 import Trajectory
from tests.agent_runner.command import launch, lines_of, qagym, write_lines

TURN = {
    "messages": [{"role": "user", "content": "Look."}, {"role": "assistant", "content": "Done \u2028\ud83d"}],
    "tools": [{"type": "function"}],
}


@pytest.fixture
def varied(run_copy):
    """The small run, with rollouts that differ."""
    lines = lines_of(run_copy)
    key = lines[0]["trajectory"]["problem"]["text_qa"]["answers"][0]
    for line, answer in zip(lines, (f"The answer is probably {key}, I think.", key, "=1+1", " @cmd"), strict=False):
        line["trajectory"]["actions"] = [{"answer": {"answer": answer}}]
        line["score"] = grade(from_dict(line["trajectory"], Trajectory())).score
    assert [line["score"] for line in lines[:4]] == [0.5, 1, 0, 0]
    wrecking = [{"remove_annotation": {"annotation_id": n}} for n in range(12)]
    lines[8]["trajectory"]["actions"] = wrecking
    lines[10].update(status="failed", score=None, raw_score=None, trajectory=None)
    lines[11]["turns"] = [TURN]
    write_lines(run_copy, lines)
    return run_copy


def records(done):
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def test_grpo_groups_rollouts_with_strict_unclamped_rewards_and_no_failed_episode(varied):
    done = qagym("export", varied)
    groups = records(done)
    assert [len(group["rollouts"]) for group in groups] == [2] * 5 + [1] + [2] * 6
    assert [(one["score"], one["advantage"]) for one in groups[0]["rollouts"]] == [(0, -1), (1, 1)]
    assert "strict rule here, unlike in the run, which changed" in done.stderr
    wrecked, sound = groups[4]["rollouts"]
    assert wrecked["score"] == 0 > wrecked["reward"] == pytest.approx(sum(wrecked["step_rewards"]))
    assert [wrecked["advantage"], sound["advantage"]] == pytest.approx([-1, 1])
    assert sound["messages"][:2] == groups[4]["prompt"] and sound["messages"][2]["role"] == "assistant"
    assert (groups[5]["rollouts"][0]["messages"], groups[5]["tools"]) == (TURN["messages"], TURN["tools"])
    assert records(qagym("export", varied, "--partial", "lenient"))[0]["rollouts"][0]["score"] == 0.5


def test_sft_keeps_the_best_chat_of_each_problem_unless_it_earned_nothing(varied):
    lines = lines_of(varied)
    chats = {chat["problem_digest"]: chat["messages"] for chat in records(qagym("export", varied, "--format", "sft"))}
    posed = lines[1]["trajectory"]["problem"]["text_qa"]
    _, question, answer = chats[lines[1]["problem_digest"]]
    assert posed["question"] in question["content"] and answer == {"role": "assistant", "content": posed["answers"][0]}
    assert lines[2]["problem_digest"] not in chats
    assert json.loads(chats[lines[8]["problem_digest"]][-1]["content"]) == {"action_type": "submit"}


def test_csv_has_every_episode_and_no_formula(varied, tmp_path):
    qagym("export", varied, "--out", tmp_path / "new" / "run.csv")
    with (tmp_path / "new" / "run.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 24 and rows[0]["task"] == "text_qa_hard"
    assert [row["answer"] for row in rows[2:4]] == ["'=1+1", "' @cmd"]
    assert (rows[10]["status"], rows[10]["score"]) == ("failed", "")


def test_csv_cannot_steer_a_terminal_and_is_exact_anywhere_else(run_copy):
    lines = lines_of(run_copy)
    lines[0]["trajectory"]["problem"]["text_qa"]["question"] = question = "Why\x1b[2J\x9b\x07\u202e?"
    write_lines(run_copy, lines[:1])
    screen, terminal = pty.openpty()
    shown = b""
    with launch("export", run_copy, "--format", "csv", stdout=terminal), suppress(OSError):  # how its end reads
        os.close(terminal)
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert "Why\\x1b[2J\\x9b\\x07\\u202e?" in shown.decode()
    assert "".join(shown.decode().split()).isprintable()
    piped = qagym("export", run_copy, "--format", "csv")
    assert question in piped.stdout and "lacks 23 of its 24 episodes" in piped.stderr


def test_it_never_writes_over_a_run(run_copy):
    assert "is a file of a run" in qagym("export", run_copy, "--out", run_copy / "episodes.jsonl", code=2).stderr
    assert len(lines_of(run_copy)) == 24


def test_a_run_is_not_written_twice(run_copy):
    done = qagym("export", run_copy, run_copy / ".." / run_copy.name, code=2)
    assert "are the same run" in done.stderr and not done.stdout


def test_an_export_of_nothing_leaves_the_old_file(run_copy, tmp_path):
    old, link = tmp_path / "old.jsonl", tmp_path / "link.jsonl"
    old.write_text("old")
    link.symlink_to(old)
    for out in (old, link):
        said = qagym("export", run_copy, "--drop-equal", "--out", out, code=2).stderr
        assert "Left out 12 of 12 groups" in said and "is left as it was" in said
        assert old.read_text() == "old"
    assert "changed 0 scores" not in said


def test_repeats_are_advised_only_for_a_problem_that_has_one_rollout(run_copy):
    said = qagym("export", run_copy).stderr
    assert "In 12 of 12 groups all rewards are equal" in said
    assert "--repeats" not in said
    write_lines(run_copy, lines_of(run_copy)[1:])
    assert "In 1 of 12 groups there is one rollout" in qagym("export", run_copy).stderr


@pytest.mark.parametrize("role", ["tool", "user"])
def test_a_chat_ends_with_the_models_reply(run_copy, role):
    line = lines_of(run_copy)[8]
    write_lines(run_copy, [line | {"turns": [TURN, *[{"messages": [{"role": role, "content": "Done."}]}] * 2]}])
    chat = json.loads(qagym("export", run_copy, "--format", "sft").stdout)["messages"]
    assert [message["role"] for message in chat] == ["user", "assistant"]
    assert json.loads(qagym("export", run_copy).stdout)["rollouts"][0]["messages"] == chat


def test_groups_with_equal_rewards_can_be_dropped(varied):
    every = records(qagym("export", varied))
    teaching = [group for group in every if len({one["reward"] for one in group["rollouts"]}) > 1]
    done = qagym("export", varied, "--drop-equal")
    assert records(done) == teaching and 0 < len(teaching) < len(every)
    assert f"Left out {len(every) - len(teaching)} of 12 groups" in done.stderr
    assert "is for grpo" in qagym("export", varied, "--format", "csv", "--drop-equal", code=2).stderr


def test_the_share_of_equal_groups_is_given_for_each_setting_of_each_run(tmp_path):
    flags = ("search_qa", "--set", "passages=100", "--set", "unanswerable=0", "--episodes", 8, "--repeats", 2)
    qagym("run", *flags, "--set", "hops=1-2", "--out", tmp_path / "a")
    qagym("run", *flags, "--set", "hops=3", "--split", "train", "--out", tmp_path / "b")
    lines = lines_of(tmp_path / "a")
    short = [line for line in lines if line["tags"]["hops"] == "1"]
    for line in short[:3]:  # both of one group, and one of the next
        line["trajectory"]["actions"] = [{"cited_answer": {"answer": "no idea"}}]
    write_lines(tmp_path / "a", lines)
    done = qagym("export", tmp_path / "a", tmp_path / "b")
    table = {row[1]: row[4:] for row in map(str.split, done.stderr.splitlines()) if row[:1] == ["search_qa"]}
    n = len(short) // 2
    assert len(records(done)) == 16 and table == {
        "hops=1": [str(n), str(n - 1), f"{(n - 1) / n:.0%}", str(n - 2), "1"],
        "hops=2": [str(8 - n), str(8 - n), "100%", str(8 - n), "0"],
        "hops=3": ["8", "8", "100%", "8", "0"],
    }
    (warning,) = (line for line in done.stderr.splitlines() if "Warning" in line)
    assert warning.startswith(f"{tmp_path / 'a'}: Warning: the run played the test split of search_qa.")

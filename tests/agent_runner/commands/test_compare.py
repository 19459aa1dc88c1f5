import json

from tests.agent_runner.command import lines_of, qagym, write_lines


def test_problems_are_paired_by_digest_with_their_repeats_averaged(small_run, run_copy):
    lines = lines_of(run_copy)
    assert [line["score"] for line in lines[8:16]] == [1.0] * 8
    lines[8]["score"] = 0.0  # one of two repeats
    lines[10]["problem_digest"] = lines[11]["problem_digest"] = "another"
    lines[12].update(status="failed", score=None)
    write_lines(run_copy, lines)
    done = qagym("compare", small_run, run_copy, "--json")
    found = json.loads(done.stdout)
    task = found["tasks"]["fix_bboxes"]
    assert (task["problems"], task["wins"], task["ties"], task["losses"]) == (3, 0, 2, 1)
    assert task["ci95"][0] < task["difference"] == -0.5 / 3 < task["ci95"][1]
    assert (found["overall"]["problems"], found["only_a"], found["only_b"]) == (11, 1, 1)
    assert "do not share all" in done.stderr and "1 episode with no score" in done.stderr


def test_a_run_ties_with_itself(small_run):
    said = qagym("compare", small_run, small_run).stdout
    assert "On 12 shared problems, neither is clearly better" in said
    assert max(map(len, said.split("\n"))) <= 80


def test_it_says_when_runs_share_no_problems_and_why(small_run, run_copy):
    write_lines(run_copy, [line | {"problem_digest": "another"} for line in lines_of(run_copy)])
    (run_copy / "run.json").write_text((run_copy / "run.json").read_text().replace('"seed": 5', '"seed": 6'))
    said = qagym("compare", small_run, run_copy, code=2).stderr
    assert "share no problems" in said and "seed is 6, not 5" in said

import json

from tests.agent_runner.command import lines_of, qagym, results_of, write_lines


def test_grading_again_ignores_stored_rewards_and_scores(small_run, run_copy, tmp_path):
    lines = lines_of(run_copy)
    for line in lines:
        line.update(score="full marks", raw_score=9, metrics={"f1": 100}, problem_digest="forged")
        line["trajectory"]["rewards"] = [5.0] * len(line["trajectory"]["rewards"])
    write_lines(run_copy, lines)
    before = results_of(run_copy)
    done = qagym("grade", run_copy, "--json", cwd=tmp_path)
    (again,) = (tmp_path / "runs").iterdir()
    assert results_of(again) == results_of(small_run)
    assert json.loads(done.stdout) == json.loads((small_run / "summary.json").read_text())
    assert results_of(run_copy) == before


def test_a_bad_trajectory_is_reported_by_line_and_harms_no_other(small_run, run_copy, grader_address, tmp_path):
    lines = lines_of(run_copy)
    lines[0]["trajectory"]["problem"]["rules_version"] = 99
    lines[1]["trajectory"]["actions"] = "none"
    lines[2]["trajectory"] = lines[-1]["trajectory"]
    del lines[3]["trajectory"]
    lines[4] = "{broken"
    write_lines(run_copy, lines)
    done = qagym("grade", run_copy, "--grader", grader_address, "--out", tmp_path / "again", code=3)
    for number, cause in enumerate(("version 99", "malformed", "of 'batch_audit'", "JSON object", "not JSON"), 1):
        assert any(f"line {number}" in said and cause in said for said in done.stderr.split("\n"))
    again = lines_of(tmp_path / "again")
    assert [(line["status"], line["score"]) for line in again[:4]] == [("failed", None)] * 4
    assert again[4:] == lines_of(small_run)[5:]


def test_a_run_is_never_overwritten(small_run, run_copy, grader_address):
    assert "never overwritten" in qagym("grade", run_copy, "--grader", grader_address, "--out", run_copy, code=2).stderr
    assert results_of(run_copy) == results_of(small_run)

import json
import shutil

import pytest

from tests.agent_runner.command import lines_of, qagym, results_of, write_lines


@pytest.fixture(scope="module")
def shards(small_run_flags, tmp_path_factory):
    parent = tmp_path_factory.mktemp("shards")
    for number in range(3):
        qagym("run", *small_run_flags, "--shard", f"{number}/3", "--out", parent / str(number))
    return parent


def test_shards_merge_into_the_unsharded_run(shards, small_run, tmp_path):
    qagym("merge", shards, "--out", tmp_path)
    assert results_of(tmp_path) == results_of(small_run)
    settings = [json.loads((run / "run.json").read_text())["settings"] for run in (tmp_path, small_run)]
    assert settings[0] == settings[1]


def test_missing_and_doubled_shards_are_named(shards, tmp_path):
    assert "missing: 1/3" in qagym("merge", shards / "2", shards / "0", cwd=tmp_path, code=2).stderr
    assert "both shard 0/3" in qagym("merge", shards, shards / "0", cwd=tmp_path, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_foreign_shard_is_named_even_if_it_comes_first(shards, tmp_path):
    manifest = shutil.copytree(shards / "0", tmp_path / "foreign") / "run.json"
    manifest.write_text(manifest.read_text().replace('"seed": 5', '"seed": 6'))
    done = qagym("merge", manifest.parent, shards / "1", shards / "2", cwd=tmp_path, code=2)
    assert "foreign, whose seed is 6, not 5" in done.stderr


def test_an_unfinished_shard_is_named_and_makes_the_run_unfinished(shards, tmp_path):
    short = shutil.copytree(shards / "1", tmp_path / "short")
    write_lines(short, lines_of(short)[:-2])
    done = qagym("merge", shards / "0", short, shards / "2", "--out", tmp_path / "all", code=3)
    assert "Shard 1/3" in done.stderr and len(lines_of(tmp_path / "all")) == 22

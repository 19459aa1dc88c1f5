import json
import socket
import subprocess
import sys

import pytest

from qagym.datasets import digest, load
from qagym.errors import DatasetError
from qagym.v1 import text_qa_pb2 as pb
from tests import needs
from tests.datasets.stand_in_hub import SQUAD, StandInHub, made_up_files, parquet_bytes, public_files, shards, squad_row

CHILD = """
import json, sys
from qagym.datasets import digest, load
from qagym.datasets.sources import hub
from qagym.errors import DatasetError
hub._FIRST_PAUSE_SECONDS = 0.01
hub._LISTING_SECONDS = SECONDS or hub._LISTING_SECONDS
for source in sys.argv[1:]:
    try:
        dataset = load(source)
        print(json.dumps({"size": len(dataset.questions), "metric": dataset.metric, "digest": digest(dataset)}))
    except DatasetError as error:
        print(json.dumps(str(error)))
"""


def load_in_child(environ, *sources, first="", seconds=None):
    """What each source gave (its figures, or its error message), and standard error."""
    needs.package("huggingface_hub")
    command = [sys.executable, "-c", first + CHILD.replace("= SECONDS", f"= {seconds}"), *sources]
    done = subprocess.run(command, env=environ, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


@pytest.mark.long
def test_hub_data_sets_equal_the_official_files(tmp_path):
    official = {
        "squad": "squad/dev-v1.1.json",
        "squad_v2?split=dev": "squad/dev-v2.0.json",
        "trivia_qa": "triviaqa/sample/qa/wikipedia-dev.json",
        "trivia_qa?config=rc.web&split=train": "triviaqa/sample/qa/web-train.json",
    }
    with StandInHub(public_files()) as hub:
        results, progress = load_in_child(hub.environ(tmp_path), *official)
    assert [result["size"] for result in results] == [10_570, 11_873, 2, 3]
    assert [result["digest"] for result in results] == [digest(load(needs.shared_data(f))) for f in official.values()]
    assert "downloading rajpurkar/squad/plain_text/validation-00000-of-00001.parquet (1 of 1, " in progress


def test_a_cap_downloads_only_the_shards_it_needs_and_the_cache_serves_them_offline(tmp_path):
    capped = "squad?split=train&max_questions=4"
    with StandInHub(made_up_files()) as hub:
        online, progress = load_in_child(hub.environ(tmp_path), capped, capped, "squad_v2", "squad_v2?max_questions=1")
    assert [result["size"] for result in online] == [4, 4, 4, 1]
    assert online[3]["metric"] == pb.OFFICIAL_METRIC_SQUAD_V2
    assert [name for name in hub.downloads if "train" in name] == [
        "plain_text/train-00000-of-00003.parquet",
        "plain_text/train-00001-of-00003.parquet",
    ]
    assert progress.count("downloading") == 3

    offline, _ = load_in_child(hub.environ(tmp_path), capped, "squad_v2", "squad?split=train", "squad", "trivia_qa")
    assert offline[:2] == [online[0], online[2]]
    for message in offline[2:]:
        assert "not in the cache" in message
        assert "pass a file instead, as in --dataset path/to/" in message


def test_a_hub_that_never_answers_is_given_up_on_whatever_the_environment_allows(tmp_path):
    with StandInHub({}) as hub, socket.create_server(("127.0.0.1", 0)) as silent:
        endless = {"HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}", "HF_HUB_ETAG_TIMEOUT": "1500000000"}
        [message], _ = load_in_child(hub.environ(tmp_path) | endless, "squad", seconds=(0.1, 0.2))
    assert "timed out" in message
    assert "pass a file instead" in message


def rows(count):
    return [{"question": f"Who built mill {n}?", "answer": "Ada"} for n in range(count)]


def test_any_repository_of_parquet_loads_however_it_names_its_files(tmp_path):
    one, two, three = (parquet_bytes(rows(count)) for count in (1, 2, 3))
    files = {
        "a/configs": shards("main", "train", rows(6), 3)
        | shards("main", "test", rows(2))
        | shards("x", "test", rows(1)),
        "a/pushed": {"data/dev-00000-of-00001-ab12.parquet": one, "data/validation-00000-of-00001.parquet": two},
        "a/plain": {"train.parquet": three, "test.parquet": one},
        "a/nameless": {"quiz.parquet": two},
        "a/declared": {"p/1.parquet": one, "p/2.parquet": two, "q/1.parquet": one},
        "a/converted": {"test.tsv": b""},
        "a/converted/revision/refs/convert/parquet": {"default/test/0000.parquet": three},
        "a/empty": {"test.tsv": b""},
    }
    configs = [{"config_name": name, "data_files": [{"split": "eval", "path": f"{name}/*"}]} for name in "pq"]
    sizes = {
        "hf:a/configs?config=main": 2,
        "hf:a/configs?config=main&split=train&max_questions=2": 2,
        "hf:a/pushed": 2,
        "hf:a/pushed?split=dev": 1,
        "hf:a/plain?split=train": 3,
        "hf:a/nameless": 2,
        "hf:a/declared": 3,
        "hf:a/converted": 3,
    }
    with StandInHub(files, {"a/declared": {"configs": [configs[0] | {"default": True}, configs[1]]}}) as hub:
        results, _ = load_in_child(hub.environ(tmp_path), *sizes, "hf:a/configs", "hf:a/empty", "hf:a/gone", "hf:a")
    assert [result["size"] for result in results[: len(sizes)]] == list(sizes.values())
    refusals = ("the configs are main, x; choose one", "has no parquet files", "check the name", "write hf:OWNER/NAME")
    assert [words for words, message in zip(refusals, results[len(sizes) :], strict=True) if words not in message] == []
    assert "main/train-00001-of-00003.parquet" not in hub.downloads

    # Only a/plain's train split is cached, and it must not stand in for the default.
    offline, _ = load_in_child(hub.environ(tmp_path), *sizes, "hf:a/plain", "hf:a/configs?config=main&split=train")
    assert offline[: len(sizes)] == results[: len(sizes)]
    assert all("not in the cache" in message for message in offline[len(sizes) :])


def test_a_busy_or_slow_hub_is_asked_again_unless_the_cache_will_do(tmp_path):
    with StandInHub(made_up_files()) as hub:
        hub.mishaps = {"listing": [429, 1.5, 503], "file": [429]}
        [first], progress = load_in_child(hub.environ(tmp_path), "squad", seconds=(20, 0.2, 20, 20))
        assert (first["size"], progress.count("the Hub failed") >= 3) == (3, True)
        hub.mishaps["listing"] = [429] * 9
        [cached, missing], _ = load_in_child(hub.environ(tmp_path), "squad", "squad_v2")
    assert cached == first
    assert "status 429" in missing
    assert len(hub.mishaps["listing"]) == 9 - 1 - 4


def test_a_wrong_split_or_config_is_told_what_exists_and_nothing_is_downloaded(tmp_path):
    with StandInHub(made_up_files()) as hub:
        results, _ = load_in_child(
            hub.environ(tmp_path), "squad?split=test", "trivia_qa?config=x", "trivia_qa?split=test"
        )
    assert results == [
        "squad: there is no split 'test'; the splits are train, validation",
        "trivia_qa: there is no config 'x'; the configs are rc.wikipedia",
        "trivia_qa: the test split has no answers, so it cannot be scored; use validation or train",
    ]
    assert not hub.downloads


@pytest.mark.parametrize("package", ["huggingface_hub", "pyarrow"])
def test_a_missing_extra_is_named(tmp_path, package):
    with StandInHub({}) as hub:
        [message], _ = load_in_child(
            hub.environ(tmp_path), "squad", first=f"import sys; sys.modules[{package!r}] = None"
        )
    assert f"needs {package}" in message
    assert "pip install 'qagym[hub]'" in message


def test_a_local_copy_of_a_hub_repository_loads_by_split(tmp_path):
    (tmp_path / "plain_text").mkdir()
    for name, body in made_up_files()[SQUAD].items():
        (tmp_path / name).write_bytes(body)
    assert len(load(tmp_path).questions) == 3
    assert [question.source_id for question in load(f"{tmp_path}?split=train").questions] == [f"q{n}" for n in range(6)]
    (tmp_path / "plain_text/train-00001-of-00003.parquet").unlink()
    with pytest.raises(DatasetError, match="shard 00001 is missing"):
        load(f"{tmp_path}?split=train")


def test_typed_parquet_columns_become_text(read):
    rows = [{"id": 7, "question": "When?", "answer": 1969.0}, {"id": 8, "question": "How much?", "answer": 0.25}]
    assert read(parquet_bytes(rows), "quiz.parquet").questions == (
        ("7", "When?", "", ("1969",)),
        ("8", "How much?", "", ("0.25",)),
    )


def test_a_bad_parquet_file_is_refused_with_its_row_or_cause(refusal):
    body = parquet_bytes([squad_row("a", "Who?", "Ada.", ["Ada"]), squad_row("b", " ", "Ada.", ["Ada"])])
    assert refusal(body, "quiz.parquet").startswith("quiz.parquet, row 2: the question is empty")
    assert "damaged or cut short" in refusal(body[:-20], "quiz.parquet")

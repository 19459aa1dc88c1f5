import fcntl
import json
import os
import pickle
import resource
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from qagym.datasets import load
from qagym.datasets.corpora import reader
from qagym.errors import DatasetError
from qagym.search import cache, stored
from qagym.serving import child
from qagym.serving.child import ChildService

SEARCH = "import sys, qagym.datasets as d; print(d.load(sys.argv[1]).corpus.search('mill', 1)[0].text)"
# Dies as SIGKILL leaves it, at the Nth time that it makes, renames, removes or opens anything in the cache.
KILLED = f"""
import os, sys
left = int(sys.argv[2])
def hook(event, arguments):
    global left
    if event.startswith(("open", "os.")) and os.environ["QAGYM_CACHE_DIR"] in str(arguments[:1]):
        if (left := left - 1) == 0:
            os.kill(os.getpid(), 9)
import qagym.datasets.corpora.library, qagym.datasets.questions.reader
while left > 0:
    if not (pid := os.fork()):
        sys.addaudithook(hook)
        {SEARCH.replace("print", "str")}
        os._exit(0)
    killed = os.waitpid(pid, 0)[1]
    {SEARCH}
    print(len(os.listdir(os.environ["QAGYM_CACHE_DIR"] + "/indexes")))
    os.environ["QAGYM_CACHE_DIR"] += "+"
    left = left + 1 if killed else 0
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path, root):
    (folder := tmp_path / "set").mkdir()
    (folder / "questions.csv").write_text("question,answer,supporting\nWho?,Ada,0\n")
    write(folder, "Ada built the mill.")
    return folder


def write(folder, text, others=3):
    texts = [text, *(f"Passage {number} says little." for number in range(others))]
    (folder / "corpus.jsonl").write_text("\n".join(json.dumps({"id": n, "text": t}) for n, t in enumerate(texts)))


def best(folder):
    return load(folder).corpus.search("mill", 1)[0].text


def entries(root):
    return list((root / "indexes").iterdir())


def test_a_restart_reads_neither_the_corpus_nor_its_index(folder, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLED_NS", 0)
    first = load(folder)
    monkeypatch.setattr(reader, "pieces_of", None)
    monkeypatch.setattr(cache.Cache, "_file_hash", None)
    assert load(folder).digest() == first.digest() and best(folder) == "Ada built the mill."
    assert pickle.loads(pickle.dumps(first)).corpus.search("mill", 1) == first.corpus.search("mill", 1)


def test_a_corpus_that_is_touched_or_moved_is_not_indexed_again(folder, capsys):
    load(folder)
    (folder / "corpus.jsonl").touch()
    load(folder)
    load(folder.rename(folder.with_name("moved")))
    assert capsys.readouterr().err.count("index built") == 1


@pytest.mark.parametrize("settled_ns", [0, cache._SETTLED_NS])
def test_a_change_that_keeps_the_size_and_date_is_noticed_and_the_old_index_goes(folder, root, monkeypatch, settled_ns):
    monkeypatch.setattr(cache, "_SETTLED_NS", settled_ns)
    before, stat = load(folder), (folder / "corpus.jsonl").stat()
    write(folder, "Eve built the mill.")
    os.utime(folder / "corpus.jsonl", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert best(folder) == "Eve built the mill." and load(folder).digest() != before.digest()
    assert len(entries(root)) == 1 and before.corpus.search("mill", 1)[0].text == "Ada built the mill."


def test_another_format_has_another_index(folder, monkeypatch, capsys):
    load(folder)
    monkeypatch.setattr(stored, "FORMAT", 0)
    load(folder)
    assert capsys.readouterr().err.count("index built") == 2


def test_a_corpus_that_changes_during_the_build_is_refused_and_not_kept(folder, root, monkeypatch):
    monkeypatch.setattr(reader, "build_index", lambda *_: write(folder, "Somebody else built the mill."))
    with pytest.raises(DatasetError, match="it changed while it was being read"):
        load(folder)
    assert entries(root) == []


# Neither cuts a file short in place. A thread of tantivy's may still have it mapped, and would die of a bus error.
def flip(path):
    content = bytearray(path.read_bytes() or b"?")
    content[len(content) // 2] ^= 1
    with path.open("r+b") as file:
        file.write(content)


def replace(path):
    path.unlink()
    path.write_bytes(b"[]")


@pytest.mark.parametrize("damage", [flip, os.unlink, replace])
def test_damage_to_any_file_of_the_cache_is_mended(folder, root, damage):
    digest = load(folder).digest()

    def files():
        return sorted((path for path in root.rglob("*") if path.is_file()), key=lambda path: (path.suffix, path.name))

    assert len(files()) > 10
    for number in range(len(files())):
        damage(files()[number])
        assert load(folder).digest() == digest and best(folder) == "Ada built the mill."


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_nothing_that_misleads_or_lingers(folder):
    done = subprocess.run([sys.executable, "-c", KILLED, folder, "1"], capture_output=True, text=True)
    lines = done.stdout.splitlines()
    assert done.returncode == 0 and len(lines) > 60 and set(lines) == {"Ada built the mill.", "1"}, done.stderr[-999:]


def test_a_kill_while_passages_are_indexed_leaves_nothing_that_misleads(folder, root):
    dying = "from qagym.search import ranking; import os; ranking.spaced = lambda _: os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", f"{dying}; {SEARCH}", folder]).returncode == -9
    assert (entries(root)[0] / "files/meta.json").exists() and best(folder) == "Ada built the mill."


def test_a_lock_that_a_fork_kept_holds_nobody_up(folder, root):
    load(folder)
    with (entries(root)[0] / "files/.tantivy-meta.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run([sys.executable, "-c", SEARCH, folder], check=True, timeout=60)


def test_what_a_killed_build_of_another_corpus_left_is_cleared_unless_it_still_runs(folder, root):
    (dead := root / "indexes" / ("a" * 32) / "files").mkdir(parents=True)
    (theirs := root / "indexes" / "notes").mkdir()
    with cache._locked(live := root / "indexes" / ("b" * 32)):
        load(folder)
    assert not dead.parent.exists() and live.exists() and theirs.exists()


def test_processes_that_start_together_build_once(folder):
    write(folder, "Ada built the mill.", others=10_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    started = [subprocess.Popen([sys.executable, "-c", SEARCH, folder], **pipes) for _ in range(3)]
    printed = "".join(process.communicate()[0] for process in started)
    assert printed.count("Ada built the mill.") == 3 and printed.count("building its search index") == 1


def test_a_cache_that_cannot_be_written_gives_way_to_a_temporary_one(folder, root, tmp_path, monkeypatch, capsys):
    root.write_text("a file")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert best(folder) == "Ada built the mill."
    assert f"the cache {root} cannot be written" in capsys.readouterr().err
    monkeypatch.setattr(tempfile, "tempdir", str(root))
    with pytest.raises(DatasetError, match=r"cannot be written.*name another folder in QAGYM_CACHE_DIR"):
        load(folder)


@pytest.mark.parametrize("room", [10_000, 45_000], ids=["for the passages", "for the index"])
def test_a_full_disk_is_a_clear_error_and_leaves_nothing(folder, root, room):
    write(folder, "".join(map(chr, range(0x4E00, 0x4E00 + 12_000))))  # its index is larger than its text

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = subprocess.run([sys.executable, "-Bc", SEARCH, folder], capture_output=True, text=True, preexec_fn=limit)
    assert f"DatasetError: the index cannot be written in {root}" in done.stderr and entries(root) == []


def test_a_child_service_uses_the_cache_and_reports_its_build_and_still_drains(folder, root, capsys):
    with ChildService("env_service", "--dataset", f"set={folder}", "--workers", "2") as service:
        assert service.address and len(entries(root)) == 1
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(30) == 0
    assert "index built in" in capsys.readouterr().err


def test_a_child_that_reports_progress_has_no_deadline(tmp_path, monkeypatch):
    steps = "[print('working', file=sys.stderr, flush=True) or time.sleep(0.1) for _ in range(30)]"
    (tmp_path / "slow.py").write_text(f"import sys, time\n{steps}\nprint('{{\"port\": 7}}')")
    monkeypatch.setattr(child, "_START_SECONDS", 2.0)
    began = time.monotonic()
    with ChildService("slow", env={"PYTHONPATH": str(tmp_path)}, quiet=True) as service:
        assert service.ports == {"port": 7} and time.monotonic() - began > 2.0

import errno
import fcntl
from concurrent.futures import ThreadPoolExecutor

import pytest

from qagym.swapping import swapping


def test_writers_that_overlap_each_leave_a_whole_file_and_the_last_to_end_wins(tmp_path):
    path = tmp_path / "page.html"
    with swapping(path) as slow, slow.open("w") as out:
        out.write("slow, ")
        out.flush()
        with swapping(path) as quick:
            quick.write_text("quick")
        assert path.read_text() == "quick"
        out.write("and whole")
    assert path.read_text() == "slow, and whole" and list(tmp_path.iterdir()) == [path]


def test_a_writer_that_fails_spoils_neither_the_file_nor_another_writer(tmp_path):
    path = tmp_path / "page.html"
    path.write_text("old")
    with swapping(path) as sound:
        sound.write_text("new")
        with pytest.raises(ZeroDivisionError), swapping(path) as failing:
            failing.write_text(str(1 / 0))
        assert path.read_text() == "old"
    assert path.read_text() == "new" and list(tmp_path.iterdir()) == [path]


def test_a_crowd_of_writers_never_shows_a_mixed_file(tmp_path):
    path = tmp_path / "page.html"

    def write(number):
        with swapping(path) as partial:
            partial.write_bytes(bytes([number]) * 50_000)
        return path.read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert all(seen == seen[:1] * 50_000 for seen in pool.map(write, range(200)))
    assert list(tmp_path.iterdir()) == [path]


def test_what_a_killed_writer_left_goes_with_the_next_write(tmp_path):
    for _ in range(2):
        (tmp_path / "page.html.partial").write_text("half")
        with swapping(tmp_path / "page.html") as partial:
            partial.write_text("whole")
        assert list(tmp_path.iterdir()) == [tmp_path / "page.html"]


def test_a_disk_with_no_locks_can_be_written_too(tmp_path, monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    test_writers_that_overlap_each_leave_a_whole_file_and_the_last_to_end_wins(tmp_path)

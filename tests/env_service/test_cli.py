import pytest

from qagym.client import EnvClient
from qagym.errors import InvalidInput, QagymError
from tests.services import env_service, log_lines

QUIZ = "question,answer\nWhich gate opens first?,007\n"


async def test_serves_named_files_and_a_folder_and_says_what_it_left_out(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "quiz.csv").write_text(QUIZ)
    (folder / "broken.json").write_text("{")
    with env_service("--data-dir", folder, "--dataset", f"mine={folder / 'quiz.csv'}") as service:
        async with EnvClient(service.address) as client:
            listing = await client.list_tasks()
            assert {data.name: dict(data.sizes) for data in listing.datasets} == {
                "quiz": {"text_qa": 1},
                "mine": {"text_qa": 1},
            }
            assert await (await client.reset("text_qa", dataset="mine")).step("007") == 1
            with pytest.raises(InvalidInput, match="fix_bboxes cannot use the data set quiz; it is for text_qa"):
                await client.reset("fix_bboxes", dataset="quiz")
    assert [line["dataset"] for line in log_lines(service) if line["event"] == "data set left out"] == ["broken"]


def test_a_named_file_that_cannot_be_read_stops_the_service(tmp_path):
    with env_service("--dataset", f"quiz={tmp_path / 'gone.csv'}") as service, pytest.raises(QagymError, match="gone"):
        _ = service.address

import pytest

from tests.env_service.openenv.fronts import Front, with_word_task

QUIZ = 'question,context,answer\n"<img src=x onerror=alert(1)> Which?","<script>alert(2)</script> Gate 7.",<b>7</b>\n'


@pytest.fixture(scope="session")
def front(tmp_path_factory):
    folder = tmp_path_factory.mktemp("front")
    (folder / "quiz.csv").write_text(QUIZ)
    with Front("--dataset", f"quiz={folder / 'quiz.csv'}", env=with_word_task(folder)) as service:
        yield service

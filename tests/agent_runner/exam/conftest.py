import shutil

import pytest

from agent_runner.exam import store, terms
from tests.agent_runner.exam.exams import Exam, quiz_in
from tests.services import env_service


@pytest.fixture(scope="session")
def quiz_env(tmp_path_factory):
    with env_service("--dataset", f"quiz={quiz_in(tmp_path_factory.mktemp('quiz'))}") as env:
        yield env.address


@pytest.fixture(scope="session")
def backstage(quiz_env, grader_address):
    return "--env", quiz_env, "--grader", grader_address


@pytest.fixture(scope="session")
def new_exam(quiz_env, tmp_path_factory):
    """A fresh copy of an exam with these flags, or of the quiz. Its terms may be given."""
    originals = {}

    def new_exam(*flags, **changes):
        if flags not in originals:
            chosen = flags or ("--dataset", "quiz")
            originals[flags] = Exam(tmp_path_factory.mktemp("original") / "exam", *chosen, "--env", quiz_env)
        exam = Exam(shutil.copytree(originals[flags].path, tmp_path_factory.mktemp("copy") / "exam"))
        with store.opened(exam.path) as db:
            store.write(db, terms.amend, {"rate": 10_000} | changes)
        return exam

    return new_exam

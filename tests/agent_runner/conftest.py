import shutil

import pytest

from tests.agent_runner.command import qagym


@pytest.fixture(scope="session")
def services(env_address, grader_address):
    return ("--env", env_address, "--grader", grader_address)


@pytest.fixture(scope="session")
def small_run_flags(services):
    return ("text_qa_hard", "fix_bboxes", "batch_audit", "--episodes", 4, "--repeats", 2, "--seed", 5, *services)


@pytest.fixture(scope="session")
def small_run(small_run_flags, tmp_path_factory):
    """A finished run of 24 episodes, not to be changed."""
    out = tmp_path_factory.mktemp("small") / "run"
    qagym("run", *small_run_flags, "--out", out, variables={"PYTHONHASHSEED": "1"})
    return out


@pytest.fixture
def run_copy(small_run, tmp_path):
    return shutil.copytree(small_run, tmp_path / "copy")

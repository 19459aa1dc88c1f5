"""The services that a runner starts for itself."""

import os
import signal
import sys

import psutil
import pytest

from tests.agent_runner.command import launch, wait_for
from tests.agent_runner.llm_runs import finish
from tests.services import gone

LOADS_FOR_EVER = """if True:
    import contextlib, fcntl, os, sys, time

    def is_tether(descriptor):
        with contextlib.suppress(OSError):
            return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ASYNC

    if "env_service" in sys.orig_argv:
        while sys.platform == "linux" and not any(map(is_tether, range(256))):  # the runner ties it in a moment
            time.sleep(0.01)
        open(os.environ["LOADING"], "w").close()
        time.sleep(600)
"""


@pytest.fixture
def loading(grader_address, tmp_path):
    """A runner, and its env service, which is still starting."""
    (tmp_path / "sitecustomize.py").write_text(LOADS_FOR_EVER)
    variables = {"PYTHONPATH": str(tmp_path), "LOADING": str(tmp_path / "loading")}
    with launch("run", "--grader", grader_address, cwd=tmp_path, variables=variables) as runner:
        wait_for((tmp_path / "loading").exists, runner)
        (child,) = psutil.Process(runner.pid).children()
        yield runner, child
        runner.kill()
        if not gone([child]):
            child.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a child ends only once it has loaded")
@pytest.mark.parametrize(
    ("number", "stopped"), [(signal.SIGKILL, False), (signal.SIGKILL, True), (signal.SIGINT, True)]
)
def test_a_child_that_is_loading_or_stopped_ends_with_the_runner(loading, number, stopped):
    runner, child = loading
    if stopped:
        child.suspend()
    runner.send_signal(number)
    assert finish(runner).returncode == (130 if number == signal.SIGINT else -9)
    wait_for(lambda: gone([child]), seconds=30)


def test_a_child_that_is_killed_while_starting_leaves_the_run_unfinished(loading):
    runner, child = loading
    os.kill(child.pid, signal.SIGKILL)
    done = finish(runner)
    assert done.returncode == 3 and "env_service did not start: it was ended by signal 9" in done.stderr

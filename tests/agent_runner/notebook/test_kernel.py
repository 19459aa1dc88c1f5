"""In a real Jupyter kernel, whose loop is always running and whose interrupt is a signal."""

import pytest

from tests import needs
from tests.agent_runner.llm_runs import environment

pytestmark = pytest.mark.peer

CELL = """
import time
from agent_runner import evaluate

def slow(observation):
    time.sleep(0.1 if observation["question_id"] < 5 else wait[0])
    return "Paris"

evaluate(slow, "text_qa", episodes=8, concurrency=1, out="run", env={env!r}, grader={grader!r})
"""


@pytest.fixture
def kernel(tmp_path):
    needs.package("ipykernel")
    from jupyter_client import KernelManager

    manager = KernelManager(transport="ipc", connection_file=str(tmp_path / "kernel.json"), ip=str(tmp_path / "k"))
    manager.start_kernel(cwd=str(tmp_path), env=environment({"IPYTHONDIR": str(tmp_path / "ipython")}))
    client = manager.blocking_client()
    client.start_channels()
    client.wait_for_ready(120)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_cell_shows_a_bar_can_be_interrupted_and_goes_on_when_run_again(kernel, env_address, grader_address):
    manager, client = kernel
    cell, shown, interrupted = CELL.format(env=env_address, grader=grader_address), [], []

    def watch(message):
        content = message["content"]
        shown.append(content.get("text") or content.get("data", {}).get("text/plain", ""))
        if "| 5/8" in shown[-1] and not interrupted:
            interrupted.append(manager.interrupt_kernel())

    first = client.execute_interactive(f"wait = [100]\n{cell}", output_hook=watch, timeout=120, stop_on_error=False)
    assert first["content"]["ename"] == "KeyboardInterrupt" and "The run is unfinished" in "".join(shown)
    shown.clear()
    second = client.execute_interactive(f"wait = [0]\n{cell}", output_hook=watch, timeout=120)
    assert second["content"]["status"] == "ok", second
    assert "5 of 8 graded already" in (text := "".join(shown)) and "95% interval" in text and "\x1b" not in text

import signal
import time
from pathlib import Path

import psutil
import pytest

from qagym.client import EnvClient
from qagym.errors import QagymError
from qagym.serving.child import ChildService
from qagym.serving.pulse import Pulse
from qagym.tasks.start import make_start
from qagym.v1 import env_pb2
from tests.services import env_service, log_lines, raw_stream, reset, step, until

WATCHED = {"PYTHONPATH": str(Path(__file__).with_name("watched"))}


@pytest.mark.long
async def test_a_worker_that_hangs_is_replaced_and_the_other_is_left_alone():
    with env_service("--workers", 2, "--hang-seconds", 5) as service:
        assert service.address
        supervisor = psutil.Process(service.process.pid)
        hung, sound = supervisor.children()
        hung.suspend()
        await until(lambda: len(set(supervisor.children()) - {hung}) == 2)
        assert sound.is_running() and not hung.is_running()
        async with EnvClient(service.address) as client:
            assert not (await client.reset("fix_bboxes")).done
    assert [line["pid"] for line in log_lines(service) if "hung" in line["event"]] == [hung.pid]


@pytest.mark.parametrize("how", ["asleep", pytest.param("spinning", marks=pytest.mark.slow)])
async def test_a_lone_process_that_hangs_says_where_and_ends(how):
    with ChildService("env_service", "--hang-seconds", "4", env=WATCHED, quiet=True) as service:
        async with raw_stream(service.address) as stream:
            await stream.one(reset(1, make_start("text_qa", index=0, rules_version=1)))
            await stream.call.write(env_pb2.PlayRequest(commands=[step(1, answer={"answer": f"Oslo is {how}"})]))
            await until(lambda: service.process.poll() is not None)
    assert service.process.returncode == -signal.SIGVTALRM
    assert any("sitecustomize.py" in line and "in fault" in line for line in service.log)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_pause_of_the_whole_service_is_no_hang(workers):
    with env_service("--workers", workers, "--hang-seconds", 2) as service:
        assert service.address
        everyone = [psutil.Process(service.process.pid), *psutil.Process(service.process.pid).children()]
        for act, seconds in ((psutil.Process.suspend, 4), (psutil.Process.resume, 2)):
            for process in everyone:
                act(process)
            time.sleep(seconds)
        assert service.process.poll() is None and all(process.is_running() for process in everyone)


def test_a_limit_of_zero_is_none_and_one_too_short_to_keep_is_refused():
    assert Pulse(1).has_stopped(2) and not Pulse(0).has_stopped(1e9)
    with env_service("--hang-seconds", 0.1) as service, pytest.raises(QagymError, match="give 1 to 86400, or 0"):
        _ = service.address

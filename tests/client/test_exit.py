import sys

import pytest

from tests.examples.scripts import python

# The C library's exit handlers run after Python has gone. One that lingers lets the client's timers come due then.
UNCLOSED = """
import atexit, ctypes, sys
atexit.register(lambda: print(episode.step({"action_type": "submit"}), episode.done))
from qagym.client import SyncEnvClient
episode = SyncEnvClient(sys.argv[1]).reset("fix_bboxes")
libc = ctypes.CDLL(None)
getattr(libc, "__cxa_atexit")(libc.usleep, ctypes.c_void_p(600_000), None)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc")
def test_a_program_that_never_closes_its_client_exits_cleanly_and_may_use_it_to_the_last(env_address, tmp_path):
    assert python("-c", UNCLOSED, env_address, cwd=tmp_path).stdout == "0.0 True\n"

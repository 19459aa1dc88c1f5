"""Programs that run a real harness in its own venv: `python -m tests.conformance.drivers.NAME JOBS RESULTS`.

Both arguments are JSON files. One process does several jobs, since a harness takes seconds to import.
"""

import json
import sys
from pathlib import Path

from tests.fenced import fence


class _AnyPort:
    def __contains__(self, port):
        return True


def main(do):
    """A harness that reaches for anything but loopback is stopped on the spot."""
    fence(_AnyPort())
    jobs, results = map(Path, sys.argv[1:])
    results.write_text(json.dumps([do(job) for job in json.loads(jobs.read_text())]))

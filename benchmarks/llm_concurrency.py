"""How near `qagym run --agent llm` comes to the ideal rate, with many episodes open against a slow endpoint.

    python benchmarks/llm_concurrency.py [--concurrency 1000] [--latency 5] [--rounds 30] [--task text_qa_easy]

The ideal is `concurrency / latency` calls a second. The share that counts is for the whole command, with its
start-up, grading and report. The endpoint is the tests' own, on loopback, and shares the machine's cores.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.agent_runner.fake_endpoint import FakeEndpoint
from tests.agent_runner.llm_runs import finish, qagym_run

TARGET = 0.9
PROBLEMS = 10


def measure(task: str, concurrency: int, latency: float, rounds: int) -> dict[str, float]:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 10_240) if hard > 0 else 10_240, hard))
    repeats = max(1, concurrency * rounds // PROBLEMS)
    flags = ("--agent", "llm", "--episodes", PROBLEMS, "--repeats", repeats, "--concurrency", concurrency)
    with FakeEndpoint(latency=latency, problems=PROBLEMS, keep=False) as endpoint, tempfile.TemporaryDirectory() as out:
        began = time.monotonic()
        result = finish(qagym_run(endpoint.variables, out, task, *flags))
        seconds = time.monotonic() - began
    if result.returncode:
        sys.exit(f"the run did not grade every episode:\n{result.stderr}")
    stats, used = endpoint.stats(), resource.getrusage(resource.RUSAGE_CHILDREN)
    ideal_seconds = stats["answered"] * latency / concurrency
    return {
        "episodes": json.loads(result.stdout)["tasks"][task]["episodes"],
        "calls": stats["calls"],
        "most_calls_at_once": stats["peak"],
        "seconds": round(seconds, 1),
        "share_of_ideal": round(ideal_seconds / seconds, 3),
        "share_from_first_call_to_last": round(ideal_seconds / stats["seconds"], 3),
        "cpu_ms_a_call": round(1000 * (used.ru_utime + used.ru_stime) / stats["calls"], 2),  # runner and services
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", default="text_qa_easy")
    parser.add_argument("--concurrency", type=int, default=1000)
    parser.add_argument("--latency", type=float, default=5.0, help="seconds")
    parser.add_argument("--rounds", type=int, default=30, help="episodes for each of the concurrent places")
    figures = measure(**vars(parser.parse_args()))
    print(json.dumps(figures, indent=2))
    if figures["share_of_ideal"] < TARGET:
        sys.exit(f"{figures['share_of_ideal']:.1%} of the ideal rate; the target is {TARGET:.0%}")


if __name__ == "__main__":
    main()

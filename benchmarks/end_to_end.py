"""Times `qagym run` from start to report, with its own services, and takes its peak memory.

    python benchmarks/end_to_end.py [--episodes 10000 --episodes 100000] [--json]

The questions are the built-in ones, over and over, and the agent reads its answers from a file, so the figures are
for the runner, the services and the run folder, and not for an agent. It exits 1 if, from the first size to the
last, CPU time grows faster than the work or the runner's memory is not flat.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from qagym.tasks import Episode, get_task
from qagym.v1.episode_pb2 import Start

TIME_SLACK = 1.1
MEMORY_SLACK = 1.25


def write_answers(path: Path) -> None:
    """A third each of right, partly right and wrong."""
    task, answers = get_task("text_qa"), {}
    for index in range(task.size(None) or 0):
        problem = Episode.start(task, Start(index=index)).trajectory.problem
        right = problem.text_qa.answers[0]
        answers[problem.source_id] = (right, f"The answer is {right}.", "I do not know")[index % 3]
    path.write_text(json.dumps(answers))


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(episodes: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        answers, out = Path(scratch, "answers.json"), Path(scratch, "run")
        write_answers(answers)
        flags = ["--episodes", str(episodes), "--agent", f"answers:{answers}", "--out", str(out)]
        began, cpu_before = time.monotonic(), cpu_of_children()
        runner = psutil.Popen(
            [sys.executable, "-m", "agent_runner", "run", "text_qa", *flags], stdout=subprocess.DEVNULL
        )
        peak, runner_cpu = 0, 0.0
        while runner.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, runner.memory_info().rss)
                runner_cpu = sum(runner.cpu_times()[:2])
            time.sleep(0.02)
        seconds = time.monotonic() - began
        if (
            runner.returncode
            or json.loads((out / "summary.json").read_text())["tasks"]["text_qa"]["graded"] != episodes
        ):
            sys.exit(f"the run of {episodes:,} episodes did not finish")
        return {
            "episodes": episodes,
            "seconds": seconds,
            "episodes_a_second": episodes / seconds,
            "cpu_seconds": cpu_of_children() - cpu_before,
            "runner_cpu_seconds": runner_cpu,
            "runner_peak_mb": peak / 1e6,
            "episodes_mb": (out / "episodes.jsonl").stat().st_size / 1e6,
            "report_mb": (out / "report.html").stat().st_size / 1e6,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--episodes", type=int, action="append", help="a size to measure; else 10,000 and 100,000")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    rows = [measure(episodes) for episodes in sorted(arguments.episodes or (10_000, 100_000))]
    growth = {name: rows[-1][name] / rows[0][name] for name in rows[0]}
    if arguments.json:
        print(json.dumps({"runs": rows, "growth": growth}, indent=2))
    else:
        for name, times in growth.items():
            print(f"{name:20}", *(f"{row[name]:12,.1f}" for row in rows), f"{times:8.2f} x")
    if growth["cpu_seconds"] > growth["episodes"] * TIME_SLACK or growth["runner_peak_mb"] > MEMORY_SLACK:
        sys.exit("time grew faster than the work, or memory was not flat")


if __name__ == "__main__":
    main()

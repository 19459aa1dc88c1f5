import subprocess
import sys
from pathlib import Path

import pytest


def test_the_race_can_be_profiled(tmp_path):
    """It drives the front with no gRPC, and knows the parts by their functions' names, so a renaming breaks it."""
    rows = "".join(f"What is behind door {n}?,Door {n} hides a red goat called G{n}.,a red goat\n" for n in range(2000))
    (tmp_path / "doors.csv").write_text("question,context,answer\n" + rows)
    command = [sys.executable, "-m", "benchmarks.race.profile", "--squad", tmp_path / "doors.csv"]
    said = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    shares = {name: float(share) for share, name in (line.split("%  ") for line in said.splitlines())}
    parts = {name: share for name, share in shares.items() if ", line " not in name}
    assert {"matching an answer", "making the problem", "the rest of a reset", "the rest of a step"} < set(parts)
    assert sum(parts.values()) == pytest.approx(100, abs=0.5)

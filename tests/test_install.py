"""The distribution, installed away from the checkout.

Its dependencies are borrowed from this environment, so that no index is needed, but nothing else is.
"""

import json
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from qagym.tasks import DEFAULT_TASKS
from tests import needs

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, needs.ROOT], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_seven_packages_with_their_stubs_and_pages(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    packages = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    faces = {"text_qa_env", "annotation_qa_env", "qagym_taskset"}
    assert packages == {"qagym", "env_service", "grader_service", "agent_runner", *faces}
    assert {"qagym/v1/env_pb2.pyi", "qagym/py.typed", "env_service/openenv/static/index.html"} <= set(names)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_qagym_run_works_outside_the_checkout(source, request, tmp_path):
    if source == "git" and not (needs.program("git") and (needs.ROOT / ".git").exists()):
        needs.lacking("needs a git checkout")
    target = request.getfixturevalue("wheel") if source == "wheel" else f"git+{needs.ROOT.as_uri()}"
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv" / "bin" / "python"
    site = next((tmp_path / "venv").glob("lib/*/site-packages"))
    # A folder named in a .pth file is not searched for more of them, so the editable install stays out.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run([python, *PIP[1:], "install", *OFFLINE, "--ignore-installed", target], check=True, cwd=tmp_path)

    def output(*command):
        return subprocess.run(command, check=True, cwd=tmp_path, stdout=subprocess.PIPE, text=True).stdout

    assert output(python, "-c", "import qagym; print(qagym.__file__)").startswith(str(site))
    summary = json.loads(output(python.with_name("qagym"), "run", "--episodes", "2", "--json"))
    assert {name: task["graded"] for name, task in summary["tasks"].items()} == dict.fromkeys(DEFAULT_TASKS, 2)
    assert len(list(tmp_path.glob("runs/*/report.html"))) == 1


def test_a_service_starts_without_the_heavy_libraries():
    heavy = {"aiohttp", "gymnasium", "numpy", "lap", "openai", "pyarrow", "rich"}
    script = "import sys, env_service.cli, grader_service.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert "grpc" in loaded and not heavy.intersection(loaded)

"""Every query of deploy/dashboard.json, on a real Prometheus that scrapes real services. It needs no Docker."""

import json
import math
import re
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from qagym import __version__
from qagym.tasks import all_tasks
from tests import needs
from tests.agent_runner.command import qagym, tasks_of
from tests.deploy.prometheus import Prometheus
from tests.deploy.stack import free_ports, wait_for
from tests.grader_service.judges import FakeJudge
from tests.services import env_service, grader_service

pytestmark = pytest.mark.peer

DASHBOARD = json.loads((needs.ROOT / "deploy" / "dashboard.json").read_text())
PANELS = {panel["title"]: panel["targets"] for panel in DASHBOARD["panels"] if panel["type"] != "row"}
PLAYED = {"text_qa_hard", "fix_bboxes"}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Two env replicas, one of two workers, and a grader with a judge, after a run. A third replica is down."""
    program, folder = needs.program("prometheus"), tmp_path_factory.mktemp("prometheus")
    own_port, dead_port = free_ports(["own", "dead"]).values()
    with ExitStack() as stack:
        judge = stack.enter_context(FakeJudge())
        envs = [stack.enter_context(env_service("--workers", workers)) for workers in (1, 2)]
        grader = stack.enter_context(grader_service(*judge.flags))
        ports = {
            "qagym-env": [dead_port, *(env.ports["metrics-port"] for env in envs)],
            "qagym-grader": [grader.ports["metrics-port"]],
        }
        jobs = [
            {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in each]}]}
            for job, each in ports.items()
        ]
        (folder / "prometheus.yml").write_text(
            json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs})
        )
        command = [program, "--web.listen-address", f"127.0.0.1:{own_port}", "--log.level", "warn"]
        stack.callback(stack.enter_context(subprocess.Popen(command, cwd=folder)).kill)
        prometheus = Prometheus(f"127.0.0.1:{own_port}")
        wait_for(lambda: sorted(up for _, up in prometheus.query("up")) == [0, 1, 1, 1], "the first scrapes", 60)

        services = "--env", ",".join(env.address for env in envs), "--grader", grader.address
        qagym("run", *PLAYED, "--episodes", 8, *services, "--out", folder / "run")
        ended = time.time()

        def settled():
            """A scrape that takes over a second fails, so all queries are of one moment at which none had."""
            prometheus.moment = time.time() - 5  # those that began before it have ended
            return len(prometheus.query(f"timestamp(up) > {ended} and up == 1")) == 3

        wait_for(settled, "scrapes after the run", 60)
        yield SimpleNamespace(prometheus=prometheus, tasks=tasks_of(folder / "run"))


@pytest.fixture(scope="module")
def shown(watched):
    """What a panel shows, by legend, with the variables filled in as Grafana fills them."""
    everything = {}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
            everything[variable["name"]] = watched.prometheus.get(f"label/{label}/values", **{"match[]": metric})
    assert everything == {"job": ["qagym-env", "qagym-grader"], "task": sorted(all_tasks())}

    def show(title, **chosen):
        lines = {}
        for target in PANELS[title]:
            expression = target["expr"].replace("$__rate_interval", "10m")
            for name, values in (everything | chosen).items():
                expression = expression.replace(f"${name}", f"({'|'.join(values)})")
            found = watched.prometheus.query(expression)
            assert found, f"{expression} gives nothing"
            for labels, value in found:
                legend = target["legendFormat"].replace("{{", "{").replace("}}", "}").format(**labels)
                assert legend not in lines
                lines[legend] = value
        return lines

    return show


@pytest.mark.parametrize("title", PANELS)
def test_each_query_of_the_panel_gives_figures_with_legends_of_their_own(shown, title):
    assert all(math.isfinite(value) and value >= 0 for value in shown(title).values())


def test_the_fleet_is_shown_as_it_is(shown):
    assert shown("Replicas by version") == {f"qagym-env {__version__}": 2, f"qagym-grader {__version__}": 1}
    assert shown("Replicas that cannot be scraped") == {"qagym-env": 1, "qagym-grader": 0}
    assert shown("Tasks whose newest rules some grader lacks") == {"tasks": 0}
    assert len(shown("Resident memory by worker")) == 4


@pytest.mark.parametrize("title", ["Steps by task", "Resets by task", "Trajectories by task"])
def test_work_is_shown_under_the_tasks_that_were_played(shown, title):
    assert {task for task, rate in shown(title).items() if rate} == PLAYED
    assert shown(title, task=["fix_bboxes"]).keys() == {"fix_bboxes"}


def test_the_mean_scores_are_those_of_the_run(shown, watched):
    means = {name: task["mean_score"] for name, task in watched.tasks.items()}
    assert shown("Mean score by task") == pytest.approx(means)

"""The `monitoring` profile of Compose."""

import pytest

from tests.deploy.prometheus import Prometheus
from tests.deploy.stack import free_ports, inspect, status, wait_for

pytestmark = [pytest.mark.docker, pytest.mark.timeout(1800)]

TOKEN = "it's-a-$ecret"


def monitored(new_stack, **variables):
    return new_stack(COMPOSE_PROFILES="monitoring", **free_ports(["QAGYM_PROMETHEUS_PORT"]), **variables)


def scraped_whole(stack):
    """Waits until Prometheus has these replicas as its targets, all up, and no others."""
    prometheus = Prometheus(stack.address("QAGYM_PROMETHEUS_PORT"))
    wanted = {
        (f"qagym-{kind}", f"{stack.ip(one)}:9090", 1) for kind in ("env", "grader") for one in stack.containers(kind)
    }

    def targets():
        return {(labels["job"], labels["instance"], up) for labels, up in prometheus.query("up")}

    wait_for(lambda: targets() == wanted, f"Prometheus to scrape {wanted}", 120)
    return prometheus.by("job", "count by (job) (qagym_build_info)")


def test_prometheus_finds_each_replica_as_they_are_added_and_the_proxy_answers_for_none_of_several(new_stack):
    with monitored(new_stack, QAGYM_TOKEN=TOKEN) as stack:
        page = f"http://{stack.address('QAGYM_HTTP_PORT')}/metrics"
        stack.compose("up", "--detach", "prometheus", "proxy")
        assert scraped_whole(stack) == {"qagym-env": 1, "qagym-grader": 1}
        assert status(page, Authorization=f"Bearer {TOKEN}") == 200

        stack.compose("up", "--detach", "--no-deps", "--scale", "env=2", "--scale", "grader=2", "env", "grader")
        assert scraped_whole(stack) == {"qagym-env": 2, "qagym-grader": 2}
        assert status(page, Authorization=f"Bearer {TOKEN}") == 409

        host = inspect(*stack.containers("prometheus"))["HostConfig"]
        assert host["ReadonlyRootfs"] and host["CapDrop"] == ["ALL"]
        assert [bound["HostIp"] for bound in host["PortBindings"]["9090/tcp"]] == ["127.0.0.1"]


@pytest.mark.slow
def test_prometheus_scrapes_under_tls_and_forgets_a_replica_that_is_removed(new_stack):
    with monitored(new_stack) as stack:
        stack.use_tls()
        stack.compose("up", "--detach", "--scale", "env=2", "prometheus", "env", "grader")
        assert scraped_whole(stack) == {"qagym-env": 2, "qagym-grader": 1}
        stack.compose("up", "--detach", "--scale", "env=1", "env")
        assert scraped_whole(stack) == {"qagym-env": 1, "qagym-grader": 1}

"""deploy/kubernetes, on a real API server and on a real node."""

import json
import shutil

import pytest

from tests.agent_runner.command import lines_of, results_of
from tests.deploy.control_plane import MANIFESTS, ControlPlane
from tests.deploy.node import IMAGE, cluster
from tests.deploy.stack import docker

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

STRICTLY = ("--validate=strict", "--warnings-as-errors")


@pytest.fixture(scope="module")
def applied(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("api")) as plane:
        plane.serve()
        plane.kubectl("apply", "--kustomize", MANIFESTS, *STRICTLY)
        plane.kubectl("create", "serviceaccount", "default")  # a controller's job
        yield plane


def test_applying_again_is_accepted(applied):
    assert "created" not in applied.kubectl("apply", "--kustomize", MANIFESTS, *STRICTLY).stdout


def test_every_pod_is_admitted_at_the_restricted_level_and_a_looser_one_is_not(applied):
    workloads = applied.get("deployments,jobs")["items"]
    assert sorted(workload["metadata"]["name"] for workload in workloads) == ["env", "grader", "merge", "runner"]
    for workload in workloads:
        spec = workload["spec"]["template"]["spec"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
        applied.create(pod, "--dry-run=server", *STRICTLY)
        (container,) = spec["containers"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        del container["securityContext"]["capabilities"]
        assert "violates PodSecurity" in applied.create(pod, "--dry-run=server", check=False).stderr


@pytest.mark.parametrize("name", ["env", "grader"])
def test_a_service_is_headless_and_it_and_its_budget_select_its_pods(applied, name):
    labels = applied.get("deployment", name)["spec"]["template"]["metadata"]["labels"]
    service = applied.get("service", name)["spec"]
    assert service["clusterIP"] == "None" and service["selector"] == labels
    assert applied.get("poddisruptionbudget", name)["spec"]["selector"]["matchLabels"] == labels


def test_on_a_node_the_merged_shards_equal_the_unsharded_run(image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    shutil.copytree(MANIFESTS, folder / "base")
    name, tag = IMAGE.split(":")
    overlay = {"resources": ["base"], "images": [{"name": "qagym", "newName": name, "newTag": tag}]}
    (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    (runs := folder / "runs").mkdir()
    shutil.chown(runs, 1000)
    volume = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteMany"], "hostPath": {"path": str(runs)}}

    with cluster(folder, image) as plane:

        def finish(job):
            def ended():
                conditions = plane.get("job", job)["status"].get("conditions", [])
                return {each["type"] for each in conditions} & {"Complete", "Failed"}

            outcome = plane.wait(ended, f"the {job} Job", 1500)
            assert outcome == {"Complete"}, plane.kubectl("logs", f"job/{job}", check=False)

        plane.create({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "runs"}, "spec": volume})
        plane.kubectl("apply", "--filename", MANIFESTS / "namespace.yaml")
        plane.kubectl("create", "secret", "generic", "qagym-token", "--from-literal=token=s3cret")
        plane.kubectl("apply", "--kustomize", folder, *STRICTLY)
        finish("runner")
        plane.kubectl("patch", "job", "merge", "--patch", '{"spec": {"suspend": false}}')
        finish("merge")

        assert "batch_audit" in plane.kubectl("logs", "job/merge").stdout
        for service in ("env", "grader"):  # the second grader is the autoscaler's doing
            plane.wait(lambda name=service: plane.get("deployment", name)["status"].get("readyReplicas") == 2, service)
        stranger = ("env", "QAGYM_TOKEN=", "qagym", "tasks", "--env", "env:50051")
        assert "refused the token" in plane.kubectl("exec", "deployment/grader", "--", *stranger, check=False).stderr

    docker("run", "--rm", "-v", f"{runs}:/app/runs", image, "qagym", "run", "--episodes", 100, "--out", "runs/whole")
    assert [len(lines_of(shard)) for shard in sorted(runs.glob("first/shard-*"))] == [150] * 4
    assert results_of(runs / "first" / "merged") == results_of(runs / "whole")

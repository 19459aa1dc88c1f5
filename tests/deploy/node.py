"""A one-node cluster that leaves the machine as it found it.

It has its own network, mounts, process ids and cgroup subtree, and its own containerd. It needs no kube-proxy, as
the Services are headless, and it has no route out.
"""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests import needs
from tests.deploy.control_plane import ControlPlane
from tests.deploy.stack import docker, run, wait_for

IMAGE = "localhost/qagym:test"
_PAUSE = "localhost/pause:test"
_ADDRESS = "10.244.0.1"
_PLUGINS = Path("/usr/lib/cni")
_PROGRAMS = ("containerd", "ctr", "runc", "kubelet", "kube-scheduler", "kube-controller-manager", "coredns", "ip")
_NAMESPACES = ("--net", "--mount", "--cgroup", "--pid", "--uts", "--ipc")


@contextmanager
def cluster(folder, image):
    """Gives the `ControlPlane` of a ready node that has `image` under the name IMAGE."""
    for program in _PROGRAMS:
        needs.program(program)
    if os.getuid() or not (_PLUGINS / "bridge").exists() or not Path("/sys/fs/cgroup/memory").is_dir():
        needs.lacking("needs root, cgroups v1 and the package containernetworking-plugins")
    with ExitStack() as stack:
        inside = stack.enter_context(_confinement(folder))
        plane = stack.enter_context(ControlPlane(folder, inside))
        _start_containerd(plane, image)
        plane.serve()
        alone = (f"--kubeconfig={plane.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        controllers = "--controllers=*,-node-lifecycle-controller"  # which would evict from a node that is only busy
        plane.start("kube-controller-manager", *alone, controllers, "--flex-volume-plugin-dir=/var/lib/volume-plugins")
        plane.start("kube-scheduler", *alone)
        _start_kubelet(plane)
        (folder / "Corefile").write_text(
            f". {{\n kubernetes cluster.local {{\n kubeconfig {plane.kubeconfig} test\n }}\n}}"
        )
        plane.start("coredns")
        plane.wait(lambda: " Ready " in plane.kubectl("get", "nodes").stdout, "the node")
        plane.kubectl("taint", "nodes", "node", "node.kubernetes.io/not-ready-", check=False)
        yield plane


@contextmanager
def _confinement(folder):
    """Gives the words that run a command inside the node."""
    name = f"qagym-test-{secrets.token_hex(4)}"
    memberships = (line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    groups = {
        controller: Path(f"/sys/fs/cgroup/{controller.removeprefix('name=')}{path}") / name
        for controller, path in memberships
        if controller
    }
    join = "".join(f"echo $$ >{group}/cgroup.procs && " for group in groups.values())
    in_groups = ("sh", "-c", join + 'exec "$@"', "-")
    with ExitStack() as stack:
        for group in groups.values():
            group.mkdir()
            stack.callback(_remove_group, group)
        for file in ("cpuset.cpus", "cpuset.mems"):
            (groups["cpuset"] / file).write_text((groups["cpuset"].parent / file).read_text())
        script = (Path(__file__).with_name("node.sh"), folder, _ADDRESS, *groups)
        command = [*in_groups, "unshare", *_NAMESPACES, "--fork", "--mount-proc", *script]
        holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert holder.stdout.readline() == b"ready\n"
        (first,) = psutil.Process(holder.pid).children()
        yield (*in_groups, "nsenter", f"--target={first.pid}", *_NAMESPACES, f"--wd={folder}")


def _remove_group(group):
    for path, _, _ in os.walk(group, topdown=False):
        wait_for(lambda path=path: not (Path(path) / "tasks").read_text(), f"{path} to empty")
        Path(path).rmdir()


def _start_containerd(plane, image):
    folder = plane.folder
    (folder / "cni").mkdir()
    addresses = {"type": "host-local", "subnet": f"{_ADDRESS[:-1]}0/24", "gateway": _ADDRESS}
    network = {"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "bridge": "pods", "ipam": addresses}
    (folder / "cni" / "pods.conf").write_text(json.dumps(network))
    (folder / "containerd.toml").write_text(f"""
version = 2
root = "{folder}/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "{folder}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{_PAUSE}"
restrict_oom_score_adj = true  # no pod is put before the machine's other processes
disable_hugetlb_controller = true
disable_apparmor = true
cni = {{ bin_dir = "{_PLUGINS}", conf_dir = "{folder}/cni" }}
""")
    plane.start("containerd", f"--config={folder}/containerd.toml")  # its socket and state are in the node's own /run

    # A pod's first container only has to wait, so the same image will do with another command.
    container = docker("create", "--entrypoint", "sleep", image, "infinity").strip()
    pause = f"{_PAUSE}-{container[:8]}"
    try:
        docker("commit", container, pause)
        docker("save", "--output", folder / "image.tar", pause)
    finally:
        docker("rm", container)
        docker("rmi", pause, check=False)
    ctr = (*plane.inside, "ctr", "--namespace", "k8s.io")
    plane.wait(lambda: run(*ctr, "version", check=False).returncode == 0, "containerd")
    run(*ctr, "images", "import", folder / "image.tar")
    run(*ctr, "images", "tag", pause, _PAUSE, IMAGE)  # the manifests give each container its own command
    (folder / "image.tar").unlink()


def _start_kubelet(plane):
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "clusterDNS": [_ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "volumePluginDir": "/var/lib/volume-plugins",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "protectKernelDefaults": True,
        "makeIPTablesUtilChains": False,
        "oomScoreAdj": 0,
        "failSwapOn": False,
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
    }
    (plane.folder / "kubelet.json").write_text(json.dumps(config))
    files = (f"--config={plane.folder}/kubelet.json", f"--kubeconfig={plane.kubeconfig}")
    plane.start("kubelet", *files, f"--root-dir={plane.folder}/kubelet", f"--node-ip={_ADDRESS}")

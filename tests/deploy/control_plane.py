"""A real kube-apiserver over etcd, on loopback, with its files in one folder."""

import json
import secrets
import subprocess

import trustme

from tests import needs
from tests.deploy.stack import free_ports, run, wait_for

MANIFESTS = needs.ROOT / "deploy" / "kubernetes"


class ControlPlane:
    def __init__(self, folder, inside=()):
        """Every program is run through the command `inside`, if there is one."""
        self.folder, self.inside = folder, inside
        self.kubeconfig = folder / "kubeconfig"
        self._processes = {}

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for process in self._processes.values():
            process.kill()
            process.wait()

    def serve(self):
        folder, token = self.folder, secrets.token_hex()
        client, peer, port = free_ports().values()
        authority = trustme.CA(key_type=trustme.KeyType.RSA)
        identity = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        identity.cert_chain_pems[0].write_to_path(folder / "cert.pem")
        identity.private_key_pem.write_to_path(key := folder / "key.pem")
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "ca.pem")}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "qagym"}}],
            "current-context": "test",
        }
        self.kubeconfig.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))
        etcd = f"http://127.0.0.1:{client}"
        self.start(
            "etcd",
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{peer}",
            "--unsafe-no-fsync",
        )
        self.start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # which would refuse a loopback address
            f"--secure-port={port}",
            f"--tls-cert-file={folder}/cert.pem",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={folder}/tokens",
            "--authorization-mode=RBAC",
            "--kubelet-preferred-address-types=InternalIP",
            "--service-account-issuer=test",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.96.0.0/24",
        )
        self.wait(lambda: self.kubectl("get", "--raw", "/readyz", check=False).returncode == 0, "the API server")

    def start(self, program, *arguments):
        with (self.folder / f"{program}.log").open("w") as log:
            command = [*self.inside, needs.program(program), *arguments]
            self._processes[program] = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)

    def wait(self, condition, what, seconds=600):
        def checked():
            for program, process in self._processes.items():
                assert process.poll() is None, (self.folder / f"{program}.log").read_text()[-3000:]
            return condition()

        return wait_for(checked, f"{what}; the logs are in {self.folder}", seconds, every=2)

    def kubectl(self, *arguments, **settings):
        files = ("--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "cache")
        return run(*self.inside, needs.program("kubectl"), *files, *arguments, **settings)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output", "json").stdout)

    def create(self, resource, *flags, **settings):
        return self.kubectl("create", "--filename", "-", *flags, input=json.dumps(resource), **settings)

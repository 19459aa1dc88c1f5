"""Docker Compose in a copy of the checkout, under a project name of its own."""

import json
import os
import secrets
import shutil
import subprocess
import time
import urllib.error

import trustme
from prometheus_client.parser import text_string_to_metric_families

from tests import needs
from tests.ports import held_port
from tests.services import http_get

DEFAULT_PORTS = {"QAGYM_ENV_PORT": 50051, "QAGYM_GRADER_PORT": 50052, "QAGYM_HTTP_PORT": 8000}
_CHECKOUT = [
    *(line[1:] for line in (needs.ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")),
    *("Dockerfile", ".dockerignore", "docker-compose.yml", "docker-compose.exam.yml", "deploy", "data/README.md"),
]
_SECONDS = 900  # for any one command; a first build is the longest


def run(*command, check=True, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=_SECONDS, **settings)
    assert not check or done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done


def docker(*arguments, **settings):
    return run(needs.program("docker"), *arguments, **settings).stdout


def inspect(container):
    return json.loads(docker("inspect", container))[0]


def wait_for(condition, what, seconds=300, every=0.3):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every)
    return found


def status(url, context=None, **headers):
    try:
        http_get(url, headers, context)
    except urllib.error.HTTPError as refusal:
        refusal.close()
        return refusal.code
    return 200


def free_ports(names=DEFAULT_PORTS):
    return {name: held_port() for name in names}


class Stack:
    def __init__(self, folder, **variables):
        self.folder = folder
        self.project = f"qagym-test-{secrets.token_hex(4)}"
        self.files = ["docker-compose.yml"]
        self.variables = variables
        for name in _CHECKOUT:
            source, copy = needs.ROOT / name, folder / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, copy)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        print(self.compose("logs", "--tail", 30, check=False).stdout)  # pytest shows it if the test failed
        if containers := docker("ps", "-aq", "--filter", f"label=com.docker.compose.project={self.project}").split():
            docker("rm", "--force", "--volumes", *containers, check=False)
        self.compose("down", "--volumes")

    @property
    def network(self):
        return f"{self.project}_default"

    def address(self, variable):
        return f"127.0.0.1:{self.variables.get(variable) or DEFAULT_PORTS[variable]}"

    def override(self, **services):
        name = f"override-{len(self.files)}.yml"
        (self.folder / name).write_text(json.dumps({"services": services}))
        self.files.append(name)

    def use_tls(self):
        """Gives the path of the CA's certificate."""
        authority, tls = trustme.CA(), self.folder / "tls"
        certificate = authority.issue_cert("env", "grader", "localhost")
        tls.mkdir()
        authority.cert_pem.write_to_path(tls / "ca.pem")
        certificate.cert_chain_pems[0].write_to_path(tls / "cert.pem")
        certificate.private_key_pem.write_to_path(tls / "key.pem")
        self.files.append("deploy/compose/tls.yml")
        return tls / "ca.pem"

    def compose(self, *arguments, check=True, **variables):
        return run(*self._command(arguments), check=check, **self._settings(variables))

    def follow(self, output, *arguments):
        """Starts a Compose command that goes on, with what it prints in the file `output`."""
        return self._start(output, self._command(arguments), {})

    def upgrade(self, output, **variables):
        return self._start(output, ["deploy/compose/upgrade", *self._command([])[2:]], variables)

    def serve(self, env=1, grader=1):
        """Brings up the services without the runner, and waits until they are healthy."""
        scale = ("--scale", f"env={env}", "--scale", f"grader={grader}")
        self.compose("up", "--wait", *scale, "env", "grader", "proxy")

    def qagym(self, *arguments, check=True, **variables):
        return self.compose("run", "--rm", "-T", "runner", *arguments, check=check, **variables)

    def containers(self, service):
        labels = (f"label=com.docker.compose.project={self.project}", f"label=com.docker.compose.service={service}")
        return docker("ps", "-aq", *(word for label in labels for word in ("--filter", label))).split()

    def ip(self, container):
        return inspect(container)["NetworkSettings"]["Networks"][self.network]["IPAddress"]

    def meter(self, container, name):
        """A function that reads one of a replica's metrics."""
        ip = self.ip(container)

        def read():
            families = text_string_to_metric_families(http_get(f"http://{ip}:9090/metrics"))
            return next(sample.value for family in families for sample in family.samples if sample.name == name)

        return read

    def _start(self, output, command, variables):
        with output.open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": subprocess.STDOUT}
            return subprocess.Popen(command, **streams, **self._settings(variables))

    def _command(self, arguments):
        files = (word for name in self.files for word in ("-f", name))
        return [needs.program("docker"), "compose", "--ansi", "never", "-p", self.project, *files, *map(str, arguments)]

    def _settings(self, variables):
        theirs = ("QAGYM_", "COMPOSE_", "API_BASE_URL", "MODEL_NAME", "HF_TOKEN", "OPENAI_", "AZURE_OPENAI_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        ours = {name: str(value) for name, value in (self.variables | variables).items()}
        return {"cwd": self.folder, "env": inherited | ours}

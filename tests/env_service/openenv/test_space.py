import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import yaml

from annotation_qa_env import AnnotationQAAction, AnnotationQAEnv
from tests import needs
from tests.env_service.openenv.fronts import generic_client
from tests.env_service.openenv.test_limits import HANDSHAKE
from tests.services import http_get

pytestmark = pytest.mark.peer


def stage(folder):
    return subprocess.run([sys.executable, needs.ROOT / "scripts/stage-space", folder], capture_output=True, text=True)


def openenv_validate(*arguments):
    needs.package("openenv")
    command = [Path(sys.executable).with_name("openenv"), "validate", "--json", *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.fixture
def uploaded(tmp_path):
    """What `openenv push` would upload, once its checks have passed."""
    needs.package("openenv")
    from openenv.cli.commands import push

    assert stage(tmp_path / "space").returncode == 0
    name, _ = push._validate_openenv_directory(tmp_path / "space")
    push._prepare_staging_directory(tmp_path / "space", name, tmp_path / "upload", push.DEFAULT_PUSH_IGNORE_PATTERNS)
    return tmp_path / "upload"


def test_openenv_accepts_the_staged_folder(uploaded):
    results = openenv_validate(uploaded.with_name("space"))["results"]
    assert {result["status"] for result in results} == {"pass", "skip"}
    card = yaml.safe_load((uploaded / "README.md").read_text().split("---")[1])
    assert (card["sdk"], card["app_port"], card["base_path"]) == ("docker", 8000, "/web")


def test_staging_replaces_only_what_it_made(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "new or empty folder" in stage(tmp_path).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]

    space = tmp_path / "space"
    stage(space)
    (space / ".git").mkdir()
    (space / "qagym" / "stale.py").touch()
    assert stage(space).returncode == 0
    assert (space / ".git").exists()
    assert not (space / "qagym" / "stale.py").exists()


def docker(*arguments):
    done = subprocess.run([needs.program("docker"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def wait_for(url, text):
    deadline = time.monotonic() + 120
    while True:
        with suppress(OSError):
            if text in http_get(url):
                return
        assert time.monotonic() < deadline, f"{url} never held {text}"
        time.sleep(0.25)


@pytest.mark.docker
@pytest.mark.timeout(900)
def test_the_container_serves_and_frees_a_vanished_clients_socket(uploaded):
    name = f"qagym-space-{uuid.uuid4().hex[:8]}"
    base = ["--build-arg", f"BASE_IMAGE={os.environ['BASE_IMAGE']}"] if os.environ.get("BASE_IMAGE") else []
    with ExitStack() as made:
        docker("build", "--force-rm", *base, "--tag", name, uploaded)
        made.callback(docker, "image", "rm", name)
        docker("network", "create", name)
        made.callback(docker, "network", "rm", name)
        confined = ["--detach", "--read-only", "--cap-drop=ALL", "--network", name]
        docker("run", *confined, "--name", name, "-p", "127.0.0.1::8000", "-e", "SPACE_HOST=me-qa.hf.space", name)
        made.callback(docker, "rm", "--force", name)
        url = f"http://{docker('port', name, '8000')}"
        wait_for(f"{url}/health", "healthy")

        assert docker("exec", name, "id", "-u") == "1000"
        assert "playground" in http_get(f"{url}/", {"Host": "me-qa.hf.space"})
        assert "QagymScene" in http_get(f"{url}/web/scene.js")
        assert openenv_validate("--url", url)["passed"]
        with generic_client(url) as env:
            env.reset(task="text_qa_easy")
            assert env.step({"answer": "no idea"}).reward == -0.1
        with AnnotationQAEnv(url).sync() as env:
            env.reset()
            assert env.step(AnnotationQAAction("submit")).done

        wait_for(f"{url}/metrics", "qagym_env_sessions 0")
        hello = HANDSHAKE + b"\x81\x82\0\0\0\0{}"
        stay = (
            f"import socket, time; (s := socket.create_connection(({name!r}, 8000))).send({hello!r}); time.sleep(600)"
        )
        client = docker("run", *confined, name, "python", "-c", stay)
        made.callback(docker, "rm", "--force", client)
        wait_for(f"{url}/metrics", "qagym_env_sessions 1")
        docker("network", "disconnect", name, client)
        wait_for(f"{url}/metrics", "qagym_env_sessions 0")

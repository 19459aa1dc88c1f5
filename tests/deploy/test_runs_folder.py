"""Whoever owns the checkout can delete what the runner leaves in ./runs."""

import os

import pytest

from tests import needs
from tests.deploy.stack import run

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]


@pytest.mark.parametrize(("owner", "runs_exists"), [(0, False), (1000, False), (1234, False), (1234, True)])
def test_the_owner_of_the_checkout_can_delete_a_run(new_stack, owner, runs_exists):
    if os.getuid():
        needs.lacking("needs root, to act as other users")
    with new_stack() as stack:
        runs = stack.folder / "runs"
        if runs_exists:
            runs.mkdir()
        stack.folder.chmod(0o755)
        run("chown", "-R", f"{owner}:{owner}", stack.folder)

        def delete_as(user, path):
            return run("rm", "-rf", path, cwd=stack.folder, user=user, group=user, extra_groups=[], check=False)

        stack.compose("up", "--exit-code-from", "runner", "--scale", "proxy=0", QAGYM_EPISODES=1)
        (report,) = runs.glob("*/report.html")
        assert runs.stat().st_uid == owner and report.stat().st_uid == 1000

        assert delete_as(4321, report.relative_to(stack.folder)).returncode != 0
        assert delete_as(owner, "runs").returncode == 0 and not runs.exists()

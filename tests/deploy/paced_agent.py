"""The baseline for batch_audit, slowed while the file data/slow exists, which keeps a run going as a test acts."""

import asyncio
from pathlib import Path

from qagym.tasks import get_task


class Paced:
    def __init__(self):
        self._policy = get_task("batch_audit").policies().baseline()

    async def select_action(self, observation):
        if Path("data/slow").exists():
            await asyncio.sleep(0.3)
        return self._policy.select_action(observation)

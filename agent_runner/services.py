"""The services that a command talks to: at the address given, or else as child processes that it looks after."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from agent_runner.terminal import say
from qagym.client import Access, EnvClient, GraderClient
from qagym.datasets import Source
from qagym.serving.child import ChildService

Client = TypeVar("Client", EnvClient, GraderClient)

_WATCH_EVERY_S = 0.5


@dataclass(frozen=True)
class Reach:
    """How to reach services that are already running, and how long to wait for any."""

    access: Access
    patience: float


class Service:
    def __init__(
        self,
        module: str,
        address: str | None,
        reach: Reach,
        *arguments: str,
        variables: Mapping[str, str] | None = None,
        folder: Path | None = None,
    ) -> None:
        """Without an address the child starts at once, and loads while the caller does other things."""
        self._module = module
        self._start = partial(ChildService, module, *arguments, env=variables, folder=folder)
        self._address = address or ""
        self._child = None if address else self._start()
        self._access = reach.access if address else Access()
        self._patience = reach.patience

    def wait(self) -> None:
        """Blocks until a child is serving. Call it before the event loop starts, where Ctrl-C can break in."""
        if self._child and not self._address:
            self._address = self._child.address

    @asynccontextmanager
    async def connect(self, kind: type[Client], run_id: str) -> AsyncIterator[Client]:
        self.wait()
        async with kind(self._address, access=self._access, run_id=run_id, patience=self._patience) as client:
            watch = asyncio.create_task(self._keep_alive())
            try:
                yield client
            finally:
                watch.cancel()

    async def _keep_alive(self) -> None:
        """A service keeps nothing, so to its client a new one on the same port is just another replica."""
        paused_s = 0.0
        while self._child:
            await asyncio.sleep(_WATCH_EVERY_S)
            # One that hangs in any other way ends itself.
            paused_s = paused_s + _WATCH_EVERY_S if self._child.paused else 0.0
            if paused_s > self._patience / 2:
                self._child.process.kill()
            if (status := self._child.process.poll()) is not None:
                say(f"{self._module} ended with status {status}; starting it again.")
                self._child.stop()
                port = self._address.rpartition(":")[2]
                self._child = self._start("--port", port)

    def dismiss(self) -> None:
        """A child ends while the caller does other things."""
        if self._child:
            self._child.dismiss()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self._child:
            self._child.stop()


def loading(source: Source | None) -> tuple[str, ...]:
    """The arguments with which a child env service loads it."""
    return ("--dataset", f"{source.name}={source}") if source else ()

"""What a host does with the services: sets an exam, serves it, and has it marked when it closes."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agent_runner.exam import board, store
from agent_runner.exam.paper import Paper, paper_of, posed, save_paper
from agent_runner.exam.store import Store
from agent_runner.exam.terms import Terms, set_terms
from agent_runner.exits import Unfinished
from agent_runner.interrupts import run_interruptibly
from agent_runner.runs.lock import InUse, locked
from agent_runner.runs.manifest import new_manifest, new_run_id
from agent_runner.selection import Selection, warn_of_dataset
from agent_runner.services import Reach, Service, loading
from agent_runner.terminal import say
from qagym.client import EnvClient, GraderClient
from qagym.errors import InvalidInput, Mismatch, Unavailable, UnknownDataset, listed
from qagym.serving.logs import get_logger
from qagym.serving.settings import Settings

_LAST_REPLIES_SECONDS = 1.0


@dataclass(frozen=True)
class Backstage:
    """Where the services are. Those with no address are started, on loopback."""

    env: str | None
    grader: str | None
    reach: Reach
    dataset: str | None = None  # where the data set is now, if it has moved


def create(path: Path, selection: Selection, terms: Terms, share: float, env: str | None, reach: Reach) -> Paper:
    async def pose(envs: Service) -> Paper:
        async with envs.connect(EnvClient, "") as client:
            settings, pins = selection.resolve(await client.list_tasks())
            manifest = new_manifest(new_run_id(), settings | {"repeats": 1, "shard": None}, pins)
            return await posed(Paper(manifest, str(source) if source else None, Path.cwd()), client, share)

    source = selection.source
    with locked(path, flag=""):
        if (path / store.FILE).exists():
            raise InvalidInput(f"{path} holds an exam, which is never overwritten; give a new or empty folder")
        if others := sorted(one.name for one in path.iterdir() if not one.name.startswith((".", store.FILE, "lost+"))):
            raise InvalidInput(f"{path} holds {listed(others, 3)}; give a new or empty folder")
        with Service("env_service", env, reach, *loading(source)) as envs:
            envs.wait()
            paper = run_interruptibly(pose(envs))
        with store.creating(path) as db:
            save_paper(db, paper)
            set_terms(db, terms)
        with suppress(OSError):  # the run folders will hold the answers; a volume's root may be another's
            path.chmod(0o700)
    warn_of_dataset(paper.manifest)
    return paper


def serve(path: Path, backstage: Backstage, settings: Settings, http_port: int) -> None:
    """Until SIGTERM or SIGINT."""
    from agent_runner.exam.grpc_front import SERVICE_NAME, add_exam
    from agent_runner.exam.hall import Hall
    from agent_runner.exam.http_front import make_app
    from agent_runner.exam.marking import Marker
    from qagym.serving.grpc_server import GrpcServer
    from qagym.serving.http_server import serve_http
    from qagym.serving.metrics import Metrics
    from qagym.serving.service import run_service

    log, metrics = get_logger("exam"), Metrics(1)

    @asynccontextmanager
    async def serving(ports: Mapping[str, int]) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            env, grader = await stack.enter_async_context(hosted.connected())
            hall = Hall(hosted.store, hosted.paper, env, metrics, log)
            marker = Marker(path, hosted.store, hosted.paper, env, grader, log)
            stack.push_async_callback(marker.leave)
            for chore in (hall.keep_time(), marker.keep_up(hall.ended, hall.forget)):
                stack.push_async_callback(_stop, asyncio.create_task(chore))
            server = GrpcServer(settings, ports["port"])
            add_exam(server.server, hall)
            await server.start(SERVICE_NAME)
            stack.push_async_callback(server.server.stop, _LAST_REPLIES_SECONDS)
            await stack.enter_async_context(serve_http(make_app(hall), settings, ports["http-port"]))
            scheme = "https" if settings.access.cert else "http"
            say(
                f"Candidates sit at {settings.address(ports['port'])}. The leaderboard, plain HTTP and /mcp are at "
                f"{scheme}://{settings.address(ports['http-port'])}"
            )
            yield

    if not settings.loopback and not settings.access.cert:
        log.warning(f"listening on {settings.host} with no TLS: tokens and problems can be read on the way")
    try:
        with _hosting(path, backstage) as hosted:
            run_service(settings, metrics, log, serving, http_port, guarded=True)
    except InUse as error:
        raise InvalidInput(f"{path} is being served or marked already ({error.holder})") from None


def conclude(path: Path, backstage: Backstage) -> None:
    """Sees a closed exam marked and ranked: by its server if that is running, and else here."""
    from agent_runner.exam.marking import Marker

    async def mark(hosted: _Hosted) -> None:
        async with hosted.connected() as (env, grader):
            await Marker(path, hosted.store, hosted.paper, env, grader, get_logger("exam")).catch_up()

    with store.opened(path) as db:
        left, since = -1, 0.0
        try:
            while (waiting := len(board.unmarked(db))) or board.final_ranking(db) is None:
                with suppress(InUse), _hosting(path, backstage) as hosted:
                    run_interruptibly(mark(hosted))
                    continue
                if waiting != left:
                    left, since = waiting, time.monotonic()
                if time.monotonic() - since > backstage.reach.patience:
                    raise Unfinished("the exam is closed, but its server has yet to mark it all; see its log")
                time.sleep(0.1)
        except Unfinished as error:
            if board.final_ranking(db) is None:
                raise
            say(f"Warning, about a revoked candidate: {error}")


@dataclass(frozen=True)
class _Hosted:
    store: Store
    paper: Paper
    envs: Service
    graders: Service

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[tuple[EnvClient, GraderClient]]:
        run_id = self.paper.manifest["run_id"]
        async with self.envs.connect(EnvClient, run_id) as env, self.graders.connect(GraderClient, run_id) as grader:
            self.paper.pin(env)
            try:
                await (await self.paper.pose(env, 0)).close()
            except (Mismatch, UnknownDataset) as error:
                raise InvalidInput(
                    f"the env service lacks the data or rules that the exam was created with ({error}); put them back, "
                    "and give --dataset if the file has moved, or --env if a service has it"
                ) from None
            except Unavailable as error:  # candidates are told to wait, as in any other outage
                say(f"Warning: {error}")
            yield env, grader


@contextmanager
def _hosting(path: Path, backstage: Backstage) -> Iterator[_Hosted]:
    with ExitStack() as stack:
        kept = stack.enter_context(Store.open(path))
        stack.enter_context(locked(path))
        paper = paper_of(kept.db)
        paper.tasks  # noqa: B018 - a task from another package must be installed here too
        if backstage.dataset:
            paper = replace(paper, source=backstage.dataset, folder=Path.cwd())
        loads = ("--dataset", f"{paper.manifest['settings']['dataset']}={paper.source}") if paper.source else ()
        home = paper.folder if paper.folder.is_dir() else None
        envs = stack.enter_context(Service("env_service", backstage.env, backstage.reach, *loads, folder=home))
        graders = stack.enter_context(Service("grader_service", backstage.grader, backstage.reach))
        envs.wait()
        graders.wait()
        yield _Hosted(kept, paper, envs, graders)


async def _stop(chore: "asyncio.Task[None]") -> None:
    chore.cancel()
    await asyncio.wait([chore])

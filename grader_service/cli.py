"""The qagym-grader command."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext

import click

from grader_service.grpc_front import SERVICE_NAME, GrpcFront
from qagym import __version__
from qagym.endpoint.judge import JudgeSettings, judge_options
from qagym.serving.grpc_server import GrpcServer
from qagym.serving.logs import get_logger
from qagym.serving.metrics import Metrics
from qagym.serving.options import service_options
from qagym.serving.service import run_service
from qagym.serving.settings import Settings
from qagym.tasks import all_tasks


@click.command("qagym-grader")
@click.version_option(__version__)
@service_options(port=50052)
@judge_options
def main(settings: Settings, judge: JudgeSettings | None) -> None:
    """Scores trajectories over gRPC. Each setting also reads from QAGYM_<NAME>."""
    all_tasks()  # a broken task package stops the service here
    log = get_logger("grader")
    metrics = Metrics(settings.workers)
    judging = None
    if judge:
        from grader_service.judge.front import JudgeFront  # brings the HTTP client, which is slow to import

        judging = JudgeFront(judge, metrics, log)
    front = GrpcFront(metrics, log, judging)

    @asynccontextmanager
    async def serving(ports: Mapping[str, int]) -> AsyncIterator[None]:
        async with judging.serve() if judging else nullcontext():
            grpc_server = GrpcServer(settings, ports["port"])
            front.add_to(grpc_server.server)
            await grpc_server.start(SERVICE_NAME)
            yield
            if judging:
                judging.draining = True
            await grpc_server.fail_health_checks()
            await grpc_server.server.stop(settings.drain_seconds)

    run_service(settings, metrics, log, serving)

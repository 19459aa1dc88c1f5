"""GraderService, as protos/qagym/v1/grader.proto specifies it."""

from collections import defaultdict
from time import perf_counter
from typing import TYPE_CHECKING, Any

import grpc

from qagym import limits
from qagym.endpoint.faults import NO_JUDGE
from qagym.errors import QagymError, TooLarge, Unavailable, UnknownTask, UnknownVersion
from qagym.serving.failures import Failures
from qagym.serving.grpc_server import add_service, parse, run_id
from qagym.serving.logs import Logger, debugging
from qagym.serving.metrics import Metrics
from qagym.serving.pacing import Pacer
from qagym.serving.spare_files import spare_files
from qagym.tasks import Tally, all_tasks, grade
from qagym.v1 import grader_pb2 as pb

if TYPE_CHECKING:
    from grader_service.judge.front import JudgeFront

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["GraderService"].full_name

# Past this even one refusal for each would not fit in a reply, so the call as a whole is refused.
_REFUSED_IN_BAND = 16 * limits.TRAJECTORIES_PER_BATCH
_WAITING_BYTES = 64 << 20  # of requests, for each worker


class GrpcFront:
    def __init__(self, metrics: Metrics, log: Logger, judge: "JudgeFront | None" = None) -> None:
        self._judge = judge
        self._log = log
        self._pacer = Pacer()
        self._waiting_bytes = 0
        self._failures = Failures(metrics, "qagym_grader_errors")
        tasks = {name: task.rules_version for name, task in all_tasks().items()}
        metrics.constants("qagym_grader_rules_version", "The newest rules that this replica grades.", "task", tasks)
        self._graded = metrics.counters(
            "qagym_grader_task_trajectories", "Trajectories scored.", "task", tasks, total="qagym_grader_trajectories"
        )
        self._scores = metrics.counters("qagym_grader_task_score", "The sum of the scores given.", "task", tasks)
        self._latency = metrics.histogram("qagym_grader_request_seconds", "Time to answer one batch.")

    def add_to(self, server: grpc.aio.Server) -> None:
        add_service(
            server,
            SERVICE_NAME,
            Grade=grpc.unary_unary_rpc_method_handler(self._grade),
            Summarise=grpc.stream_unary_rpc_method_handler(self._summarise),
            DescribeJudge=grpc.unary_unary_rpc_method_handler(self._describe_judge),
            Judge=grpc.stream_stream_rpc_method_handler(self._ask_judge),
        )

    async def _describe_judge(self, wire: bytes, context: Any) -> bytes:
        return pb.DescribeJudgeResponse(judge=self._judge.identity if self._judge else None).SerializeToString()

    async def _ask_judge(self, requests: object, context: Any) -> None:
        await self._admit(context)
        if self._judge:
            await self._judge.judge(context, self._pacer, self._failures)
        else:
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, NO_JUDGE)

    async def _grade(self, wire: bytes, context: Any) -> bytes:
        await self._admit(context)
        if self._waiting_bytes + len(wire) > _WAITING_BYTES:
            message = f"this grader has its limit of {_WAITING_BYTES >> 20} MiB of batches waiting; try again"
            await context.abort(grpc.StatusCode.UNAVAILABLE, message)
        self._waiting_bytes += len(wire)
        try:
            return await self._grade_batch(wire, context)
        finally:
            self._waiting_bytes -= len(wire)

    async def _admit(self, context: Any) -> None:
        try:
            spare_files().check(spare_files().held_by(context.peer()))
        except Unavailable as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(self._failures.record(error, self._log)))

    async def _grade_batch(self, wire: bytes, context: Any) -> bytes:
        began = perf_counter()
        log = self._log.bind(run_id=run_id(context))
        await self._pacer.rest()  # wait for a turn as bytes, which are far smaller than the parsed batch
        request = await parse(pb.GradeRequest, wire, context)
        trajectories, with_standing = request.trajectories, request.with_standing
        count = len(trajectories)
        too_many = f"the batch has {count} trajectories; the limit is {limits.TRAJECTORIES_PER_BATCH}"
        if count > _REFUSED_IN_BAND:
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, too_many)
        response = pb.GradeResponse()
        refused = 0
        scores: defaultdict[str, list[float]] = defaultdict(list)
        for trajectory in trajectories:
            if self._pacer.spent():
                await self._pacer.rest()
            result = response.results.add()
            try:
                if count > limits.TRAJECTORIES_PER_BATCH:
                    raise TooLarge(too_many)
                result.score.CopyFrom(score := grade(trajectory, with_standing))
            except Exception as error:
                refused += 1
                self._failures.record(error, log, episode=trajectory.label[: limits.LABEL_CHARS]).write(result.error)
            else:
                scores[score.task].append(score.score)
                if debugging():
                    log.debug("graded", episode=trajectory.label[: limits.LABEL_CHARS], score=score.score)
        self._pacer.spent()
        for task, given in scores.items():
            self._graded[task].add(len(given))
            self._scores[task].add(sum(given))
        self._latency.observe(perf_counter() - began)
        log.debug("batch graded", trajectories=count - refused, refused=refused)
        return response.SerializeToString()

    async def _summarise(self, requests: object, context: Any) -> bytes:
        await self._admit(context)
        tally = Tally()
        log = self._log.bind(run_id=run_id(context))
        try:
            while (wire := await context.read()) is not grpc.aio.EOF:
                for score in (await parse(pb.SummariseRequest, wire, context)).scores:
                    if self._pacer.due():
                        await self._pacer.rest()
                    tally.add(score)
            reports = tally.reports()
        except QagymError as error:
            lacking = isinstance(error, UnknownTask | UnknownVersion)
            status = grpc.StatusCode.NOT_FOUND if lacking else grpc.StatusCode.INVALID_ARGUMENT
            await context.abort(status, str(self._failures.record(error, log)))
        log.info("summarised", episodes=sum(report.episodes for report in reports))
        return pb.SummariseResponse(reports=reports).SerializeToString()

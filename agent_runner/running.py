"""A run from start to end: claims a folder, reaches the services, and plays what the folder lacks.

`qagym run` and `agent_runner.evaluate` both stand on this. Only `play` needs an event loop, and the caller brings it.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack, aclosing, closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Self

from agent_runner import judging, results
from agent_runner.agents.agent import Agent, Misconfigured
from agent_runner.agents.baseline import BaselineAgent
from agent_runner.agents.sight import usual_concurrency
from agent_runner.judging import Graders, JudgeChoice
from agent_runner.playing import Playing
from agent_runner.runs import folder
from agent_runner.runs.folder import Run
from agent_runner.runs.journal import Journal
from agent_runner.runs.manifest import REVIEW, Manifest, differences, new_manifest, new_run_id, rules_versions
from agent_runner.runs.plan import Shard
from agent_runner.selection import Selection, start_of, warn_of_dataset
from agent_runner.services import Reach, Service, loading
from agent_runner.terminal import counted, say
from qagym.client import EnvClient, GraderClient
from qagym.datasets import Source
from qagym.errors import InvalidInput, QagymError, UnknownDataset, UnknownTask, UnknownVersion, listed
from qagym.tasks import get_task
from qagym.v1.episode_pb2 import Start
from qagym.v1.grader_pb2 import JudgeIdentity, Report

_LISTINGS = 8  # replicas to ask for the tasks and data that a run names, or began with
_BASELINE_LIMIT = (
    "The baseline scored 0. It follows a few rules of thumb, so it cannot answer without a context, follow a chain of "
    "real documents or see what a photo shows. Try --agent llm, or your own."
)


@dataclass(frozen=True)
class Job:
    """What the user asked for. None is a flag that was not given."""

    selection: Selection
    agent_name: str
    make_agent: Callable[[Source | None], Agent]  # called with the data set, while the services load
    reach: Reach
    repeats: int = 1
    shard: str | None = None
    concurrency: int | None = None
    out: Path | None = None
    env: str | None = None
    grader: str | None = None
    progress: bool = True
    judge: JudgeChoice = None
    reported: bool = True  # false where the scores mean nothing, so that it ends with `stop` and not `conclude`


class Running:
    """Enter it, then `wait`, `play` and `conclude`. The folder is held, and `run` is open, until it is left."""

    run: Run

    def __init__(self, job: Job) -> None:
        self._job = job
        self._began = time.monotonic()
        self._shard = Shard.parse(job.shard)
        self._run_id = new_run_id()
        self._path = (job.out or folder.default_path(self._run_id)).absolute()  # an agent may change the working folder
        self._spent = False
        self._reports: list[Report] | None = None

    def __enter__(self) -> Self:
        job = self._job
        with ExitStack() as stack, ExitStack() as services:
            self._earlier = stack.enter_context(folder.claim(self._path, resume=True))
            self._run_id = self._earlier["run_id"] if self._earlier else self._run_id
            source = job.selection.source
            self._envs = services.enter_context(Service("env_service", job.env, job.reach, *loading(source)))
            self._graders = services.enter_context(Graders(job.grader, job.reach, job.judge))
            self._agent = job.make_agent(source)
            self._stack, self._services = stack.pop_all(), services.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        with self._stack:
            self._services.close()

    def wait(self) -> None:
        """Blocks until the services that it started are serving."""
        if self._job.reported and not self._job.env:
            import_module("agent_runner.report")  # it is needed at the end, and there is nothing else to do now
        self._envs.wait()
        self._graders.wait()

    async def play(self) -> None:
        agent = self._agent
        async with (
            aclosing(agent),
            self._envs.connect(EnvClient, self._run_id) as env,
            self._graders.connect(GraderClient, self._run_id) as grader,
        ):
            judge = await self._graders.judge(self._run_id, self._earlier)
            manifest = await self._manifest(env, judge)
            self._settle_judge(manifest, judge)
            await _try_settings(env, manifest)
            self.run = run = self._stack.enter_context(folder.write_run(self._path, manifest, self._earlier))
            self._stack.callback(self._say_how_to_resume)
            if self._earlier:
                say(f"Resuming {run.path}: {run.log.counts['graded']:,} of {len(run.log.plan):,} graded already.")
            if judge:
                grader.use_judge(judge, judging.verdicts(run.log.graded(), judge))
            with closing(Journal(run.path / folder.JOURNAL, run.log)) as journal:
                playing = Playing(run, journal, agent, env, grader, keeps_photos=self._job.reported)
                try:
                    usual = usual_concurrency(agent.concurrency, agent.sees, run.log.plan.tasks)
                    self._reports = await playing.run(self._job.concurrency or usual, self._job.progress)
                    self._spent = playing.spent
                except Misconfigured:
                    if journal.empty and not run.log.counts["graded"] + run.log.counts["ungraded"]:
                        folder.abandon(run)
                    raise

    def stop(self) -> None:
        """Stops the services, and says what the agent has to say."""
        self._envs.dismiss()
        self._graders.dismiss()
        posed = (line for line in self.run.log.lines() if line.get("problem_digest"))
        for remark in self._agent.remarks(line.get("source_id") or "" for line in posed):
            say(remark)

    def conclude(self) -> results.Summary:
        """Stops the services, and writes the summary and the report."""
        self.stop()
        run, agent = self.run, self._agent
        summary = results.conclude(run, self._reports)
        if isinstance(agent, BaselineAgent) and all(task["mean_score"] == 0 for task in summary["tasks"].values()):
            say(_BASELINE_LIMIT)
        took = time.monotonic() - self._began
        say(f"{counted(run.log.counts['graded'], 'episode')} graded; this took {took:.1f} s.\n")
        return summary

    def _settle_judge(self, manifest: Manifest, judge: JudgeIdentity | None) -> None:
        """For a run that would resume but for its judge."""
        earlier = self._earlier
        if not earlier or judging.judge_of(earlier) == judge or differences(earlier, manifest, ignore=("judge",)):
            return
        with folder.read_run(self._path) as run:
            if not (judge and judging.may_change_judge(run)):
                changed = "; its ".join(differences(earlier, manifest))
                raise InvalidInput(
                    f"{self._path} holds a run with another judge: its {changed}. "
                    "Resume it as it began, or judge it anew with `qagym grade RUN --judge MODEL`"
                )
            judging.change_judge(run, judge)
            self._earlier = run.manifest

    async def _manifest(self, env: EnvClient, judge: JudgeIdentity | None) -> Manifest:
        """What this job asks for. Replicas with other rules or data are not used from here on."""
        job, earlier = self._job, self._earlier
        own = {
            "repeats": job.repeats,
            "shard": str(self._shard) if self._shard.of > 1 else None,
            "agent": job.agent_name,
            "agent_settings": dict(self._agent.settings()),
            **({} if job.reported else {REVIEW: True}),
        }
        manifest: Manifest | None = None
        refusals: list[QagymError] = []
        remarks: list[str] = []
        for _ in range(_LISTINGS):
            listing = await env.list_tasks()  # from the next replica each time
            try:
                settings, pins = job.selection.resolve(listing, rules_versions(earlier or {}), remarks.append)
            except (UnknownTask, UnknownDataset, UnknownVersion, InvalidInput) as refusal:
                refusals.append(refusal)
                continue
            env.pin(listing)
            manifest = judging.judged_by(new_manifest(self._run_id, settings | own, pins), judge)
            if earlier is None or not differences(earlier, manifest):
                break
        if manifest is None:
            raise refusals[0]
        for remark in dict.fromkeys(remarks):
            say(remark)
        played = manifest["rules_versions"].items()
        if older := [f"{name} (version {n})" for name, n in played if n < get_task(name).rules_version]:
            say(f"Playing {listed(older)} by rules that are not the newest.")
        warn_of_dataset(manifest)
        return manifest

    def _say_how_to_resume(self) -> None:
        run, limit = self.run, "the limit raised, priced or left out, and " if self._spent else ""
        concluded = not self._job.reported or (run.path / folder.REPORT).exists()
        if folder.is_run(run.path) and not (run.log.finished and concluded):
            say(f"The run is unfinished. To go on with it, run the same command with {limit}--out {run.path}")


async def _try_settings(env: EnvClient, manifest: Manifest) -> None:
    """Only a task that has the data set in hand can say that a setting does not go with it."""

    async def refusal(start: Start) -> QagymError | None:
        try:
            await (await env.reset(start)).close()
        except QagymError as error:
            return error
        return None

    settings = manifest["settings"]
    for task in settings.get("task_settings", ()) if settings["dataset"] else ():
        start = start_of(manifest, task)
        if isinstance(error := await refusal(start), InvalidInput):
            start.ClearField("settings")
            if not await refusal(start):  # else the fault is that one problem's, and the run will record it
                raise error

"""The problems of an exam, which of them are private, and how to pose each."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

from agent_runner.exam.store import Db
from agent_runner.runs.manifest import Manifest
from agent_runner.runs.plan import Plan
from agent_runner.selection import start_of
from agent_runner.together import together
from qagym.client import EnvClient, RemoteEpisode
from qagym.errors import InvalidInput
from qagym.tasks import Task, get_task
from qagym.tasks.seeds import SECRET_SEEDS, sample
from qagym.v1.env_pb2 import DatasetInfo, ListTasksResponse
from qagym.v1.episode_pb2 import Action

_POSED_AT_ONCE = 64
_MOST_PROBLEMS = 100_000  # each attempt has a row for each


@dataclass(frozen=True)
class Paper:
    manifest: Manifest  # that of a run of these problems, less its agent
    source: str | None  # the data set, unless an env service has it
    folder: Path  # which the paths in `source` start from
    digests: Sequence[str] = ()  # by position in the plan
    private: frozenset[str] = frozenset()

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.manifest["settings"])

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {name: get_task(name, self.manifest["rules_versions"][name]) for name in self.plan.tasks}

    def pin(self, env: EnvClient) -> None:
        """Keeps a client from replicas with other data."""
        name, digest = self.manifest["settings"]["dataset"], self.manifest["dataset_digest"]
        env.pin(ListTasksResponse(datasets=[DatasetInfo(name=name, digest=digest)] if name else []))

    async def pose(self, env: EnvClient, position: int, actions: Sequence[Action] = ()) -> RemoteEpisode:
        key = self.plan.key(position)
        start = start_of(self.manifest, key.task)
        start.index = key.problem
        digest = self.digests[position] if self.digests else ""
        return await env.reset(start, actions=actions, problem_digest=digest, label=str(key))


def secret_seed() -> int:
    return SECRET_SEEDS + secrets.randbelow(SECRET_SEEDS)


async def posed(draft: Paper, env: EnvClient, share: float) -> Paper:
    """With its digests and its private part. A problem that cannot be posed is found now, and not by a candidate."""
    if len(draft.plan) > _MOST_PROBLEMS:
        raise InvalidInput(f"that is {len(draft.plan):,} problems, and an exam takes {_MOST_PROBLEMS:,}; add --sample")
    digests, positions = [""] * len(draft.plan), iter(range(len(draft.plan)))

    async def work() -> None:
        for position in positions:
            async with await draft.pose(env, position) as episode:
                digests[position] = episode.problem_digest

    await together(work() for _ in range(_POSED_AT_ONCE))
    tasks = [draft.plan.key(position).task for position in range(len(digests))]
    private = private_part(tasks, digests, share, draft.manifest["settings"]["seed"])
    return Paper(draft.manifest, draft.source, draft.folder, digests, private)


def private_part(tasks: Sequence[str], digests: Sequence[str], share: float, seed: int) -> frozenset[str]:
    """Each task gives its share. A problem that is played twice is in one part, and neither part is empty."""
    by_task: dict[str, dict[str, None]] = {}
    for task, digest in zip(tasks, digests, strict=True):
        by_task.setdefault(task, {})[digest] = None
    draw, order = Random(f"private/{seed}").random, list[str]()
    for own in map(list, by_task.values()):
        order += (own[at] for at in sample(len(own), len(own), int(draw() * 2**53)))
    if len(order) < 2:
        raise InvalidInput("an exam needs two different problems or more, for a public part and a private one")
    count = min(max(1, round(share * len(order))), len(order) - 1)
    return frozenset(order[(2 * at + 1) * len(order) // (2 * count)] for at in range(count))


def save_paper(db: Db, paper: Paper) -> None:
    db.execute("INSERT INTO paper VALUES (?, ?, ?)", (json.dumps(paper.manifest), *_texts(paper.source, paper.folder)))
    rows = ((position, digest, digest in paper.private) for position, digest in enumerate(paper.digests))
    db.executemany("INSERT INTO problems VALUES (?, ?, ?)", rows)


def paper_of(db: Db) -> Paper:
    manifest, source, folder = map(json.loads, db.execute("SELECT manifest, source, folder FROM paper").fetchone())
    problems = db.execute("SELECT digest, private FROM problems ORDER BY position").fetchall()
    private = frozenset(digest for digest, is_private in problems if is_private)
    return Paper(manifest, source, Path(folder), [digest for digest, _ in problems], private)


def _texts(source: str | None, folder: Path) -> tuple[str, str]:
    """As JSON, which can hold a path that is not UTF-8."""
    return json.dumps(source), json.dumps(str(folder))

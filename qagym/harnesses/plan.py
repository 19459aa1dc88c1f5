"""Which problems a harness plays, and how they are put to the model."""

import json
import os
import threading
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from itertools import count, islice
from typing import Any, Self

from qagym.access import Access
from qagym.chat import Chat, Problems
from qagym.errors import InvalidInput, Mismatch, listed, shown
from qagym.problems import AnyEpisode
from qagym.tasks import Episode, get_task, problem_digest
from qagym.tasks.start import PARTIAL, make_start

_BATCH = 64  # episodes that are opened together, to be listed
_ACCESS = ("QAGYM_TOKEN", "QAGYM_TLS_CA", "QAGYM_TLS_CERT", "QAGYM_TLS_KEY")
_PROMPTING = ("tools", "system_prompt", "user_template", "boxes", "image_size", "model")

_loading = threading.Lock()


@dataclass(frozen=True)
class Plan:
    """The options of `Problems`, then those of `Chat`. A service's token is never among them, as logs keep a plan."""

    task: str
    dataset: str | None = None
    split: str = "test"
    seed: int = 0
    rules_version: int | None = None
    settings: Mapping[str, object] | None = None
    address: str | None = None
    tools: bool | None = None
    system_prompt: str | None = None
    user_template: str | None = None
    boxes: str | None = None
    image_size: int | None = None
    model: str | None = None

    @classmethod
    def of(cls, task: str, /, **options: Any) -> Self:
        """From a user's options, with the rules version pinned. A task's settings may stand among them."""
        given = {name: value for name, value in options.items() if value is not None}
        start = make_start(task, **{name: given.get(name) for name in ("seed", "rules_version", "settings")})
        rules = get_task(start.task, given.get("rules_version"))
        own = [field.name for field in fields(cls)[1:]]
        declared = [setting.name for setting in rules.setting_types]
        for name, value in given.items():
            if name not in own and name not in declared:
                raise InvalidInput(
                    f"{task} has no option {shown(name)}; its settings are {listed(declared)}, "
                    f"and every task takes {listed(['episodes', *own])}"
                )
            if name == "tools" and not isinstance(value, bool):
                raise InvalidInput(f"tools is {shown(value)}; give true or false")
            if name in ("system_prompt", "user_template", "boxes", "model") and not isinstance(value, str):
                raise InvalidInput(f"{name} is {shown(value)}; it takes text")
        start = make_start(task, settings={**start.settings, **{n: given.pop(n) for n in declared if n in given}})
        if isinstance(given.get("dataset"), os.PathLike):
            given["dataset"] = os.fspath(given["dataset"])
        given.update(rules_version=rules.rules_version, settings=dict(sorted(start.settings.items())) or None)
        return cls(task, **given)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return cls(**json.loads(text))
        except (TypeError, ValueError):
            raise InvalidInput(f"the row's plan is {shown(text)}; write the rows again with this release") from None

    def to_json(self) -> str:
        return json.dumps({name: value for name, value in asdict(self).items() if value is not None})

    def load(self) -> Problems:
        """Training takes the strict rule and testing the lenient one, as `qagym run` does, unless a setting says."""
        usual = "strict" if self.split == "train" else PARTIAL.default
        return Problems(
            self.task,
            dataset=self.dataset,
            split=self.split,
            partial=None if PARTIAL.name in (self.settings or {}) else usual,
            rules_version=self.rules_version,
            settings=self.settings,
            address=self.address,
            access=Access(*(os.environ.get(name) or None for name in _ACCESS)) if self.address else None,
        )

    def shared(self) -> Problems:
        """One loaded data set, or one connection, for all the rollouts of a process."""
        bare = Plan(self.task, self.dataset, self.split, 0, self.rules_version, self.settings, self.address)
        with _loading:
            return _loaded(bare.to_json())

    def chat(self, episode: AnyEpisode, **options: Any) -> Chat:
        return Chat(episode, **{name: getattr(self, name) for name in _PROMPTING}, **options)

    def open(self, problems: Problems, index: int, digest: str) -> AnyEpisode:
        """The problem that `listing` gave, perhaps long ago and on another machine."""
        episode = problems.open(self.seed, index)
        if _digest(episode) != digest:
            raise Mismatch(
                f"problem {index} of {self.task} is not the one that was listed, so its data has changed; "
                "put the data back, or write the rows again"
            )
        return episode

    def listing(self, problems: Problems, episodes: int | None) -> Iterator[tuple[int, str, Chat]]:
        """The index, digest and opening chat of so many problems: else of the whole list, or without end."""
        if episodes is not None and (type(episodes) is not int or episodes < 1):
            raise InvalidInput(f"episodes is {shown(episodes)}; give a whole number, 1 or more")
        indexes = islice(count(), episodes or problems.size)
        while batch := list(islice(indexes, _BATCH)):
            opened = problems.begin([problems.start(self.seed, index) for index in batch])
            for index, episode in zip(batch, opened, strict=True):
                yield index, _digest(episode), self.chat(episode)


@lru_cache(maxsize=64)
def _loaded(plan: str) -> Problems:
    problems = Plan.from_json(plan).load()
    _ = problems.size  # connects, which two threads must not do at once
    return problems


def _digest(episode: AnyEpisode) -> str:
    return problem_digest(episode.trajectory.problem) if isinstance(episode, Episode) else episode.problem_digest

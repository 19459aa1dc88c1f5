"""Which problems a harness plays, and how they are put to the model."""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from typing import Any, Self

from qagym.access import Access
from qagym.chat import Chat, Problems
from qagym.datasets import Source
from qagym.datasets.sources.source import local_path
from qagym.errors import InvalidInput, Mismatch, listed, shown
from qagym.problems import AnyEpisode, checked_source, warn_of_few
from qagym.tasks import Episode, get_task, problem_digest, seeds
from qagym.tasks.start import PARTIAL, make_start, settled

_BATCH = 64  # episodes that are opened together, to be listed
_ACCESS = ("QAGYM_TOKEN", "QAGYM_TLS_CA", "QAGYM_TLS_CERT", "QAGYM_TLS_KEY")
_LOADING = ("task", "dataset", "split", "rules_version", "settings", "address")
_PROMPTING = ("tools", "system_prompt", "user_template", "boxes", "image_size", "model")

_loading = threading.Lock()


@dataclass(frozen=True)
class Plan:
    """How many problems, the options of `Problems`, then those of `Chat`.

    A service's token is never among them, as logs keep a plan.
    """

    task: str
    episodes: int | None = None
    sample: int | None = None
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
        start = make_start(task, **{name: given.get(name) for name in ("seed", "split", "rules_version", "settings")})
        rules = get_task(start.task, given.get("rules_version"))
        own = [field.name for field in fields(cls)[1:]]
        declared = [setting.name for setting in rules.setting_types]
        for name, value in given.items():
            if name not in own and name not in declared:
                raise InvalidInput(
                    f"{task} has no option {shown(name)}; its settings are {listed(declared)}, "
                    f"and every task takes {listed(own)}"
                )
            if name in start.settings:
                raise InvalidInput(f"{name} is given alone and in settings; give it once")
            _check(name, value)
        if "episodes" in given and "sample" in given:
            raise InvalidInput("sample and episodes both say how many problems to play; give one of them")
        start = make_start(task, settings={**start.settings, **{n: given.pop(n) for n in declared if n in given}})
        settled(rules, start)
        if "dataset" in given and "address" not in given:
            given["dataset"] = str(_absolute(checked_source(given["dataset"])))
        elif isinstance(given.get("dataset"), Source | os.PathLike):
            given["dataset"] = str(checked_source(given["dataset"]))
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
        bare = Plan(**{name: getattr(self, name) for name in _LOADING})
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

    def is_endless(self, problems: Problems) -> bool:
        return not (self.episodes or self.sample or problems.size)

    def listing(self, problems: Problems) -> Iterator[tuple[int, str, Chat]]:
        """The index, digest and opening chat of each problem, as `qagym run` picks them."""
        indexes = iter(self._indexes(problems))
        while batch := list(islice(indexes, _BATCH)):
            opened = problems.begin([problems.start(self.seed, index) for index in batch])
            for index, episode in zip(batch, opened, strict=True):
                yield index, _digest(episode), self.chat(episode)

    def _indexes(self, problems: Problems) -> Iterable[int]:
        size, asked = problems.size, self.episodes or self.sample or 0
        if size and size < asked:
            effect = f"episodes={asked} repeats them" if self.episodes else f"sample={asked} takes them all"
            warn_of_few(problems, effect)
        if self.sample and size:
            return seeds.sample(size, self.sample, self.seed) if self.sample < size else range(size)
        return islice(count(), asked or size)


def _absolute(source: Source, beside: Path | None = None) -> Source:
    """With its paths as they are found from here, since a plan is read in other working folders."""
    home = None
    if not source.on_hub:
        path = local_path(source.location, beside).absolute()
        path = path.resolve() if path.name == ".." else path  # a data set is called by its path's last part
        source, home = replace(source, location=str(path)), path if os.path.isdir(path) else path.parent  # noqa: PTH112
    options = dict(source.options)
    for key in options.keys() & {"corpus", "images"}:
        if os.path.lexists(found := local_path(options[key], home)):
            options[key] = str(found.absolute())
    if "reference" in options:  # a source itself
        options["reference"] = str(_absolute(Source.parse(options["reference"]), home))
    return replace(source, options=tuple(options.items()))


def _check(name: str, value: object) -> None:
    if name in ("episodes", "sample") and (type(value) is not int or value < 1):
        raise InvalidInput(f"{name} is {shown(value)}; give a whole number, 1 or more")
    if name == "tools" and not isinstance(value, bool):
        raise InvalidInput(f"tools is {shown(value)}; give true or false")
    if name in ("system_prompt", "user_template", "boxes", "model", "address") and not isinstance(value, str):
        raise InvalidInput(f"{name} is {shown(value)}; it takes text, so put it in quotes")
    if name == "dataset" and not isinstance(value, str | Source | os.PathLike):
        raise InvalidInput(f"dataset is {shown(value)}; give a path or a name, in quotes")


@lru_cache(maxsize=64)
def _loaded(plan: str) -> Problems:
    problems = Plan.from_json(plan).load()
    _ = problems.size  # connects, which two threads must not do at once
    return problems


def _digest(episode: AnyEpisode) -> str:
    return problem_digest(episode.trajectory.problem) if isinstance(episode, Episode) else episode.problem_digest

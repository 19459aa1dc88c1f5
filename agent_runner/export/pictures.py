"""The pictures of exported chats. A run has only each photo's hash and what was drawn on it, so they are drawn again.

A record lists its picture's file under `images`, and its messages stay text: the form that TRL's trainers take.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from agent_runner.runs.files import replacing, write_error
from qagym.chat import Message
from qagym.chat.pictures import jpeg, picture_in
from qagym.datasets import Source, load
from qagym.errors import DatasetError, InvalidInput
from qagym.tasks import get_task
from qagym.tasks.data import Dataset, side_of
from qagym.tasks.start import SPLITS
from qagym.tasks.task import Files
from qagym.v1.episode_pb2 import Problem


class Pictures:
    def __init__(self, settings: Mapping[str, Any], source: str | None, folder: Path | None) -> None:
        self._played = settings.get("dataset")
        self._split = SPLITS["train" if settings.get("split") == "train" else "test"]
        self._source = source
        self._folder = folder
        self._written: set[Path] = set()

    def files(self, problem: Problem, chat: Sequence[Message]) -> list[str]:
        """The opening picture's. Any later one stood in for turns that were left out, which an export has."""
        if (picture := picture_in(chat)) is None:
            return []
        if self._folder is None:
            raise InvalidInput("these chats have pictures; say where to write them with --images DIR, or give --out")
        task, dataset = get_task(problem.task, problem.rules_version), self._dataset
        resource = task.resource(problem, dataset) if dataset is None or task.accepts(dataset) else None
        if not (photo := resource.content(picture["name"]) if isinstance(resource, Files) else None):
            raise DatasetError(
                f"{self._source} does not have the photo that the run showed for {problem.source_id}; "
                "give --dataset as the run had it, with the photos unchanged"
            )
        try:
            data = jpeg(photo, picture)
        except (KeyError, TypeError, ValueError) as error:
            raise InvalidInput(f"the picture {picture['name']} cannot be drawn again: {error!r}") from None
        path = self._folder.absolute() / f"{sha256(data).hexdigest()[:32]}.jpg"
        if path not in self._written:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                with replacing(path) as partial:
                    partial.write_bytes(data)
            except OSError as error:
                raise write_error(path, error) from None
            self._written.add(path)
        return [str(path)]

    @property
    def remark(self) -> str:
        return f"The pictures that the chats list under images are in {self._folder}." if self._written else ""

    @cached_property
    def _dataset(self) -> Dataset | None:
        if self._played is None:
            return None
        if self._source is None:
            raise InvalidInput(
                f"these chats show photos of the data set {self._played}, and a run keeps only their hashes; "
                "say where the data set is with --dataset, as for the run"
            )
        return side_of(load(Source.parse(self._source)), self._split)

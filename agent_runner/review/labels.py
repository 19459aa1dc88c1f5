"""The labels under review, and the task that reviews them."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from qagym.datasets import Source
from qagym.datasets.boxes.formats import YAML
from qagym.datasets.corrections.output import check_apart
from qagym.datasets.kinds import has_suffix
from qagym.datasets.loader import load_with_notes
from qagym.datasets.sources.source import HOLDOUT, local_path
from qagym.errors import InvalidInput
from qagym.tasks import Presentation, all_tasks
from qagym.tasks.album import Album, LabelledPhoto
from qagym.tasks.data import SceneSet


class Labels(NamedTuple):
    source: Source  # with whole paths, so that it holds from any working folder
    album: Album
    shown: Presentation

    def digests(self) -> dict[str, list[str]]:
        """Each photo's name and a hash of its labels, by its id."""
        return {photo.source_id: [photo.file_name, _digest(photo)] for photo in self.album.photos}

    def check_outside(self, out: Path) -> None:
        """Where the labels are a folder, all of it is input, and is copied."""
        path, images = Path(self.source.location), self.source.settings.get("images")
        if path.is_dir() or has_suffix(path, YAML):
            root = path if path.is_dir() else path.parent
            check_apart(out, [root, *([root / images] if images else [])])


def load_labels(source: Source) -> Labels:
    if "reference" in source.settings:
        raise InvalidInput(f"{source} has a reference, by which `qagym run` measures a reviewer; leave it out")
    if HOLDOUT in source.settings:
        raise InvalidInput(f"{source} has a holdout, but a review is of all the labels; leave it out")
    dataset = None if source.on_hub else load_with_notes(source).dataset
    if not isinstance(dataset, SceneSet):
        raise InvalidInput(f"{source.location} holds no labelled boxes; give COCO, YOLO, VOC, CVAT or Label Studio's")
    able = (task.presentation() for task in all_tasks().values() if task.accepts(dataset))
    shown = next((shown for shown in able if shown.as_labelled is not None), None)
    if shown is None or dataset.album is None:
        raise InvalidInput(f"the photos of {source.location} were not found; say where they are, as in PATH?images=DIR")
    options = tuple((key, _whole(value) if key == "images" else value) for key, value in source.options)
    return Labels(replace(source, location=_whole(source.location), options=options), dataset.album, shown)


def _whole(place: str) -> str:
    path = local_path(place)
    return str(path.absolute()) if path.exists() else place


def _digest(photo: LabelledPhoto) -> str:
    boxes = [sorted(map(tuple, part)) for part in photo.labels]
    return sha256(ascii((photo.width, photo.height, boxes)).encode()).hexdigest()[:12]

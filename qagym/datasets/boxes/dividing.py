"""Divides labels by their photos. A photo is on the same side for every task, and its copies never on the other."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from qagym.datasets.boxes.albums.album import Entry, FileAlbum
from qagym.datasets.boxes.albums.files import Unfit
from qagym.datasets.boxes.detections import stem
from qagym.datasets.holdout import Holdout
from qagym.tasks.data import SceneSet

_ROBOFLOW = re.compile(r"(_(jpe?g|png|bmp|webp))?\.rf\.[0-9a-z]+\Z")  # what it adds to each augmented copy's name


def divide_scenes(dataset: SceneSet, holdout: Holdout) -> tuple[SceneSet, SceneSet]:
    album = dataset.album
    assert isinstance(album, FileAlbum | None)
    entries = album.entries if album else ()
    names = dict(zip((scene.source_id for scene in dataset.scenes), dataset.file_names, strict=True))
    names |= {entry.photo.source_id: entry.photo.file_name for entry in entries}
    marks = {key: [_ROBOFLOW.sub("", stem(name)) or key] for key, name in names.items()}
    for key, width, height, objects in dataset.scenes:
        if len(objects) > 1:  # one box may well fill every photo
            marks[key].append(json.dumps([width, height, objects]))
    for key, content in _possible_copies(entries):
        marks[key].append(content)
    keys = list(marks)
    train, test = holdout.sides(((names[key] or key, marks[key]) for key in keys), "photo")
    return _side(dataset, album, {keys[at] for at in train}), _side(dataset, album, {keys[at] for at in test})


def _possible_copies(entries: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    """Their ids and hashes. Only files of equal size are opened, so a large set is not read whole."""
    by_size = defaultdict(list)
    for entry in entries:
        with suppress(Unfit):
            by_size[entry.file.stamp()[0]].append(entry)
    for entry in (entry for alike in by_size.values() if len(alike) > 1 for entry in alike):
        with suppress(Unfit):
            yield entry.photo.source_id, entry.file.hash()


def _side(whole: SceneSet, album: FileAlbum | None, keys: set[str]) -> SceneSet:
    kept = [at for at, scene in enumerate(whole.scenes) if scene.source_id in keys]
    entries = [entry for entry in album.entries if entry.photo.source_id in keys] if album else []
    photos = json.dumps([whole.album_digest, [entry.photo.source_id for entry in entries]])
    return replace(
        whole,
        scenes=tuple(whole.scenes[at] for at in kept),
        file_names=tuple(whole.file_names[at] for at in kept),
        album=replace(album, entries=entries) if album and entries else None,
        album_digest=whole.album_digest and hashlib.sha256(photos.encode()).hexdigest(),
    )

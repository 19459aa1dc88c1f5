"""Which sources hold boxes. Their readers are imported only when one does."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qagym.datasets.boxes import formats
from qagym.datasets.corpora.files import holds_pair
from qagym.datasets.holdout import Holdout
from qagym.datasets.kinds import Kind, Reading, has_suffix
from qagym.datasets.sources.source import Source
from qagym.datasets.sources.splits import splits_in
from qagym.tasks.data import SceneSet


class BoxKind(Kind):
    name = "boxes"
    suffixes = (".json", ".xml", *formats.YAML)
    settings = ("split", "format", "max_questions", "images", "reference", "classes")

    def sources(self, entry: Path) -> Iterator[Source]:
        if not entry.is_dir():
            yield from super().sources(entry)
        elif _holds_boxes(entry):
            from qagym.datasets.boxes.reader import splits_to_serve

            yield from (Source(Source.parse(entry).location, split) for split in splits_to_serve(entry))

    def claims(self, reading: Reading) -> bool:
        file, settings = reading.file, reading.source.settings
        if reading.source.on_hub or settings.keys() & {"question", "answer", "corpus"}:
            return False
        if "format" in settings:
            return True
        if not file:
            return reading.folder is not None and _holds_boxes(reading.folder)
        if has_suffix(file.path, formats.YAML) or formats.is_xml(file) or formats.is_part_of_yolo(file):
            return True
        return formats.json_format(file.first_json) is not None

    def read(self, reading: Reading) -> SceneSet:
        from qagym.datasets.boxes.albums.gathering import scenes_with_album
        from qagym.datasets.boxes.reader import read_labels

        return scenes_with_album(reading, read_labels(reading))

    def divide(self, dataset: SceneSet, holdout: Holdout) -> tuple[SceneSet, SceneSet]:
        from qagym.datasets.boxes.dividing import divide_scenes

        return divide_scenes(dataset, holdout)

    def describe(self, dataset: SceneSet, items: int) -> tuple[dict[str, int], list[dict[str, Any]]]:
        labels = [found.class_label for scene in dataset.scenes for found in scene.objects]
        first = [
            {"id": source_id, "image": name, "width": width, "height": height, "boxes": boxes}
            for (source_id, width, height, boxes), name in zip(dataset.scenes[:items], dataset.file_names, strict=False)
        ]
        counts = {"images": len(dataset.scenes), "boxes": len(labels), "classes": sum(map(len, dataset.class_groups))}
        unused = counts["classes"] - len(set(labels))
        counts |= {"classes unused": unused} if unused else {}
        if dataset.album is None:
            return counts, first
        from qagym.datasets.boxes.albums.describe import describe_album

        of_album, photos = describe_album(dataset, items)
        return (of_album, photos) if dataset.album.asked_for else (counts | of_album, first)


def _holds_boxes(folder: Path) -> bool:
    from qagym.datasets.boxes.survey import holds_boxes

    # A corpus, like TriviaQA's evidence, is too much to search.
    return not holds_pair(folder) and not splits_in(folder) and holds_boxes(folder)

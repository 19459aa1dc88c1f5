"""Finds a source's files, and picks the reader for each by its content."""

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

from qagym.datasets.documents import read_json
from qagym.datasets.faults import Fault
from qagym.datasets.files import head, opened, text_lines
from qagym.datasets.folder import sources_in
from qagym.datasets.hub import hub_shards
from qagym.datasets.notes import Notes
from qagym.datasets.parquet import parquet_rows
from qagym.datasets.questions import Questions
from qagym.datasets.rows import Rows
from qagym.datasets.source import HUB, Source
from qagym.datasets.splits import NO_CONTEXT, choose, splits_in, unbroken
from qagym.datasets.table import table_rows
from qagym.errors import listed
from qagym.tasks.data import Dataset, SceneSet
from qagym.v1 import text_qa_pb2 as pb

_HUB_METRICS = {
    "squad": pb.OFFICIAL_METRIC_SQUAD_V1,
    "squad_v2": pb.OFFICIAL_METRIC_SQUAD_V2,
    "trivia_qa": pb.OFFICIAL_METRIC_TRIVIA_QA,
}
_OPENS_JSON = re.compile(r'\s*(\[\s*)?(\{\s*("|$)|$)')
_FENCE = re.compile(r"\s*```\w*\s*")
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.gz)?$", re.IGNORECASE)


def read(source: Source, notes: Notes) -> Dataset:
    questions = Questions(notes, source.max_questions, _HUB_METRICS.get(source.location))
    given = Path(os.path.expanduser(source.location))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    try:
        for path in hub_shards(source) if source.on_hub else _local_files(given, source):
            rows = Rows(questions, path, closed_book=(source.config or "").endswith(NO_CONTEXT))
            if scenes := _read_file(path, "" if path == given else f"{path}, ", rows):
                return replace(scenes, scenes=scenes.scenes[: source.max_questions])
            if questions.full:
                break
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise Fault(None, f"the gzip file is damaged or cut short ({error}); fetch it again") from None
    except OSError as error:
        raise Fault(None, f"cannot be read: {error.strerror or error}") from None
    return questions.finish()


def _local_files(path: Path, source: Source) -> Iterator[Path]:
    if not path.exists():
        raise Fault(None, f"there is no such file or folder; give a path, or one of {listed(HUB)}")
    if not path.is_dir():
        if source.split or source.config:
            raise Fault(None, "a file is read whole; split and config choose within a Hub data set or a folder")
        yield path
    elif splits := splits_in(path):
        names, whole = unbroken(choose(splits, source.config, source.split))
        yield from (path / name for name in names)
        if not whole:
            raise Fault(None, f"shard {len(names):05} is missing; fetch it, or give one parquet file")
    else:
        files = listed([Path(found.location).name for found in sources_in(path).values()], 12)
        raise Fault(None, f"this folder has neither TriviaQA's qa/ nor parquet shards; give a file (it has {files})")


def _read_file(path: Path, prefix: str, rows: Rows) -> SceneSet | None:
    """`prefix` names the file in a message, where the source does not."""
    table: Iterable[tuple[object, str]]
    with opened(path) as stream:
        if head(stream).startswith(b"PAR1"):
            table = parquet_rows(stream, prefix)
        else:
            first, lines = _first_line(text_lines(stream, rows.questions.notes))
            if _FENCE.fullmatch(first):
                first, lines = _first_line(_unfenced(lines))
            if _JSON_NAME.search(path.name) or _OPENS_JSON.match(first):
                return read_json(lines, rows)
            table = table_rows(lines, rows.questions.notes)
        for row, place in table:
            rows.add(row, place)
            if rows.questions.full:
                break
    return None


def _first_line(lines: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The first line with anything on it, and all the lines again."""
    for blanks, line in enumerate(lines):
        if line.strip():
            return line, chain(repeat("\n", blanks), [line], lines)
    raise Fault(None, "the file is empty")


def _unfenced(lines: Iterator[str]) -> Iterator[str]:
    """Blanks the Markdown fence round text that was copied from a chat. A fence inside a cell stays."""
    for line in lines:
        yield "\n"
        if line.strip():
            break
    held: list[str] = []
    for line in lines:
        if line.strip():
            yield from held
            held.clear()
        held.append(line)
    if held and not _FENCE.fullmatch(held[0]):
        yield from held

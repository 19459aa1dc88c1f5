"""Finds a source's files, and takes the rows of each, whatever its format."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from qagym.datasets.corpora.files import holds_pair, pair_in
from qagym.datasets.faults import Fault
from qagym.datasets.formats.file import File
from qagym.datasets.formats.records import format_of, records
from qagym.datasets.kinds import Reading
from qagym.datasets.questions.columns import QuestionHeader
from qagym.datasets.questions.documents import read_json
from qagym.datasets.questions.gathering import Questions
from qagym.datasets.questions.rows import Rows
from qagym.datasets.sources.folder import sources_in
from qagym.datasets.sources.hub import hub_shards
from qagym.datasets.sources.splits import choose, splits_in, unbroken
from qagym.errors import listed, shown
from qagym.search.pool import Pool
from qagym.tasks.data import SQUAD_V1, SQUAD_V2, TRIVIA_QA, QuestionSet

_HUB_METRICS = {"squad": SQUAD_V1, "squad_v2": SQUAD_V2, "trivia_qa": TRIVIA_QA}


def read_questions(reading: Reading) -> QuestionSet:
    source = reading.source
    if reading.folder and holds_pair(reading.folder):
        path, corpus = pair_in(reading.folder)
        options = tuple(({"corpus": str(corpus)} | dict(source.options)).items())
        with File(path, reading.notes) as file:
            return read_questions(Reading(replace(source, options=options), reading.notes, file))
    if (first := source.settings.get("count_from")) not in (None, "0", "1"):
        raise Fault(None, f"count_from is {shown(first)}; give the first option's number, 0 or 1")
    questions = Questions(reading.notes, source.max_questions, _HUB_METRICS.get(source.location))
    for file in _files(reading):
        rows = Rows(questions, source, file.path, flat=format_of(file) in ("CSV", "xlsx"))
        _read_file(file, "" if reading.file else f"{file.path}, ", rows)
        rows.finish()
        # A later shard could still change the metric, but is not worth a download.
        if questions.full or (source.on_hub and questions.capped):
            break
    dataset = questions.finish()
    if "corpus" not in source.settings:
        return dataset
    from qagym.datasets.corpora.library import own_library

    assert isinstance(dataset.library, Pool)
    return replace(dataset, library=own_library(reading, dataset.library))


def _files(reading: Reading) -> Iterator[File]:
    source = reading.source
    if reading.file:
        if source.split or source.config:
            raise Fault(None, "a file is read whole; split and config choose within a Hub data set or a folder")
        yield reading.file
        return
    for path in _shards(reading.folder, reading) if reading.folder else hub_shards(source, reading.notes):
        with File(path, reading.notes) as file:
            yield file


def _shards(folder: Path, reading: Reading) -> Iterator[Path]:
    if not (splits := splits_in(folder)):
        files = listed([Path(found.location).name for found in sources_in(folder).values()], 12)
        kinds = "TriviaQA's qa/, parquet shards nor labelled boxes"
        searched = "To search its documents, give questions beside it, as in 'questions.csv?corpus=FOLDER'"
        raise Fault(None, f"this folder has neither {kinds}; give a data set's file (it has {files}). {searched}")
    key = choose(splits, reading.source.config, reading.source.split)
    reading.notes.part = "/".join(key)
    names, whole = unbroken(splits[key])
    yield from (folder / name for name in names)
    if not whole:
        raise Fault(None, f"shard {len(names):05} is missing; fetch it, or give one parquet file")


def _read_file(file: File, prefix: str, rows: Rows) -> None:
    """`prefix` names the file in a message, where the source does not."""
    table = records(file, QuestionHeader(rows.settings), rows.questions.notes, rows.settings.get("sheet"), prefix)
    if table is None:
        read_json(file.json(), rows)
        return
    for row, place in table:
        rows.add(row, place)
        if rows.questions.full:
            break

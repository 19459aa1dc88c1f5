"""Prometheus metrics, kept in memory that a service's workers share.

Each worker adds to its own row with no lock, and whichever worker is scraped sums the rows. prometheus_client
only formats the page: its own multi-process mode needs a writable folder and a lock for every update.

Every series is declared before the service listens, so nothing that a client sends can make another.
"""

import mmap
import os
import platform
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from qagym import __version__

_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)  # seconds
_PID = 0  # the column in which a worker leaves its process id


class _Family(NamedTuple):
    kind: str
    name: str
    meaning: str
    columns: range
    label: str  # without one, a counter or gauge is the sum of its columns
    values: Sequence[str]


class Metrics:
    """Declare every metric before the workers start."""

    def __init__(self, workers: int = 1) -> None:
        self._rows: list[Any] = [memoryview(bytes(8)).cast("d")] * workers
        self.row: Any = self._rows[0]
        self._families: list[_Family] = []
        self._constants: list[tuple[str, str, str, Mapping[str, float]]] = []
        self._restarts = self.counter("qagym_worker_restarts", "Workers that took the place of a dead or hung one.")

    def counter(self, name: str, meaning: str) -> "Series":
        return Series(self, self._declare("counter", name, meaning, 1)[0])

    def gauge(self, name: str, meaning: str) -> "Series":
        return Series(self, self._declare("gauge", name, meaning, 1)[0])

    def counters(
        self, name: str, meaning: str, label: str, values: Collection[str], total: str = ""
    ) -> "dict[str, Series]":
        """One for each value of the label. `total` names a further metric, their sum."""
        return self._labelled("counter", name, meaning, label, values, total)

    def gauges(
        self, name: str, meaning: str, label: str, values: Collection[str], total: str = ""
    ) -> "dict[str, Series]":
        return self._labelled("gauge", name, meaning, label, values, total)

    def histogram(self, name: str, meaning: str, bounds: Sequence[float] = _BUCKETS) -> "Histogram":
        columns = self._declare("histogram", name, meaning, len(bounds) + 2, "le", [*map(str, bounds), "+Inf"])
        return Histogram(self, columns[0], bounds)

    def constants(self, name: str, meaning: str, label: str, values: Mapping[str, float]) -> None:
        """Gauges that hold for the whole service, and so are not summed over its workers."""
        self._constants.append((name, meaning, label, values))

    def become(self, worker: int) -> None:
        """Takes over a worker's row. Counters go on from a worker that died; its gauges died with it."""
        self.row = self._rows[worker]
        earlier, self.row[_PID] = self.row[_PID], float(os.getpid())
        for family in self._families:
            if family.kind == "gauge":
                for column in family.columns:
                    self.row[column] = 0.0
        if earlier:  # last, so that a page which counts the restart has nothing of the dead worker's
            self._restarts.add()

    def page(self) -> bytes:
        from prometheus_client import generate_latest

        return generate_latest(self)

    def collect(self) -> Iterator[Any]:
        from prometheus_client import core

        totals = [sum(column) for column in zip(*self._rows, strict=True)]
        kinds: dict[str, Any] = {"counter": core.CounterMetricFamily, "gauge": core.GaugeMetricFamily}
        for kind, name, meaning, columns, label, values in self._families:
            figures = totals[columns.start : columns.stop]
            if kind == "histogram":
                buckets = list(zip(values, accumulate(figures[:-1]), strict=True))
                yield core.HistogramMetricFamily(name, meaning, buckets=buckets, sum_value=figures[-1])
            elif label:
                yield _filled(kinds[kind](name, meaning, labels=[label]), dict(zip(values, figures, strict=True)))
            else:
                yield kinds[kind](name, meaning, value=sum(figures))
        for name, meaning, label, constants in self._constants:
            yield _filled(core.GaugeMetricFamily(name, meaning, labels=[label]), constants)
        build = {"version": __version__, "python": platform.python_version()}
        yield core.InfoMetricFamily("qagym_build", "The release that this replica runs.", value=build)
        yield from _process_figures([int(row[_PID]) for row in self._rows])

    def _labelled(
        self, kind: str, name: str, meaning: str, label: str, values: Collection[str], total: str
    ) -> "dict[str, Series]":
        columns = self._declare(kind, name, meaning, len(values), label, list(values))
        if total:
            self._families.append(_Family(kind, total, meaning, columns, "", ()))
        return {value: Series(self, column) for value, column in zip(values, columns, strict=True)}

    def _declare(
        self, kind: str, name: str, meaning: str, width: int, label: str = "", values: Sequence[str] = ()
    ) -> range:
        """Widens the table, since other packages can bring any number of tasks."""
        narrow = self._rows
        columns = range(len(narrow[0]), len(narrow[0]) + width)
        table = memoryview(mmap.mmap(-1, 8 * columns.stop * len(narrow))).cast("d")
        self._rows = [table[first : first + columns.stop] for first in range(0, len(table), columns.stop)]
        self.row = self._rows[0]
        self.row[: columns.start] = narrow[0]
        self._families.append(_Family(kind, name, meaning, columns, label, values))
        return columns


def _filled(family: Any, figures: Mapping[str, float]) -> Any:
    for value, figure in figures.items():
        family.add_metric([value], figure)
    return family


def _process_figures(pids: Sequence[int]) -> Iterator[Any]:
    """The usual `process_*` metrics, for each worker. They come from /proc, so a hung worker has them too.

    They are not summed: a core and the limit on open files bound each worker, and workers share much of their memory.
    """
    from prometheus_client import Metric, ProcessCollector

    merged: dict[str, Metric] = {}
    for worker, pid in enumerate(pids):
        for found in ProcessCollector(pid=partial(str, pid), registry=None).collect():
            family = merged.setdefault(found.name, Metric(found.name, found.documentation, found.type))
            for sample in found.samples:
                family.add_sample(sample.name, {"worker": str(worker)}, sample.value)
    yield from merged.values()


class Series:
    def __init__(self, metrics: Metrics, column: int) -> None:
        self._metrics = metrics
        self._column = column

    def add(self, amount: float = 1.0) -> None:
        self._metrics.row[self._column] += amount

    def set(self, value: float) -> None:
        self._metrics.row[self._column] = float(value)


class Histogram:
    def __init__(self, metrics: Metrics, column: int, bounds: Sequence[float]) -> None:
        self._bounds = bounds
        self._metrics = metrics
        self._column = column

    def observe(self, seconds: float) -> None:
        row = self._metrics.row
        row[self._column + bisect_left(self._bounds, seconds)] += 1.0
        row[self._column + len(self._bounds) + 1] += seconds

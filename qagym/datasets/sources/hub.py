"""Fetches a data set's parquet shards from the Hugging Face Hub, one at a time, into huggingface_hub's cache.

The Hub is first asked for its list of files, under our own deadline. A download's deadlines come from the
environment, where they may be endless, and it retries for long, so it is a poor way to learn that we are offline.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from qagym.datasets.extras import imported
from qagym.datasets.faults import Fault
from qagym.datasets.notes import Notes
from qagym.datasets.sources.source import HUB, Source
from qagym.datasets.sources.splits import Splits, choose, declared, splits_in, splits_of, unbroken
from qagym.keys import hub_token
from qagym.swapping import swapping

_LISTING_SECONDS = (5.0, 15.0, 30.0, 30.0)  # for each try. The first is short, since the cache may do instead.
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
_CONVERTED = "refs/convert/parquet"  # the Hub's own copy of a data set that is stored in another format

_T = TypeVar("_T")


class _Listing(NamedTuple):
    commit: str
    sizes: dict[str, int | None]  # by file name
    configs: Any  # as the data set's card declares them

    def splits(self) -> Splits:
        shards = [name for name in sorted(self.sizes) if name.endswith(".parquet")]
        if not shards:
            raise Fault(None, "it has no parquet files; download its data, and give the file")
        return declared(self.configs, shards) or splits_of(shards) or {("default", "train"): shards}


def hub_shards(source: Source, notes: Notes) -> Iterator[Path]:
    """Each shard is downloaded only when the reader asks for it."""
    hub = imported("huggingface_hub")
    imported("pyarrow.parquet")  # before a long download, not after
    if source.location == "trivia_qa" and (source.split or "").lower() == "test":
        raise Fault(None, "the test split has no answers, so it cannot be scored; use validation or train")
    repository = source.repository
    cached: list[Path] = []
    # What a failed request raises depends on huggingface_hub's HTTP library, which has changed between releases.
    try:
        listing = _ask(source, 0)
    except Exception as error:
        cached, whole = _cached(source, notes)
        yield from cached
        if whole:
            return
        listing = _retried(partial(_ask, source), source, error)
    names = _chosen(listing, source, notes)
    folder = _snapshots(source) / listing.commit
    if cached != [folder / name for name in names[: len(cached)]]:
        raise Fault(None, "it has changed on the Hub since it was cached; try again")
    for number, name in enumerate(names[len(cached) :], len(cached) + 1):
        if not (folder / name).exists():
            # huggingface_hub adds a progress bar on a terminal.
            size = f", {size_bytes / 1e6:,.1f} MB" if (size_bytes := listing.sizes[name]) else ""
            print(f"downloading {repository}/{name} ({number} of {len(names)}{size})", file=sys.stderr, flush=True)
        download = partial(
            hub.hf_hub_download, repository, name, repo_type="dataset", revision=listing.commit, token=hub_token()
        )
        try:
            path = download()
        except Exception as error:
            path = _retried(lambda _: download(), source, error)  # noqa: B023 (it is called at once)
        yield Path(path)


def _ask(source: Source, attempt: int) -> _Listing:
    api = imported("huggingface_hub").HfApi(token=hub_token())
    ask = partial(api.dataset_info, source.repository, timeout=_LISTING_SECONDS[attempt], files_metadata=True)
    info = ask()
    configs = (info.card_data or {}).get("configs")
    if not any(file.rfilename.endswith(".parquet") for file in info.siblings):
        try:
            info, configs = ask(revision=_CONVERTED), None
        except Exception as error:
            if _status(error) != 404:
                raise
    listing = _Listing(info.sha, {file.rfilename: file.size for file in info.siblings}, configs)
    with suppress(OSError):  # a cache may be read-only
        _saved(source).parent.mkdir(parents=True, exist_ok=True)
        with swapping(_saved(source)) as draft:
            draft.write_text(json.dumps(listing, default=str))
    return listing


def _chosen(listing: _Listing, source: Source, notes: Notes) -> list[str]:
    splits = listing.splits()
    config = source.config or (HUB[source.location][1] if source.location in HUB else None)
    if config is None and isinstance(listing.configs, list):
        defaults = (
            each.get("config_name") for each in listing.configs if isinstance(each, dict) and each.get("default")
        )
        config = next(defaults, None)
    key = choose(splits, config, source.split)
    notes.part = "/".join(key)
    return splits[key]


def _retried(call: Callable[[int], _T], source: Source, error: Exception) -> _T:
    """Tries again after `error`, while the failure is one that may pass."""
    for attempt in range(1, len(_LISTING_SECONDS)):
        status = _status(error)
        if imported("huggingface_hub.constants").HF_HUB_OFFLINE or (
            status and status < 500 and status not in (408, 429)
        ):
            break
        asked = str(getattr(_response(error), "headers", {}).get("Retry-After"))
        pause = float(asked) if asked.isdecimal() else _FIRST_PAUSE_SECONDS * 2 ** (attempt - 1)
        if pause > _LONGEST_PAUSE_SECONDS:
            break
        print(f"the Hub failed ({_reason(error)}); trying again in {pause:g} s", file=sys.stderr, flush=True)
        time.sleep(pause)
        try:
            return call(attempt)
        except Exception as later:
            error = later
    raise _unreachable(source, error) from None


def _response(error: BaseException | None) -> Any:
    while error is not None and getattr(error, "response", None) is None:
        error = error.__cause__
    return getattr(error, "response", None)


def _status(error: Exception) -> int | None:
    return getattr(_response(error), "status_code", None)


def _snapshots(source: Source) -> Path:
    cache = imported("huggingface_hub.constants").HF_HUB_CACHE
    return Path(cache, f"datasets--{source.repository.replace('/', '--')}", "snapshots")


def _saved(source: Source) -> Path:
    """The last listing. The cache holds only what was asked for before, so it cannot tell what a default would be."""
    assets = imported("huggingface_hub.constants").HF_ASSETS_CACHE
    return Path(assets, "qagym", source.repository.replace("/", "--"), "default", "listing.json")


def _cached(source: Source, notes: Notes) -> tuple[list[Path], bool]:
    """The leading shards of the fullest cached revision, the newest among equals, and whether they are all."""
    best: tuple[list[Path], bool] = [], False
    if source.location not in HUB:
        try:
            listing = _Listing(*json.loads(_saved(source).read_text()))
            paths = [_snapshots(source) / listing.commit / name for name in _chosen(listing, source, notes)]
        except (OSError, ValueError, TypeError, Fault):
            return best
        held = next((at for at, path in enumerate(paths) if not path.exists()), len(paths))
        return paths[:held], held == len(paths)
    config = source.config or HUB[source.location][1]
    for snapshot in sorted(_snapshots(source).glob("*"), key=lambda path: path.stat().st_mtime):
        splits = {key: files for key, files in splits_in(snapshot).items() if key[0] == config}
        try:
            names, whole = unbroken(splits[choose(splits, config, source.split or "validation")])
        except Fault:
            continue
        if whole or (not best[1] and len(names) >= len(best[0])):
            best = [snapshot / name for name in names], whole
    return best


def _reason(error: Exception) -> str:
    status = _status(error)
    return f"status {status}" if status else str(error).strip().partition("\n")[0] or type(error).__name__


def _unreachable(source: Source, error: Exception) -> Fault:
    if _status(error) in (401, 403, 404):
        return Fault(
            None,
            f"the Hugging Face Hub does not offer {source.repository} ({_reason(error)}); check the name, and for a "
            "private or gated data set, accept its terms and set HF_TOKEN",
        )
    example = "triviaqa/qa/wikipedia-dev.json" if source.location == "trivia_qa" else "dev.json"
    return Fault(
        None,
        f"it is not in the cache, and fetching it from the Hugging Face Hub failed ({_reason(error)}); to work "
        f"offline, pass a file instead, as in --dataset path/to/{example} (the official JSON, or the Hub's parquet)",
    )

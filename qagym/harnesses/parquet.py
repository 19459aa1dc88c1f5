"""A trainer's file of prompts. Each row holds its plan, so one file, or one run, may mix tasks and settings."""

import os
from collections.abc import Callable
from contextlib import closing
from itertools import chain, islice
from typing import Any

from qagym.chat import Chat
from qagym.errors import InvalidInput, shown
from qagym.harnesses.plan import Plan
from qagym.harnesses.rollout import Rollout
from qagym.swapping import swapping

Row = dict[str, Any]

_GROUP = 256  # rows in memory at once; each may hold a picture


def write(
    path: str | os.PathLike[str], task: str, episodes: int | None, options: Row, columns: Callable[[Chat], Row]
) -> int:
    """`columns` gives those that are the trainer's own. A file that was there stays until the new one is whole."""
    import pyarrow
    import pyarrow.parquet

    if options.get("tools"):
        raise InvalidInput("this trainer gives a reply as text, so the actions are asked for in text; leave tools out")
    plan = Plan.of(task, **options | {"split": options.get("split") or "train", "episodes": episodes, "tools": False})
    # Each of a trainer's processes may be writing the same file.
    with closing(plan.load()) as problems, swapping(path, across_machines=True) as partial:
        if plan.is_endless(problems):
            raise InvalidInput(f"{task} makes problems without limit; say how many to write, as in episodes=1000")
        rows = (
            {
                "data_source": f"qagym/{task}",
                "prompt": chat.text_messages,
                "extra_info": {"index": index, "qagym_plan": plan.to_json(), "qagym_digest": digest},
                **columns(chat),
            }
            for index, digest, chat in plan.listing(problems)
        )
        tables = map(pyarrow.Table.from_pylist, iter(lambda: list(islice(rows, _GROUP)), []))
        first, written = next(tables), 0
        partial.parent.mkdir(parents=True, exist_ok=True)
        with pyarrow.parquet.ParquetWriter(partial, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
                written += len(table)
    return written


def begin(extra_info: Any) -> Rollout:
    """On the problem that a row names."""
    try:
        text, index, digest = extra_info["qagym_plan"], int(extra_info["index"]), extra_info["qagym_digest"]
    except (KeyError, TypeError):
        text = None
    if text is None:
        raise InvalidInput(f"the row's extra_info is {shown(extra_info)}; make qagym's rows with write_prompts")
    plan = Plan.from_json(text)
    return Rollout(plan, plan.shared(), index, digest)

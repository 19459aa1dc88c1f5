"""What both pages are made of. A page is written as a stream, so its size is no burden on memory.

All data travels compressed, as base64, so no text of a run is ever read as markup. The content security policy
admits only our own script and styles, by their hashes.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import chain
from os import PathLike
from typing import Any

from agent_runner.runs.manifest import rules_versions
from qagym.swapping import swapping
from qagym.tasks.registry import presentation_of

_HERE = "agent_runner/report"
_STYLES = ("qagym/web/theme.css", f"{_HERE}/report.css", f"{_HERE}/breakdowns.css")
_SCRIPTS = ("qagym/web/scene.js", *(f"{_HERE}/{name}.js" for name in ("elements", "detail", "breakdowns", "spending")))

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=str).encode


def write_page(
    path: str | PathLike[str],
    body: str,
    own: Sequence[str],
    run: Mapping[str, Any],
    tasks: Iterable[str],
    data: Iterable[str],
) -> None:
    """`body` and `own` name files in this folder: the page's markup, and its scripts and styles.

    `tasks` are drawn by the rules that `run`, a manifest, names. The file appears whole or not at all.
    """
    versions = rules_versions(run)
    shown = {task: found for task in tasks if (found := presentation_of(task, versions.get(task)))}
    views = sorted({name for found in shown.values() if (name := found.report_script)})
    styles, scripts = ([asset(f"{_HERE}/{name}") for name in own if name.endswith(kind)] for kind in (".css", ".js"))
    style = "\n".join([*map(asset, _STYLES), *styles])
    script = "\n".join([*map(asset, _SCRIPTS), *map(_view, views), *scripts])
    declared = {
        task: {
            "metrics": dict(found.metrics),
            "breakdown": found.breakdown and found.breakdown[:2],
            "terms": sorted({name for pair in found.task.ratios.values() for name in pair} - found.metrics.keys()),
        }
        for task, found in shown.items()
    }
    write_document(path, style, script, chain([asset(f"{_HERE}/{body}"), packed_value("tasks", declared)], data))


def write_document(
    path: str | PathLike[str], style: str, script: str, body: Iterable[str], images: str = "data:"
) -> None:
    with swapping(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as out:
        out.writelines(document(style, script, body, images))


def document(
    style: str, script: str, body: Iterable[str], images: str = "data:", title: str = "qagym"
) -> Iterator[str]:
    """`images` is where pictures may come from, as a content security policy says it."""
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; base-uri 'none'; "
        f"img-src {images}; form-action 'none'; require-trusted-types-for 'script'"
    )
    yield asset(f"{_HERE}/head.html").format(policy=policy, style=style, title=escape(title))
    yield from body
    yield f"<script>{script}</script>\n</body>\n</html>\n" if script else "</body>\n</html>\n"


def packed(kind: str, text: str) -> str:
    data = b64encode(zlib.compress(text.encode(), 1)).decode()
    return f'<script type="application/octet-stream" data-holds="{kind}">{data}</script>\n'


def packed_value(kind: str, value: object) -> str:
    """JSON has no NaN, which a user's settings may hold."""
    return packed(kind, encode(json.loads(encode(value), parse_constant=str)))


def asset(name: str) -> str:
    package, _, rest = name.partition("/")
    return files(package).joinpath(rest).read_text(encoding="utf-8")


def _view(name: str) -> str:
    """A task's script, in a scope of its own."""
    return f"VIEWS.set({json.dumps(name)}, (() => {{\n{asset(name)}\nreturn view;\n}})());"


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"

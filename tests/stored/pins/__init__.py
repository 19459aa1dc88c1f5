"""Digests of what a released rules version poses and pays, kept in `rules-N.json`.

A group is a seeded series of plays. Its records are hashed in blocks, so that a failure says where to look, and
`python -m tests.stored.pins` prints them. This code runs against old releases too. So it uses only what the first
release exported, always names the rules version, and borrows no policy or word list from the tasks.

Never change what a group plays: its digests could then be made again only by the release's own code. Add a group.
"""

import json
from hashlib import sha256
from itertools import islice, zip_longest
from pathlib import Path

from tests.stored.pins import marks, public, questions, scenes, searches, summaries

HERE = Path(__file__).parent
BLOCK = 250  # records

_OWN_FROM_2 = {**scenes.FROM_2, **marks.GROUPS, **searches.GROUPS, **summaries.FROM_2}
OWN = {**scenes.GROUPS, **questions.GROUPS, **summaries.GROUPS, **_OWN_FROM_2}
GROUPS = {**OWN, **public.GROUPS, **public.FROM_2}
"""By name: a function from a rules version to its records."""


def groups_of(version):
    return [group for group in GROUPS if version >= 2 or group not in _OWN_FROM_2 | public.FROM_2]


def pin_file(version):
    return HERE / f"rules-{version}.json"


def stored():
    """Each group's count of records and their digests, by rules version."""
    files = sorted(HERE.glob("rules-*.json"))
    return {int(path.stem.removeprefix("rules-")): json.loads(path.read_text()) for path in files}


def blocks(group, version):
    lines = map(json.dumps, GROUPS[group](version))
    while block := list(islice(lines, BLOCK)):
        yield block


def digest(block):
    return sha256("\n".join(block).encode()).hexdigest()[:12]


def pin(group, version):
    made = [(len(block), digest(block)) for block in blocks(group, version)]
    return {"records": sum(size for size, _ in made), "blocks": [hashed for _, hashed in made]}


def moved(group, version):
    """The numbers of the blocks that are not as they were pinned."""
    pairs = zip_longest(stored()[version][group]["blocks"], map(digest, blocks(group, version)))
    return (number for number, (then, now) in enumerate(pairs) if then != now)

"""The candidates. A token is shown once, and only its hash is kept."""

import re
import secrets
import unicodedata
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from agent_runner.exam.store import Db
from qagym.errors import AccessDenied, InvalidInput, listed, shown

_NAME_CHARS = 100
_JOINERS = "\u200c\u200d"  # some scripts and emoji are spelt with them


class Candidate(NamedTuple):
    id: int
    name: str


def invite(db: Db, name: str, renew: bool = False) -> str:
    """With `renew`, a known candidate gets a new token in place of the old, and keeps its attempts."""
    name, token = checked_name("the name", name), f"qx{secrets.token_hex(20)}"
    if renew:
        db.execute("UPDATE candidates SET token_hash = ? WHERE id = ?", (_hash(token), named(db, name).id))
        return token
    if known := db.execute("SELECT name FROM candidates WHERE folded = ?", (_folded(name),)).fetchone():
        raise InvalidInput(f"{shown(known[0])} is invited already; give another name, or --renew for a new token")
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode())
    stem = "-".join(words)[:40] or "candidate"
    slugs = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    slug = next(one for one in slugs if not db.execute("SELECT 1 FROM candidates WHERE slug = ?", (one,)).fetchone())
    row = name, _folded(name), slug, _hash(token)
    db.execute("INSERT INTO candidates (name, folded, slug, token_hash) VALUES (?, ?, ?, ?)", row)
    return token


def revoke(db: Db, name: str) -> Candidate:
    candidate = named(db, checked_name("the name", name))
    db.execute("UPDATE candidates SET token_hash = NULL WHERE id = ?", (candidate.id,))
    return candidate


def named(db: Db, name: str) -> Candidate:
    if found := db.execute("SELECT id, name FROM candidates WHERE folded = ?", (_folded(name),)).fetchone():
        return Candidate(*found)
    names = [row[0] for row in db.execute("SELECT name FROM candidates ORDER BY id")]
    raise InvalidInput(f"there is no candidate {shown(name)}; the candidates are: {listed(names, 20)}")


def admit(db: Db, authorization: str | bytes | None) -> Candidate:
    text = authorization.decode(errors="replace") if isinstance(authorization, bytes) else authorization or ""
    scheme, _, token = text.partition(" ")
    found = db.execute("SELECT id, name FROM candidates WHERE token_hash = ?", (_hash(token.strip()),)).fetchone()
    if not found or scheme.lower() != "bearer":
        raise AccessDenied("the token is wrong, missing or revoked; give --token, or `Authorization: Bearer TOKEN`")
    return Candidate(*found)


def checked_name(what: str, text: str) -> str:
    name = " ".join(text.split())
    if not _folded(name) or len(name) > _NAME_CHARS or not all(c.isprintable() or c in _JOINERS for c in name):
        raise InvalidInput(f"{what} is {shown(text)}; give 1 to {_NAME_CHARS} characters that can be printed")
    return name


def _folded(name: str) -> str:
    """Names that differ only in case or width would pass for each other."""
    return "".join(c for c in unicodedata.normalize("NFKC", name).casefold() if c not in _JOINERS).strip()


def _hash(token: str) -> str:
    """A token is 160 random bits, so it needs no salt and no slow hash."""
    return sha256(token.encode(errors="replace")).hexdigest()

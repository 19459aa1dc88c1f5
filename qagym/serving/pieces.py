"""A file is sent a piece at a time, so that it fits in messages and a slow reader holds little."""

from collections.abc import Iterator

_PIECE_BYTES = 256 * 1024


def pieces(data: bytes) -> Iterator[bytes]:
    """At least one."""
    return (data[at : at + _PIECE_BYTES] for at in range(0, len(data) or 1, _PIECE_BYTES))

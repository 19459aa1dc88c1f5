"""A photo without what its file says beside the picture: captions, keywords, a place, a thumbnail.

The coded picture is copied and not decoded, so a candidate gets the very pixels that `qagym run` would show.
"""

import re
from collections.abc import Iterator

from qagym.tasks import Content

_PNG_KEPT = (b"IHDR", b"PLTE", b"tRNS", b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"IDAT", b"IEND")
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # one with a length after it, or the end
_SCAN, _END, _COMMENT = 0xDA, 0xD9, 0xFE
_APPLICATION = range(0xE0, 0xF0)
_ABOUT_COLOURS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")


def bare(content: Content) -> Content:
    parts = {"image/jpeg": _jpeg_parts, "image/png": _png_parts}.get(content.media_type)
    return content._replace(data=b"".join(parts(content.data))) if parts else content


def _png_parts(data: bytes) -> Iterator[bytes]:
    yield data[:8]
    at, kind = 8, b""
    while at < len(data) and kind != b"IEND":
        kind, end = data[at + 4 : at + 8], at + 12 + int.from_bytes(data[at : at + 4])
        if kind in _PNG_KEPT:
            yield data[at:end]
        at = end


def _jpeg_parts(data: bytes) -> Iterator[bytes]:
    yield data[:2]
    at, kind = 2, 0
    while kind != _END:
        marker = _JPEG_MARKER.search(data, at)
        start = marker.start() if marker else len(data)
        if kind == _SCAN:  # its coded data lies between the markers
            yield data[at:start]
        if not marker:
            return
        kind = data[start + 1]
        at = start + 2 + (0 if kind == _END else int.from_bytes(data[start + 2 : start + 4]))
        if kind != _COMMENT and (kind not in _APPLICATION or data.startswith(_ABOUT_COLOURS, start + 4)):
            yield data[start:at]

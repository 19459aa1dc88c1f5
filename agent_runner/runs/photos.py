"""Small copies of the photos that a run showed. `grade`, `merge` and `compare` have no env service to ask for them."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from agent_runner.runs.files import replacing, write_error
from agent_runner.together import to_the_end
from qagym.errors import DatasetError, InvalidInput
from qagym.tasks import Content
from qagym.tasks.images import decode

if TYPE_CHECKING:
    from PIL.Image import Image

    from qagym.client import RemoteEpisode

FOLDER = "photos"
MOST = 1000

_SIDE = 640  # pixels
_AT_ONCE = 2  # a camera's photo takes some 50 MB once it is decoded
_OURS = "[0-9a-f]" * 32 + ".jpg"


def file_name(name: str) -> str:
    """A picture's name comes from a service or a stored line, so it never becomes a path as it is."""
    return sha256(name.encode(errors="replace")).hexdigest()[:32] + ".jpg"


def kept_in(run: Path) -> list[Path]:
    return list((run / FOLDER).glob(_OURS))


def shrunk(image: "Image", side: int, quality: int) -> bytes:
    """As a JPEG, with none of the original's EXIF, such as where it was taken."""
    small, out = image.copy(), BytesIO()
    small.thumbnail((side, side))
    small.info.clear()
    small.save(out, "JPEG", quality=quality)
    return out.getvalue()


def save(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise write_error(path.parent, error) from None
    with replacing(path) as partial:
        partial.write_bytes(data)


class Keeper:
    def __init__(self, run: Path) -> None:
        self._folder = run / FOLDER
        self._names = {path.name for path in kept_in(run)}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def keep(self, episode: "RemoteEpisode") -> None:
        name = episode.task.presentation().image(episode.observation) if len(self._names) < MOST else None
        if not name or (file := file_name(name)) in self._names:
            return
        self._names.add(file)
        async with self._turns:
            with suppress(DatasetError, InvalidInput):  # an agent that needs the photo will say what is wrong with it
                content = await episode.content(name)
                await to_the_end(asyncio.to_thread(self._save, file, content))  # else it could outlast a `clear`

    def _save(self, file: str, content: Content) -> None:
        save(self._folder / file, shrunk(decode(content), _SIDE, 75))


def carry_over(sources: Iterable[Path], run: Path) -> None:
    """The names are hashes, so the first of them in order are spread evenly over the sources."""
    found = {path.name: path for source in sources for path in kept_in(source) if not path.is_symlink()}
    for name in sorted(found)[:MOST]:
        with suppress(OSError):  # one that cannot be read leaves its episode with the boxes alone
            if not (copy := run / FOLDER / name).exists():
                save(copy, found[name].read_bytes())


def clear(run: Path) -> None:
    for path in (run / FOLDER).glob(_OURS + "*"):
        path.unlink()
    with suppress(OSError):
        (run / FOLDER).rmdir()

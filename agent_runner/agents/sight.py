"""Adds to an episode's observations the picture that they name, fetched and decoded once."""

import asyncio
from collections.abc import Iterable
from typing import Literal, TypeAlias

from qagym.client import RemoteEpisode, SeatedEpisode
from qagym.endpoint.faults import Outage
from qagym.errors import InvalidInput
from qagym.tasks import View, get_task
from qagym.tasks.images import IMAGE, decode, shows_pictures

# What an agent finds in `observation["image"]`: a PIL image, the file's `Content`, or no such key.
Sees: TypeAlias = Literal["image", "content", "nothing"]
Remote: TypeAlias = RemoteEpisode | SeatedEpisode

_HELD_AT_ONCE = 16  # a camera's photo takes some 50 MB once it is decoded


def usual_concurrency(own: int, sees: Sees, tasks: Iterable[str]) -> int:
    """An agent's `own`, or less if each open episode would hold a picture."""
    pictured = (shows_pictures(get_task(task)) for task in tasks)
    return min(own, _HELD_AT_ONCE) if sees != "nothing" and any(pictured) else own


class Sight:
    def __init__(self, episode: Remote, sees: Sees) -> None:
        self._episode = episode
        self._sees = sees
        self._name_of = episode.task.presentation().image
        self._name: str | None = None
        self._image: object = None

    async def observation(self) -> View:
        observation = self._episode.observation
        if (name := self._name_of(observation)) is None:
            return observation
        if name != self._name:
            try:
                content = await self._episode.content(name)
                self._image = await asyncio.to_thread(decode, content) if self._sees == "image" else content
            except InvalidInput as error:
                raise Outage(str(error)) from None
            self._name = name
        return observation | {IMAGE: self._image}


def sight_of(episode: Remote, sees: Sees) -> Sight | None:
    """None if there is no picture to add."""
    return Sight(episode, sees) if sees != "nothing" and shows_pictures(episode.task) else None

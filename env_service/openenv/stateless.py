"""Episodes that the service does not keep. Each reply carries a token, from which any worker or replica goes on.

A token is base64url of: a format byte, whether the trajectory is wanted, the contract's `Reset` message (the start,
the actions and the problem's digest), and a CRC-32. It is not signed, since a client could ask for any start and
actions anyway, and not compressed, so decoding it takes no more memory than its size. The CRC keeps a token that
was cut short from passing for an earlier step.
"""

from base64 import b64decode, urlsafe_b64encode
from collections.abc import Callable
from typing import Any
from zlib import crc32

from google.protobuf.message import DecodeError

from env_service.engine import Engine
from env_service.openenv import messages
from env_service.openenv.messages import Opening, Openings
from env_service.session import replay_checked
from qagym import limits
from qagym.errors import InvalidInput, Mismatch, TooLarge, Unavailable, shown
from qagym.tasks import Content, Episode, Task
from qagym.tasks.actions import is_foreign
from qagym.v1.env_pb2 import Reset
from qagym.v1.episode_pb2 import Action

TOKEN_CHARS = 512 * 1024  # leaves room in a request for the largest action; 30 real actions take about 2,000

_FORMAT = 1


class Stateless:
    def __init__(self, engine: Engine, openings: Openings) -> None:
        self._engine = engine
        self._openings = openings

    async def reset(self, data: object) -> tuple[Episode, dict[str, Any]]:
        if self._engine.draining:
            raise Unavailable("this replica is shutting down; try again")
        opening = self._openings.read(data)
        episode, digest = await self._begin(opening)
        result = messages.reset_result(opening, episode, digest)
        result["episode_token"] = _write(opening, episode, digest)
        return episode, result

    async def step(self, token: object, read: Callable[[Task], Action]) -> tuple[Episode, dict[str, Any]]:
        opening, episode, digest = await self._resume(token)
        taken = read(episode.task)
        episode.step(taken, await self._engine.look_up(episode, taken))
        result = messages.step_result(opening, episode)
        result["episode_token"] = _write(opening, episode, digest)
        self._engine.meters.steps[episode.task.name] += 1
        return episode, result

    async def content(self, episode: Episode, name: str) -> Content:
        return await self._engine.do(True, lambda: episode.content(name))

    async def state(self, token: object) -> dict[str, Any]:
        return messages.NO_STATE if token is None else messages.state(*await self._resume(token))

    async def _begin(self, opening: Opening) -> tuple[Episode, str]:
        episode, posed, _ = await self._engine.rebuild(opening.start)
        digest = posed.digest
        episode.trajectory.label = opening.episode_id[: limits.LABEL_CHARS]
        return episode, digest

    async def _resume(self, token: object) -> tuple[Opening, Episode, str]:
        opening, past = _read(token)
        episode, digest = await self._begin(opening)
        if digest != past.problem_digest:
            raise Mismatch(
                f"episode_token is for the problem {shown(past.problem_digest)}, and this replica makes {digest}: "
                "its rules or data differ"
            )
        if any(is_foreign(episode.task.action_types, action) for action in past.actions):
            raise InvalidInput(f"episode_token holds an action that is not one of {episode.task.name}'s")
        if past.actions:
            await self._engine.do(episode.resource is not None, lambda: replay_checked(episode, past.actions))
        return opening, episode, digest


def _write(opening: Opening, episode: Episode, digest: str) -> str:
    past = Reset(
        start=opening.start, actions=episode.trajectory.actions, problem_digest=digest, label=opening.episode_id
    )
    past.start.rules_version = episode.task.rules_version
    content = bytes([_FORMAT, opening.wants_trajectory]) + past.SerializeToString()
    token = urlsafe_b64encode(content + crc32(content).to_bytes(4)).rstrip(b"=").decode()
    if len(token) > TOKEN_CHARS:
        raise TooLarge(f"this action would take episode_token past {TOKEN_CHARS} characters; send a smaller one")
    return token


def _read(token: object) -> tuple[Opening, Reset]:
    if token is None:
        raise InvalidInput(
            "episode_token is missing. Plain HTTP keeps no episode: reset, then send each action "
            "with the episode_token of the latest reply"
        )
    if isinstance(token, str) and len(token) <= TOKEN_CHARS:
        try:
            raw = b64decode(token + "=" * (-len(token) % 4), b"-_", validate=True)
            content = raw[:-4]
            if len(content) > 2 and content[0] == _FORMAT and crc32(content).to_bytes(4) == raw[-4:]:
                past = Reset.FromString(content[2:])
                return Opening(past.start, past.label[: messages.EPISODE_ID_CHARS], bool(content[1])), past
        except (ValueError, DecodeError):
            pass
    raise InvalidInput(f"episode_token is {shown(token, 40)}; send the one from the latest reply, whole and unchanged")

"""The open episodes of one stream or socket, and the commands that they take."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from env_service.posed import Posed
from env_service.shelving import Shelf
from qagym import limits
from qagym.errors import Ended, Mismatch, NotOpen, TooLarge, Unavailable, shown
from qagym.serving.logs import Logger, debugging
from qagym.tasks import Episode, Found, Resource
from qagym.tasks.actions import checked_size
from qagym.v1.env_pb2 import Reset
from qagym.v1.episode_pb2 import Action, Start

if TYPE_CHECKING:
    from env_service.engine import Engine

_EPISODE_BYTES = 6 * 1024  # charged for each episode beside its problem and actions
_SMALL_ACTION_BYTES = 256  # always taken, so that episodes under way can end on a full service
# Leaves room for small actions, with their rewards, at every step: a trajectory of many steps can still be graded.
_MOST_CHARGE = limits.TRAJECTORY_BYTES - limits.ACTIONS_PER_TRAJECTORY * (_SMALL_ACTION_BYTES + 16)
_ENDED_REMEMBERED = 1024  # for each session, only to give a better message


class Built(NamedTuple):
    episode: Episode
    posed: Posed
    size: int  # of the actions that were replayed


class Slow(Exception):
    """A session was given a command whose slow part has not been done. Nothing has changed."""


class Held:
    """An open episode, with what the cache knows about it."""

    __slots__ = ("changes_only", "charge", "episode", "label", "posed", "touched")

    def __init__(self, episode: Episode, posed: Posed, changes_only: bool, touched: float) -> None:
        self.episode = episode
        self.posed = posed
        self.changes_only = changes_only
        self.touched = touched
        self.label = ""
        self.charge = _EPISODE_BYTES + posed.size


class Session:
    def __init__(self, engine: "Engine", log: Logger, shelves: bool) -> None:
        self.log = log
        self._shelves = shelves
        self._shelf = Shelf()
        self._engine = engine
        self._held: dict[int, Held] = {}
        self._ended: OrderedDict[int, str] = OrderedDict()
        self._debugging = debugging()

    def reset(
        self,
        episode_id: int,
        start: Start,
        actions: Sequence[Action] = (),
        digest: str = "",
        changes_only: bool = False,
        label: str = "",
        built: Built | None = None,
    ) -> Held:
        """Raises `Slow` for a task that must first be `built` off the loop."""
        engine = self._engine
        replacing = episode_id in self._held or episode_id in self._shelf.kept
        if engine.draining:
            raise Unavailable("this replica is shutting down; use another")
        if engine.open_episodes - replacing >= engine.capacity.episodes:
            raise Unavailable(
                f"this replica has its limit of {engine.capacity.episodes} episodes open (--max-episodes)"
            )
        if len(label) > limits.LABEL_CHARS:
            raise TooLarge(f"the label has {len(label)} characters; the limit is {limits.LABEL_CHARS}")
        if built:
            episode, posed, size = built
        elif start.task in engine.slow_tasks:
            raise Slow
        else:  # what `build` does, without the cost of its calls
            episode, posed = engine.posed.begin(start)
            if digest:
                check_digest(posed, digest)
            size = replay_checked(episode, actions) if actions else 0
        task = episode.task.name
        engine.meters.resets[task] += 1
        held = Held(episode, posed, changes_only, engine.now)
        if label:
            episode.trajectory.label = held.label = label
        held.charge += size + episode.found_bytes
        if held.charge > engine.free_bytes:
            raise self._full()

        if replacing:
            self._drop(episode_id)
        self._ended.pop(episode_id, None)
        self._hold(episode_id, held)
        if self._debugging:
            self.log.debug("episode reset", episode=label or episode_id, task=start.task, replayed=episode.step_count)
        if episode.done:
            self._end(episode_id)
        return held

    def step(self, episode_id: int, action: Action, found: Found | None = None) -> Held:
        """Raises `Slow` for an action that must first be looked up off the loop."""
        engine = self._engine
        held = self._held.get(episode_id) or self.find(episode_id)
        held.touched = engine.now
        size = checked_size(action)
        if size > _SMALL_ACTION_BYTES:
            if held.charge + size > _MOST_CHARGE:
                raise TooLarge(
                    f"this action of {size} bytes would take the episode's trajectory too near its limit of "
                    f"{limits.TRAJECTORY_BYTES}; only actions of up to {_SMALL_ACTION_BYTES} bytes can follow"
                )
            if size > engine.free_bytes:
                raise self._full()
        episode = held.episode
        if found:
            size = found.action.ByteSize() + max(0, found.size - episode.found_bytes)
            if size > engine.free_bytes:
                raise self._full()
        elif episode.resource is not None and episode.resource.is_slow(action):
            raise Slow
        try:
            episode.step(action, found)
        except Exception:
            self._end(episode_id)  # the rules failed part-way, so its state cannot be trusted
            raise
        held.charge += size
        engine.free_bytes -= size
        engine.meters.steps[episode.task.name] += 1
        if episode.done:
            self._end(episode_id)
        return held

    def resource(self, episode_id: int) -> Resource | None:
        if held := self._held.get(episode_id):
            held.touched = self._engine.now
        return held.episode.resource if held else None

    def find(self, episode_id: int) -> Held:
        held = self._held.get(episode_id)
        if held is None:
            if episode_id in self._shelf.kept:
                return self._rebuild(episode_id)
            if episode_id in self._ended:
                raise Ended(f"episode {episode_id} has ended and takes no more commands; reset to play again")
            raise NotOpen(
                f"episode {episode_id} is not open: it was never reset, was closed, ended long ago, or sat idle "
                f"for over {self._engine.capacity.idle_seconds:g} s; reset it first"
            )
        held.touched = self._engine.now
        return held

    def close(self, episode_id: int) -> Held:
        self.find(episode_id)
        return self._free(episode_id)

    def label(self, episode_id: int) -> str | int:
        """What to call an episode in the log."""
        held = self._held.get(episode_id)
        return (held.label if held else self._ended.get(episode_id)) or episode_id

    def drop_older_than(self, time: float) -> int:
        idle = [episode_id for episode_id, held in self._held.items() if held.touched < time]
        idle += self._shelf.older_than(time)
        for episode_id in idle:
            self._drop(episode_id)
        return len(idle)

    def shelve(self, episode_id: int) -> None:
        """Cuts an episode down to the `Reset` that rebuilds it."""
        held = self._free(episode_id)
        reset = Reset(problem_digest=held.posed.digest, changes_only=held.changes_only, label=held.label)
        reset.start.MergeFromString(held.posed.start)
        reset.actions.extend(held.episode.trajectory.actions)
        task = held.episode.task.name
        self._count(task, 1, self._shelf.put(episode_id, task, held.touched, reset))

    def _rebuild(self, episode_id: int) -> Held:
        """It is not refused for want of memory: others make way."""
        engine, reset = self._engine, Reset.FromString(self._unshelve(episode_id))
        episode, posed, size = engine.build(reset.start, reset.actions, reset.problem_digest)
        held = Held(episode, posed, reset.changes_only, engine.now)
        if reset.label:
            episode.trajectory.label = held.label = reset.label
        held.charge += size
        while held.charge > engine.free_bytes and engine.ready.shelve_one():
            pass
        self._hold(episode_id, held)
        engine.meters.rebuilt[episode.task.name] += 1
        return held

    def _hold(self, episode_id: int, held: Held) -> None:
        episode = held.episode
        if self._shelves and not episode.task.has_resource:  # that can be slow to rebuild
            self._engine.ready.add(held, self, episode_id, _EPISODE_BYTES + held.posed.size)
        self._held[episode_id] = held
        self._count(episode.task.name, 1, held.charge)

    def _end(self, episode_id: int) -> None:
        held = self._free(episode_id)
        self._ended[episode_id] = held.label
        if self._debugging:
            self.log.debug("episode ended", episode=self.label(episode_id), steps=held.episode.step_count)
        if len(self._ended) > _ENDED_REMEMBERED:
            self._ended.popitem(last=False)

    def _free(self, episode_id: int) -> Held:
        held = self._held.pop(episode_id)
        self._engine.ready.discard(held)
        self._count(held.episode.task.name, -1, -held.charge)
        return held

    def _unshelve(self, episode_id: int) -> bytes:
        task, charge, reset = self._shelf.take(episode_id)
        self._count(task, -1, -charge)
        return reset

    def _drop(self, episode_id: int) -> None:
        (self._free if episode_id in self._held else self._unshelve)(episode_id)

    def _count(self, task: str, episodes: int, size: int) -> None:
        engine = self._engine
        engine.open_episodes += episodes
        engine.meters.opened[task] += episodes
        engine.free_bytes -= size

    def _full(self) -> Unavailable:
        megabytes = self._engine.capacity.megabytes
        return Unavailable(f"this replica's open episodes fill its limit of {megabytes} MB (--max-episode-mb)")


def check_digest(posed: Posed, wanted: str) -> None:
    if wanted and wanted != posed.digest:
        raise Mismatch(f"this replica makes the problem {posed.digest}, not {shown(wanted)}: its rules or data differ")


def replay_checked(episode: Episode, actions: Iterable[Action]) -> int:
    """Replays actions from outside, each held to the size limit, and returns the bytes that they take."""
    size = 0
    for action in actions:
        size += checked_size(action)
        episode.step(action)
    return size

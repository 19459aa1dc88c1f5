"""An episode played at an env service.

It remembers its start and the actions whose results have arrived. Whenever the service's copy is in doubt, after
a broken stream, a hung replica or a cancelled call, it gives that copy up and rebuilds one from what it
remembers. So no action is lost or applied twice.
"""

from contextlib import suppress
from typing import Self

from qagym import limits
from qagym.client import forks
from qagym.client.patience import Patience
from qagym.client.stream import Stream
from qagym.client.streams import Streams
from qagym.errors import (
    Ended,
    InvalidInput,
    Mismatch,
    NotOpen,
    QagymError,
    Unavailable,
    clean_text,
    from_message,
    shown,
)
from qagym.tasks import Content, Task, View, get_task, to_action, view
from qagym.tasks.actions import checked_size
from qagym.tasks.episode import with_common_fields
from qagym.tasks.task import Follower
from qagym.v1.env_pb2 import FetchRequest, Reset, Result
from qagym.v1.episode_pb2 import Action, Observation, Trajectory


class RemoteEpisode:
    """Made by `EnvClient.reset`. It takes one call at a time."""

    __slots__ = (
        "_actions",
        "_busy",
        "_changes",
        "_follower",
        "_id",
        "_latest",
        "_opening",
        "_reset",
        "_stream",
        "_streams",
        "_task",
        "_whole",
        "done",
        "problem_digest",
        "reward",
        "source_id",
        "terminated",
        "trajectory",
        "truncated",
    )

    def __init__(self, streams: Streams, reset: Reset, actions: list[Action], task: Task | None) -> None:
        self.reward: float | None = None  # for the latest action
        self.terminated = False
        self.truncated = False
        self.done = False  # terminated, truncated or closed
        self.trajectory: Trajectory | None = None  # once done; it holds the answer key
        self.problem_digest = ""
        self.source_id = ""
        self._streams = streams
        self._stream: Stream | None = None
        self._id = 0
        self._reset = reset
        self._actions = actions
        self._task = task  # None if only the service has it
        self._changes: list[Observation] = []  # not yet applied to _whole
        self._follower: Follower | None = None  # once a dict has been asked for
        self._busy = False
        self._whole: Observation
        self._latest: Observation  # as it came
        self._opening: Result

    @property
    def task(self) -> Task:
        return self._task or get_task(self._reset.start.task)

    @property
    def tags(self) -> dict[str, str]:
        """Labels of the problem, to slice results by. They are not for the agent."""
        return dict(sorted(self._opening.tags.items()))

    @property
    def observation(self) -> View:
        """What the agent may see, as a dict."""
        if self._follower is None:
            task, whole = self.task, self.message
            self._follower = task.follower(whole)
            if self._follower is None:
                return view(task, whole)
        return with_common_fields(self._follower.view(), self._latest)

    @property
    def message(self) -> Observation:
        """The same, as the contract's message, always whole. Later steps leave it unchanged."""
        for latest in self._changes:
            kind, whole_kind = latest.WhichOneof("kind"), self._whole.WhichOneof("kind")
            if kind != whole_kind and self._task and whole_kind:
                if kind is None:
                    getattr(latest, whole_kind).CopyFrom(getattr(self._whole, whole_kind))
                else:
                    latest = self._apply(self._task, latest)
            self._whole = latest
        self._changes.clear()
        return self._whole

    @property
    def last_action_error(self) -> str:
        """Why the latest action was invalid, or empty. It costs far less than an observation."""
        return self._latest.last_action_error

    async def step(self, reply: object) -> float:
        """Takes an `Action`, or whatever an agent replied, and returns the reward.

        If the call raises or is cancelled, the action has not been taken.
        """
        if self.done:
            raise Ended("the episode has ended and takes no more actions; reset to play again")
        if isinstance(reply, Action):
            action = Action()  # a copy, since the caller may change theirs before a replay needs it
            action.CopyFrom(reply)
        else:
            action = to_action(self._task or self.task, reply)
        result = await self._command(action, checked_size(action))
        self._actions.append(action)
        self._latest = latest = result.observation
        self._changes.append(latest)
        if self._follower and not self._follower.take(latest):
            self._follower = None
        self.reward = reward = result.reward
        if result.HasField("trajectory"):
            self._finish(result)
        return reward

    async def content(self, name: str) -> Content:
        """A file that an observation names, such as a photo. It may be asked for during a step, or after the end."""
        if not isinstance(name, str) or len(name) > limits.LABEL_CHARS:
            raise InvalidInput(f"name is {shown(name)}; give a hash that the observation names")
        request = FetchRequest(start=self._reset.start, name=clean_text(name), problem_digest=self.problem_digest)
        return await self._streams.files.get(request)

    async def close(self) -> Trajectory:
        """Ends the episode where it stands, if it has not ended, and returns its trajectory."""
        if self.trajectory is None:
            return self._finish(await self._command(None, 0))
        return self.trajectory

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        self._detach()

    def __del__(self) -> None:
        if self._stream and not forks.is_spoilt():
            with suppress(RuntimeError):  # the loop has closed, and the stream with it
                self._stream.loop.call_soon_threadsafe(self._stream.abandon, self._id)

    async def _command(self, action: Action | None, size: int, opening: bool = False) -> Result:
        """Sends a step, a close or only the reset, at one replica after another until patience runs out."""
        if self._busy:
            raise InvalidInput("the episode is still waiting for an earlier call; await each step before the next")
        self._busy = True
        patience = None  # `patiently` would put two more calls in the way of every step
        mismatches = 0
        try:
            while True:
                try:
                    if self._stream is None:
                        result = await self._attach()
                        if opening:
                            return result
                    assert self._stream
                    command, future = self._stream.send(self._id, size)
                    if action is None:
                        command.close.SetInParent()
                    else:
                        command.step.CopyFrom(action)
                    result = await future
                    if result.HasField("error"):
                        raise self._refusal(result)
                    return result
                except (Unavailable, Mismatch, NotOpen) as error:
                    self._detach()
                    replicas = self._streams.replicas
                    patience = patience or Patience(replicas.name, replicas.patience)
                    mismatches += isinstance(error, Mismatch)
                    if mismatches > 2 * len(replicas.known) + 2 and not self._streams.has_played:
                        raise  # no replica has ever agreed, so the client is the odd one out
                    if not isinstance(error, NotOpen):
                        patience.bear(error)
        except BaseException:
            self._detach()
            raise
        finally:
            self._busy = False

    async def _attach(self) -> Result:
        streams = self._streams
        stream = streams.least_busy()
        self._id = next(streams.episode_ids)
        command, future = stream.send(self._id, sum(map(Action.ByteSize, self._actions)))
        self._stream = stream
        stream.episodes += 1
        reset = command.reset
        reset.CopyFrom(self._reset)
        if self.problem_digest:
            reset.problem_digest = self.problem_digest
        if self._actions:
            reset.actions.extend(self._actions)
        result = await future
        if result.HasField("error"):
            raise self._refusal(result)
        streams.has_played = True
        streams.replicas.succeeded()
        return result

    async def _open(self) -> Self:
        self._opening = result = await self._command(None, 0, opening=True)
        self.problem_digest = result.problem_digest
        self.source_id = result.source_id
        self._whole = self._latest = result.observation
        if self._actions:
            self.reward = result.reward
            if result.HasField("trajectory"):
                self._finish(result)
        return self

    def _refusal(self, result: Result) -> QagymError:
        error = from_message(result.error)
        if self._stream and isinstance(error, Unavailable | Mismatch):
            self._stream.shun(str(error))
        return error

    def _apply(self, task: Task, changes: Observation) -> Observation:
        whole = Observation()
        whole.CopyFrom(self._whole)
        task.apply_changes(whole, changes)
        whole.step_count = changes.step_count
        whole.last_action_error = changes.last_action_error
        if changes.HasField("score"):
            whole.score = changes.score
        return whole

    def _finish(self, result: Result) -> Trajectory:
        self.done = True
        self.terminated = result.terminated
        self.truncated = result.truncated
        self.trajectory = result.trajectory
        if self._stream:
            self._stream.episodes -= 1
            self._stream = None
        return self.trajectory

    def _detach(self) -> None:
        if self._stream:
            self._stream.abandon(self._id)
            self._stream = None

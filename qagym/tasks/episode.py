"""An episode: a problem and the actions taken on it. The env service and the grader both run this."""

from collections.abc import Iterable
from hashlib import sha256
from math import isfinite
from typing import Any, Protocol

from qagym import limits
from qagym.errors import Ended, Internal, InvalidAction, InvalidInput, TooLarge, shown
from qagym.tasks.actions import checked_size, unparsed
from qagym.tasks.data import Dataset, side_of
from qagym.tasks.images import Viewer, shows_pictures
from qagym.tasks.registry import find_task, get_task
from qagym.tasks.start import settled
from qagym.tasks.task import Content, Files, Found, Policy, Resource, RewardReader, State, Task, View
from qagym.v1.episode_pb2 import Action, Observation, Problem, Start, Trajectory


class Episode:
    """`task`, `observation`, `reward`, `done`, `step` and `close` are as for an episode at an env service."""

    __slots__ = (
        "_pays_at_end",
        "done",
        "found_bytes",
        "last_action_error",
        "max_steps",
        "resource",
        "reward",
        "state",
        "step_count",
        "task",
        "trajectory",
    )

    def __init__(
        self, task: Task, trajectory: Trajectory, state: State | None = None, resource: Resource | None = None
    ) -> None:
        """Begins the problem in `trajectory`, which has no actions yet and will record them.

        Without the `resource` that its task has, it can only replay actions that were recorded.
        """
        problem = trajectory.problem
        self.task = task
        self.trajectory = trajectory
        self.state = task.begin(problem) if state is None else state
        self.resource = resource
        self.found_bytes = 0  # the most that it has held from the resource
        self.max_steps = problem.max_steps
        self._pays_at_end = task.pays_at_end(problem)
        self.step_count = 0
        self.reward: float | None = None
        self.last_action_error = ""
        self.done = False

    @classmethod
    def start(cls, task: Task, start: Start, dataset: Dataset | None = None) -> "Episode":
        trajectory = Trajectory()
        problem = trajectory.problem
        problem.task = task.name
        problem.rules_version = task.rules_version
        problem.max_steps = task.max_steps
        dataset = None if dataset is None else side_of(dataset, start.split)
        state = task.pose_and_begin(settled(task, start), dataset, problem)
        return cls(task, trajectory, state, task.resource(problem, dataset) if task.has_resource else None)

    @property
    def ended(self) -> bool:
        """Another name for `done`."""
        return self.done

    @property
    def terminated(self) -> bool:
        return self.state.terminated

    @property
    def truncated(self) -> bool:
        return self.done and not self.state.terminated

    @property
    def score(self) -> float:
        raw = self.state.raw_score()
        if not isfinite(raw):
            raise self._rules_fault("raw score", raw)
        return 1.0 if raw > 1.0 else raw if raw > 0.0 else 0.0

    def step(self, action: Action, found: Found | None = None) -> float:
        """`found` is what the resource gave for this action, if the caller has asked it already."""
        if self.done:
            raise Ended(f"the episode ended at step {self.step_count} and takes no more actions; reset to play again")
        if self.resource is not None:
            action, content, size = found or self.resource.look_up(action)
            self.found_bytes = max(self.found_bytes, size)
            self.state.receive(content)
        try:
            if action.HasField("unparsed"):
                raise InvalidAction(action.unparsed.reason[:500] or "the reply could not be read as an action")
            reward = self.state.apply(action)
            self.last_action_error = ""
        except InvalidAction as error:
            reward = self.task.invalid_reward
            self.last_action_error = str(error)
        done = self.state.terminated or self.step_count + 1 >= self.max_steps
        if self._pays_at_end:
            reward = self.state.raw_score() if done else 0.0
        if not isfinite(reward):
            raise self._rules_fault("reward", reward)
        self.trajectory.actions.append(action)
        self.trajectory.rewards.append(reward)
        self.reward = reward
        self.step_count += 1
        self.done = done
        return reward

    def replay(self, actions: Iterable[Action]) -> None:
        for action in actions:
            self.step(action)

    def observe(self, out: Observation, changes_only: bool = False) -> None:
        out.step_count = self.step_count
        out.max_steps = self.max_steps
        if self.done:
            out.score = self.score
        if self.last_action_error:
            out.last_action_error = self.last_action_error
        if not changes_only:
            self.state.observe(out)
        elif not self.last_action_error:
            self.state.observe_changes(out)

    def view(self) -> View:
        observation = Observation()
        self.observe(observation)
        return view(self.task, observation)

    @property
    def observation(self) -> View:
        return self.view()

    def content(self, name: str) -> Content:
        """A file that an observation names, such as a photo."""
        if found := self.resource.content(name) if isinstance(self.resource, Files) else None:
            return found
        raise InvalidInput(f"this problem of {self.task.name} shows no file {shown(name)}; give a hash that it names")

    def close(self) -> Trajectory:
        return self.trajectory

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a replay, so a task's state need not be one that can be pickled."""
        registered = find_task(self.task.name, self.task.rules_version) is self.task
        return _replayed, (self.trajectory, None if registered else self.task, self.resource)

    def _rules_fault(self, name: str, value: float) -> Internal:
        return Internal(f"the rules of {self.task.name} gave the {name} {value}; they must give a finite number")


class Playable(Protocol):
    """An `Episode`, or one at an env service whose calls block."""

    @property
    def task(self) -> Task: ...
    @property
    def observation(self) -> View: ...
    @property
    def done(self) -> bool: ...
    def step(self, action: Action, /) -> float: ...


def play(episode: Playable, policy: Policy, blind: bool = False) -> None:
    """To the episode's end. An observation that names a picture also holds it, as `image`, unless play is `blind`."""
    reader = policy if isinstance(policy, RewardReader) else None
    viewer = Viewer(episode) if shows_pictures(episode.task) and not blind else None
    while not episode.done:
        observation = viewer.observation() if viewer else episode.observation
        reward = episode.step(to_action(episode.task, policy.select_action(observation)))
        if reader:
            reader.see_reward(reward)


def resume(trajectory: Trajectory) -> Episode:
    """The problem of a trajectory from outside, checked and ready for its first action."""
    if not trajectory.HasField("problem"):
        raise InvalidInput("the trajectory has no problem; send it as the env service gave it")
    problem = trajectory.problem
    if not problem.HasField("rules_version"):
        raise InvalidInput("the trajectory's problem has no rules_version; send it as the env service gave it")
    task = get_task(problem.task, problem.rules_version)
    if trajectory.ByteSize() > limits.TRAJECTORY_BYTES:
        raise TooLarge(f"the trajectory takes {trajectory.ByteSize()} bytes; the limit is {limits.TRAJECTORY_BYTES}")
    if len(trajectory.actions) > limits.ACTIONS_PER_TRAJECTORY:
        raise TooLarge(f"the trajectory has {len(trajectory.actions)} actions; at most {limits.ACTIONS_PER_TRAJECTORY}")
    if problem.max_steps != (allowed := task.steps_allowed(problem)):
        raise InvalidInput(f"the problem's max_steps is {problem.max_steps}; {task.name} has {allowed}")
    return Episode(task, Trajectory(problem=problem))


def _replayed(trajectory: Trajectory, task: Task | None, resource: Resource | None = None) -> Episode:
    episode = resume(trajectory) if task is None else Episode(task, Trajectory(problem=trajectory.problem))
    episode.resource = resource
    episode.replay(trajectory.actions)
    return episode


def view(task: Task, observation: Observation) -> View:
    """A whole observation as the dict that agents get."""
    return with_common_fields(task.view(observation), observation)


def with_common_fields(fields: View, observation: Observation) -> View:
    fields["step_count"] = observation.step_count
    fields["max_steps"] = observation.max_steps
    fields["last_action_error"] = observation.last_action_error or None
    if observation.HasField("score"):
        fields["score"] = observation.score
    return fields


def to_action(task: Task, reply: object) -> Action:
    """Any reply at all as an action. One that cannot be read becomes an unparsed action, with the reason."""
    try:
        if not isinstance(reply, Action):
            return task.action(reply)
        checked_size(reply)
    except InvalidInput as error:
        return unparsed(reply, str(error))
    except TooLarge as error:
        return unparsed("", str(error))
    except Exception as error:  # an object whose own methods raise
        return unparsed(reply, f"reading the action raised {shown(error)}")
    return reply


def problem_digest(problem: Problem) -> str:
    """Protobuf writes fields in order of number, and a problem has no maps. Stored runs in the tests pin this."""
    return encoded_digest(problem.SerializeToString())


def encoded_digest(problem: bytes) -> str:
    return sha256(problem).hexdigest()[:32]

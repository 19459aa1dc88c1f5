"""An episode: a problem and the actions taken on it. The env service and the grader both run this."""

from collections.abc import Iterable
from hashlib import sha256
from math import isfinite

from qagym.errors import Ended, Internal, InvalidAction, InvalidInput
from qagym.tasks.actions import unparsed
from qagym.tasks.data import Dataset
from qagym.tasks.task import Task, View
from qagym.v1.episode_pb2 import Action, Observation, Problem, Start, Trajectory


class Episode:
    __slots__ = ("ended", "last_action_error", "max_steps", "reward", "state", "step_count", "task", "trajectory")

    def __init__(self, task: Task, trajectory: Trajectory) -> None:
        """Begins the problem in `trajectory`, which has no actions yet and will record them."""
        problem = trajectory.problem
        self.task = task
        self.trajectory = trajectory
        self.state = task.begin(problem)
        self.max_steps = problem.max_steps
        self.step_count = 0
        self.reward: float | None = None
        self.last_action_error = ""
        self.ended = False

    @classmethod
    def start(cls, task: Task, start: Start, dataset: Dataset | None = None) -> "Episode":
        trajectory = Trajectory()
        problem = trajectory.problem
        problem.task = task.name
        problem.rules_version = task.rules_version
        problem.max_steps = task.max_steps
        task.pose(start, dataset, problem)
        return cls(task, trajectory)

    @property
    def terminated(self) -> bool:
        return self.state.terminated

    @property
    def truncated(self) -> bool:
        return self.ended and not self.state.terminated

    @property
    def score(self) -> float:
        raw = self.state.raw_score()
        if not isfinite(raw):
            raise self._rules_fault("raw score", raw)
        return 1.0 if raw > 1.0 else raw if raw > 0.0 else 0.0

    def step(self, action: Action) -> float:
        if self.ended:
            raise Ended(f"the episode ended at step {self.step_count} and takes no more actions; reset to play again")
        try:
            if action.HasField("unparsed"):
                raise InvalidAction(action.unparsed.reason[:500] or "the reply could not be read as an action")
            reward = self.state.apply(action)
            self.last_action_error = ""
        except InvalidAction as error:
            reward = self.task.invalid_reward
            self.last_action_error = str(error)
        if not isfinite(reward):
            raise self._rules_fault("reward", reward)
        self.trajectory.actions.append(action)
        self.trajectory.rewards.append(reward)
        self.reward = reward
        self.step_count += 1
        self.ended = self.state.terminated or self.step_count >= self.max_steps
        return reward

    def replay(self, actions: Iterable[Action]) -> None:
        for action in actions:
            self.step(action)

    def observe(self, out: Observation, changes_only: bool = False) -> None:
        out.step_count = self.step_count
        out.max_steps = self.max_steps
        if self.ended:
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

    def _rules_fault(self, name: str, value: float) -> Internal:
        return Internal(f"the rules of {self.task.name} gave the {name} {value}; they must give a finite number")


def view(task: Task, observation: Observation) -> View:
    """A whole observation as the dict that agents get."""
    fields = task.view(observation)
    fields["step_count"] = observation.step_count
    fields["max_steps"] = observation.max_steps
    fields["last_action_error"] = observation.last_action_error or None
    if observation.HasField("score"):
        fields["score"] = observation.score
    return fields


def to_action(task: Task, reply: object) -> Action:
    """Any reply at all as an action. One that cannot be read becomes an unparsed action, with the reason."""
    if isinstance(reply, Action):
        return reply
    try:
        return task.action(reply)
    except InvalidInput as error:
        return unparsed(reply, str(error))


def problem_digest(problem: Problem) -> str:
    """Protobuf writes fields in order of number, and a problem has no maps. Stored runs in the tests pin this."""
    return sha256(problem.SerializeToString()).hexdigest()[:32]

"""What a task must provide. The services, the runner and the audit know tasks only through this.

A task is pure: no I/O, no clock, and no randomness but `qagym.tasks.seeds`. Inherit from `Task` and `State`
to get the defaults. Counting steps, truncation, unparsed replies and trajectories are `Episode`'s job.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from qagym.tasks.actions import ActionType, parse_action
from qagym.tasks.data import Dataset
from qagym.tasks.detections import Detected
from qagym.tasks.presentation import Presentation
from qagym.tasks.settings import Setting
from qagym.v1.episode_pb2 import Action, Observation, Problem, Start

View: TypeAlias = dict[str, Any]
"""An observation as agents get it: plain values that JSON can hold."""

PASS_MARK = 0.70


class Policy(Protocol):
    """An agent for one episode. Its reply is a string or an action dict."""

    def select_action(self, observation: View) -> object: ...


@runtime_checkable
class RewardReader(Protocol):
    """A policy that `play` also tells each step's reward, as a trainer might."""

    def see_reward(self, reward: float) -> None: ...


@dataclass(frozen=True)
class BlindPolicy:
    """A way to play without doing the task, which `qagym audit` expects to earn little."""

    name: str
    make: Callable[[], Policy]
    # The most that it may average, by `measure`, on the problems that a Start names. None only reports it.
    ceiling: Callable[[Start], float | None]
    measure: str = "score"  # or the name of a metric
    # What it rightly earns on a problem, as abstaining does where there is no answer. The mean raises the ceiling.
    due: Callable[[Problem], float] = lambda problem: 0.0


@dataclass(frozen=True)
class Policies:
    """What a task ships to be played and audited with. All of them read observations only, and maybe rewards."""

    baseline: Callable[[], Policy]
    # The least that the baseline must average on the problems that a Start names. None only reports it.
    floor: Callable[[Start], float | None] = lambda start: None
    blind: Sequence[BlindPolicy] = ()
    # Replies, by name, that must be invalid as a first action. An `Action` is sent as it is.
    invalid: Mapping[str, object] = field(default_factory=dict)
    # For a task of photos: a reviewer that goes by what a detector found in the episode's photo.
    detecting: Callable[[Detected], Policy] | None = None


@dataclass(frozen=True)
class Assessment:
    metrics: Mapping[str, float]
    feedback: str


@dataclass(frozen=True)
class Case:
    """What a judge is shown, to say whether an answer means the same as an accepted one."""

    question: str
    accepted: Sequence[str]  # none if the right reply is that the question cannot be answered
    answer: str  # the one that the rules picked from the reply


class Found(NamedTuple):
    """What a resource gave for an action."""

    action: Action  # as the trajectory is to keep it, with all that a score needs of what was found
    content: Any = None  # for the agent to see
    size: int = 0  # about how many bytes `content` takes


class Content(NamedTuple):
    """A file that an observation names by its hash, such as a photo."""

    media_type: str
    data: bytes


class Resource(Protocol):
    """Something large and read-only, such as a corpus, in which one problem's actions look things up.

    It is no part of the problem, and no score needs it: the grader replays the recorded actions without it.
    """

    def is_slow(self, action: Action) -> bool:
        """Whether a service should call `look_up` on another thread."""

    def look_up(self, action: Action) -> Found:
        """It takes any action, changes nothing, and does not depend on those before it. Any thread may call it."""


@runtime_checkable
class Files(Protocol):
    """A resource that also holds the files which its problem's observations name."""

    def content(self, name: str) -> Content | None:
        """None for any other name. It may be slow, and any thread may call it."""


class Follower(Protocol):
    """An episode's view at a client, kept up to date from changes alone."""

    def take(self, changes: Observation) -> bool:
        """False if it cannot follow them, as when they are a whole observation. It is then used no more."""

    def view(self) -> View:
        """As `Task.view` would give it. An agent may change it, so no two share a list or a dict."""


class State(Protocol):
    """One problem being played."""

    __slots__ = ()

    terminated: bool

    def apply(self, action: Action) -> float:
        """Takes an action and returns its reward, or raises `InvalidAction` having changed nothing."""

    def receive(self, content: Any) -> None:
        """Takes what the episode's `Resource`, if it has one, found for the action that `apply` gets next."""
        return

    def observe(self, out: Observation) -> None:
        """Fills in the observation's `kind`."""

    def observe_changes(self, out: Observation) -> None:
        """As `observe`, but may give only what the latest valid action changed; see `Task.apply_changes`."""
        self.observe(out)

    def raw_score(self) -> float:
        """The score so far, before clamping to 0..1."""

    def assess(self) -> Assessment:
        """The parts of the score. Only the grader asks, so this may be slow."""
        return Assessment({}, "")

    def for_judge(self) -> Case | bool | None:
        """What to ask a judge. True if the answer is exact, and False if it is missing, empty or wrongly abstains.

        None if the task has no answer to judge, and then for every one of its episodes.
        """
        return None


class Task(Protocol):
    """One version of a task's rules."""

    name: str
    description: str
    rules_version: int  # raise it whenever a problem or a score could change, and keep the old task registered
    max_steps: int  # with the default settings
    action_types: Sequence[ActionType]
    setting_types: Sequence[Setting[Any]] = ()
    invalid_reward: float = 0.0
    picks_answer: bool = False  # its rules find the answer in a model's text, so `qagym.chat` passes that on whole
    verdict_metrics: Sequence[str] = ()  # those that `verdict` reads; every score has them, in 0..1
    # A run's figures that are one metric's sum over another's, and no mean. One with nothing to divide by is absent.
    ratios: Mapping[str, tuple[str, str]] = {}
    takes: str = ""  # what a data set needs for it, told to whoever gives another
    has_resource: bool = False  # then posing may be slow too, and services do it on another thread

    def size(self, dataset: Dataset | None) -> int | None:
        """How many problems there are, or None if they are generated without limit."""
        return None

    def accepts(self, dataset: Dataset) -> bool:
        return False

    def claim(self, dataset: Dataset) -> int:
        """When no task is named, a data set is played by those with the highest claim among all that accept it."""
        return 0

    def caveat(self, dataset: Dataset) -> str:
        """A warning for a run of this task on a data set that it accepts, if one is due."""
        return ""

    def warnings(self, dataset: Dataset) -> Sequence[str] | None:
        """What stands in for a data set's own warnings, where those are about a part that this task does not play."""
        return None

    def pose(self, start: Start, dataset: Dataset | None, out: Problem) -> None:
        """Fills in the problem's `kind`, and its `source_id` if it has one."""

    def begin(self, problem: Problem) -> State:
        """The state before any action. Raises `InvalidInput` or `TooLarge` for a problem it cannot play."""

    def pose_and_begin(self, start: Start, dataset: Dataset | None, out: Problem) -> State:
        """Both in turn. Override it if posing works out something that `begin` would have to work out again."""
        self.pose(start, dataset, out)
        return self.begin(out)

    def resource(self, problem: Problem, dataset: Dataset | None) -> Resource | None:
        """Where a problem that was posed from this data set looks things up, if the task `has_resource`."""
        return None

    def steps_allowed(self, problem: Problem) -> int:
        """The `max_steps` that a problem must have. Where that is not the task's own, `pose` sets it."""
        return self.max_steps

    def pays_at_end(self, problem: Problem) -> bool:
        """Whether the step that ends the episode earns the raw score, and the others nothing."""
        return False

    def score_by(self, settings: Mapping[str, str], problem: Problem) -> bool:
        """Changes a problem to be scored under those settings that leave play as it was. True if it changed."""
        return False

    def apply_changes(self, whole: Observation, changes: Observation) -> None:
        """Brings `whole`'s `kind` up to date with what `State.observe_changes` wrote, if it is another arm."""
        whole.MergeFrom(changes)

    def view(self, observation: Observation) -> View:
        """The observation's `kind`, for an agent. `qagym.tasks.view` adds the fields common to all tasks."""

    def follower(self, whole: Observation) -> Follower | None:
        """Worth having where a view is large and a step changes little of it."""
        return None

    def render(self, view: View) -> str:
        """The view as text, for a person or a prompt."""
        return "\n".join(_lines(view))

    def action(self, reply: object) -> Action:
        """An agent's reply as an action. Raises `InvalidInput`, naming the field, if it has the wrong shape."""
        return parse_action(self.action_types, reply)

    def read_markup(self, text: str) -> tuple[Sequence[object], str] | None:
        """For a task that models also play in a markup of its own: the action dicts in a reply, and what it says.

        That is the reply with spaces for its reasoning, up to where it should have ended. With no action dicts,
        `qagym.chat` looks there for JSON.
        """
        return None

    def verdict(self, mean_score: float, metrics: Mapping[str, float]) -> tuple[bool, float]:
        """Whether a run with these means passes, and the figure in 0..1 that its letter grade goes by."""
        return mean_score >= PASS_MARK, mean_score

    def policies(self) -> Policies: ...

    def presentation(self) -> Presentation:
        return Presentation(self)


def _lines(view: View) -> Iterable[str]:
    return (f"{name}: {value}" for name, value in view.items() if value not in (None, ""))

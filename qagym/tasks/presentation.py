"""How a task shows itself: to a model, in a schema, in a table and in a report. Nothing here can change a score.

A task that declares none gets these defaults, which work from its `render` and its action types.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from qagym.errors import InvalidInput, listed
from qagym.tasks.actions import plain_field
from qagym.tasks.vision import USUAL_SIDE, Look, Picture
from qagym.v1.episode_pb2 import Action, Observation, Problem, Trajectory

if TYPE_CHECKING:
    from qagym.tasks.changes import Reviewed
    from qagym.tasks.data import Dataset
    from qagym.tasks.episode import Episode
    from qagym.tasks.task import Resource, Task, View

Schema = dict[str, Any]
_Part = TypeVar("_Part")

# What `qagym.tasks.view` adds for every task.
_COMMON_FIELDS: dict[str, Schema] = {
    "step_count": {"type": "integer"},
    "max_steps": {"type": "integer"},
    "last_action_error": {"type": ["string", "null"], "description": "Why the latest action was invalid."},
}
_SCORE: Schema = {"type": "number", "minimum": 0, "maximum": 1, "description": "On the last observation only."}


class Prompt(NamedTuple):
    """An observation as a model is told it. All but `text` is for a model that replies in plain text."""

    text: str
    form: str = ""  # the sentence in `text` that says how to word the reply
    system: str = ""  # the system message
    cue: str = ""  # goes last; without one, a small model often repeats the question
    chosen: bool = False  # the user asked for this form, so it stands beside a prompt of their own
    markup: str = ""  # how to act without tools, for a task that has `read_markup`


class Metric(NamedTuple):
    label: str
    digits: int = 3
    percent: bool = False  # it is in 0..1, and is shown times 100
    remark: str = ""  # for one that is 0 or 1: a run ends by saying in how many episodes "the reply REMARK"

    def text(self, value: float) -> str:
        return f"{value:.{self.digits}{'%' if self.percent else 'f'}}"


class Breakdown(NamedTuple):
    """Metrics that come in pairs, one counting hits and one misses. Each pair is shown as the share of hits."""

    title: str
    pairs: Mapping[str, tuple[str, str]]  # by label
    harms: Collection[str] = ()  # the labels whose hits are bad
    phrases: Mapping[str, str] = {}  # by label, to follow a run's name, with {} for the share: "mends {} of the cracks"

    def shares(self, metrics: Mapping[str, float]) -> dict[str, float | None]:
        """None where nothing was counted."""
        counts = {label: (metrics.get(hits, 0), metrics.get(misses, 0)) for label, (hits, misses) in self.pairs.items()}
        return {label: hits / (hits + misses) if hits + misses else None for label, (hits, misses) in counts.items()}


class Row(NamedTuple):
    """An episode in a line of the report or of a spreadsheet. None is for what the task does not have."""

    question: str | None = None
    answer: str | None = None
    accepted_answers: Sequence[str] | None = None


class Presentation:
    fields: Mapping[str, Schema] = {}  # the JSON Schema of each key of the task's `view`
    metrics: Mapping[str, Metric] = {}  # the columns of its table of results
    breakdown: Breakdown | None = None  # a further table
    # The metrics that say how good things were before the agent acted, and after. An agent can then do harm.
    change: tuple[str, str] | None = None
    # What `miss` can give. Each has words to follow a run's name.
    misses: Mapping[str, str] = {
        "wrong": "earns nothing",
        "partial": "earns only a part of the score",
        "format": "ends on a reply that cannot be read",
    }
    # The `tags` that a run's summary counts and gives examples of. Each has words to follow "In 3 episodes".
    told_tags: Mapping[str, str] = {}
    picture: Callable[["View"], Any] | None = None  # draws a view as an RGB array, for Gymnasium
    conventions: Sequence[str] = ()  # the names of the ways to write a box that `spoken` knows
    # PACKAGE/PATH of a script that defines `function view(episode)`, which draws an episode in the report.
    report_script: str | None = None
    report_replays = True  # false spares a replay, where the script needs only the trajectory
    # For a task that has `reviewed`: the settings under which it poses an album's labels as they are, unrewarded.
    as_labelled: Mapping[str, str] | None = None

    def __init__(self, task: "Task") -> None:
        self.task = task

    def prompt(self, view: "View") -> Prompt:
        text = self.task.render(view)
        if field := plain_field(self.task.action_types):
            system = f"Reply with only the {field}, in plain text, and no explanation."
            return Prompt(text, system=system, cue=f"{field.capitalize()}:")
        return Prompt(text)

    def image(self, view: "View") -> str | None:
        """The name of the picture that goes with a view, for an episode's `content`."""
        return None

    def picture_for(self, view: "View", look: Look) -> Picture | None:
        """That picture as a model is to see it."""
        name = self.image(view)
        return None if name is None else Picture(name=name, size=look.image_size or USUAL_SIDE)

    def spoken(self, look: Look, picture: Picture | None) -> "Task":
        """The task with the action types, the reading of replies and the presentation that suit this model.

        Its action types are asked for before there is a picture, so they must not depend on one.
        """
        return self.task

    def retold(self, view: "View") -> "View":
        """A view in the model's terms, as `prompt`, `follow_up` and a user's template get it."""
        return view

    def follow_up(self, view: "View") -> str | None:
        """What a model is told after each step, where that shows something new. None leaves it to `prompt`."""
        return None

    def recap(self, told: Sequence[str], view: "View", room: int) -> str:
        """What a model must still know of the messages that no longer fit its context, in about `room` characters."""
        return ""

    def as_reply(self, action: Action) -> str | None:
        """An action in the task's own markup."""
        return None

    def withhold(self, observation: Observation) -> None:
        """Clears whatever names the problem, such as its place in a data set, before an exam's candidate sees it."""

    def seen(self, view: "View") -> Mapping[str, Any]:
        """What a view shows of the task's resource, as JSON values by name. The runner keeps each once."""
        return {}

    def remembered(self, seen: Mapping[str, Any]) -> "Resource | None":
        """Stands in for the resource when a stored episode is replayed, from all that `seen` gave."""
        return None

    def reviewed(self, trajectory: Trajectory) -> "Reviewed":
        """What an episode changed, all told, in labels that were posed `as_labelled`."""
        raise InvalidInput(f"{self.task.name} suggests no corrections")

    def remarks(self, metrics: Mapping[str, float]) -> Sequence[str]:
        """Sentences that a reader of a run's figures must be told."""
        return []

    def row(self, trajectory: Trajectory) -> Row:
        return Row()

    def miss(self, trajectory: Trajectory, score: float, metrics: Mapping[str, float]) -> str:
        """Why an episode scored less than 1, or "" if it had no more to earn. The runner tells a cut reply itself."""
        if trajectory.actions and trajectory.actions[-1].HasField("unparsed"):
            return "format"
        return "partial" if score else "wrong"

    def tags(self, problem: Problem, dataset: "Dataset | None") -> Mapping[str, str]:
        """Short labels to slice results by. The env service asks at each reset, so be quick."""
        return {}

    def moment(self, episode: "Episode") -> dict[str, Any]:
        """What the report keeps, as JSON values, of where an episode stands: at its start and after each step."""
        return {"text": self.task.render(episode.view())}


def prompt_of(shown: Presentation, view: "View") -> Prompt:
    prompt: object = shown.prompt(view)
    return Prompt(prompt) if isinstance(prompt, str) else _checked(prompt, Prompt, shown, "prompt")


def row_of(shown: Presentation, trajectory: Trajectory) -> Row:
    return _checked(shown.row(trajectory), Row, shown, "row")


def miss_of(shown: Presentation, trajectory: Trajectory, score: float, metrics: Mapping[str, float]) -> str:
    miss = shown.miss(trajectory, score, metrics)
    if miss and miss not in shown.misses:
        culprit = f"{type(shown).__name__}.miss, of the task {shown.task.name},"
        raise InvalidInput(f"{culprit} gave {miss!r}; it must give one of its misses: {listed(shown.misses)}")
    return miss


def _checked(given: object, kind: type[_Part], shown: Presentation, method: str) -> _Part:
    """A presentation may be another package's."""
    if not isinstance(given, kind):
        culprit = f"{type(shown).__name__}.{method}, of the task {shown.task.name},"
        raise InvalidInput(f"{culprit} gave a {type(given).__name__}; it must give a qagym.tasks.{kind.__name__}")
    return given


def view_schema(fields: Mapping[str, Schema]) -> Schema:
    """The schema of a whole view, from a presentation's `fields`."""
    properties = {**fields, **_COMMON_FIELDS}
    return {"type": "object", "properties": {**properties, "score": _SCORE}, "required": list(properties)}

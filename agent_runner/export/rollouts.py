"""A run's graded episodes as chats with rewards, gathered by problem.

Each trajectory is replayed here. That lets it be scored by another partial match rule than the run's, and
gives an agent that had no chat the one that `--agent llm` would have had, if it had replied with the same actions.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from agent_runner.agents.agent import Exchange
from agent_runner.export.pictures import Pictures
from agent_runner.export.tokens import Stretch, stretches
from agent_runner.runs.lines import Line
from agent_runner.runs.log import EpisodeLog
from agent_runner.terminal import counted, say
from qagym.chat import Message, transcript
from qagym.chat.pictures import text_only
from qagym.chat.replies import read_message
from qagym.errors import QagymError
from qagym.proto_json import from_dict
from qagym.tasks import get_task, grade
from qagym.tasks.episode import resume
from qagym.tasks.start import PARTIAL
from qagym.v1.episode_pb2 import Trajectory
from qagym.v1.grader_pb2 import Score


@dataclass(frozen=True)
class Rollout:
    line: Line
    score: Score
    messages: list[Message]
    tools: list[Message]
    invalid_actions: int
    # Of its chat, or of the part that is given. It writes the files, so it is called only for a chat that is kept.
    images: Callable[..., list[str]] = list
    stretches: list[Stretch] = field(default_factory=list)


class Rollouts:
    """With `reasoning`, replies keep theirs. With `tokens`, each rollout has its stretches of ids."""

    def __init__(
        self,
        log: EpisodeLog,
        partial: str,
        pictures: Pictures | None = None,
        reasoning: bool = False,
        tokens: bool = False,
    ) -> None:
        self._reasoning = reasoning
        self._tokens = tokens
        self._pictures = pictures or Pictures({}, None, None)
        self._log = log
        self._partial = partial
        self._counts: Counter[str] = Counter()

    def groups(self) -> Iterator[list[Rollout]]:
        """The rollouts of each problem that has any, in the run's order."""
        positions: dict[str, list[int]] = defaultdict(list)
        for position in self._log.positions("graded"):
            positions[self._log.line(position)["problem_digest"]].append(position)
        for same_problem in positions.values():
            if group := list(filter(None, map(self._rollout, same_problem))):
                yield group

    def remarks(self) -> Iterator[str]:
        """What `groups` left out or changed."""
        if unscored := len(self._log.plan) - self._log.counts["graded"]:
            yield f"Left out {counted(unscored, 'episode')} that failed or had no score yet."
        if self._counts["silent"]:
            yield f"Left out {counted(self._counts['silent'], 'episode')} in which the agent never acted."
        if self._reasoning and not self._counts["reasoned"]:
            yield "No reply in the run has any reasoning to keep."
        if self._pictures.remark:
            yield self._pictures.remark
        if self._counts["changed"]:
            yield (
                f"Partial matches are scored by the {self._partial} rule here, unlike in the run, which changed "
                f"{counted(self._counts['changed'], 'score')}. --partial chooses the rule."
            )

    def _rollout(self, position: int) -> Rollout | None:
        line = self._log.line(position)
        try:
            trajectory = from_dict(line["trajectory"], Trajectory())
            problem = trajectory.problem
            rescored = get_task(problem.task, problem.rules_version).score_by({PARTIAL.name: self._partial}, problem)
            score = grade(trajectory)
            turns = line.get("turns") or []
            unspoken = [] if turns else transcript(trajectory, line.get("seen"))
            ids = list(stretches(turns)) if self._tokens else []
        except QagymError as error:
            say(f"{self._log.where(position)}: {error}. The line is left out.")
            return None
        if not trajectory.actions:
            self._counts["silent"] += 1
            return None
        self._counts.update(changed=rescored and score.score != line["score"])
        invalid_actions = _invalid_actions(trajectory)
        self._counts["reasoned"] += any("reasoning" in turn for turn in turns)
        said = (_with_reasoning(turn) if self._reasoning else turn["messages"] for turn in turns)
        chat = unspoken or [message for messages in said for message in messages]
        messages, images = (
            [_plain(text_only(message)) for message in chat],
            partial(self._pictures.files, problem, chat=chat),
        )
        # A reply's later actions add only their outcomes, which teach nothing and which trainers refuse at the end.
        while messages and messages[-1].get("role") != "assistant":
            messages.pop()
        tools: list[Message] = next((turn["tools"] for turn in turns if "tools" in turn), [])
        return Rollout(line, score, messages, tools, invalid_actions, images, ids)


def _with_reasoning(turn: Exchange) -> list[Message]:
    """As `reasoning_content`, which chat templates put in their own tags. So it is taken out of the text."""
    if not (turn.get("reasoning") and turn["messages"]):
        return turn["messages"]
    *told, reply = turn["messages"]
    aloud, _ = read_message({"content": reply.get("content")}, 0)
    return [*told, reply | aloud | {"reasoning_content": turn["reasoning"]}]


def _plain(message: Message) -> Message:
    """Without the signatures that Gemini puts on its tool calls."""
    match message:
        case {"tool_calls": list(calls)} if all(isinstance(call, dict) for call in calls):
            return message | {"tool_calls": [{k: v for k, v in call.items() if k != "extra_content"} for call in calls]}
    return message


def _invalid_actions(trajectory: Trajectory) -> int:
    episode, count = resume(trajectory), 0
    for action in trajectory.actions:
        episode.step(action)
        count += bool(episode.last_action_error)
    return count

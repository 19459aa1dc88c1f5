"""Groups whose rewards are all equal. They have no advantages, so a policy gradient learns nothing from them."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from agent_runner.export.rollouts import Rollout
from agent_runner.runs.lines import rules_version
from agent_runner.runs.manifest import Manifest
from agent_runner.statistics import advantages
from agent_runner.terminal import counted, print_table, say
from qagym.tasks import get_task
from qagym.tasks.settings import as_texts

_HEADINGS = ("Task", "Settings", "Groups", "All equal", "Share", "All score 1", "All score 0")


class Ties:
    def __init__(self, drop: bool) -> None:
        self._drop = drop
        self._alone = 0
        self._counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def sift(self, groups: Iterable[list[Rollout]], manifest: Manifest) -> Iterator[list[Rollout]]:
        """Counts a run's groups, and gives those that are kept."""
        for group in groups:
            tied = not any(advantages(rollout.score.raw_score for rollout in group))
            if len(group) == 1:
                self._alone += 1
            else:
                score = group[0].score.score
                counts = self._counts[group[0].line["task"], _settings(group[0], manifest)]
                counts.update(groups=1, tied=int(tied), full=int(tied and score == 1), none=int(tied and score == 0))
            if not (tied and self._drop):
                yield group

    def report(self) -> None:
        tied = sum(counts["tied"] for counts in self._counts.values())
        total = counted(self._alone + sum(counts["groups"] for counts in self._counts.values()), "group")
        if self._alone:
            say(
                f"In {self._alone:,} of {total} there is one rollout, so its advantage is 0. "
                "A group needs several: run with --repeats."
            )
        if tied:
            say(
                f"In {tied:,} of {total} all rewards are equal, so all advantages are 0. Such a group teaches "
                "nothing: let the agent vary (--temperature, for a model), or use easier problems where all score 0 "
                "and harder ones where all score 1." + ("" if self._drop else " --drop-equal leaves such groups out.")
            )
        if self._counts:
            print_table(_HEADINGS, [_row(*key, counts) for key, counts in sorted(self._counts.items())], sys.stderr)
        if self._drop:
            say(f"Left out {tied + self._alone:,} of {total}, for --drop-equal.")


def _settings(rollout: Rollout, manifest: Manifest) -> str:
    """Where a setting is a range, a problem's tag of the same name says which value it has."""
    line, run = rollout.line, manifest["settings"]
    declared = {setting.name for setting in get_task(line["task"], rules_version(line)).setting_types}
    chosen = as_texts(run.get("task_settings", {}).get(line["task"], {}))
    tags = {name: value for name, value in line.get("tags", {}).items() if name in declared}
    data = {"dataset": run["dataset"]} if run.get("dataset") else {}
    return " ".join(f"{name}={value}" for name, value in sorted({**chosen, **tags, **data}.items())) or "defaults"


def _row(task: str, settings: str, counts: Counter[str]) -> tuple[str, ...]:
    groups, tied, full, none = (f"{counts[name]:,}" for name in ("groups", "tied", "full", "none"))
    return task, settings, groups, tied, f"{counts['tied'] / counts['groups']:.0%}", full, none

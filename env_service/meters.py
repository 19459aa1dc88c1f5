"""What the env service counts for each task."""

from collections import defaultdict

from qagym.serving.metrics import Metrics
from qagym.tasks import all_tasks


class Meters:
    """Add to any of its dicts under a task's name. That costs far less than adding to a series."""

    def __init__(self, metrics: Metrics) -> None:
        self.resets: defaultdict[str, int] = defaultdict(int)
        self.steps: defaultdict[str, int] = defaultdict(int)
        self.rebuilt: defaultdict[str, int] = defaultdict(int)
        self.opened: defaultdict[str, int] = defaultdict(int)  # less those freed
        self._series = [
            (counts, declare(f"qagym_env_task_{name}", meaning, "task", all_tasks(), total=f"qagym_env_{name}"))
            for counts, declare, name, meaning in (
                (self.resets, metrics.counters, "resets", "Resets, with those that go on with an episode."),
                (self.steps, metrics.counters, "steps", "Actions taken, not counting replayed ones."),
                (self.rebuilt, metrics.counters, "unshelved", "Idle episodes rebuilt for their next command."),
                (self.opened, metrics.gauges, "open_episodes", "Episodes held."),
            )
        ]
        newest = {name: task.rules_version for name, task in all_tasks().items()}
        metrics.constants("qagym_env_rules_version", "The newest rules that this replica plays.", "task", newest)

    def report(self) -> None:
        for counts, series in self._series:
            while counts:
                task, count = counts.popitem()
                series[task].add(count)

"""A comparison's figures as sentences, the same on a terminal and on a page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agent_runner.harm import is_harm
from agent_runner.statistics import TIE
from agent_runner.terminal import counted, joined

Figures = Mapping[str, Any]


def verdicts(found: Figures, names: Sequence[str] | None = None) -> list[str]:
    """The verdict comes first, and then whatever a reader of the scores alone would get wrong."""
    names = names or [run["name"] for run in found["runs"]]
    shared = f"On {counted(found['problems'], 'shared problem')}"
    lines = [f"{shared}, {_of_two(found['pairs'][0], names)}"] if len(names) == 2 else [*_of_many(found, names, shared)]
    for both in found["pairs"]:
        lines += _caveats(both, names)
    for name, run in zip(names, found["runs"], strict=True):
        if run["unscored"]:
            lines.append(
                f"{name} is unfinished: it has no score for {counted(run['unscored'], 'episode')}. "
                "If those are not like the rest, the verdict may change."
            )
        harms = [
            f"by {-task['net_change']:.3f} in {title}, where it makes {task['share_made_worse']:.0%} of problems worse"
            for title, task in run["tasks"].items()
            if is_harm(task.get("net_change", 0.0))
        ]
        if harms:
            lines.append(f"{name} does harm, which a score hides: it lowers mean quality {'; and '.join(harms)}.")
    return lines


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _of_two(both: Figures, names: Sequence[str]) -> str:
    better, p_value = both["overall"]["better"], p_text(both["overall"]["p_corrected"])
    verdict = f"{names[both[better]]} is better" if better else "neither is clearly better"
    return f"{verdict} (p {p_value if p_value[0] == '<' else f'= {p_value}'})."


def _of_many(found: Figures, names: Sequence[str], shared: str) -> Iterator[str]:
    beaten: dict[int, list[str]] = {at: [] for at in found["ranking"]}
    level = []
    for both in found["pairs"]:
        if better := both["overall"]["better"]:
            beaten[both[better]].append(names[both["a" if better == "b" else "b"]])
        else:
            level.append(f"{names[both['a']]} and {names[both['b']]}")
    if len(level) == len(found["pairs"]):
        yield f"{shared}, no run is clearly better than another."
        return
    first = found["ranking"][0]
    outright = len(beaten[first]) == len(names) - 1
    yield f"{shared}, {names[first]} is the best." if outright else f"{shared}, no run is better than all the others."
    for at, losers in beaten.items():
        if losers and not (outright and at == first):
            yield f"{names[at]} is better than {joined(losers)}."
    if level:
        yield f"Neither is clearly better of {'; nor of '.join(level)}."


def _caveats(both: Figures, names: Sequence[str]) -> Iterator[str]:
    overall, pair = both["overall"], {side: names[both[side]] for side in "ab"}
    if held := overall.get("held_back"):
        leader, other = pair.pop(held["run"]), *pair.values()
        yield f"{leader} scores more than {other}, but leaves quality lower in {joined(held['tasks'])}."
    elif better := overall["better"]:
        winner, loser = pair.pop(better), *pair.values()
        low, high = overall["ci95"]
        if abs(overall["difference"] - overall["unclamped_difference"]) > TIE:
            if (low if better == "b" else -high) <= 0:
                yield f"{winner} beats {loser} once harm is counted, which the scores and their interval leave out."
        elif low <= 0 <= high:
            yield (
                f"{winner} beats {loser} too steadily for chance. The interval of their difference still holds 0, "
                "as it allows for large differences too rare to have come up yet."
            )
        behind = [name for name, task in both["tasks"].items() if task["better"] not in (None, better)]
        if behind:
            yield f"{loser} is better than {winner} in {joined(behind)}."
    elif not overall["ci95"][0] <= 0 <= overall["ci95"][1]:
        sign, leader, other = (1, pair["b"], pair["a"]) if overall["difference"] > 0 else (-1, pair["a"], pair["b"])
        lead = sign * overall["unclamped_difference"]
        if abs(overall["difference"] - overall["unclamped_difference"]) > TIE:
            yield f"{leader} scores more than {other}, but once harm is counted the difference is {lead:+.3f}."
        else:
            yield f"The interval puts {leader} ahead of {other}, but the test, which decides, cannot rule out chance."

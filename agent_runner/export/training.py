"""Training data, one JSON object a line. docs/run-folder.md gives the fields."""

from collections.abc import Iterable, Iterator
from typing import Any

from agent_runner.export.rollouts import Rollout
from agent_runner.statistics import advantages
from agent_runner.terminal import counted, say


def grpo_records(groups: Iterable[list[Rollout]]) -> Iterator[dict[str, Any]]:
    """One for each problem, with all its rollouts."""
    for group in groups:
        gains = advantages(rollout.score.raw_score for rollout in group)
        messages = group[0].messages
        opening = next((at for at, message in enumerate(messages) if message.get("role") == "assistant"), 0)
        rollouts = [
            {**_outcome(rollout, gain), "step_rewards": list(rollout.score.rewards), "messages": rollout.messages}
            for rollout, gain in zip(group, gains, strict=True)
        ]
        yield {**_problem(group[0]), "prompt": messages[:opening], "rollouts": rollouts}


def token_records(groups: Iterable[list[Rollout]]) -> Iterator[dict[str, Any]]:
    """One for each stretch of each rollout. An episode's all have its reward and advantage."""
    broken = 0
    for group in groups:
        for rollout, gain in zip(group, advantages(rollout.score.raw_score for rollout in group), strict=True):
            broken += len(rollout.stretches) > 1
            for part, stretch in enumerate(rollout.stretches):
                place = {"part": part, "parts": len(rollout.stretches)}
                images = {"images": files} if (files := rollout.images(chat=stretch.chat)) else {}
                yield {**_names(rollout), **_outcome(rollout, gain), **place, **images, **stretch.fields()}
    if broken:
        say(
            f"Split {counted(broken, 'episode')} into several lines, where a prompt does not extend the turn before. "
            "A chat template that drops earlier reasoning does that, as does a reply or a chat that was shortened."
        )


def sft_records(groups: Iterable[list[Rollout]], min_score: float | None) -> Iterator[dict[str, Any]]:
    """The best rollout of each problem, if it earned something or at least `min_score`."""
    poor = 0
    for group in groups:
        best = max(group, key=lambda one: (one.score.raw_score, -one.invalid_actions, -len(one.score.rewards)))
        score = best.score.score
        if score > 0 if min_score is None else score >= min_score:
            yield {**_problem(best), "score": score, "messages": best.messages}
        else:
            poor += 1
    if poor:
        mark = "0; --min-score 0 keeps them" if min_score is None else f"under {min_score:g}"
        say(f"Left out {counted(poor, 'problem')} whose best episode scored {mark}.")


def _outcome(rollout: Rollout, advantage: float) -> dict[str, Any]:
    return {
        "index": rollout.line["index"],
        "repeat": rollout.line["repeat"],
        "score": rollout.score.score,
        "raw_score": rollout.score.raw_score,
        "reward": rollout.score.raw_score,
        "advantage": advantage,
    }


def _names(rollout: Rollout) -> dict[str, Any]:
    line = rollout.line
    return {"task": line["task"], "problem_digest": line["problem_digest"], "source_id": line.get("source_id") or ""}


def _problem(rollout: Rollout) -> dict[str, Any]:
    further = (("tools", rollout.tools), ("images", rollout.images()))
    return _names(rollout) | {name: value for name, value in further if value}

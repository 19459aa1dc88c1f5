"""Where an episode stands, as the contract's Result."""

from collections.abc import Mapping

from qagym.tasks import Episode
from qagym.v1.env_pb2 import Result


def describe_reset(episode: Episode, digest: str, tags: Mapping[str, str] | None, result: Result) -> None:
    result.problem_digest = digest
    result.source_id = episode.trajectory.problem.source_id
    if tags:
        labels = result.tags
        for name, label in tags.items():
            labels[name] = label
    describe(episode, result)


def describe(episode: Episode, result: Result, changes_only: bool = False, trajectory: bool = True) -> None:
    episode.observe(result.observation, changes_only)
    if episode.reward is not None:
        result.reward = episode.reward
    if episode.done:
        if episode.state.terminated:
            result.terminated = True
        else:
            result.truncated = True
        if trajectory:
            result.trajectory.CopyFrom(episode.trajectory)

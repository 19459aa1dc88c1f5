"""Clients for the env service, the grader and an exam. They ride out the loss of a replica by themselves."""

from qagym.access import Access
from qagym.client.env import EnvClient
from qagym.client.episode import RemoteEpisode
from qagym.client.exam import ExamClient, SeatedEpisode
from qagym.client.grader import GraderClient
from qagym.client.sync import SyncEnvClient, SyncEpisode, SyncGraderClient

__all__ = [
    "Access",
    "EnvClient",
    "ExamClient",
    "GraderClient",
    "RemoteEpisode",
    "SeatedEpisode",
    "SyncEnvClient",
    "SyncEpisode",
    "SyncGraderClient",
]

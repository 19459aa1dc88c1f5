"""Clients for the env service and the grader. They batch calls, and ride out the loss of a replica, by themselves."""

from qagym.access import Access
from qagym.client.env import EnvClient
from qagym.client.episode import RemoteEpisode
from qagym.client.grader import GraderClient
from qagym.client.sync import SyncEnvClient, SyncEpisode, SyncGraderClient

__all__ = ["Access", "EnvClient", "GraderClient", "RemoteEpisode", "SyncEnvClient", "SyncEpisode", "SyncGraderClient"]

"""How a service listens."""

import ipaddress
from dataclasses import dataclass, field

from qagym.access import Access
from qagym.errors import InvalidInput

# A connection this old is asked to take its next calls elsewhere, and those under way go on to their end. So a client
# that keeps one for ever finds new replicas, and a replica that is given no new connections runs out of work.
CONNECTION_AGE_SECONDS = 10


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 0
    workers: int = 1
    metrics_port: int | None = None
    drain_seconds: float = 5.0
    access: Access = field(default_factory=Access)
    child: bool = False  # report the ports on standard output, and stop when standard input closes
    hang_seconds: float = 30.0  # 0 for no limit

    def __post_init__(self) -> None:
        if not (self.hang_seconds == 0 or 1 <= self.hang_seconds <= 86_400):
            raise InvalidInput(f"--hang-seconds is {self.hang_seconds:g}; give 1 to 86400, or 0 for no limit")
        if self.access.ca and not self.access.cert:
            raise InvalidInput("--tls-ca asks for client certificates, which needs --tls-cert and --tls-key too")

    @property
    def loopback(self) -> bool:
        return is_loopback(self.host)

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

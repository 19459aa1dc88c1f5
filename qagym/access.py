"""Who may talk to a service: a bearer token, and TLS files. Both ends of a connection use the same settings."""

import hmac
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from qagym.errors import InvalidInput

if TYPE_CHECKING:
    import ssl


@dataclass(frozen=True)
class Access:
    """`cert` and `key` say who this end is, and `ca` whom it trusts. All three are PEM files.

    A service speaks TLS when it has a `cert`, and wants clients' certificates when it also has a `ca`.
    A client speaks TLS when it has a `ca` or a `cert`.
    """

    token: str | None = field(default=None, repr=False)
    ca: str | PathLike[str] | None = None
    cert: str | PathLike[str] | None = None
    key: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.token and not all("!" <= char <= "~" for char in self.token):
            raise InvalidInput("the token has a space, a line break or a character outside ASCII; remove it")
        if bool(self.cert) != bool(self.key):
            raise InvalidInput("a TLS certificate and its key go together; give both --tls-cert and --tls-key")

    @property
    def tls(self) -> bool:
        return bool(self.ca or self.cert)

    def admits(self, authorization: str | bytes | None) -> bool:
        """Whether a request with this `authorization` header may pass."""
        if not self.token:
            return True
        if isinstance(authorization, str):
            authorization = authorization.encode(errors="replace")
        scheme, _, token = (authorization or b"").partition(b" ")
        return scheme.lower() == b"bearer" and hmac.compare_digest(token.strip(), self.token.encode())

    def pems(self) -> tuple[bytes | None, bytes | None, bytes | None]:
        """The contents of `ca`, `cert` and `key`."""
        self.ssl_context(server=False)  # gRPC's own complaint about a bad file does not name it
        ca, cert, key = (Path(path).read_bytes() if path else None for path in (self.ca, self.cert, self.key))
        return ca, cert, key

    def ssl_context(self, *, server: bool) -> "ssl.SSLContext | None":
        if not self.tls:
            return None
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
        reading = f"the CA certificate {self.ca}"
        try:
            if self.ca:
                context.load_verify_locations(self.ca)
                context.verify_mode = ssl.CERT_REQUIRED
            elif not server:
                context.load_default_certs()
            if self.cert:
                reading = f"the certificate {self.cert} with the key {self.key}"
                context.load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            raise InvalidInput(f"cannot use {reading} ({error.strerror}); give PEM files with no password") from None
        return context

"""Command-line settings that the programs share. Each also reads from QAGYM_<NAME>."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import click

from qagym.access import Access
from qagym.errors import QagymError
from qagym.serving.logs import LEVELS, configure_logs
from qagym.serving.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])
Command = Callable[..., Any]

PORT = click.IntRange(0, 65535)
PEM = click.Path(exists=True, dir_okay=False)


def option(*names: str, **settings: Any) -> Callable[[F], F]:
    flag = next(name for name in names if name.startswith("--")).split("/")[0]
    settings.setdefault("envvar", "QAGYM_" + flag[2:].upper().replace("-", "_"))
    settings.setdefault("show_default", True)
    return click.option(*names, **settings)


def client_access_options(command: Command) -> Command:
    """Adds the token and TLS flags, and passes them on as `access`."""
    return _access_options(
        command,
        token="Bearer token that the services want.",
        ca="Speak TLS, and trust this CA certificate.",
        cert="This client's certificate, for mutual TLS.",
    )


def service_options(port: int) -> Callable[[Command], Command]:
    """Adds the flags of every service, passes them on as `settings`, and turns errors into messages."""

    def decorate(command: Command) -> Command:
        @option("--host", default="127.0.0.1", help="Address to listen on.")
        @option("--port", default=port, type=PORT, help="gRPC port; 0 picks a free one.")
        @option("--workers", default=1, type=click.IntRange(1, 256), help="Processes that share the port.")
        @option("--metrics-port", type=PORT, help="Serve Prometheus metrics at /metrics on this port.")
        @option("--drain-seconds", default=5.0, type=click.FloatRange(0), help="How long work may go on after SIGTERM.")
        @option("--hang-seconds", default=Settings.hang_seconds, help="End a worker that is stuck so long; 0 never.")
        @option("--log-level", default="info", type=click.Choice(LEVELS, case_sensitive=False))
        @click.option("--child", is_flag=True, hidden=True)  # see ChildService
        @functools.wraps(command)
        def with_settings(*, log_level: str, **values: Any) -> Any:
            configure_logs(log_level)
            shared = ("host", "port", "workers", "metrics_port", "drain_seconds", "hang_seconds", "access", "child")
            try:
                return command(settings=Settings(**{name: values.pop(name) for name in shared}), **values)
            except QagymError as error:
                raise click.ClickException(str(error)) from None

        return _access_options(
            with_settings,
            token="Want this bearer token on every route but health.",
            ca="Want client certificates signed by this CA.",
            cert="Speak TLS with this certificate.",
        )

    return decorate


def _access_options(command: Command, token: str, ca: str, cert: str) -> Command:
    @option("--token", help=f"{token} QAGYM_TOKEN keeps it out of the process list.")
    @option("--tls-ca", type=PEM, help=ca)
    @option("--tls-cert", type=PEM, help=cert)
    @option("--tls-key", type=PEM, help="The key of --tls-cert.")
    @functools.wraps(command)
    def with_access(*args: Any, token: str, tls_ca: str, tls_cert: str, tls_key: str, **values: Any) -> Any:
        if token == "":
            raise click.UsageError("--token is empty; give a token, or leave the flag out to go without")
        try:
            access = Access(token or None, tls_ca, tls_cert, tls_key)
        except QagymError as error:
            raise click.UsageError(str(error)) from None
        return command(*args, access=access, **values)

    return with_access

"""A container's health check: `python -m qagym.serving.probe PORT` exits 0 if the service there is serving."""

import os
import socket
import sys
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

_TIMEOUT = 3.0


def serving(port: int) -> bool:
    try:
        if os.environ.get("QAGYM_TLS_CERT"):  # the probe has no name or certificate that the service would accept
            socket.create_connection(("127.0.0.1", port), _TIMEOUT).close()
            return True
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            stub: Any = health_pb2_grpc.HealthStub(channel)
            reply = stub.Check(health_pb2.HealthCheckRequest(), timeout=_TIMEOUT)
        return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
    except (OSError, grpc.RpcError):
        return False


if __name__ == "__main__":
    sys.exit(0 if serving(int(sys.argv[1])) else 1)

"""Ports that stay a test's own while nothing listens on them, as between a kill and a restart."""

import socket
import sys
from collections import deque

_MOST = 64
_held = deque()


def held_port(port=0):
    """A free one, unless it is named. It refuses connections until a server binds it, and nothing else is dealt it.

    Only Linux lets a server bind beside the holder, so elsewhere it is merely free for now.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port))
        port = holder.getsockname()[1]
        if sys.platform == "linux":
            _held.append(holder.detach())
    if len(_held) > _MOST:
        socket.close(_held.popleft())
    return port

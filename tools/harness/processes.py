"""Helpers for starting servers on loopback."""

import socket
import time
from collections.abc import Callable
from contextlib import ExitStack


def find_free_ports(port_count: int) -> list[int]:
    """Return `port_count` distinct TCP ports that are unused on loopback."""
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(port_count)]
        return [server.getsockname()[1] for server in servers]


def wait_until[Result](condition: Callable[[], Result], timeout: float = 120) -> Result:
    """Poll `condition` and return its first truthy result. Fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition!r} was still false after {timeout} s"
        time.sleep(0.05)
    return result

"""The HTTP server that runs the application."""

import ipaddress
import socket
from collections.abc import Callable, Sequence

import uvicorn

from photogist.errors import UsageError
from photogist.explorer.api import create_app
from photogist.settings import Settings

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")


def serve_explorer(
    lake_uri: str,
    host: str,
    port: int,
    allowed_hosts: Sequence[str],
    settings: Settings,
    on_ready: Callable[[str, bool], None],
    is_editable: bool = False,
) -> None:
    """Serve `lake_uri` until interrupted. Call `on_ready(url, is_loopback)` once the socket is listening.

    Raise `UsageError` if `allowed_hosts` contains a wildcard, if `host` and `port` cannot be bound, or if
    `is_editable` and other hosts could reach the server.
    """
    for allowed_host in allowed_hosts:
        if "*" in allowed_host:
            raise UsageError(
                f"--allow-host takes no wildcards, got {allowed_host!r}. Pass a full name, such as photos.example.org."
            )
    if is_editable and (allowed_hosts or not _is_loopback_host(host)):
        option = f"--allow-host {allowed_hosts[0]}" if allowed_hosts else f"--host {host}"
        raise UsageError(
            f"--edit has no authentication, so it works only on loopback, not with {option}. "
            "To edit from another machine, forward the port with SSH."
        )
    is_ipv6 = ":" in host
    url_host = f"[{host}]" if is_ipv6 else host
    app = create_app(lake_uri, [*LOOPBACK_HOSTS, url_host, *allowed_hosts], settings, is_editable)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {url_host}:{port}: {error.strerror}. Pass a different --port or --host."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets it creates.
        bound_address, bound_port = listener.getsockname()[:2]
        on_ready(f"http://{url_host}:{bound_port}/", ipaddress.ip_address(bound_address).is_loopback)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none")).run([listener])


def _is_loopback_host(host: str) -> bool:
    """Return True for `localhost` and loopback addresses. Any other name could be rebound to another site."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""An HTTP proxy on loopback between a client and the S3 server, which counts traffic and injects errors."""

import http.client
import socket
import struct
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ERROR_CODES = {
    301: "PermanentRedirect",
    400: "RequestTimeout",
    403: "AccessDenied",
    429: "TooManyRequests",
    500: "InternalError",
    502: "BadGateway",
    503: "SlowDown",
    504: "GatewayTimeout",
}
RESET, PARTIAL_BODY, STALL = "reset", "partial body", "stall"

type Fault = int | str  # An HTTP status, `RESET`, `PARTIAL_BODY` or `STALL`.


class FaultProxy(ThreadingHTTPServer):
    def __init__(self, upstream_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _ProxyHandler)
        self.upstream_port = upstream_port
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.fault_counts = Counter[Fault]()
        self.request_counts = Counter[str]()  # By method. A listing is `LIST`.
        self.response_bytes = 0
        # It is called under `lock`, for each request.
        self.choose_fault: Callable[[BaseHTTPRequestHandler], Fault | None] = lambda request: None
        self.rewrite_body: Callable[[bytes], bytes] = lambda body: body

    def inject_fault(self, fault: Fault, method: str, max_count: float = float("inf"), skip_count: int = 0) -> None:
        """Apply `fault` to at most `max_count` requests of `method`, after the next `skip_count` of them."""
        request_counts = Counter[str]()

        def choose_fault(request: BaseHTTPRequestHandler) -> Fault | None:
            request_counts[request.command] += 1
            is_selected = request.command == method and 0 < request_counts[method] - skip_count <= max_count
            return fault if is_selected else None

        self.choose_fault = choose_fault


class _ProxyHandler(BaseHTTPRequestHandler):
    server: FaultProxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward_request(self) -> None:
        request_body = self.read_request_body()
        with self.server.lock:
            if fault := self.server.choose_fault(self):
                self.server.fault_counts[fault] += 1
        if isinstance(fault, int):
            body = f"<Error><Code>{ERROR_CODES[fault]}</Code><Message>Injected</Message></Error>".encode()
            self.send_headers(fault, {"Content-Length": len(body)})
            self.wfile.write(b"" if self.command == "HEAD" else body)
            return
        self.close_connection = fault is not None
        if fault == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault == STALL:
            self.rfile.read()  # Returns when the client times out.
        else:
            status, headers, body = self.request_upstream(request_body)
            with self.server.lock:
                self.server.request_counts["LIST" if "list-type=" in self.path else self.command] += 1
                self.server.response_bytes += len(body)
            self.send_headers(status, headers)
            self.wfile.write(body[: len(body) // 2] if fault == PARTIAL_BODY else body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = forward_request

    def read_request_body(self) -> bytes:
        """Return the body as it was sent, including the framing of a chunked one."""
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body, chunk_size = b"", None
        while chunk_size != 0:
            chunk_size = int(size_line := self.rfile.readline(), 16)
            body += size_line + self.rfile.read(chunk_size + 2)
        return body

    def request_upstream(self, request_body: bytes) -> tuple[int, Mapping[str, object], bytes]:
        """Forward the request with its Host header, which the signature covers."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)) as connection:
            connection.request(self.command, self.path, request_body or None, dict(self.headers))
            response = connection.getresponse()
            body = self.server.rewrite_body(response.read())
        headers: dict[str, object] = {
            name: value for name, value in response.getheaders() if name != "Transfer-Encoding"
        }
        return response.status, headers | ({} if self.command == "HEAD" else {"Content-Length": len(body)}), body

    def send_headers(self, status: int, headers: Mapping[str, object]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


@contextmanager
def run_fault_proxy(upstream_port: int) -> Iterator[FaultProxy]:
    with FaultProxy(upstream_port) as proxy:
        threading.Thread(target=proxy.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()

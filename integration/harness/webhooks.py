"""A server on loopback that keeps what is posted to it."""

import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import BaseServer
from typing import Any, TypeVar

SECRET = "T0ps3cret"
Server = TypeVar("Server", bound=BaseServer)


class Webhook(ThreadingHTTPServer):
    def __init__(self, status: int, certificate: Path | None) -> None:
        super().__init__(("127.0.0.1", 0), Receiver)
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.status = status
        self.posts: list[dict[str, Any]] = []
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}/hooks/{SECRET}?a=1"


class Receiver(BaseHTTPRequestHandler):
    server: Webhook

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert (self.path, self.headers["Content-Type"]) == (f"/hooks/{SECRET}?a=1", "application/json")
        status = self.server.status
        if status < 300:
            self.server.posts.append(body)
        self.send_response_only(103)
        self.end_headers()
        self.send_response_only(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


@contextmanager
def serving(server: Server) -> Iterator[Server]:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def running_webhook(status: int = 200, certificate: Path | None = None) -> AbstractContextManager[Webhook]:
    return serving(Webhook(status, certificate))

"""A cluster's dashboard, as an HTTP client sees it."""

import http.client
import json
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from harness.cluster import Cluster
from harness.waiting import PATIENCE

# Each with the text that stands for it wherever it is shown.
AWKWARD_NAMES = {
    "<script>alert(1)</script>": "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>': '"><img src=x onerror=alert(1)>',
    "=1+1": "=1+1",
    'it\'s \\ "q"': 'it\'s \\ "q"',
    "two\nlines": "two\\nlines",
    "\x1b[2Jwiped": "\\x1b[2Jwiped",
    "bad\udcff": "bad\\xff",
    "größe 計算": "größe 計算",
}


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Dashboard:
    def __init__(self, url: str) -> None:
        self.url = url
        parts = urlsplit(url)
        assert parts.hostname and parts.port, url
        self.host, self.port = parts.hostname, parts.port
        (self.token,) = parse_qs(parts.query)["token"]
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    @classmethod
    def of(cls, cluster: Cluster) -> "Dashboard":
        """On a port that no other cluster will ask for."""
        return cls(cluster.allot("dashboard", "--listen", "127.0.0.1:0").stdout.strip())

    def connect(self) -> socket.socket:
        return socket.create_connection((self.host, self.port), PATIENCE)

    def request(self, path: str, headers: Mapping[str, str] | None = None, method: str = "GET") -> Answer:
        """By default with the token."""
        connection = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, headers=self.bearer if headers is None else headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def text(self, path: str) -> str:
        answer = self.request(path)
        assert answer.status == 200, answer
        return answer.body.decode()

    def api(self, route: str, **query: str | int) -> Any:
        return json.loads(self.text(f"/api/{route}?{urlencode(query)}"))


def web_servers(master: int) -> list[int]:
    """The pids of the master's children that are allot-web."""
    children = Path(f"/proc/{master}/task/{master}/children").read_text().split()
    return [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "allot-web\n"]

"""A cluster's HTTP API, as one asker sees it."""

import contextlib
import http.client
import json
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

from harness.cluster import Cluster, How
from harness.dashboard import Dashboard
from harness.waiting import PATIENCE


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        assert self.headers.get_content_type() == "application/json", self
        return json.loads(self.body)


@dataclass(frozen=True)
class Api:
    host: str
    port: int
    token: str
    tls: ssl.SSLContext | None = None

    @classmethod
    def of(cls, cluster: Cluster) -> "Api":
        """With the shared token."""
        dashboard = Dashboard.of(cluster)
        return cls(dashboard.host, dashboard.port, dashboard.token)

    def signed_in(self, cluster: Cluster, *options: str, **how: Unpack[How]) -> "Api":
        return replace(self, token=cluster.allot("api-token", *options, **how).stdout.strip())

    def connection(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection(self.host, self.port, timeout=PATIENCE, context=self.tls)
        return http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE)

    @contextlib.contextmanager
    def open(
        self, path: str, method: str = "GET", body: Any = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        """A body of bytes goes as it is, and any other as JSON."""
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(self.connection()) as connection:
            connection.request(
                method, f"/api/v1{path}", sent, {"Authorization": f"Bearer {self.token}", **(headers or {})}
            )
            with connection.getresponse() as response:
                yield response

    def call(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        with self.open(path, method, body, headers) as response:
            return Reply(response.status, response.headers, response.read())

    def get(self, path: str) -> Any:
        reply = self.call("GET", path)
        assert reply.status == 200, reply
        return reply.json

    def submit(self, **body: Any) -> str:
        reply = self.call("POST", "/jobs", body)
        assert reply.status == 201, reply
        return str(reply.json["id"])

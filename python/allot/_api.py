"""Requests to the HTTP API: their errors, and when they are tried again."""

from __future__ import annotations

import contextlib
import json
import math
import re
import socket
import time
from http.client import HTTPException, HTTPResponse
from typing import Any, Callable, Iterator, Mapping, TypeVar
from urllib.parse import urlencode

from allot._errors import Denied, Error, Invalid, NotFound, Refused, Unavailable
from allot._gateways import PrivateGateway, RemoteGateway

T = TypeVar("T")

PATIENCE = 30  # seconds for which a request is tried again, as the commands do
SILENCE = 60  # longer than a gateway waits for the master, and than the gaps in a stream of events
FOR_EVER = math.inf
BROKEN = (OSError, HTTPException)
KINDS: dict[str, type[Error]] = {
    "invalid": Invalid,
    "refused": Refused,
    "finished": Refused,
    "unauthorized": Denied,
    "denied": Denied,
    "not_found": NotFound,
    "too_many": Unavailable,
    "unavailable": Unavailable,
}


def deadline_in(seconds: float | None) -> float:
    return FOR_EVER if seconds is None else time.monotonic() + seconds


def pauses() -> Iterator[float]:
    pause = 0.01
    while True:
        yield pause
        pause = min(pause * 1.5, 2)


def retrying(attempt: Callable[[], T], deadline: float | None = None) -> T:
    """Repeats what is safe to repeat while the cluster restarts."""
    last = deadline_in(PATIENCE) if deadline is None else deadline
    pause = pauses()
    while True:
        try:
            return attempt()
        except Unavailable as error:
            left = last - time.monotonic()
            if error.retry_after is None or left <= 0:
                raise
            time.sleep(min(max(next(pause), error.retry_after), left))


class Answer:
    """A response whose body is still to be read, with the connection that is its own."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.response = HTTPResponse(connection)

    def interrupt(self) -> None:
        """Wakes the thread that reads or writes."""
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)  # beneath TLS, which that thread is using

    def close(self) -> None:
        self.response.close()
        self.socket.close()


class Api:
    """Each request has its own connection, so threads and forks may share this."""

    def __init__(self, gateway: PrivateGateway | RemoteGateway) -> None:
        self.gateway = gateway
        self._has_answered = False

    def get(self, path: str, query: Mapping[str, object] | None = None, deadline: float | None = None) -> Any:
        return retrying(lambda: self.call("GET", path, query, timeout=timeout_for(deadline)), deadline)

    def listing(self, path: str, query: Mapping[str, object]) -> Iterator[dict[str, Any]]:
        target: str | None = _with_query(path, query)
        while target:
            rows, target = self._page(target)
            yield from rows

    def _page(self, target: str) -> tuple[list[dict[str, Any]], str | None]:
        def read() -> tuple[list[dict[str, Any]], str | None]:
            answer = self.open("GET", target)
            more = re.search(r'</api/v1([^>]*)>; *rel="next"', answer.response.headers.get("Link", ""))
            return self._json_of(answer), more[1] if more else None

        return retrying(read)

    def call(self, method: str, path: str, query: Mapping[str, object] | None = None, **how: Any) -> Any:
        """One attempt, and the JSON that it is answered with."""
        return self._json_of(self.open(method, path, query, **how))

    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        *,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = SILENCE,
    ) -> Answer:
        """One attempt, as far as the headers of a success."""
        gateway = self.gateway.in_use()
        content = b"" if body is None else _encoded(body)
        fields = {**gateway.headers, "Connection": "close", **(headers or {})}
        if method != "GET":
            fields.update({"Content-Type": "application/json", "Content-Length": str(len(content))})
        lines = [f"{method} {gateway.root}/api/v1{_with_query(path, query or {})} HTTP/1.1"]
        lines += [f"{name}: {value}" for name, value in fields.items()]
        with self._passing_over(gateway), self._reaching(), contextlib.ExitStack() as on_failure:
            answer = Answer(gateway.connect())
            on_failure.callback(answer.close)
            answer.socket.settimeout(timeout)
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):  # a refusal may come before the end
                answer.socket.sendall("\r\n".join([*lines, "", ""]).encode() + content)
            answer.response.begin()
            self._has_answered = True
            if answer.response.status >= 300:
                raise self._error_in(answer.response)
            on_failure.pop_all()
        return answer

    def _json_of(self, answer: Answer) -> Any:
        with self._reaching(), contextlib.closing(answer):
            try:
                return json.loads(answer.response.read())
            except ValueError:
                raise self._stranger(answer.response) from None

    @contextlib.contextmanager
    def _passing_over(self, gateway: object) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            if self.gateway.pass_over(gateway) and error.retry_after is None:
                error.retry_after = 0
            raise

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except BROKEN as cause:
            name = self.gateway.in_use().name
            error = Unavailable(f"no answer from {name}: {cause}", "check that it runs, and the address")
            # An address that has never answered is more likely wrong than restarting.
            error.retry_after = 0 if self._has_answered else None
            raise error from None

    def _error_in(self, response: HTTPResponse) -> Error:
        try:
            said = json.loads(response.read())
            error = KINDS.get(said["kind"], Error)(said["cause"], said["remedy"])
        except (ValueError, KeyError, TypeError):
            return self._stranger(response)
        if isinstance(error, Unavailable) and (seconds := response.headers.get("Retry-After", "")).isdecimal():
            error.retry_after = int(seconds)
        return error

    def _stranger(self, response: HTTPResponse) -> Error:
        cause = f"{self.gateway.name} answered '{response.status} {response.reason}', and not as allot does"
        error = Unavailable(cause, "check the address against `allot dashboard`")
        error.retry_after = 0 if response.status in (502, 503, 504) else None  # a proxy, while allot restarts
        return error


def _encoded(body: object) -> bytes:
    text = json.dumps(body, ensure_ascii=False)
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        near = text[max(error.start - 20, 0) : error.end]
        raise Invalid(f"the text at {near!r} is not UTF-8", "rename it, or use `allot submit`") from None


def timeout_for(deadline: float | None) -> float:
    """Even at its deadline, a request has time to be answered."""
    return SILENCE if deadline is None else min(max(deadline - time.monotonic(), 5), SILENCE)


def _with_query(path: str, query: Mapping[str, object]) -> str:
    def text(value: object) -> object:
        return "true" if value is True else ",".join(map(str, value)) if isinstance(value, list) else value

    given = {name: text(value) for name, value in query.items() if value is not None and value is not False}
    return f"{path}?{urlencode(given)}" if given else path

"""The dashboard's server as an HTTP/1.1 peer: keep-alive, bodies, and their limits."""

import contextlib
import http.client
import json
import re
import socket
import subprocess

import pytest

from harness import PATIENCE
from harness.dashboard import Dashboard

NAME = "a+b %41 &="


@pytest.fixture(scope="module")
def dashboard(start_shared_cluster):
    cluster = start_shared_cluster()
    cluster.submit("--hold", "--name", NAME, "--", "true")
    return Dashboard.of(cluster)


def head(dashboard, *headers, method="GET", path="/api/jobs", version="1.1"):
    lines = [f"{method} {path} HTTP/{version}", "Host: localhost", f"Authorization: Bearer {dashboard.token}", *headers]
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode()


def statuses(dashboard, sent):
    """Of all the replies, until the server hangs up."""
    with dashboard.connect() as connection:
        connection.sendall(sent)
        connection.shutdown(socket.SHUT_WR)
        return [int(status) for status in re.findall(rb"HTTP/1\.1 (\d+) ", connection.makefile("rb").read())]


def test_one_connection_serves_many_requests(dashboard):
    answers = []
    with contextlib.closing(http.client.HTTPConnection(dashboard.host, dashboard.port, timeout=PATIENCE)) as connection:
        connection.connect()
        connection.auto_open = 0
        for method, path in [("HEAD", "/api/jobs"), ("GET", "/missing"), ("GET", "/api/jobs")]:
            connection.request(method, path, headers=dashboard.bearer)
            response = connection.getresponse()
            answers.append((response.status, response.headers["Content-Length"], response.read()))
    assert [status for status, *_ in answers] == [200, 404, 200]
    assert int(answers[0][1]) == len(answers[2][2])
    assert json.loads(answers[2][2]) == dashboard.api("jobs")


def test_each_request_of_a_connection_needs_the_token_and_a_refusal_is_the_last(dashboard):
    stranger = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
    assert statuses(dashboard, head(dashboard) + stranger + head(dashboard)) == [200, 401]


def test_a_peer_may_ask_for_one_reply_only(dashboard):
    for first in (head(dashboard, "Connection: close"), head(dashboard, version="1.0")):
        assert statuses(dashboard, first + head(dashboard)) == [200]


def test_a_body_is_never_taken_for_a_request(dashboard):
    body = head(dashboard, path="/missing")
    sized = head(dashboard, f"Content-Length: {len(body)}") + body
    chunked = head(dashboard, "Transfer-Encoding: chunked") + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    assert statuses(dashboard, sized + chunked + head(dashboard)) == [200, 200, 200]
    for framing in ("Transfer-Encoding: chunked", "Content-Length: 1"):
        assert statuses(dashboard, head(dashboard, "Content-Length: 0", framing) + body) == [400]
    assert statuses(dashboard, head(dashboard, "Transfer-Encoding: gzip") + body) == [400]


def test_a_body_is_bounded_and_only_read_from_those_who_are_let_in(dashboard):
    most = 64 << 10
    chunked = head(dashboard, "Transfer-Encoding: chunked")
    assert statuses(dashboard, head(dashboard, f"Content-Length: {most}") + b"x" * most) == [200]
    assert statuses(dashboard, head(dashboard, f"Content-Length: {most + 1}")) == [413]
    assert statuses(dashboard, chunked + (b"400\r\n" + b"x" * 0x400 + b"\r\n") * 65) == [413]
    assert statuses(dashboard, chunked + b"1;" + b"x" * most) == [400]
    assert statuses(dashboard, head(dashboard, f"Content-Length: {1 << 40}", method="POST")) == [405]


def test_a_line_is_bounded_and_so_are_all_lines_together(dashboard):
    assert statuses(dashboard, head(dashboard, "A: " + "x" * 8000, "B: " + "x" * 8000)) == [200]
    assert statuses(dashboard, head(dashboard, "A: " + "x" * 8200)) == [431]
    assert statuses(dashboard, head(dashboard, path="/" + "x" * 8200)) == [431]
    assert statuses(dashboard, head(dashboard, *["A: " + "x" * 1000] * 17)) == [431]


def test_a_query_is_decoded_once(dashboard):
    assert [job["name"] for job in dashboard.api("jobs", search=NAME)["jobs"]] == [NAME]
    assert len(json.loads(dashboard.text("/api/%6aobs?search=b+%&search=other&&="))["jobs"]) == 1
    assert dashboard.api("jobs", search="a+b A")["jobs"] == []


def test_a_connection_in_use_outlasts_idle_ones(dashboard):
    def answered(connection):
        connection.sendall(head(dashboard))
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.read() and response.status == 200

    with contextlib.ExitStack() as stack:
        busy, idle = (stack.enter_context(dashboard.connect()) for _ in range(2))
        for _ in range(6):
            assert answered([stack.enter_context(dashboard.connect()) for _ in range(100)][-1])
            assert answered(busy)
        assert idle.recv(1, socket.MSG_DONTWAIT) == b""


def test_run_by_hand_it_says_how_it_is_started(programs):
    def run(*arguments):
        return subprocess.run([programs / "allot-web", *arguments], input="", capture_output=True, text=True)

    assert "--dir DIRECTORY" in run("--help").stdout
    assert run("--version").stdout.startswith("allot-web ")
    assert (run().returncode, run("--port", "1").returncode) == (2, 2)
    assert "allot dashboard" in run("--dir", "/nonexistent").stderr

"""Who gets an answer from the dashboard, and what no request can do to it."""

import contextlib
import gzip
import json
import socket

import pytest

from harness import ROOT
from harness.dashboard import Dashboard

FILES = [f"/{file.name}" for file in sorted((ROOT / "gateway/page").iterdir())]
ROUTES = ["/", "/metrics", "/api/overview", "/api/jobs", "/api/why?job=1", "/api/history", *FILES]
SECRETS = ("secret-in-script", "secret-argument", "secret-variable")


@pytest.fixture(scope="module")
def dashboard(start_shared_cluster):
    cluster = start_shared_cluster()
    script = cluster.write("job.sh", f"#!/bin/sh\n: {SECRETS[0]}\n")
    for options in (["--hold"], ["--wait"]):
        cluster.submit("--name", "telltale", *options, script, SECRETS[1], env={"SECRET": SECRETS[2]})
    return Dashboard.of(cluster)


def assert_nothing(answer, status):
    assert answer.status == status
    assert len(answer.body) < 100
    assert b"telltale" not in answer.body
    assert "Set-Cookie" not in answer.headers


def exchange(dashboard, request):
    with dashboard.connect() as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def test_the_token_opens_every_route_in_each_of_three_ways(dashboard):
    cookie = dashboard.request(f"/?token={dashboard.token}", {}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    for route in ROUTES:
        assert dashboard.request(route).status == 200
        assert dashboard.request(route, {"Cookie": f"other=1; {cookie.split(';')[0]}"}).status == 200
        assert dashboard.request(f"{route}{'&' if '?' in route else '?'}token={dashboard.token}", {}).status == 200


@pytest.mark.parametrize("route", [*ROUTES[:6], "/main.js", "/missing"])
def test_without_the_token_there_is_nothing(dashboard, route):
    assert_nothing(dashboard.request(route, {}), 401)
    for wrong in ("", dashboard.token[:-1], dashboard.token + "0", dashboard.token[::-1]):
        assert_nothing(dashboard.request(route, {"Authorization": f"Bearer {wrong}"}), 401)
        assert_nothing(dashboard.request(route, {"Cookie": f"allot_token_{dashboard.port}={wrong}"}), 401)
        assert_nothing(dashboard.request(f"{route.split('?')[0]}?token={wrong}", {}), 401)


@pytest.mark.parametrize(
    "host",
    ["example.org", "localhost.example.org", "127.0.0.1.example.org:80", "192.0.2.1", "localhost:1@example.org", ""],
)
def test_a_foreign_host_gets_nothing_even_with_the_token(dashboard, host):
    for route in ROUTES:
        assert_nothing(dashboard.request(route, {**dashboard.bearer, "Host": host}), 403)


@pytest.mark.parametrize("hosts", [b"", b"Host: localhost\r\nHost: example.org\r\n"])
def test_a_request_needs_exactly_one_host(dashboard, hosts):
    request = f"GET /?token={dashboard.token} HTTP/1.1\r\n".encode() + hosts + b"\r\n"
    assert exchange(dashboard, request).startswith(b"HTTP/1.1 403")


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "[::1]:9000"])
def test_a_tunnel_may_change_the_port(dashboard, host):
    assert dashboard.request("/", {**dashboard.bearer, "Host": host}).status == 200


def test_it_is_read_only(dashboard):
    for method in ("POST", "PUT", "DELETE", "PATCH", "OPTIONS"):
        assert_nothing(dashboard.request("/api/jobs", method=method), 405)
    assert dashboard.request("/", method="HEAD").status == 200


def test_no_route_shows_a_script_arguments_or_an_environment(dashboard):
    everything = "".join(map(dashboard.text, [*ROUTES, "/api/jobs?state=ended", "/api/why?job=2"]))
    assert everything.count("telltale") == 2
    assert not [secret for secret in SECRETS if secret in everything]


def test_bad_requests_are_told_why(dashboard):
    for path, status, words in [
        ("/api/jobs?state=asleep", 400, "active, running"),
        ("/api/jobs?limit=1000000", 400, "limit"),
        ("/api/jobs?from=-1", 400, "from"),
        ("/api/history?span=year", 400, "hour, day"),
        ("/api/why?job=99", 404, "99"),
        ("/../CMakeLists.txt", 404, "no such page"),
    ]:
        answer = dashboard.request(path)
        assert (answer.status, answer.headers.get_content_type()) == (status, "text/plain")
        assert words in answer.body.decode()
    assert exchange(dashboard, b"\x00\xff nonsense\r\n\r\n").startswith(b"HTTP/1.1 400")


def test_an_endless_request_is_refused_before_it_ends(dashboard):
    assert exchange(dashboard, b"GET / HTTP/1.1\r\n" + b"Padding: x\r\n" * 20_000).startswith(b"HTTP/1.1 431")


def test_ranges_are_ignored_and_gzip_is_the_only_compression(dashboard):
    ranges = "bytes=" + ",".join(["0-"] * 2500)
    assert dashboard.request("/", {**dashboard.bearer, "Range": ranges}).body == dashboard.request("/").body
    packed = dashboard.request("/api/jobs", {**dashboard.bearer, "Accept-Encoding": "br, gzip"})
    assert json.loads(gzip.decompress(packed.body)) == dashboard.api("jobs")


def test_stalled_connections_starve_nobody(dashboard):
    beginnings = [
        b"",
        b"GET / HT",
        f"GET /metrics?token={dashboard.token} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode(),
    ]
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(dashboard.connect()) for _ in range(700)]
        for number, connection in enumerate(stalled[300:]):
            connection.sendall(beginnings[number % 3])
        assert dashboard.api("jobs")["jobs"][0]["name"] == "telltale"
        # The oldest made room, and the newest are still waited for: the answer did not come from a timeout.
        assert stalled[0].recv(1, socket.MSG_DONTWAIT) == b""
        stalled[-1].sendall(beginnings[2])
        assert stalled[-1].recv(12) == b"HTTP/1.1 200"

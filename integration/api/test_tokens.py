"""Whom a token lets do what, for how long, and over which connections."""

import contextlib
import http.client
import json
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import wait_until
from harness.api import Api
from harness.certificates import make_certificate
from harness.dashboard import Dashboard, web_servers
from harness.network import private_network
from harness.tiers import long

JOB = {"command": ["true"], "hold": True}


def test_a_token_acts_as_its_user_and_no_other(cluster, viewer, api, amy, bob):
    hers, his = (viewer.signed_in(cluster, user=user) for user in (amy, bob))
    assert {"user": "amy", "admin": False, "home": str(amy.home)}.items() <= hers.get("/me").items()
    job = hers.submit(command=["id", "-un"], directory=str(cluster.work))
    assert cluster.output(job) == "amy\n"
    assert hers.call("GET", f"/jobs/{job}/logs").body == b"amy\n"
    held = hers.submit(**JOB)
    for asker in (his, viewer):
        assert asker.get(f"/jobs/{held}")["user"] == "amy"
        for method, path in [
            ("DELETE", f"/jobs/{held}"),
            ("POST", f"/jobs/{held}/release"),
            ("GET", f"/jobs/{job}/logs"),
            ("GET", f"/jobs/{held}/logs?follow=true"),
            ("POST", "/nodes/n1/drain"),
        ]:
            assert asker.call(method, path).status == 403, path
    assert viewer.call("POST", "/jobs", JOB).status == 403
    assert api.call("DELETE", f"/jobs/{held}").status == 200

    (listed,) = cluster.listing("api-token", "--list", user=amy)
    assert "no token" in cluster.refused("api-token", "--revoke", listed["id"], user=bob)
    assert "only an admin" in cluster.refused("api-token", "--list", "--everyone", user=bob)
    cluster.allot("api-token", "--revoke", listed["id"])
    assert (hers.call("GET", "/me").status, his.call("GET", "/me").status) == (401, 200)


def test_it_counts_only_as_a_bearer_token_and_is_kept_nowhere(cluster, api):
    for wrong in ("", api.token[:-1], api.token + "0", "allot_"):
        assert replace(api, token=wrong).call("GET", "/jobs").status == 401
    elsewhere = {"Cookie": f"allot_token_{api.port}={api.token}"}
    assert replace(api, token="").call("POST", f"/jobs?token={api.token}", JOB, elsewhere).status == 401
    cluster.allot("backup", cluster.work / "backup")
    files = [cluster.work / "backup", *(path for path in cluster.directory.rglob("*") if path.is_file())]
    secret = api.token.removeprefix("allot_")
    assert not [
        path for path in files for form in (secret.encode(), bytes.fromhex(secret)) if form in path.read_bytes()
    ]
    assert secret not in cluster.allot("api-token", "--list").stdout


def test_revoking_it_cuts_its_streams_and_no_others(cluster, viewer, api):
    doomed = viewer.signed_in(cluster)
    gate = cluster.gate()
    job = cluster.start(gate)["id"]
    with (
        doomed.open("/events?follow=true&since=now") as events,
        doomed.open(f"/jobs/{job}/logs?follow=true") as logs,
        api.open(f"/jobs/{job}/logs?follow=true") as others,
    ):
        cluster.allot("api-token", "--revoke", doomed.token)
        for stream in (events, logs):
            with pytest.raises(http.client.IncompleteRead):
                stream.read()
        gate.open()
        assert others.read() == b""
    assert doomed.call("GET", "/jobs").status == 401


def test_it_expires(cluster, viewer):
    brief = viewer.signed_in(cluster, "--for", "1s")
    with brief.open("/events?follow=true") as events, contextlib.suppress(http.client.IncompleteRead):
        events.read()
    assert brief.call("GET", "/jobs").status == 401
    assert "366 days" in cluster.refused("api-token", "--for", "400d")


def test_the_dashboard_prints_an_address_that_signs_in(cluster, viewer, api):
    printed = cluster.allot("dashboard")
    address, _, token = printed.stderr.split()[-1].partition("#sign-in=")
    assert address == printed.stdout.strip()
    page = replace(viewer, token=token)
    assert page.get("/me")["user"] == api.get("/me")["user"]
    assert Dashboard(address).request("/api/overview", {"Authorization": f"Bearer {token}"}).status == 200
    assert (page.call("DELETE", "/token").status, page.call("GET", "/me").status) == (200, 401)
    assert api.call("DELETE", "/token").status == 403


def test_a_gateway_with_the_masters_uid_is_confined(start_cluster, amy):
    cluster = start_cluster(owner=amy)
    api = Api.of(cluster).signed_in(cluster)
    assert cluster.output(api.submit(command=["id", "-un"], directory=str(cluster.work))) == "amy\n"
    (server,) = web_servers(cluster.master_pid())
    status = Path(f"/proc/{server}/status").read_text()
    assert "\nNoNewPrivs:\t1\nSeccomp:\t2\n" in status


def test_from_another_address_a_users_token_needs_tls(start_cluster):
    address = "192.0.2.1"
    with private_network():
        subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)
        cluster = start_cluster()
        plain = json.loads(cluster.allot("dashboard", "--listen", f"{address}:0", "--json").stdout)
        assert plain["sign_in_url"] is None
        viewer = Api(address, urlsplit(plain["url"]).port, plain["token"])
        api = viewer.signed_in(cluster)
        assert "TLS" in api.call("POST", "/jobs", JOB).json["cause"]

        certificate, key = make_certificate(cluster.work, "first", address)
        _, other_key = make_certificate(cluster.work, "other")
        assert "key" in cluster.refused("dashboard", "--certificate", certificate, "--key", other_key)
        assert "No such file" in cluster.refused("dashboard", "--certificate", "missing.pem")
        assert viewer.get("/jobs") == []

        assert cluster.allot("dashboard", "--certificate", certificate, "--key", key).stdout.startswith("https://")
        secure = replace(api, tls=ssl.create_default_context(cafile=certificate))
        job = secure.submit(command=["echo", "secret"])
        assert secure.call("GET", f"/jobs/{job}/logs?follow=true").body == b"secret\n"
        assert (api.call("GET", "/jobs").status, viewer.call("GET", "/jobs").status) == (403, 200)

        make_certificate(cluster.work, "first", address)
        cluster.allot("dashboard")
        renewed = replace(api, tls=ssl.create_default_context(cafile=certificate))
        assert renewed.get(f"/jobs/{job}")["state"] == "completed"


def flood_until_refused(flooder):
    """On many connections at once, since on a busy machine one alone stays below the rate."""

    def refusal_in_a_round():
        replies = list(pool.map(lambda _: flooder.call("GET", "/none"), range(128)))
        refusals.extend(reply for reply in replies if reply.status == 429)
        return refusals

    refusals = []
    with ThreadPoolExecutor(32) as pool:
        wait_until(refusal_in_a_round, "a refusal")
    return refusals[0]


@long
def test_one_users_flood_and_streams_are_bounded_and_keep_nobody_else_out(cluster, viewer, api, karen):
    greedy = viewer.signed_in(cluster, user=karen)
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(greedy.open("/events?follow=true&since=now")) for _ in range(513)]
        assert [stream.status for stream in streams] == [200] * 512 + [429]
        with api.open("/events?follow=true") as others:
            assert others.status == 200
    for flooder in (viewer, replace(viewer, token="allot_wrong")):
        assert flood_until_refused(flooder).headers["Retry-After"]
        assert api.call("GET", "/me").status == 200
    wait_until(lambda: viewer.call("GET", "/nodes").status == 200, "the rate to recover")

"""What the routes under /api/v1 do."""

import contextlib
import http.client
import json
import re
import socket
import sys

import pytest

from harness import PATIENCE, wait_until
from harness.api import Api
from harness.sites import SMALL_SITE

ECHO = """
import os, socket
with socket.socket(socket.AF_UNIX) as server:
    os.chdir(os.environ["TMPDIR"])
    server.bind("echo.sock")
    server.listen()
    peer = server.accept()[0]
    peer.sendall(peer.makefile("rb").read().upper())
"""


def test_a_job_takes_the_options_of_allot_submit(cluster, api):
    (cluster.work / "sub").mkdir()
    job = api.submit(
        command=["sh", "-c", 'echo "$PWD $A $B $HOME $(umask)"'],
        directory="sub",
        cpus=2,
        memory="1G",
        time="2h",
        output="out-%j",
        env={"A": "a b", "B": 7},
        label=["x=1", "y=2"],
        hold=False,
        account=None,
    )
    record = cluster.wait_for(job, "completed")
    assert (record["name"], record["cpus"], record["memory_mb"], record["time_limit_s"]) == ("sh", 2, 1024, 7200)
    assert record["labels"] == {"x": "1", "y": "2"}
    assert (cluster.work / f"sub/out-{job}").read_text().startswith(f"{cluster.work}/sub a b 7 /")
    assert api.get(f"/jobs/{job}") == record

    described = api.get("/openapi.json")["paths"]["/api/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]
    options = set(re.findall(r"^  (?:-\w, )?\s*--([a-z-]+)", cluster.allot("submit", "--help").stdout, re.MULTILINE))
    missing = {option.replace("-", "_") for option in options} - set(described["schema"]["properties"])
    assert missing - {"help"} == {"wait", "each_line", "dry_run", "json"}


def test_a_script_has_directives_and_the_body_overrides_them(cluster, api):
    script = '\ufeff#!/bin/sh\r\n#ALLOT --cpus 3 --name inner\r\necho "$1 $ONLY"\r\n'
    job = api.submit(script=script, arguments=["one"], name="outer", environment={"ONLY": "this"})
    assert cluster.output(job) == "one this\n"
    assert (cluster.job(job)["name"], cluster.job(job)["cpus"]) == ("outer", 3)
    parts = api.submit(command=["true"], hold=True, nodes=1, **{"and": [{"nodes": 1, "cpus": 2}]})
    assert cluster.job(parts)["cpus"] == 3


OLD_SCRIPTS = {
    "slurm": ("#SBATCH -J old -c 2 -p main --qos spare -o old.out", "squeue"),
    "torque": ("#PBS -N old -l nodes=1:ppn=2 -q main -u amy -j oe -o old.out", "qstat"),
    "lsf": ("#BSUB -J old -n 2 -R span[hosts=1] -w 'ended(first*)' -oo old.out", "bjobs"),
    "gridengine": ("#$ -N old -pe smp 2 -hold_jid first -j y -o $HOME/old.out", "qhost"),
}


@pytest.mark.parametrize("dialect", OLD_SCRIPTS)
def test_an_old_script_runs_as_under_allot_submit(cluster, viewer, amy, dialect):
    directives, command = OLD_SCRIPTS[dialect]
    hers = viewer.signed_in(cluster, user=amy)
    hers.submit(command=["true"], name="first", output="/dev/null")
    script = f'#!/bin/sh\n{directives}\n{command} >/dev/null && echo "{dialect} $1 $PWD $HOME $(umask)"\n'
    job = hers.submit(script=script, arguments=["one"], time="5m", umask=0o027)
    record = cluster.wait_for(job, "completed")
    assert (record["name"], record["cpus"], record["time_limit_s"]) == ("old", 2, 300)
    assert record["labels"]["dialect"] == dialect
    assert (amy.home / "old.out").read_text().endswith(f"{dialect} one {amy.home} {amy.home} 0027\n")
    (amy.home / "old.out").unlink()

    passed_over = hers.call("POST", "/jobs", {"script": script, "dialect": "allot", "check": True})
    assert "are not read" in passed_over.json["warnings"][0]


def test_an_old_script_is_read_with_the_sites_old_names(start_cluster):
    cluster = start_cluster(SMALL_SITE + '\n[old_names]\nignored_resources = ["ancient"]\n')
    api = Api.of(cluster).signed_in(cluster)
    job = api.submit(script="#PBS -l ancient=1 -W umask=077\numask", environment={"ALLOT_DIR": ""})
    assert cluster.output(job) == "0077\n"


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({}, 400, "either command or script"),
        ({"command": []}, 400, "empty"),
        ({"command": "true"}, 400, "list"),
        ({"command": ["true"], "cpu": 1}, 400, "did you mean 'cpus'"),
        ({"command": ["true"], "cpus": -1}, 400, "cpus"),
        ({"command": ["true"], "time": "soon"}, 400, "time"),
        ({"command": ["true"], "each_line": "jobs.txt"}, 400, "each_line"),
        ({"command": ["true"], "memory": "4 lots"}, 409, "memory"),
        ({"command": ["true"], "cpus": 64}, 409, "64"),
        ({"command": ["a\0b"]}, 409, "NUL"),
        ({"script": "#SBATCH --cpus-per-tusk 2\ntrue"}, 409, "--cpus-per-tusk"),
        ({"script": "executable = /bin/true\nqueue"}, 409, "HTCondor"),
        ({"command": ["true"], "send": "data.txt"}, 409, "through the gateway"),
        (b'{"command": ["true"', 400, "not JSON"),
        pytest.param(b"[" * 1_000_000, 400, "levels", id="deep"),
        pytest.param(b" " * ((8 << 20) + 1), 413, "too long", id="long"),
    ],
)
def test_a_bad_job_is_told_why_and_nothing_is_queued(cluster, api, body, status, words):
    before = api.get("/jobs?all=true")
    reply = api.call("POST", "/jobs", body)
    assert (reply.status, set(reply.json)) == (status, {"kind", "cause", "remedy"})
    assert words in reply.json["cause"]
    assert len(api.get("/jobs?all=true")) == len(before)


def test_a_key_makes_a_retry_harmless_even_across_a_restart(start_cluster):
    cluster = start_cluster()
    api = Api.of(cluster).signed_in(cluster)
    key = {"Idempotency-Key": "k" * 200}
    first = api.call("POST", "/jobs", {"command": ["true"], "hold": True}, key)
    cluster.kill(cluster.master_pid())
    cluster.up()
    again = api.call("POST", "/jobs", {"hold": True, "command": ["true"]}, key)
    assert (first.status, again.status, again.json["id"]) == (201, 201, first.json["id"])
    assert api.call("POST", "/jobs", {"command": ["false"], "hold": True}, key).status == 409
    assert len(cluster.jobs()) == 1


def test_listings_are_what_the_commands_print(cluster, api, viewer):
    cluster.wait_for(cluster.submit("--", "true"), "completed")
    held = api.submit(command=["true"], hold=True, array="1-3")
    cluster.allot("book", "add", "b", "--users", "root", "--start", "+9h", "--for", "1h", "n1")
    for route, command in {
        "/jobs": ["status"],
        "/jobs?all=true": ["status", "--all"],
        f"/jobs?job={held}_2&state=held": ["status", f"{held}_2"],
        "/nodes": ["nodes"],
        "/events": ["events"],
        "/bookings": ["book", "list"],
        "/usage?by=user,node": ["usage", "--by", "user,node"],
    }.items():
        assert viewer.get(route) == cluster.listing(*command), route
    assert [viewer.get(f"/jobs/{held}/why")] == cluster.listing("why", held)
    assert viewer.get("/shares")[0].keys() == cluster.listing("shares")[0].keys()
    assert (viewer.get(f"/jobs/{held}")["state"], viewer.get(f"/jobs/{held}")["tasks"]["held"]) == ("held", 3)
    assert [viewer.call("GET", path).status for path in ("/jobs/999", "/jobs/x", "/none", "/jobs?usr=a")] == [
        *[404] * 3,
        400,
    ]


def test_pages_give_each_task_once_however_large_the_array(api):
    job = api.submit(command=["true"], hold=True, array="1-1000000")
    assert len(api.get(f"/jobs?job={job}&limit=3")) == 3
    ids, path = [], f"/jobs?job={job}_[1-7]&limit=3"
    while path:
        reply = api.call("GET", path)
        ids += [task["id"] for task in reply.json]
        path = reply.headers.get("Link", "").partition("/api/v1")[2].partition(">")[0]
    assert ids == [f"{job}_{index}" for index in range(1, 8)]
    assert api.call("DELETE", f"/jobs/{job}").json["waiting"] == 1_000_000


def test_jobs_are_controlled(cluster, api):
    job = api.submit(command=["sh", "-c", cluster.gate().wait], begin="+1h", time="1h")
    for action, state in [("hold", "held"), ("release", "pending")]:
        assert api.call("POST", f"/jobs/{job}/{action}").status == 200
        assert cluster.job(job)["state"] == state
    cluster.allot("edit", job, "--begin", "now")
    cluster.wait_for(job, "running")
    assert api.call("POST", f"/jobs/{job}/extend", {"by": "1h"}).status == 200
    assert cluster.job(job)["time_limit_s"] == 7200
    assert api.call("POST", f"/jobs/{job}/requeue").status == 200
    wait_until(lambda: cluster.job(job)["attempt"] == 2, "a second attempt")
    assert api.call("DELETE", f"/jobs/{job}").status == 200
    cluster.wait_for(job, "cancelled")
    assert api.call("DELETE", f"/jobs/{job}").json["kind"] == "finished"
    assert api.call("PUT", f"/jobs/{job}").headers["Allow"] == "GET, DELETE"


def test_nodes_are_drained_and_booked(cluster, api):
    assert api.call("POST", "/nodes/n2/drain", {"reason": "a fan"}).status == 200
    assert "a fan" in cluster.wait_for_node("n2", "drained")["reason"]
    assert api.call("POST", "/nodes/n2/resume").status == 200
    cluster.wait_for_node("n2", "idle")
    booked = api.call("POST", "/bookings", {"name": "demo", "start": "+30h", "for": "1h", "cpus": 2}).json["booking"]
    assert booked in cluster.listing("book", "list")
    assert api.call("DELETE", "/bookings/demo").status == 200
    assert booked not in cluster.listing("book", "list")


def test_output_is_followed_from_before_the_start_through_a_requeue_to_the_end(cluster, api):
    gate = cluster.gate()
    job = api.submit(command=["sh", "-c", f"echo begun; {gate.wait}; echo ended"], hold=True)
    assert api.call("GET", f"/jobs/{job}/logs").status == 409
    with api.open(f"/jobs/{job}/logs?follow=true") as followed:
        cluster.allot("release", job)
        assert followed.readline() == b"begun\n"
        cluster.allot("requeue", job)
        assert b"begun\n" in iter(followed.readline, b"")
        gate.open()
        assert followed.read() == b"ended\n"
    whole = api.call("GET", f"/jobs/{job}/logs")
    assert (whole.headers.get_content_type(), whole.body.decode()) == ("text/plain", cluster.output(job))
    tail = api.call("GET", f"/jobs/{job}/logs?tail=3")
    assert (tail.body, int(tail.headers["Allot-Offset"])) == (b"ed\n", len(whole.body) - 3)
    assert api.call("GET", f"/jobs/{job}/logs?offset=2").body == whole.body[2:]


def test_followers_get_each_event_once(cluster, api):
    job = api.submit(command=["true"], hold=True, array="1-2")
    with contextlib.ExitStack() as stack:
        everything = stack.enter_context(api.open("/events?follow=true&after=0"))
        one_task = stack.enter_context(api.open(f"/events?follow=true&since=now&job={job}_2"))
        server_sent = stack.enter_context(api.open("/events?since=now", headers={"Accept": "text/event-stream"}))
        cluster.allot("release", job)
        cluster.allot("wait", job)

        def take(response, count):
            lines = (json.loads(line) for line in iter(response.readline, b"") if line.strip())
            return [next(lines) for _ in range(count)]

        logged = cluster.listing("events")
        assert take(everything, len(logged)) == logged
        since = one_task.headers["Allot-Position"]
        assert take(one_task, 3) == cluster.listing("events", f"{job}_2", "--after", since)
        first = cluster.listing("events", "--after", server_sent.headers["Allot-Position"])[0]
        assert server_sent.readline() == b"id: %d\n" % first["position"]
        assert json.loads(server_sent.readline().removeprefix(b"data: ")) == first


def test_a_connection_is_upgraded_into_a_job(cluster, api):
    job = api.submit(command=[sys.executable, "-c", ECHO])
    cluster.wait_for(job, "running")
    head = [f"GET /api/v1/jobs/{job}/connect?socket=echo.sock HTTP/1.1", "Host: localhost", "Upgrade: allot-stream"]
    with socket.create_connection((api.host, api.port), PATIENCE) as peer:
        peer.sendall("\r\n".join([*head, f"Authorization: Bearer {api.token}", "", "early "]).encode())
        reader = peer.makefile("rb")
        assert reader.readline().startswith(b"HTTP/1.1 101")
        http.client.parse_headers(reader)
        peer.sendall(b"x" * 3_000_000)
        peer.shutdown(socket.SHUT_WR)
        assert reader.read() == b"EARLY " + b"X" * 3_000_000


def test_a_private_gateway_needs_no_token_sends_files_and_ends_with_its_input(cluster):
    path = cluster.root / "private.sock"
    cluster.write("sent.txt", "private\n")
    gateway = cluster.spawn("allot-web", "--private", path)
    assert gateway.stdout.readline() == "ready\n"
    assert path.stat().st_mode & 0o777 == 0o600
    body = json.dumps({"command": ["cat", "sent.txt"], "send": ["sent.txt"]})
    for _ in range(20):  # so short a job's output may have left its node before it is looked for
        with contextlib.closing(http.client.HTTPConnection("anything")) as connection:
            connection.auto_open = False
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(path))
            connection.request("POST", "/api/v1/jobs", body)
            job = json.load(connection.getresponse())["id"]
            connection.request("GET", f"/api/v1/jobs/{job}/logs?follow=true")
            assert connection.getresponse().read() == b"private\n"
    gateway.stdin.close()
    assert gateway.wait(PATIENCE) == 0

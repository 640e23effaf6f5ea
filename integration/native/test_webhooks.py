"""Notices to webhooks, which here are servers on loopback."""

import json
import socket
import socketserver
import subprocess
from contextlib import ExitStack
from pathlib import Path
from select import select

import pytest

from harness import SMALL_SITE, wait_until
from harness.doctor import doctor
from harness.webhooks import SECRET, running_webhook, serving


@pytest.fixture
def start_webhook():
    with ExitStack() as stack:
        yield lambda status=200, certificate=None: stack.enter_context(running_webhook(status, certificate))


def site_with(*urls):
    return SMALL_SITE + "".join(f'\n[[notify]]\nwebhook = "{url}"\n' for url in urls)


def posts(webhook, count):
    wait_until(lambda: len(webhook.posts) >= count, f"{count} posts")
    return webhook.posts


def test_jobs_that_ask_are_posted_while_another_webhook_hangs(start_cluster, start_webhook):
    webhook = start_webhook(204)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        cluster = start_cluster(site_with(f"http://127.0.0.1:{silent.getsockname()[1]}/{SECRET}", webhook.url))
        cluster.submit("--wait", "--", "true")
        array = cluster.submit("--wait", "--array", "1-20", "--notify", "Begin,END", "--name", "sweep", "--", "true")
        failed = cluster.submit("--notify", "fail", "--name", "<!channel> @here *x* http://a.org", "--", "false")
        assert [(post["event"], post["jobs"]) for post in posts(webhook, 3)] == [
            ("started", [array]),
            ("completed", [array]),
            ("failed", [failed]),
        ]
        assert f"Array {array} (sweep)" in webhook.posts[1]["text"]
        assert not any(active in json.dumps(webhook.posts[2]) for active in ("<", "@", "*", "://", "a.org"))

        children = Path(f"/proc/{cluster.master_pid()}/task/{cluster.master_pid()}/children").read_text().split()
        listing = cluster.run("ps", "eww", "-p", ",".join(children)).stdout
        assert "allot-post" in listing
        assert SECRET not in listing


@pytest.mark.parametrize(("asked", "event"), [("warning", "yielded"), ("warning,requeue", "requeued")])
def test_a_job_that_yields_is_posted_once(start_cluster, start_webhook, asked, event):
    webhook = start_webhook()
    cluster = start_cluster(site_with(webhook.url))
    cluster.allot("drain", "n2")
    cluster.start(cluster.gate(), "--tier", "spare", "--cpus", "4", "--notify", asked)
    cluster.submit("--notify", "end", "--", "true")
    wait_until(lambda: any(post["event"] == "completed" for post in webhook.posts), "the other job's end")
    assert [post["event"] for post in webhook.posts] == [event, "completed"]


def test_a_post_outlasts_a_failing_webhook_and_a_crash_and_doctor_tells(start_cluster, start_webhook):
    webhook = start_webhook(302)
    cluster = start_cluster(site_with(webhook.url))
    job = cluster.submit("--notify", "end", "--", "true")
    wait_until(lambda: "webhook 1 will be tried again: it answers with HTTP status 302" in cluster.logs(), "a failure")
    cluster.kill(cluster.master_pid())
    cluster.up()
    finding = doctor(cluster).only("notices")
    assert "webhook 1" in finding["message"]
    assert "1 post waiting" in finding["message"]
    webhook.status = 200
    assert [post["jobs"] for post in posts(webhook, 1)] == [[job]]
    wait_until(lambda: doctor(cluster).about("notices") == [], "doctor to be content")
    assert SECRET not in cluster.logs() + str(finding) + cluster.allot("events").stdout


def test_only_admins_see_a_webhook_and_they_hear_of_a_sick_node(start_cluster, start_webhook, amy):
    cluster = start_cluster()
    assert "--notify has no effect" in cluster.allot("submit", "--notify", "end", "--hold", "--", "true").stderr
    assert "choose from begin, end" in cluster.refused("submit", "--notify", "ende", "--", "true")

    webhook = start_webhook()
    applied = cluster.apply(site_with(webhook.url) + "[hooks]\nhealth = 'false'\n")
    assert posts(webhook, 1)[0]["event"] == "node_drained"
    assert webhook.url in cluster.allot("config", "show").stdout
    shown = cluster.allot("config", "show", user=amy).stdout
    tried = cluster.allot("config", "apply", "--dry-run", cluster.site_file(SMALL_SITE), user=amy).stdout
    assert "notify#1.webhook" in tried
    assert SECRET not in shown + tried + applied.stdout
    assert "hidden webhook" in cluster.refused("config", "apply", cluster.site_file(shown))


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy that takes every CONNECT to one port of this host."""

    def handle(self):
        self.server.asked = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self.server.leads_to)) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select(list(other), [], [])[0][0]).recv(4096):
                other[ready].sendall(data)


def test_tls_is_verified_also_through_a_proxy(programs, start_webhook, tmp_path):
    certificate = tmp_path / "both.pem"
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=chat -addext subjectAltName=DNS:localhost,DNS:chat.invalid"
    )
    subprocess.run([*make.split(), "-keyout", certificate, "-out", certificate], check=True, capture_output=True)
    webhook = start_webhook(certificate=certificate)

    def post(host, **env):
        request = webhook.url.replace("127.0.0.1", host) + '\n{"text": "hello"}'
        result = subprocess.run([programs / "allot-post"], input=request, env=env, capture_output=True, text=True)
        assert host not in result.stderr
        return result.stdout + result.stderr

    trust = {"SSL_CERT_FILE": str(certificate)}
    assert "not trusted: self-signed" in post("localhost")
    assert "not trusted: IP address mismatch" in post("127.0.0.1", **trust)
    assert "HTTP/1.1 200" in post("localhost", **trust)
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)) as proxy:
        proxy.leads_to = webhook.server_port
        trust["https_proxy"] = f"http://amy:pw@127.0.0.1:{proxy.server_address[1]}/"
        assert "not trusted: hostname mismatch" in post("other.invalid", **trust)
        assert "HTTP/1.1 200" in post("chat.invalid", **trust)
        assert proxy.asked.startswith(f"CONNECT chat.invalid:{webhook.server_port} ")
        assert "Basic YW15OnB3" in proxy.asked
    assert webhook.posts == [{"text": "hello"}] * 2

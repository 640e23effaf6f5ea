"""Output that goes past the master, on a stream."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, wait_until
from harness.streams import children_with, relay_port, relays
from harness.users import require_root

LINES = 3_000_000
NUMBERS = "".join(f"{number}\n" for number in range(1, LINES + 1))


@pytest.fixture
def apart(start_cluster):
    """A master with no node, a login host, and the node `far`, whose folder `private` the others do not see."""
    require_root("for a mount namespace")
    head = start_cluster()
    head.allot("drain", "n[1-2]")
    token = head.allot("token", "--listen", "127.0.0.1:0").stdout.strip()
    login, far = start_cluster(up=False), start_cluster(up=False)
    login.allot("join", token, "--login", "--name", "front")
    private = login.work / "private"
    private.mkdir()
    private.chmod(0o777)
    far.run("unshare", "--mount", "sh", "-c", f"mount -t tmpfs none {private} && allot join {token} --name far")
    head.wait_for_node("far", "idle")
    return head, login, far, private


def start_numbers(cluster, **how):
    """Returns once the step's output has moved to a stream."""
    client = cluster.spawn("allot", "run", "--", "seq", LINES, **how)
    text = ""
    while not children_with(client.pid, "allot-stream"):
        text += (piece := client.stdout.read(1 << 16))
        assert piece, "the output never left the master"
    return client, text


def test_a_little_output_starts_no_relay(cluster):
    assert cluster.allot("run", "--", "seq", "3").stdout == "1\n2\n3\n"
    assert cluster.output(cluster.submit("--", "echo", "hello")) == "hello\n"
    assert relays(cluster) == []


def test_much_output_flows_while_the_master_is_stopped(cluster):
    client = cluster.spawn("allot", "run", "--", "yes")

    def passed_the_master():
        """It reads more than could be on its way."""
        os.kill(cluster.master_pid(), signal.SIGSTOP)
        try:
            reader = ["timeout", "2", "head", "--bytes=8M"]
            return subprocess.run(reader, stdin=client.stdout, stdout=subprocess.DEVNULL).returncode == 0
        finally:
            os.kill(cluster.master_pid(), signal.SIGCONT)
            subprocess.run(["head", "--bytes=8M"], stdin=client.stdout, stdout=subprocess.DEVNULL, check=True)

    subprocess.run(["head", "--bytes=16M"], stdin=client.stdout, stdout=subprocess.DEVNULL, check=True)
    wait_until(passed_the_master, "the output to go past the master")


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_no_byte_is_lost_with_the_relay(cluster, fault):
    client, text = start_numbers(cluster)
    text += client.stdout.read(4 << 20)
    (relay,) = wait_until(lambda: relays(cluster), "the relay")
    os.kill(relay, fault)
    assert text + client.stdout.read() == NUMBERS
    assert client.wait(PATIENCE) == 0


def test_much_input_arrives_whole(cluster):
    assert cluster.allot("run", "--", "cksum", input=NUMBERS).stdout == cluster.run("cksum", input=NUMBERS).stdout
    assert relays(cluster)


def test_streams_join_hosts_that_share_no_disk(apart, amy, bob):
    head, login, far, private = apart
    gate = login.gate()
    job = login.submit_shell(f"echo first; {gate.wait}; echo last", "--output", private / "out", user=amy)
    follower = login.spawn("allot", "logs", "--follow", job, user=amy)
    assert follower.stdout.readline() == "first\n"
    assert wait_until(lambda: login.allot("logs", job, user=bob, check=False).stderr, "a refusal").endswith(
        f"only {amy.name} can read it from far\n"
    )

    # The relay has left root, and a stranger on its port gets nothing and stops nothing.
    assert "Uid:\t65534" in Path(f"/proc/{relays(head)[0]}/status").read_text()
    with socket.create_connection(("127.0.0.1", relay_port(head)), PATIENCE) as stranger:
        stranger.sendall(bytes(17))
        assert stranger.recv(1) == b""

    head.kill(head.master_pid())
    head.allot("up")
    gate.open()
    assert follower.stdout.read() == "last\n"
    assert follower.wait(PATIENCE) == 0
    assert login.allot("logs", job, user=amy).stdout == "first\nlast\n"
    assert not (private / "out").exists()

    client, text = start_numbers(login, user=amy)
    assert text + client.stdout.read() == NUMBERS
    wait_until(lambda: not children_with(far.worker_pid("far"), "allot-stream"), "the serving ends to leave")


def test_logs_from_another_host_are_whole_and_the_jobs_own_or_fail(apart, amy):
    head, login, far, private = apart
    (private / "numbers").write_text("an earlier job's\n")
    os.utime(private / "numbers", (0, 0))
    numbers = login.submit("--wait", "--output", private / "numbers", "--", "seq", LINES, user=amy)
    reader = login.spawn("allot", "logs", numbers, user=amy)
    assert reader.stdout.readline() == "1\n"
    head.kill(relays(head)[0])
    assert "1\n" + reader.stdout.read() == NUMBERS
    assert reader.wait(PATIENCE) == 0

    ended = login.submit("--wait", "--output", private / "ended", "--", "true", user=amy)
    running = login.start(login.gate(), "--output", private / "new" / "running", user=amy)["id"]
    far.kill(far.worker_pid("far"))
    wait_until(lambda: "node far is down" in head.logs(), "the node to go")
    for reader in [login.spawn("allot", "logs", job, user=amy) for job in (ended, running)]:
        assert "far is not connected" in reader.stderr.read()
        assert reader.wait(PATIENCE) == 1
    far.allot("up")
    head.allot("cancel", "--force", running)


def test_a_follower_gets_all_of_an_attempt_on_another_disk(apart, start_cluster, amy):
    head, login, _, private = apart
    gate = login.gate()
    job = login.submit_shell(f"echo on $ALLOT_NODE; {gate.wait}", "--output", private / "out", user=amy)
    follower = login.spawn("allot", "logs", "--follow", job, user=amy)
    assert follower.stdout.readline() == "on far\n"
    join = f"allot join {head.allot('token').stdout.strip()} --name beyond"
    start_cluster(up=False).run("unshare", "--mount", "sh", "-c", f"mount -t tmpfs none {private} && {join}")
    head.allot("drain", "far")
    login.allot("requeue", job, user=amy)
    wait_until(lambda: login.job(job)["nodes"] == ["beyond"], "the second attempt")
    gate.open()
    assert follower.stdout.read() == "on beyond\n"

"""Bad input gets one clear line and a non-zero exit, and changes nothing."""

import contextlib
import os
import random
import socket
import struct

import pytest

from harness import PATIENCE, SMALL_SITE, is_alive, wait_until
from harness.disks import small_disk
from harness.tracking import start_tracked


@pytest.fixture(scope="module")
def untouched(start_shared_cluster):
    cluster = start_shared_cluster()
    cluster.write("huge.sh", "#!/bin/sh\n" + "#" * (4 << 20))
    cluster.write("misspelt.toml", '[[nodes]]\nnames = "n[1-2]"\nfeaturs = ["fast"]\n')
    return cluster


def assert_one_line_with(complaint, *words):
    assert complaint.count("\n") == 1, complaint
    for word in words:
        assert word in complaint


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["submit", "absent.sh"], ["absent.sh"]),
        (["submit", "--memory", "lots", "--", "true"], ["--memory", "'lots'"]),
        (["submit", "--cpus", "5", "--", "true"], ["5 cpus", "largest", "has 4"]),
        (["submit", "--memory", "9G", "--", "true"], ["9G", "has 8G"]),
        (["submit", "--gpus", "1", "--", "true"], ["GPU"]),
        (["submit", "--after", "999", "--", "true"], ["999"]),
        (["submit", "huge.sh"], ["4 MB"]),
        (["submit", "--array", "0-10000000", "--", "true"], ["10000000"]),
        (["submit", "--on", "(" * 65 + "a" + ")" * 65, "--", "true"], ["64"]),
        (["config", "apply", "misspelt.toml"], ["line 3", "'featurs'", "'features'"]),
        (["up", "--config", "misspelt.toml"], ["line 3", "'featurs'"]),
        (["cancel", "999"], ["999"]),
        (["wait", "999"], ["999"]),
        (["drain", "n3"], ["n3"]),
    ],
    ids=lambda words: " ".join(words)[:40],
)
def test_a_mistake_is_refused(untouched, command, words):
    assert_one_line_with(untouched.refused(*command), *words)
    assert untouched.jobs() == []
    assert untouched.allot("config", "show").stdout == SMALL_SITE


def test_an_environment_past_the_limit_is_refused(untouched):
    environment = {f"BIG{n}": "x" * 100_000 for n in range(11)}
    assert_one_line_with(untouched.refused("submit", "--", "true", env=environment), "1 MB")


def test_a_second_master_on_one_directory_is_refused(untouched):
    first = untouched.master_pid()
    second = untouched.run("allot-master", "--dir", untouched.directory, check=False)
    assert second.returncode == 1
    assert_one_line_with(second.stderr, str(first))
    assert untouched.master_pid() == first
    assert set(untouched.nodes()) == {"n1", "n2"}


def test_without_a_cluster_it_says_how_to_start_one(start_cluster):
    nowhere = start_cluster(up=False)
    for command in (["status"], ["submit", "--", "true"]):
        assert_one_line_with(nowhere.refused(*command), "allot up")
    assert not nowhere.directory.exists()


def test_a_user_may_queue_only_so_many_jobs(start_cluster):
    cluster = start_cluster("max_queued_per_user = 2\n" + SMALL_SITE)
    first = cluster.submit("--hold", "--array", "1-10000000", "--", "true")
    cluster.submit("--hold", "--", "true")
    assert_one_line_with(cluster.refused("submit", "--", "true"), "2")
    cluster.allot("cancel", first)
    cluster.allot("submit", "--wait", "--", "true")


def framed(body):
    return struct.pack("<I", len(body)) + body


def malformed_frames():
    dice = random.Random(1)
    yield from (framed(b""), framed(b"odd"), framed(b"\xff" * 64), framed(bytes(64)), framed(bytes(64))[:20], b"\x01")
    for _ in range(50):
        # A sound Cap'n Proto header and root pointer, and then noise.
        words = dice.randrange(4, 32)
        yield framed(struct.pack("<IIIHH", 0, words + 1, 0, 1, 1) + dice.randbytes(words * 8))


@pytest.fixture(params=["master", "relay"])
def own_socket(request, cluster, start_cluster):
    """A socket of this test's cluster on which clients are served, and the pid of the daemon behind it."""
    if request.param == "master":
        return cluster.directory / "master.sock", cluster.master_pid()
    host = start_cluster(up=False)
    host.allot("join", cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip(), "--name", "far")
    (relay,) = host.directory.glob("*.sock")
    return relay, host.worker_pid("far")


@contextlib.contextmanager
def connected(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE)
        connection.connect(str(path))
        yield connection


def read_until_closed(connection):
    with contextlib.suppress(ConnectionResetError):
        while connection.recv(65536):
            pass


def test_malformed_and_oversized_messages_harm_no_daemon(cluster, own_socket):
    path, daemon = own_socket
    for frame in malformed_frames():
        with connected(path) as connection:
            connection.sendall(frame)
            connection.shutdown(socket.SHUT_WR)
            read_until_closed(connection)
    with connected(path) as oversized:
        oversized.sendall(struct.pack("<I", 1 << 31))
        read_until_closed(oversized)
    with connected(path) as stalled:
        stalled.sendall(framed(bytes(64))[:20])
        assert set(cluster.nodes()) >= {"n1", "n2"}
        assert cluster.allot("status", "--all", "--json", env={"ALLOT_DIR": str(path.parent)}).stdout.strip() == "[]"
    assert is_alive(daemon)
    cluster.allot("submit", "--wait", "--", "true")


@pytest.fixture
def on_small_disk(start_cluster):
    cluster = start_cluster(up=False)
    with small_disk(cluster.directory, 400):
        try:
            cluster.up(SMALL_SITE)
            yield cluster
        finally:
            cluster.stop()


def test_a_full_disk_refuses_new_jobs_and_recovers(on_small_disk):
    cluster = on_small_disk
    gate = cluster.gate()
    running, pid = start_tracked(cluster, gate, then="exit 9")
    accepted = [cluster.submit("--hold", "--", "true")]
    master = cluster.master_pid()
    filler = cluster.directory / "filler"
    with filler.open("wb") as file:
        disk = os.statvfs(cluster.directory)
        os.posix_fallocate(file.fileno(), 0, disk.f_bavail * disk.f_frsize)

    def submit():
        result = cluster.allot("submit", "--hold", "--", "true", check=False)
        accepted.extend(result.stdout.split())
        return result

    refusal = wait_until(lambda: submit().stderr, "a refusal")
    assert_one_line_with(refusal, "disk")
    gate.open()
    wait_until(lambda: not is_alive(pid), "the job to end")
    assert cluster.job(accepted[0])["state"] == "held"

    filler.unlink()
    wait_until(lambda: submit().returncode == 0, "jobs to be taken again")
    assert cluster.wait_for(running, "failed")["exit_code"] == 9
    assert cluster.master_pid() == master
    cluster.kill(master)
    cluster.up()
    assert [job["id"] for job in cluster.listing("status")] == accepted
    cluster.allot("submit", "--wait", "--", "true")

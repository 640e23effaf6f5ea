"""A step under back-pressure, and with daemons and nodes dying."""

import os
import random
import re
import signal
import time
import zlib
from pathlib import Path

import pytest

from harness import PATIENCE, SMALL_SITE, is_alive, wait_until
from harness.sanitizers import sanitizers

MEGABYTE = 1 << 20
BLOCK = random.Random(1).randbytes(MEGABYTE)
# Numbered megabytes of noise.
WRITER = """
import random, sys
block = random.Random(1).randbytes(1 << 20)
for number in range(int(sys.argv[1])):
    sys.stdout.buffer.write(number.to_bytes(4) + block[4:])
sys.exit(42)
"""


def expect_megabytes(client, numbers):
    for number in numbers:
        assert zlib.crc32(client.stdout.buffer.read(MEGABYTE)) == zlib.crc32(number.to_bytes(4) + BLOCK[4:]), number


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def test_a_gigabyte_reaches_a_slow_reader_and_fills_no_daemon(cluster):
    cluster.write("writer.py", WRITER)
    script = "echo $PPID >&2; read go; python3 writer.py 1024; read go; exit 42"
    client = cluster.spawn("allot", "run", "--include", "n1", "sh", "-c", script)
    pids = {
        "supervisor": int(client.stderr.readline()),
        "master": cluster.master_pid(),
        "worker": cluster.worker_pid("n1"),
        "client": client.pid,
    }
    before = {name: peak_megabytes(pid) for name, pid in pids.items()}
    print("go", file=client.stdin, flush=True)
    for start in range(0, 1024, 128):
        time.sleep(2 if start == 0 else 0.25)  # this is the reader's slowness
        expect_megabytes(client, range(start, start + 128))
    growth = {name: peak_megabytes(pid) - before[name] for name, pid in pids.items()}
    print("growth in MB:", growth)
    assert max(growth.values()) < (500 if "address" in sanitizers() else 50), growth  # ASan holds back 256 MB
    assert client.communicate("go\n", PATIENCE)[0] == ""
    assert client.returncode == 42


def expect_only_waits(client):
    """A slow restart draws a line on stderr."""
    output, errors = client.communicate(timeout=PATIENCE)
    assert output == ""
    assert all(line.endswith("; waiting") for line in errors.splitlines()), errors


def restart(cluster, daemon):
    cluster.kill(cluster.master_pid() if daemon == "master" else cluster.worker_pid(daemon))
    cluster.up()


@pytest.mark.parametrize("daemon", ["master", "n1"])
def test_no_byte_is_lost_when_a_daemon_is_killed_in_mid_stream(cluster, daemon):
    cluster.write("writer.py", WRITER)
    # The bytes go down to the node and up again.
    client = cluster.spawn("sh", "-c", "python3 writer.py 60 | allot run --include n1 sh -c 'cat; exit 42'")
    for start in range(0, 60, 15):
        expect_megabytes(client, range(start, start + 15))
        if start < 45:
            restart(cluster, daemon)
    expect_only_waits(client)
    assert client.returncode == 42
    assert cluster.job(1)["exit_code"] == 42


@pytest.mark.parametrize("daemon", ["master", "n2"])
def test_tasks_that_end_while_a_daemon_is_away_are_heard_of(cluster, daemon):
    gate = cluster.gate()
    client = cluster.spawn(
        "allot", "run", "-N2", "sh", "-c", f"echo $$; {gate.wait}; echo last; exit $((ALLOT_RANK + 3))"
    )
    pids = [int(client.stdout.readline()) for _ in range(2)]
    cluster.kill(cluster.master_pid() if daemon == "master" else cluster.worker_pid(daemon))
    gate.open()
    wait_until(lambda: not any(map(is_alive, pids)))
    cluster.up()
    assert client.communicate(timeout=PATIENCE)[0] == "last\nlast\n"
    assert client.returncode == 4


@pytest.mark.parametrize("daemon", ["master", "relay"])
def test_a_client_on_another_host_outlasts_the_daemons_too(cluster, start_cluster, daemon, amy):
    login = start_cluster(up=False)
    login.allot("join", "--login", "--name", "front", cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip())
    login.write("writer.py", WRITER)
    client = login.spawn("allot", "run", "python3", "writer.py", 20, user=amy)
    expect_megabytes(client, range(5))
    if daemon == "master":
        restart(cluster, daemon)
    else:
        login.kill(login.worker_pid("front"))
        login.allot("join", "--login", "--name", "front")
    expect_megabytes(client, range(5, 20))
    expect_only_waits(client)
    assert client.returncode == 42


def test_a_script_can_start_a_step_while_the_master_is_away(cluster):
    gate = cluster.gate()
    job = cluster.submit_shell(f"touch started; {gate.wait}; allot run echo done 2>complaint", "-N2")
    wait_until((cluster.work / "started").exists)
    cluster.kill(cluster.master_pid())
    gate.open()
    wait_until(lambda: (file := cluster.work / "complaint").exists() and "away" in file.read_text())
    cluster.up()
    assert cluster.output(job) == "done\ndone\n"


def test_a_step_ends_on_a_node_that_was_away_when_its_client_died(cluster):
    job = cluster.start(cluster.gate(), "-N2")["id"]
    client = cluster.spawn("allot", "attach", job, "--node", "n2", "--", "sh", "-c", "echo $$; exec sleep 1000")
    pid = int(client.stdout.readline())
    cluster.kill(cluster.worker_pid("n2"))
    cluster.kill(client.pid)
    cluster.up()
    wait_until(lambda: not is_alive(pid))
    assert cluster.job(job)["state"] == "running"


def test_one_failed_node_ends_the_job_on_all(start_cluster):
    cluster = start_cluster('node_timeout = "5s"\n' + SMALL_SITE)
    client = cluster.spawn("allot", "run", "-N2", "sh", "-c", "echo $ALLOT_NODE $$ $PPID; exec sleep 1000")
    pids = {node: [int(pid) for pid in rest] for node, *rest in (client.stdout.readline().split() for _ in range(2))}
    cluster.kill(cluster.worker_pid("n2"))
    for pid in reversed(pids["n2"]):
        os.kill(pid, signal.SIGKILL)
    assert "n2, which is unreachable" in client.stderr.readline()
    assert is_alive(pids["n1"][0])
    cluster.allot("nodes", "remove", "n2")
    assert "n2" in client.communicate(timeout=PATIENCE)[1]
    assert client.returncode != 0
    assert not is_alive(pids["n1"][0])
    cluster.wait_for(1, "failed")

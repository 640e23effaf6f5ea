"""Other hosts join over TCP with a token. Here a second directory on loopback stands for the host."""

import contextlib
import socket
import time
from pathlib import Path

import pytest

from harness import wait_until


@pytest.fixture
def host(start_cluster):
    return start_cluster(up=False)


def token_of(cluster, *options):
    return cluster.allot("token", "--listen", "127.0.0.1:0", *options).stdout.strip()


def listening_ports(pid):
    """The TCP ports on which this process listens."""
    sockets = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a client that has just left
            sockets.add(str(descriptor.readlink()))
    tables = (table.read_text().splitlines()[1:] for table in Path(f"/proc/{pid}/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table)
    return [int(row[1].split(":")[1], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_no_port_is_open_until_a_token_is_issued(cluster):
    assert listening_ports(cluster.master_pid()) == []
    token_of(cluster)
    assert len(listening_ports(cluster.master_pid())) == 1


def test_a_port_on_a_named_interface_stays_where_it_is(cluster):
    cluster.allot("token", "--listen", "lo:0")
    (port,) = listening_ports(cluster.master_pid())
    for again in ("lo:0", f"lo:{port}"):
        cluster.allot("token", "--listen", again)
        assert listening_ports(cluster.master_pid()) == [port]


def test_a_host_joins_runs_jobs_and_relays_for_its_users(cluster, host):
    host.allot("join", token_of(cluster), "--name", "far")
    assert cluster.wait_for_node("far", "idle")["cpus"] >= 1
    assert cluster.output(cluster.submit_shell("echo $ALLOT_NODE", "--include", "far")) == "far\n"
    assert set(host.nodes()) == {"far", "n1", "n2"}


def test_a_joined_host_needs_no_token_after_either_side_restarts(cluster, host):
    host.allot("join", token_of(cluster), "--name", "far")
    cluster.kill(cluster.master_pid())
    cluster.up()
    cluster.wait_for_node("far", "idle")
    host.kill(host.worker_pid("far"))
    host.allot("join", "--name", "far")
    cluster.allot("submit", "--wait", "--include", "far", "--", "true")


def test_no_token_names_a_port_that_was_taken_while_the_master_was_away(cluster, host):
    token_of(cluster)
    (port,) = listening_ports(cluster.master_pid())
    cluster.allot("down")
    with socket.create_server(("127.0.0.1", port)):
        cluster.up()
        assert f"127.0.0.1:{port}: Address already in use" in cluster.refused("token")
    host.allot("join", cluster.allot("token").stdout.strip(), "--name", "far")
    assert listening_ports(cluster.master_pid()) == [port]


def test_a_wrong_token_gets_nothing(cluster, host):
    token = token_of(cluster)
    middle = len(token) * 3 // 4
    mistyped = token[:middle] + ("2" if token[middle] == "3" else "3") + token[middle + 1 :]
    for wrong in ("nonsense", token[:middle], mistyped):
        assert "token" in host.refused("join", wrong, "--name", "far")
    assert "far" not in cluster.nodes()


def test_an_expired_token_gets_nothing(cluster, host):
    token = token_of(cluster, "--for", "1s")
    issued = time.time()
    wait_until(lambda: time.time() > issued + 2)
    assert "expired" in host.refused("join", token, "--name", "far")
    assert "far" not in cluster.nodes()


def test_a_token_cannot_take_over_a_node(cluster, host):
    job = cluster.start(cluster.gate(), "--include", "n1")
    assert "n1" in host.refused("join", token_of(cluster), "--name", "n1")
    assert cluster.job(job["id"])["state"] == "running"


def test_a_removed_node_cannot_come_back_with_its_key(cluster, host):
    host.allot("join", token_of(cluster), "--name", "far")
    host.kill(host.worker_pid("far"))
    cluster.allot("nodes", "remove", "far")
    host.refused("join", "--name", "far")
    assert "far" not in cluster.nodes()


def test_tokens_are_listed_and_revoked_one_by_one(cluster, host):
    cluster.allot("token", "revoke", "--all")
    brief, lasting = token_of(cluster), token_of(cluster, "--for", "2h")
    first, second = cluster.listing("token", "list")
    assert "no token" in cluster.refused("token", "revoke", second["id"], "nonsense")
    cluster.allot("token", "revoke", first["id"])

    assert cluster.listing("token", "list") == [second]
    assert "revoked" in host.refused("join", brief, "--name", "far")
    host.allot("join", lasting, "--name", "far")


def test_the_port_closes_for_good_once_no_node_needs_it(cluster, host):
    host.allot("join", token_of(cluster), "--name", "far")
    assert "still needed by far" in cluster.refused("token", "close")
    cluster.allot("nodes", "remove", "far")
    token_of(cluster)
    cluster.allot("token", "close")
    wait_until(lambda: not listening_ports(cluster.master_pid()), "the port to close")

    cluster.kill(cluster.master_pid())
    cluster.up()
    assert listening_ports(cluster.master_pid()) == []
    assert all(token["local"] for token in cluster.listing("token", "list"))
    assert "closed" in cluster.allot("token", "list").stderr


def test_a_restore_brings_no_revoked_token_back(cluster):
    token_of(cluster)
    cluster.allot("backup", "copy")
    cluster.allot("token", "revoke", "--all")
    cluster.allot("down")
    cluster.allot("restore", "copy")
    cluster.up()
    assert all(token["local"] for token in cluster.listing("token", "list"))


def test_nor_the_key_of_a_removed_node_or_a_closed_port(cluster, host):
    host.allot("join", token_of(cluster), "--name", "far")
    (port,) = listening_ports(cluster.master_pid())
    cluster.allot("backup", "copy")
    cluster.allot("nodes", "remove", "far")
    cluster.allot("token", "close")
    host.allot("down")
    cluster.allot("down")
    cluster.allot("restore", "copy")
    cluster.up()
    assert listening_ports(cluster.master_pid()) == []

    cluster.allot("token", "--listen", f"127.0.0.1:{port}")
    assert host.run("allot-worker", "--name", "far", check=False).returncode == 77
    assert cluster.nodes()["far"]["state"] == "down"


def test_noise_on_the_port_harms_nothing(cluster, host):
    token = token_of(cluster)
    (port,) = listening_ports(cluster.master_pid())
    for noise in (b"GET / HTTP/1.0\r\n\r\n", b"\xff" * 4096):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(noise)
    host.allot("join", token, "--name", "far")
    cluster.wait_for_node("far", "idle")

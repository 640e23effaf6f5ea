"""Workers that the master turns away: one whose node was removed, and one of another protocol version."""

import base64
import hashlib
import struct

import pytest
import zmq
from zmq.utils import z85

from harness import PATIENCE, ROOT, is_alive, wait_until

TOKEN_PREFIX = "allot1_"


@pytest.fixture
def token(cluster):
    return cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip()


def test_removing_a_live_node_requeues_its_job_and_revokes_its_key(cluster, start_cluster, token):
    far = start_cluster(up=False)
    far.allot("join", "--name", "far", token)
    worker = far.worker_pid("far")
    cluster.allot("drain", "n1", "n2")
    job = cluster.start(cluster.gate())["id"]

    cluster.allot("nodes", "remove", "far")
    assert cluster.job(job)["state"] == "pending"
    wait_until(lambda: not is_alive(worker), "the worker to give up")
    assert "does not know this node's key" in far.logs()
    far.refused("nodes")

    cluster.kill(cluster.master_pid())
    cluster.up()
    assert "does not know the key of far" in far.refused("join", "--name", "far")
    assert "far" not in cluster.nodes()

    key = (far.directory / "workers/far/membership").read_bytes()
    assert "revoked" in far.refused("join", "--name", "far", token)
    far.allot("join", "--name", "far", cluster.allot("token").stdout.strip())
    assert (far.directory / "workers/far/membership").read_bytes() != key
    assert cluster.wait_for(job, "running")["nodes"] == ["far"]


def test_a_worker_whose_key_is_revoked_exits_with_the_status_that_systemd_does_not_restart(
    cluster, start_cluster, token
):
    far = start_cluster(up=False)
    connected = far.spawn("allot-worker", "--name", "far", "--join", token)
    wait_until(lambda: cluster.nodes().get("far", {}).get("state") == "idle", "far to join")
    cluster.allot("nodes", "remove", "far")
    complaint = connected.communicate(timeout=PATIENCE)[1]
    restarted = far.run("allot-worker", "--name", "far", check=False)

    assert (connected.returncode, restarted.returncode) == (77, 77)
    assert "allot join TOKEN" in complaint
    assert "allot join TOKEN" in restarted.stderr
    assert "\nRestartPreventExitStatus=77\n" in (ROOT / "systemd/allot-worker.service.in").read_text()


def test_a_worker_on_the_masters_host_needs_no_token(cluster):
    cluster.allot("join", "--name", "near")
    cluster.wait_for_node("near", "idle")


def test_a_worker_of_another_protocol_version_is_told_so(cluster, start_cluster, token):
    """Between a real worker and the real master stands a relay that changes the version in what the worker says."""
    fields = base64.urlsafe_b64decode(token.removeprefix(TOKEN_PREFIX) + "==")[:-4]
    master_key, secret, expiry, endpoint = fields[:32], z85.encode(fields[32:64]), fields[64:72], fields[72:]
    with zmq.Context() as context, context.socket(zmq.ROUTER) as front, context.socket(zmq.DEALER) as back:
        front.linger = back.linger = 0
        front.rcvtimeo = back.rcvtimeo = int(PATIENCE * 1000)
        relay_key, front.curve_secretkey = zmq.curve_keypair()
        front.curve_server = True
        front.bind("tcp://127.0.0.1:0")
        back.curve_serverkey, back.curve_publickey, back.curve_secretkey = master_key, zmq.curve_public(secret), secret
        back.connect(endpoint.decode())

        fields = z85.decode(relay_key) + z85.decode(secret) + expiry + front.last_endpoint
        checked = fields + hashlib.blake2b(fields, digest_size=32).digest()[:4]
        far = start_cluster(up=False)
        joining = far.spawn(
            "allot", "join", "--name", "far", TOKEN_PREFIX + base64.urlsafe_b64encode(checked).decode().rstrip("=")
        )

        address, frame = front.recv_multipart()
        # A message begins with its table of segments, the root's pointer, and the version.
        (ours,) = struct.unpack_from("<I", frame, 16)
        back.send(frame[:16] + struct.pack("<I", ours + 1) + frame[20:])
        front.send_multipart([address, back.recv()])
        complaint = joining.communicate(timeout=PATIENCE)[1]

    told = f"this worker speaks protocol {ours + 1}, and the master speaks {ours}"
    assert joining.returncode == 1
    assert f"{told}; install the same version" in complaint
    wait_until(lambda: told in cluster.logs(), "the master to log it")
    assert "far" not in cluster.nodes()

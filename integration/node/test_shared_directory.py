"""Several hosts may share the cluster's directory, as they share a home."""

import os

import pytest


def test_down_stops_the_daemons_of_its_own_host_only(start_cluster):
    if os.geteuid() != 0:
        pytest.skip("taking another host name needs root")
    cluster = start_cluster('[[nodes]]\nnames = "n1"\nhardware = { cpus = 2 }\n')
    if cluster.run("unshare", "--uts", "true", check=False).returncode != 0:
        pytest.skip("this host allows no UTS namespace")

    def on_other_host(line):
        return cluster.run("unshare", "--uts", "sh", "-c", f"hostname other && {line}")

    token = cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip()
    on_other_host(f"allot join {token}")
    try:
        gate = cluster.gate()
        job = cluster.start(gate, "--on", "name==other")["id"]
        cluster.allot("down")
        cluster.up()
        gate.open()
        assert cluster.wait_for(job, "completed")["attempt"] == 1
    finally:
        on_other_host("allot down")
    cluster.wait_for_node("other", "down")
    assert cluster.nodes()["n1"]["state"] == "idle"

"""A master on a host whose account database fails and whose directory is on NFS, by way of bad_host.c."""

import socket
from pathlib import Path

import pytest

from harness import PATIENCE, SMALL_SITE, is_alive, wait_until


@pytest.fixture
def cluster(start_cluster):
    cluster = start_cluster(up=False)
    library = cluster.work / "bad_host.so"
    cluster.run("cc", "-shared", "-fPIC", Path(__file__).with_name("bad_host.c"), "-o", library)
    cluster.env |= {
        "LD_PRELOAD": str(library),
        "BAD_HOST": str(cluster.work),
        "ASAN_OPTIONS": cluster.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    cluster.up(SMALL_SITE)
    return cluster


def test_a_lookup_that_hangs_holds_up_only_its_own_user(cluster, amy, bob):
    job = cluster.submit("--hold", "--", "true", user=bob)
    hang = cluster.write("hang", "")
    waiting = cluster.spawn("allot", "submit", "--hold", "--", "true", user=amy)
    wait_until(lambda: "a lookup hangs" in cluster.logs(), "the lookup")
    cluster.allot("cancel", job, user=bob)
    assert [record["state"] for record in cluster.jobs()] == ["cancelled"]

    hang.unlink()
    assert cluster.job(waiting.communicate(timeout=PATIENCE)[0].strip())["user"] == "amy"


def test_a_master_stops_although_a_lookup_hangs(cluster, amy):
    cluster.write("hang", "")
    cluster.spawn("allot", "status", user=amy)
    wait_until(lambda: "a lookup hangs" in cluster.logs(), "the lookup")
    cluster.allot("down")
    assert " stopped\n" in (cluster.directory / "master.log").read_text()


def test_a_failed_lookup_refuses_a_stranger(cluster, amy):
    cluster.write("fail", "")
    assert "cannot tell who you are" in cluster.refused("submit", "--", "true", user=amy)
    assert cluster.jobs() == []


@pytest.mark.parametrize("outage", ["fail", "forget"])
def test_an_outage_changes_nobodys_name(cluster, amy, outage):
    cluster.submit("--hold", "--", "true", user=amy)
    cluster.write(outage, "")
    cluster.kill(cluster.master_pid())
    cluster.up()
    assert cluster.job(cluster.submit("--hold", "--", "true", user=amy))["user"] == "amy"


def test_on_nfs_another_hosts_master_keeps_this_host_out_without_any_lock(cluster):
    claim = cluster.directory / "state/running-on"
    assert claim.read_text().strip() == socket.gethostname().partition(".")[0]
    cluster.allot("backup", "copy")
    cluster.allot("down")
    assert not claim.exists()

    claim.write_text("login2\n")
    for command in (("up",), ("down",), ("restore", "copy")):
        assert "was started on login2" in cluster.refused(*command)
    assert "was started on login2" in cluster.run("allot-master", check=False).stderr
    claim.unlink()
    cluster.up()


def test_on_nfs_a_master_stops_when_another_host_has_taken_over(cluster):
    claim, master = cluster.directory / "state/running-on", cluster.master_pid()
    claim.write_text("login2\n")
    wait_until(lambda: not is_alive(master), "the master to stop")
    assert "a master on login2 has taken over" in cluster.logs()
    claim.unlink()

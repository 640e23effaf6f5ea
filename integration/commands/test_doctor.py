"""`allot doctor` on one host. integration/docker has what takes several."""

import os
import re
import shutil
import signal

import pytest

from harness import SMALL_SITE, wait_until
from harness.disks import disk_filled, small_disk
from harness.doctor import doctor

CHECKS = ["master", "nodes", "gpus", "versions", "clocks", "users", "directory", "cgroups", "disks"]


def test_a_sound_cluster_passes_every_check(start_cluster):
    cluster = start_cluster()
    seen = doctor(cluster)
    assert seen.problems == []
    assert list(dict.fromkeys(finding["check"] for finding in seen.findings)) == CHECKS
    assert re.search(r"^ok +nodes +2 nodes up$", cluster.allot("doctor").stdout, re.MULTILINE)
    assert "cannot enter" in cluster.refused("doctor", "nowhere")
    assert [path.name for path in cluster.work.iterdir()] == ["site.toml"]


def test_with_no_master_it_says_how_to_start_one(start_cluster):
    cluster = start_cluster(up=False)
    assert "allot up" in doctor(cluster).only("master")["fix"]
    cluster.up(SMALL_SITE)
    cluster.kill(cluster.master_pid())
    assert "master.log" in doctor(cluster).only("master")["fix"]


def test_nodes_that_are_down_drained_or_absent_are_named(start_cluster):
    cluster = start_cluster(SMALL_SITE + '[[nodes]]\nnames = "n3"\n')
    cluster.allot("drain", "n1", "--reason", "bad\x1b[2Jfan")
    cluster.kill(cluster.worker_pid("n2"))
    cluster.wait_for_node("n2", "down")
    assert [(finding["status"], finding["hosts"]) for finding in doctor(cluster).about("nodes")] == [
        ("warning", ["n1"]),
        ("problem", ["n2"]),
        ("warning", ["n3"]),
    ]
    assert "\x1b" not in cluster.allot("doctor", check=False).stdout


def test_daemons_that_hang_do_not_hang_it(start_cluster):
    deaf_node, deaf_master = start_cluster(), start_cluster()
    os.kill(deaf_node.worker_pid("n2"), signal.SIGSTOP)
    os.kill(deaf_master.master_pid(), signal.SIGSTOP)
    waiting = deaf_master.spawn("allot", "doctor")
    assert doctor(deaf_node).problems == [("nodes", ["n2"], "connected, but does not answer")]
    assert "the master has not answered" in waiting.communicate()[0]
    assert waiting.returncode == 1


def test_an_interrupt_leaves_no_marker(start_cluster):
    cluster = start_cluster()
    os.kill(cluster.worker_pid("n2"), signal.SIGSTOP)
    waiting = cluster.spawn("allot", "doctor")
    (marker,) = wait_until(lambda: list(cluster.work.glob(".allot-doctor-*")), "the marker")
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait() == 1
    assert not marker.exists()


def test_disks_that_are_nearly_or_quite_full_are_found(start_cluster):
    cluster = start_cluster(up=False)
    with small_disk(cluster.directory, 100):
        cluster.up(SMALL_SITE)
        assert {finding["status"] for finding in doctor(cluster).about("disks")} == {"warning"}
        with disk_filled(cluster.directory):
            assert [message for _, _, message in doctor(cluster).problems] == [
                "the master's disk is full, so new jobs are refused",
                "the worker's directory has under 16M free",
            ]
        cluster.stop()


@pytest.mark.skipif(not shutil.which("faketime"), reason="needs the package faketime")
def test_a_clock_that_is_wrong_is_found(start_cluster):
    cluster = start_cluster()
    cluster.kill(cluster.worker_pid("n2"))
    cluster.wait_for_node("n2", "down")
    # A sanitizer's allocator must not read the clock, since faketime allocates to answer.
    no_clock = "allocator_release_to_os_interval_ms=-1"
    slow = {
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "ASAN_OPTIONS": f"verify_asan_link_order=0:{no_clock}",
        "TSAN_OPTIONS": no_clock,
    }
    cluster.spawn("faketime", "-f", "-630", "allot-worker", "--name", "n2", "--pretend", env=slow)
    cluster.wait_for_node("n2", "idle")
    ((check, hosts, message),) = doctor(cluster).problems
    assert (check, hosts) == ("clocks", ["n2"])
    assert re.fullmatch(r"the clock is 10m\d+s behind the master's", message)

"""What `allot doctor` finds only where hosts are really apart. integration/commands has the rest."""

import pytest

from docker import faults
from docker.layout import Wishes
from harness import SMALL_SITE, wait_until
from harness.containers import DockerCluster
from harness.doctor import doctor


@pytest.fixture(scope="module")
def lab():
    cluster = DockerCluster(SMALL_SITE, Wishes())
    yield cluster
    cluster.close()


def test_a_sound_cluster_has_no_problem_and_keeps_no_marker(lab, amy):
    seen = doctor(lab, user=amy, cwd="/home/amy")
    assert seen.problems == []
    assert seen.only("directory")["message"] == "/home/amy is shared with the nodes"
    assert seen.only("users")["message"] == "amy has the same uid everywhere"
    assert seen.only("cgroups")["hosts"] == ["n1", "n2"]
    assert "doctor" not in lab.run("ls", "-A", "/home/amy", user=amy).stdout


def test_a_directory_that_is_not_shared_is_missing_separate_or_closed(lab, amy):
    lab.run("mkdir", "/var/tmp/data", user=amy)
    assert doctor(lab, "/var/tmp/data", user=amy).problems == [
        ("directory", ["n1", "n2"], "/var/tmp/data does not exist, so jobs from it fail")
    ]
    lab.on("node-n1", "mkdir -m 755 /var/tmp/data")
    lab.on("node-n2", "mkdir -m 700 /var/tmp/data")
    assert doctor(lab, "/var/tmp/data", user=amy).problems == [
        ("directory", ["n1"], "/var/tmp/data is not the same directory as on login"),
        ("directory", ["n2"], "you may not enter /var/tmp/data, so jobs from it fail"),
    ]


def test_root_on_the_login_node_cannot_look_around_on_the_others(lab):
    assert "/root was not checked" in lab.on("login", "allot doctor /root")


def test_another_uid_is_found_and_the_fix_mends_it(lab, amy, bob):
    lab.on("node-n2", "usermod --uid 3000 bob; userdel karen")
    assert doctor(lab, user=amy).problems == []
    assert doctor(lab, user=bob).problems == [("users", ["n2"], "bob is uid 3000, but 2002 on login")]

    of_everyone = doctor(lab, admin=True).about("users")
    assert [(finding["status"], finding["hosts"]) for finding in of_everyone] == [
        ("problem", ["n2"]),
        ("warning", ["n2"]),
    ]
    for finding in of_everyone:
        lab.on("node-n2", finding["fix"].split("`")[1])
    assert doctor(lab, admin=True).only("users")["message"] == "4 accounts have the same uid everywhere"


def test_a_login_node_that_has_lost_the_master_says_so(lab):
    with faults.host_killed(lab, "master"):
        lab.docker("restart", service="login")
        wait_until(lambda: "cannot reach the master" in doctor(lab).only("master")["message"], "the worker to start")
    lab.await_nodes()
    assert doctor(lab).problems == []

"""The same promises without cgroups, on this host, and with them, in a virtual machine that boots once."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from harness import FINAL_STATES, PATIENCE, wait_until
from harness.package import built_package
from harness.virtual_machine import booted_machine

SITE = """
kill_grace = "500ms"
[[nodes]]
names = "n1"
hardware = { cpus = 4, memory = "500M" }
"""
UNIT = "/sys/fs/cgroup/system.slice/lab.service"


def hold(megabytes):
    """A command that fills so much memory, and keeps it."""
    return f"head -c {megabytes}M /dev/zero | tail | sleep 1000"


@dataclass
class Node:
    """A cluster of one node, through a shell on its host."""

    shell: Callable[[str], str]
    confinement: str

    def submit(self, script, options=""):
        return self.shell(f"allot submit {options} -- bash -c {shlex.quote(script)}").strip()

    def job(self, job):
        return json.loads(self.shell(f"allot status --json {job}"))[0]

    def wait(self, condition, what):
        return wait_until(condition, what, 3 * PATIENCE)

    def ended(self, job):
        return self.wait(lambda: (record := self.job(job))["state"] in FINAL_STATES and record, f"job {job} to end")

    def text(self, name):
        return self.wait(lambda: self.shell(f"cat {name} 2>/dev/null || true").strip(), name)

    def cancel(self, job):
        self.shell(f"allot cancel {job}")
        self.wait(lambda: json.loads(self.shell("allot nodes --json"))[0]["state"] == "idle", "the node to be idle")

    def is_alive(self, pid):
        return self.shell(f"ps -o stat= -p {pid} || true").strip()[:1] not in ("", "Z")


@pytest.fixture(scope="module")
def machine():
    with booted_machine() as booted:
        booted.upload(built_package(), "/root")
        booted.run("dpkg --install /root/allot_*.deb")
        yield booted


def cluster_in(machine, name, site, unit_options=""):
    """Brought up in a delegated unit, as the manual says."""
    prefix = f"mkdir -p /srv/{name}; cd /srv/{name}; export ALLOT_DIR=$PWD/cluster\n"
    machine.run(f"""{prefix}printf %s {shlex.quote(site)} >site.toml
        systemd-run --unit {name} -p Delegate=yes -p Type=oneshot -p RemainAfterExit=yes -p OOMPolicy=continue \\
            {unit_options} --same-dir -E ALLOT_DIR allot up --config site.toml ||
            {{ journalctl -u {name} | tail; false; }}""")
    return Node(lambda script: machine.run(prefix + script), "cgroup")


@pytest.fixture(scope="module")
def with_cgroups(machine):
    return cluster_in(machine, "lab", SITE)


@pytest.fixture(scope="module")
def without_cgroups(start_shared_cluster):
    cluster = start_shared_cluster(SITE)
    if cluster.nodes()["n1"]["confinement"] != "process":
        pytest.skip("these tests are themselves in a delegated cgroup")
    return Node(lambda script: cluster.shell(script).stdout, "process")


@pytest.fixture(params=["without_cgroups", pytest.param("with_cgroups", marks=pytest.mark.slow)])
def node(request):
    return request.getfixturevalue(request.param)


def test_the_listing_says_how_jobs_are_confined(node):
    assert json.loads(node.shell("allot nodes --json"))[0]["confinement"] == node.confinement


def test_a_daemon_that_ignores_sigterm_is_gone_after_cancel(node):
    daemon = "trap '' TERM; echo $$ >daemon.pid; while :; do sleep 1; done"
    job = node.submit(f"(env -i setsid bash -c {shlex.quote(daemon)} &); sleep 1000")
    pid = node.text("daemon.pid")
    assert node.is_alive(pid)
    node.cancel(job)
    assert not node.is_alive(pid)


def test_a_job_over_its_memory_ends_with_that_reason_while_its_neighbour_finishes(node):
    neighbour = node.submit("until [ -e finish ]; do sleep 0.2; done", "--memory 50M")
    record = node.ended(node.submit(hold(150), "--memory 60M"))
    assert record["state"] == "failed"
    assert "out of memory: its limit is 60M" in record["reason"]
    assert record["peak_memory_mb"] >= 60
    node.shell("touch finish")
    assert node.ended(neighbour)["state"] == "completed"


def test_memory_that_processes_share_counts_once(node):
    script = "printf -v big %20000000s; for n in {1..10}; do (sleep 2; :) & done; wait"
    assert node.ended(node.submit(script, "--memory 150M"))["state"] == "completed"


def test_a_job_that_reserved_no_memory_goes_first_when_it_runs_out(node):
    reserved = node.submit(hold(330), "--memory 400M")
    node.wait(lambda: node.job(reserved)["peak_memory_mb"] >= 330, "its memory to show while it runs")
    words = "it has no limit" if node.confinement == "cgroup" else "it reserved none"
    assert f"out of memory: {words}" in node.ended(node.submit(hold(250)))["reason"]
    assert node.job(reserved)["state"] == "running"
    node.cancel(reserved)


def test_the_cpu_time_of_every_process_counts(node):
    half_a_second = "until read -a stat </proc/$$/stat; ((stat[13] + stat[14] >= 50)); do :; done"
    record = node.ended(node.submit(f"(setsid bash -c '{half_a_second}' &) | cat"))
    assert 0.5 <= record["cpu_time_s"] < 5


@pytest.mark.slow
def test_a_killed_supervisor_leaves_no_process_and_jobs_leave_no_cgroup(with_cgroups):
    node = with_cgroups
    job = node.submit(
        "(env -i setsid sleep 1000 & echo $! >hidden); echo $PPID >supervisor; sleep 1000", "--no-requeue"
    )
    node.shell(f"kill -9 {node.text('supervisor')}")
    node.ended(job)
    assert not node.is_alive(node.text("hidden"))
    node.shell("allot submit --array 1-100 --output /dev/null --wait -- true")
    assert node.shell(f"find {UNIT}/node-n1 -mindepth 1 -type d") == ""


@pytest.mark.slow
def test_a_real_node_stays_in_its_units_memory_and_a_job_in_its_cpuset(machine):
    node = cluster_in(machine, "real", "", "-p MemoryMax=800M")
    assert json.loads(node.shell("allot nodes --json"))[0]["memory_mb"] == 600
    job = node.submit("taskset -c 0,1 nproc; cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max")
    assert node.ended(job)["state"] == "completed"
    assert node.shell(f"allot logs {job}").split() == ["1", "5120"]

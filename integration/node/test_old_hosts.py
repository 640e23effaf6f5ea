"""Rocky 8 and its like: a kernel without pidfd, and cgroup v1."""

import sys
from pathlib import Path

import pytest

from harness import is_alive, require_root, wait_until
from node.support import ONE_NODE, await_pid, supervisors


@pytest.fixture
def old(start_cluster):
    """A cluster that is not up yet, and the program that takes the later system calls away."""
    cluster = start_cluster(up=False)
    wrapper = cluster.root / "old_kernel"
    cluster.run("cc", "-o", wrapper, Path(__file__).with_name("old_kernel.c"))
    probe = cluster.run(wrapper, sys.executable, "-c", "import os; os.pidfd_open(os.getpid())", check=False)
    assert "Function not implemented" in probe.stderr
    return cluster, wrapper


def test_without_pidfd_jobs_hooks_and_steps_run_and_inherit_no_descriptor(old, amy):
    cluster, wrapper = old
    hooks = f'[hooks]\nprolog = "true"\nhealth = "test ! -e {cluster.work}/sick"\nhealth_interval = "1s"\n'
    cluster.run(wrapper, "allot", "up", "--config", cluster.site_file(hooks + ONE_NODE))
    job = cluster.submit_shell("id -un; ls /proc/self/fd; allot run -n2 echo task", "-n2", user=amy)
    assert cluster.output(job).split() == [amy.name, "0", "1", "2", "3", "task", "task"]
    assert cluster.allot("submit", "--dry-run", "--", "true").stdout

    cluster.write("sick", "")
    cluster.wait_for_node("n1", "drained")
    daemons = cluster.master_pid(), cluster.worker_pid("n1")
    cluster.run(wrapper, "allot", "down")
    assert not any(map(is_alive, daemons))


def test_without_pidfd_a_dead_supervisor_is_cleared_up_after(old):
    cluster, wrapper = old
    cluster.run(wrapper, "allot", "up", "--config", cluster.site_file(ONE_NODE))
    job = cluster.submit_shell(f"[ $ALLOT_ATTEMPT = 2 ] || {{ echo $$ >pid; {cluster.gate().wait}; }}")
    script = await_pid(cluster.work / "pid")
    for supervisor in supervisors(cluster):
        cluster.kill(supervisor)
    assert cluster.wait_for(job, "completed")["attempt"] == 2
    assert not is_alive(script)


def test_the_units_worker_runs_jobs_under_cgroup_v1(start_cluster):
    require_root("for a mount namespace")
    cluster = start_cluster(up=False)
    cluster.allot("up", "--master-only")
    as_v1 = "mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/{systemd,memory}"
    worker = "allot-worker --name old --cgroup /sys/fs/cgroup/system.slice/allot-jobs.service"
    cluster.spawn("unshare", "--mount", "bash", "-c", f"{as_v1} && exec {worker}")
    wait_until(lambda: "old" in cluster.nodes(), "the node to join")
    assert cluster.output(cluster.submit("--", "echo", "ran")) == "ran\n"
    assert cluster.nodes()["old"]["confinement"] == "process"

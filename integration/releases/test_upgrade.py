"""A release's own daemons and supervisors run jobs, and are replaced one by one, as a package would replace them."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, SMALL_SITE, Cluster, is_alive, wait_until
from harness.tiers import long
from releases import RELEASES

pytestmark = long


@pytest.fixture(scope="module", params=RELEASES)
def released(request):
    return Path(subprocess.check_output([ROOT / "scripts/build-release", request.param], text=True).strip())


def install(programs, cluster):
    """Each file is replaced and not rewritten, so that what is running keeps its own."""
    for program in programs.iterdir():
        new = cluster.programs / "new"
        shutil.copy(program, new)
        new.chmod(0o755)
        new.replace(cluster.programs / program.name)


@pytest.fixture
def old(released):
    with tempfile.TemporaryDirectory(prefix="allot-programs-", dir="/tmp") as prefix:
        cluster = Cluster(Path(prefix, "bin"))
        try:
            cluster.programs.mkdir()
            install(released, cluster)
            cluster.up(SMALL_SITE)
            yield cluster
        finally:
            cluster.close()


def is_replaced(pid):
    return str(Path(f"/proc/{pid}/exe").readlink()).endswith(" (deleted)")


def restart(cluster, daemon):
    def current():
        return cluster.master_pid() if daemon == "master" else cluster.worker_pid(daemon)

    pid = current()
    assert is_replaced(pid)
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not is_alive(pid), f"the old {daemon} to end")
    cluster.up()
    assert not is_replaced(current())
    for node in ("n1", "n2"):
        cluster.wait_for_node(node, "idle", "mixed", "full")


def written(path):
    return wait_until(lambda: path.exists() and path.read_text().strip(), f"{path.name} to be written")


@pytest.mark.parametrize("order", [("master", "n1", "n2"), ("n1", "master", "n2")], ids="-".join)
def test_an_upgrade_ends_no_running_job(old, programs, order):
    gate = old.gate()

    def start(name, *options, then="true"):
        job = old.submit_shell(f"echo $PPID >>{name}.started; {gate.wait}; {then}", *options)
        return job, int(written(old.work / f"{name}.started"))

    wide, _ = start("wide", "--nodes", "2", then="allot run --tasks 2 -- echo step")
    failing, supervisor = start("failing", "--include", "n1", then="exit 7")
    cancelled, _ = start("cancelled", "--include", "n2")
    shortened, _ = start("shortened", "--time", "1h", "--include", "n1")
    dependent = old.submit_shell("echo after", "--after", wide)

    install(programs, old)
    for daemon in order:
        restart(old, daemon)
        assert (
            old.output(old.submit("--nodes", "2", "--", "allot", "run", "--tasks", "2", "--", "echo", "new"))
            == "new\nnew\n"
        )
        assert {job["state"] for job in old.jobs(wide, failing, cancelled, shortened)} == {"running"}

    assert is_replaced(supervisor)
    old.allot("cancel", cancelled)
    old.wait_for(cancelled, "cancelled")
    old.allot("edit", shortened, "--time", "1s")
    assert "time limit" in old.wait_for(shortened, "failed")["reason"]
    gate.open()
    assert old.output(wide) == "step\nstep\n"
    assert old.wait_for(failing, "failed")["exit_code"] == 7
    assert old.output(dependent) == "after\n"
    assert {job["attempt"] for job in old.jobs()} == {1}
    assert [len(file.read_text().split()) for file in old.work.glob("*.started")] == [1] * 4


def test_a_supervisor_of_the_release_gets_no_further_job(old, programs):
    gate = old.gate()
    whole_node = ("--cpus", "4", "--include", "n1")
    first = old.submit_shell(f"echo $PPID >first; {gate.wait}", *whole_node)
    supervisor = written(old.work / "first")
    second = old.submit_shell("echo $PPID", *whole_node)
    install(programs, old)
    restart(old, "n1")
    gate.open()
    old.wait_for(first, "completed")
    assert old.output(second).strip() != supervisor
    wait_until(lambda: not is_alive(int(supervisor)), "the old supervisor to leave")


@pytest.mark.parametrize("released", ["0.1.0"], indirect=True)
def test_an_old_master_runs_nothing_outside_its_container_or_without_its_files(old, programs):
    job = old.start(old.gate())["id"]
    install(programs, old)
    old.write("input", "")
    for options in (["--container", "docker://debian"], ["--send", "input"]):
        assert "the master does not support" in old.refused("submit", *options, "--", "true")
    step = old.refused("run", "--container", "docker://debian", "--", "true", env={"ALLOT_TASK_NUMBER": str(job)})
    assert "the master does not support" in step
    assert len(old.jobs()) == 1

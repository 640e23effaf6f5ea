"""A daemon is alive while it holds its lock, whatever has become of its pid file, socket and standard streams."""

import os
import signal

import pytest

from harness import SMALL_SITE, is_alive, wait_until


def test_without_its_pid_file_a_master_still_keeps_the_store_to_itself(cluster):
    master = cluster.master_pid()
    cluster.allot("backup", "copy")
    os.kill(master, signal.SIGSTOP)  # so that it cannot mend the file
    try:
        (cluster.directory / "master.pid").unlink()
        assert f"(pid {master})" in cluster.refused("restore", "copy")
        for options in ((), ("--salvage",)):
            assert f"(pid {master})" in cluster.run("allot-master", *options, check=False).stderr

        (cluster.directory / "state/owner").unlink()
        assert "cannot lock the store" in cluster.refused("restore", "copy")
    finally:
        os.kill(master, signal.SIGCONT)
    pid_file = cluster.directory / "master.pid"
    wait_until(lambda: pid_file.exists() and pid_file.read_text().strip() == str(master), "the master to mend it")
    assert "already up" in cluster.up().stdout
    assert cluster.master_pid() == master


@pytest.mark.parametrize("name", ["master.pid", "master.sock", "master.host", "state/workers.sock", "workers/n1.pid"])
def test_a_missing_file_is_made_again(cluster, name):
    daemons = cluster.master_pid(), cluster.worker_pid("n1")
    (cluster.directory / name).unlink()
    assert "already up" in cluster.up().stdout
    wait_until((cluster.directory / name).exists, name)
    cluster.kill(cluster.worker_pid("n2"))
    cluster.up()
    cluster.allot("submit", "--wait", "--include", "n2", "--", "true")
    assert (cluster.master_pid(), cluster.worker_pid("n1")) == daemons


def test_a_supervisor_without_a_worker_makes_its_socket_again(cluster):
    gate = cluster.gate()
    job = cluster.submit_shell(f"touch began; {gate.wait}", "--include", "n1")
    wait_until((cluster.work / "began").exists, "the job to have its supervisor")
    cluster.kill(cluster.worker_pid("n1"))
    sockets = cluster.directory / "workers/n1/supervisors"
    for socket in list(sockets.iterdir()):
        socket.unlink(missing_ok=True)
    wait_until(lambda: any(sockets.iterdir()), "the socket")
    cluster.up()
    gate.open()
    assert cluster.wait_for(job, "completed")["attempt"] == 1


def test_down_stops_daemons_that_have_no_pid_file(cluster):
    daemons = cluster.master_pid(), cluster.worker_pid("n1")
    cluster.shell('rm "$ALLOT_DIR"/{master,workers/n1}.pid && allot down')
    assert not any(map(is_alive, daemons))


def test_a_master_whose_store_is_gone_takes_no_more_jobs(cluster):
    master = cluster.master_pid()
    (cluster.directory / "state").rename(cluster.directory / "elsewhere")
    wait_until(lambda: not is_alive(master), "the master to stop")
    assert "has been removed or replaced" in cluster.logs()


@pytest.mark.parametrize("closed", ["<&- >&-", "<&- >&- 2>&-"])
def test_commands_work_with_closed_standard_streams(start_cluster, closed):
    cluster = start_cluster(up=False)
    for command in (f"up --config {cluster.site_file(SMALL_SITE)}", "submit --wait -- true", "status --all"):
        cluster.shell(f"allot {command} {closed}")
    assert [job["state"] for job in cluster.jobs()] == ["completed"]
    cluster.shell(f"allot down {closed}")


def test_a_master_with_closed_standard_streams_logs_into_none_of_its_files(start_cluster):
    cluster = start_cluster(up=False)
    master = cluster.spawn("bash", "-c", "exec allot-master <&- >&- 2>&-")
    wait_until((cluster.directory / "master.host").exists, "the master")
    assert [os.readlink(f"/proc/{master.pid}/fd/{fd}") for fd in range(3)] == ["/dev/null"] * 3

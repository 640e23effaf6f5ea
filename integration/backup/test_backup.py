"""`allot backup` of a live master, and `allot restore`."""

import os
import signal
import stat
from pathlib import Path

import pytest

from harness import SMALL_SITE, Cluster, StartCluster, User, is_alive, require_root, wait_until


def backup_of(cluster: Cluster, name: str = "saved") -> Path:
    cluster.allot("backup", name)
    return cluster.work / name


def files_under(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stop_master(cluster: Cluster) -> None:
    cluster.kill(cluster.master_pid())


def fill(cluster: Cluster, jobs: int) -> None:
    """Each job is 2 MB that no other shares."""
    for _ in range(jobs):
        cluster.submit("--hold", cluster.write("large.sh", f"#!/bin/sh\n#{os.urandom(1 << 20).hex()}\n"))


def test_a_fresh_host_gets_the_queue_the_history_and_the_site(cluster: Cluster, start_cluster: StartCluster) -> None:
    done = cluster.submit_shell("exit 3")
    cluster.wait_for(done, "failed")
    waiting = cluster.submit_shell("echo $SECRET", "--hold", env={"SECRET": "kept"})
    saved = backup_of(cluster)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    cluster.allot("down")

    fresh = start_cluster(up=False)
    assert "1 active job" in fresh.allot("restore", saved).stdout
    fresh.allot("up")
    assert fresh.allot("config", "show").stdout.strip() == SMALL_SITE.strip()
    assert fresh.job(done)["exit_code"] == 3
    fresh.allot("release", waiting)
    assert fresh.output(waiting) == "kept\n"


def test_no_id_or_event_position_is_given_twice(cluster: Cluster, start_cluster: StartCluster) -> None:
    saved = backup_of(cluster)
    in_backup = {event["position"] for event in cluster.listing("events")}
    ids: list[int] = []
    positions: list[int] = []

    def live_on(host: Cluster) -> None:
        first = int(host.submit("--hold", "--array", "1-100", "--", "true"))
        ids.extend(range(first, first + 100))
        positions.extend({event["position"] for event in host.listing("events")} - in_backup)
        host.allot("down")

    live_on(cluster)
    for host in [cluster, cluster, start_cluster(up=False), start_cluster(up=False)]:
        host.allot("restore", saved)
        host.allot("up")
        live_on(host)
    assert len(set(ids)) == len(ids)
    assert len(set(positions)) == len(positions)


def test_ids_go_on_past_those_of_the_store_that_is_replaced(cluster: Cluster) -> None:
    saved = backup_of(cluster)
    last = max(int(cluster.submit("--hold", "--array", "1-10000000", "--", "true")) for _ in range(20))
    cluster.allot("down")
    cluster.allot("restore", saved)
    cluster.allot("up")
    assert int(cluster.submit("--", "true")) >= last + 10_000_000


def test_a_running_master_is_refused_and_a_stopped_ones_store_is_kept(cluster: Cluster) -> None:
    saved = backup_of(cluster)
    later = cluster.submit("--hold", "--", "true")
    assert "is already running" in cluster.refused("restore", saved)
    assert cluster.job(later)["state"] == "held"

    cluster.allot("down")
    told = cluster.allot("restore", saved).stdout
    (kept,) = cluster.directory.glob("state/replaced-*")
    assert str(kept) in told
    elsewhere = cluster.root / "elsewhere"
    elsewhere.mkdir()
    kept.rename(elsewhere / "state")
    cluster.directory = elsewhere
    cluster.allot("up", "--master-only")
    assert cluster.job(later)["state"] == "held"


def test_a_damaged_store_is_replaced(cluster: Cluster) -> None:
    job = cluster.submit("--hold", "--", "true")
    saved = backup_of(cluster)
    cluster.allot("down")
    (cluster.directory / "state/store/CURRENT").write_text("nonsense")
    assert "damaged" in cluster.refused("up")
    cluster.allot("restore", saved)
    cluster.allot("up")
    assert cluster.job(job)["state"] == "held"


def test_a_salvage_holds_what_may_have_run(cluster: Cluster) -> None:
    cluster.allot("drain", "n[1-2]")
    once = cluster.submit("--no-requeue", "--", "true")
    other = cluster.submit("--", "true")
    cluster.allot("down")
    (cluster.directory / "state/committed").write_text("999999999\n")
    assert "damaged" in cluster.refused("up")
    cluster.run("allot-master", "--dir", cluster.directory, "--salvage")
    cluster.allot("up")
    assert [cluster.job(job)["state"] for job in (once, other)] == ["held", "held"]
    assert int(cluster.submit("--", "true")) > 100_000_000


def test_a_bad_file_is_refused_before_anything_changes(cluster: Cluster) -> None:
    fill(cluster, 1)
    whole = backup_of(cluster).read_bytes()
    cluster.allot("down")
    before = files_under(cluster.directory)
    middle = len(whole) // 2
    for contents, complaint in [
        (b"", "not a backup"),
        (b"name = 'lab'\n" * 9, "not a backup"),
        (whole[:middle], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "checksum"),
        (whole + b"\n", "after its end"),
    ]:
        (cluster.work / "bad").write_bytes(contents)
        assert complaint in cluster.refused("restore", "bad")
    assert "No such file" in cluster.refused("restore", "missing")
    assert "pipe" in cluster.shell("cat saved | allot restore /dev/stdin", check=False).stderr
    assert files_under(cluster.directory) == before


def test_the_master_works_on_while_a_backup_is_half_read(cluster: Cluster, start_cluster: StartCluster) -> None:
    fill(cluster, 2)
    os.mkfifo(cluster.work / "pipe")
    backup = cluster.spawn("sh", "-c", "allot backup - > pipe")
    with (cluster.work / "pipe").open("rb") as pipe:
        beginning = pipe.read(100)
        cluster.wait_for(cluster.submit("--", "true"), "completed")
        assert backup.poll() is None
        (cluster.work / "saved").write_bytes(beginning + pipe.read())
    assert backup.wait() == 0

    fresh = start_cluster(up=False)
    fresh.allot("restore", cluster.work / "saved")
    fresh.allot("up", "--master-only")
    assert [job["state"] for job in fresh.jobs()] == ["held", "held"]


@pytest.mark.parametrize("mishap", ["interrupted", "master killed", "no room"])
def test_a_backup_that_fails_leaves_the_last_one(cluster: Cluster, mishap: str) -> None:
    (cluster.work / "backups").mkdir()
    saved = backup_of(cluster, "backups/saved")
    before = files_under(saved.parent)
    fill(cluster, 1)
    if mishap == "no room":
        assert cluster.shell(f"trap '' XFSZ; ulimit -f 100; allot backup {saved}", check=False).returncode == 1
    else:
        os.kill(cluster.master_pid(), signal.SIGSTOP)
        backup = cluster.spawn("allot", "backup", saved)
        wait_until(lambda: any(Path(f"/proc/{backup.pid}/fd").glob("4")), "the backup to connect")
        if mishap == "interrupted":
            backup.terminate()
        else:
            stop_master(cluster)
        assert backup.wait() != 0
    assert files_under(saved.parent) == before


def test_workers_are_reconciled_with_the_past(cluster: Cluster) -> None:
    long, short, late = cluster.gate(), cluster.gate(), cluster.gate()
    survivor = cluster.start(long)["id"]
    again = cluster.wait_for(cluster.submit_shell(f"echo >> again; {short.wait}"), "running")["id"]
    once = cluster.wait_for(cluster.submit_shell(f"echo >> once; {short.wait}", "--no-requeue"), "running")["id"]
    follower = cluster.submit_shell("echo >> follower", "--no-requeue", "--after", once)
    saved = backup_of(cluster)
    short.open()
    cluster.allot("wait", again, once, follower)
    cluster.submit_shell(f"echo $$ > pid.new; mv pid.new pid; {late.wait}")
    wait_until((cluster.work / "pid").exists)
    unknown = int((cluster.work / "pid").read_text())

    stop_master(cluster)
    assert "Held 1 job" in cluster.allot("restore", saved).stdout
    cluster.allot("up")
    wait_until(lambda: not is_alive(unknown), "the job that the backup does not know to be ended")
    cluster.wait_for(again, "held")
    cluster.allot("release", again)
    cluster.wait_for(again, "completed")
    assert "backup" in cluster.wait_for(once, "failed")["reason"]
    cluster.wait_for(follower, "held", "cancelled")
    assert [len((cluster.work / name).read_text()) for name in ("again", "once", "follower")] == [2, 1, 1]
    started = cluster.wait_for(survivor, "running")["start_time"]
    long.open()
    assert cluster.wait_for(survivor, "completed")["start_time"] == started
    cluster.wait_for(cluster.submit("--nodes", 2, "--cpus", 4, "--", "true"), "completed")


@pytest.mark.parametrize("options", [[], ["--hold"]])
def test_waiting_jobs_are_held_and_keep_their_output(cluster: Cluster, options: list[str]) -> None:
    cluster.allot("drain", "n[1-2]")
    job = cluster.submit("--", "echo", "result")
    saved = backup_of(cluster)
    cluster.allot("resume", "n1")
    assert cluster.output(job) == "result\n"
    cluster.allot("down")
    cluster.allot("restore", *options, saved)
    cluster.allot("up")
    cluster.allot("resume", "n1")
    assert cluster.job(job)["state"] == "held"
    cluster.allot("release", job)
    assert cluster.output(job) == "result\n" * 2


def test_only_an_admin_may_read_a_backup(cluster: Cluster, amy: User) -> None:
    assert "only an admin" in cluster.refused("backup", "saved", user=amy)
    assert not list(cluster.work.glob("saved*"))
    cluster.apply('admins = ["amy"]\n' + SMALL_SITE)
    cluster.allot("backup", "saved", user=amy)
    assert (cluster.work / "saved").stat().st_uid == amy.uid


def test_root_backs_up_and_restores_another_users_master(start_cluster: StartCluster, amy: User) -> None:
    require_root("to act for the master's user")
    cluster, root = start_cluster(owner=amy), start_cluster(up=False)
    job = cluster.submit("--hold", "--", "true")
    root.work.chmod(0o700)
    root.allot("backup", "saved", env={"ALLOT_DIR": str(cluster.directory)})
    cluster.allot("down")
    root.allot("restore", "saved", env={"ALLOT_DIR": str(cluster.directory)})
    assert {path.lstat().st_uid for path in cluster.directory.rglob("*")} == {amy.uid}
    cluster.allot("up")
    assert cluster.job(job)["state"] == "held"


def test_a_backup_comes_through_a_trusted_relay(cluster: Cluster, start_cluster: StartCluster) -> None:
    fill(cluster, 1)
    login = start_cluster(up=False)
    token = cluster.allot("token", "--listen", "127.0.0.1:0").stdout.split()[-1]
    login.allot("join", "--login", "--name", "door", token)
    assert "trusted" in login.refused("backup", "saved")
    cluster.apply(SMALL_SITE + '[[nodes]]\nnames = "door"\ntrusted = true\n')
    assert "1 active job" in start_cluster(up=False).allot("restore", backup_of(login)).stdout

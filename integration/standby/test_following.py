"""Workers, commands, steps, streams and Python find the new master by themselves."""

import contextlib
import os
import signal
from collections.abc import Iterator

import pytest

import allot
from harness import SMALL_SITE, Cluster, StartCluster, wait_until
from harness.clients import enter_shell_of
from harness.dashboard import Dashboard, web_servers
from harness.doctor import doctor
from standby.pair import LOOPBACK, Pair


def join_from_afar(start_cluster: StartCluster, token: str, name: str, *options: str) -> Cluster:
    host = start_cluster(up=False)
    host.allot("join", token, "--name", name, *options)
    return host


def node_token(master: Cluster) -> str:
    return master.allot("token", *LOOPBACK).stdout.strip()


@contextlib.contextmanager
def frozen(host: Cluster) -> Iterator[None]:
    """Its master, gateway and relay, none of which then closes a connection."""
    pids = [host.master_pid(), *web_servers(host.master_pid())]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in reversed(pids):
            os.kill(pid, signal.SIGCONT)


def test_all_that_waits_on_any_host_goes_on_when_a_frozen_master_is_replaced(
    pair: Pair, start_cluster: StartCluster, monkeypatch: pytest.MonkeyPatch
) -> None:
    first, second = pair.first, pair.second
    first.apply(SMALL_SITE + '[[nodes]]\nnames = "desk"\ntrusted = true\n')
    login = join_from_afar(start_cluster, node_token(first), "desk", "--login")
    gate = first.gate()
    job = first.start(gate)["id"]
    first.write("data", "sent\n", 0o644)
    talker = first.submit_shell(f"cat data; {gate.wait}; echo after", "--send", "data")
    hosts = (first, second, login)
    waits = [host.spawn("allot", "wait", job) for host in hosts]
    runs = [host.spawn("allot", "run", "--", "sh", "-c", "echo ready; read line; echo $line; exit 3") for host in hosts]
    logs = [host.spawn("allot", "logs", "-f", talker) for host in hosts]
    events = first.spawn("allot", "events", "--follow")
    for command, line in [*((run, "ready\n") for run in runs), *((log, "sent\n") for log in logs)]:
        assert command.stdout and command.stdout.readline() == line
    enter_shell_of(first, monkeypatch)

    with allot.Cluster() as lab, contextlib.ExitStack() as stack:
        held = lab.submit(["true"], hold=True)
        stack.enter_context(frozen(first))
        submitting = first.spawn("allot", "submit", "--", "true")
        second.allot("promote")
        late = submitting.communicate()[0].strip()
        assert login.wait_for(late, "completed")
        held.release()
        assert held.wait().state == "completed"
        assert [(run.communicate("heard\n")[0], run.returncode) for run in runs] == [("heard\n", 3)] * 3
        gate.open()
        assert [wait.wait() for wait in waits] == [0] * 3
        assert [(log.communicate()[0], log.returncode) for log in logs] == [("after\n", 0)] * 3
        assert events.stdout and any("completed" in line and f" {late} " in line for line in events.stdout)

    pair.await_in_sync()
    assert pair.master is second
    assert {job["attempt"] for job in first.jobs()} == {1}


def test_a_node_that_was_off_since_before_the_standby_joined_finds_it(start_cluster: StartCluster) -> None:
    pair = Pair(start_cluster(SMALL_SITE), start_cluster(up=False))
    far = join_from_afar(start_cluster, node_token(pair.first), "far")
    far.kill(far.worker_pid("far"))
    pair.join(pair.second, pair.first)
    pair.await_in_sync()
    pair.second.allot("promote", "--force")
    pair.await_in_sync()
    far.allot("join", "--name", "far")
    assert pair.second.allot("run", "--on", "name=far", "--", "echo", "found").stdout == "found\n"


def test_workers_that_restart_or_bring_an_old_token_find_the_new_master(start_cluster: StartCluster) -> None:
    pair = Pair(start_cluster(SMALL_SITE), start_cluster(up=False))
    older_than_the_pair = node_token(pair.first)
    far = join_from_afar(start_cluster, older_than_the_pair, "far")
    pair.join(pair.second, pair.first)
    pair.await_in_sync()
    of_the_first_master = node_token(pair.first)
    wait_until(lambda: list(far.directory.glob("*.epoch")), "the worker to hear of the standby")
    far.kill(far.worker_pid("far"))
    pair.second.allot("promote", "--force")
    pair.await_in_sync()

    join_from_afar(start_cluster, older_than_the_pair, "new1")
    pair.kill(pair.first)
    join_from_afar(start_cluster, of_the_first_master, "new2")
    far.allot("join", "--name", "far")
    for node in ("far", "new1", "new2", "n1"):
        pair.first.wait_for(pair.first.submit("--on", f"name={node}", "--", "true"), "completed")

    pair.second.allot("nodes", "remove", "--standby")
    far.kill(far.worker_pid("far"))
    far.allot("join", "--name", "far")
    assert pair.second.allot("run", "--on", "name=far", "--", "echo", "still").stdout == "still\n"


def test_sent_files_stay_with_the_host_of_their_submission(pair: Pair) -> None:
    def submit(host: Cluster) -> str:
        host.write("data", f"of {host.root}\n", 0o644)
        return host.submit_shell("cp data copy", "--send", "data", "--fetch", "copy", "--hold")

    jobs = []
    for heir in (pair.second, pair.first):
        jobs.append((pair.other(heir), submit(pair.other(heir))))
        heir.allot("promote", "--force")
        pair.await_in_sync()
        host, job = jobs[-1]
        host.allot("release", job)
        host.wait_for(job, "completed")
        assert (host.work / "copy").read_text() == f"of {host.root}\n"
        wait_until(lambda h=host: not any(path.is_file() for path in (h.directory / "spool").rglob("*")), "no spool")


def test_a_node_whose_host_becomes_the_standby_counts_as_local_there(start_cluster: StartCluster) -> None:
    first = start_cluster(SMALL_SITE)
    pair = Pair(first, join_from_afar(start_cluster, node_token(first), "gpu1"))
    pair.join(pair.second, first)
    pair.await_in_sync()
    pair.second.allot("promote", "--force")
    pair.await_in_sync()
    wait_until(lambda: [each["status"] for each in doctor(pair.second).about("standby")] == ["ok"], "a sound pair")
    assert set(first.nodes()) == {"n1", "n2", "gpu1"}


def test_a_removed_node_is_told_so_by_the_pair(pair: Pair, start_cluster: StartCluster) -> None:
    far = join_from_afar(start_cluster, node_token(pair.first), "far")
    far.kill(far.worker_pid("far"))
    pair.first.allot("nodes", "remove", "far")
    assert "does not know" in far.refused("join", "--name", "far")


def test_the_host_of_a_removed_standby_is_no_longer_trusted(pair: Pair) -> None:
    pair.second.allot("token", "list")
    pair.first.allot("nodes", "remove", "--standby")
    assert "trusted" in pair.second.refused("token", "list")
    pair.first.wait_for(pair.first.submit("--", "true"), "completed")


def test_the_gateway_moves_with_the_master_and_python_follows_it(pair: Pair) -> None:
    dashboard = Dashboard.of(pair.first)
    token = pair.first.allot("api-token").stdout.strip()
    nobody = f"http://127.0.0.2:{dashboard.port}"
    with allot.Cluster(nobody, token, standby=f"http://127.0.0.1:{dashboard.port}") as lab:
        job = lab.submit(["true"], hold=True, directory=str(pair.first.work))
        pair.second.allot("promote", "--force")
        job.release()
        assert job.wait().state == "completed"
    assert len(web_servers(pair.second.master_pid())) == 1
    assert dashboard.api("overview")["standby"]["takeover_time"]

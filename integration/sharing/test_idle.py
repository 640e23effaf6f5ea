"""The recipes of docs/sharing.md for idle cards, idle workstations and being told, with their times cut to seconds."""

import email
import email.policy
import os
import re
import signal

import pytest

from harness import ROOT, require_root, wait_until
from harness.terminal import Terminal
from node.test_gpus import Workstation

# Heartbeats come five times as often.
BRISK = 'node_timeout = "15s"\n'
NODES = '[[nodes]]\nnames = "gpu[1-2]"\nhardware = { cpus = 8, memory = "32G", gpus = 4 }\n'
BUSY = "while :; do :; done"


def recipe(heading, **shortened):
    section = (ROOT / "docs/sharing.md").read_text().partition(f"## {heading}\n")[2]
    text = re.search(r"```toml\n(.*?)```", section, re.DOTALL)[1]
    for key, value in shortened.items():
        text, count = re.subn(f'^{key} = ".*"$', f'{key} = "{value}"', text, flags=re.MULTILINE)
        assert count == 1
    return text


def idle_gpus(**times):
    return recipe("Find GPUs that are allocated but idle", **times)


def with_sendmail(cluster):
    (cluster.work / "mail").mkdir()
    sendmail = cluster.write("sendmail", f"#!/bin/sh\ncd {cluster.work}/mail && cat >$$.part && mv $$.part $$.eml\n")
    return f'[mail]\nsendmail = "{sendmail}"\n'


def mails(cluster, at_least):
    folder = cluster.work / "mail"
    wait_until(lambda: len(list(folder.glob("*.eml"))) >= at_least, f"{at_least} mails")
    return [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in folder.glob("*.eml")]


def events(cluster, job, kind):
    return [event for event in cluster.listing("events", job) if event["kind"] == kind]


def idle_for(cluster, job, seconds):
    return wait_until(
        lambda: idle if (idle := cluster.job(job)["gpu_idle_s"] or 0) >= seconds else None, f"{seconds} s of idling"
    )


def hold_cards(cluster, count=1, **how):
    return cluster.wait_for(cluster.submit("--gpus", count, "--", "sleep", 600, **how), "running")["id"]


@pytest.fixture
def host(start_cluster):
    return Workstation(start_cluster(up=False))


def test_anyone_sees_an_idle_card_its_owner_is_told_and_the_job_is_ended(host, amy, bob):
    cluster = host.cluster
    host.up()
    mail = with_sendmail(cluster)
    cluster.apply(BRISK + mail)
    working = hold_cards(cluster, 2, user=bob)
    host.set("GPU-bbbb", "busy")
    wait_until(lambda: cluster.job(working)["gpu_time_s"] > 0, "one of its two cards to work")
    without = cluster.submit("--", "sleep", 600)
    cluster.allot("cancel", without)
    assert cluster.job(without)["gpu_idle_s"] is None
    idle = hold_cards(cluster, user=amy)

    cluster.apply(BRISK + mail + idle_gpus(warn="4s"))
    (warning,) = mails(cluster, 1)
    assert (warning["To"], warning["Subject"]) == ("amy", f"[allot] Job {idle} (sleep) left GPUs idle")
    assert "is cancelled once that is 2h" in warning.get_content()
    seen_by_bob = cluster.allot("status", user=bob).stdout
    assert re.findall(r"(amy|bob) .*GPUs idle for \d+s", seen_by_bob) == ["amy"]
    assert "has left" not in seen_by_bob
    assert f"Job {idle} has left its GPUs idle" in cluster.allot("status", user=amy).stdout
    assert "it has left its GPUs idle" in cluster.allot("why", idle).stdout

    cluster.apply(BRISK + mail + idle_gpus(warn="4s", end="8s"))
    assert cluster.wait_for(idle, "cancelled")["reason"] == "cancelled because its GPUs were idle for 8s"
    assert len(events(cluster, idle, "gpus_idle")) == 2  # the second says that it will be ended
    assert len(mails(cluster, 3)) == 3
    assert (cluster.job(working)["state"], cluster.job(working)["gpu_idle_s"]) == ("running", 0)


def test_the_count_outlasts_both_daemons_and_starts_again_after_work_or_a_suspension(host):
    cluster = host.cluster
    host.up()
    cluster.apply(BRISK + idle_gpus(warn="2s"))
    job = hold_cards(cluster)
    idle = idle_for(cluster, job, 10)
    for daemon in (cluster.master_pid, lambda: cluster.worker_pid(host.node()["name"])):
        cluster.kill(daemon())
        host.up()
        assert idle_for(cluster, job, 0.001) >= idle
    assert len(events(cluster, job, "gpus_idle")) == 1

    cluster.allot("suspend", job)
    assert cluster.job(job)["gpu_idle_s"] < idle
    cluster.allot("continue", job)
    wait_until(lambda: 0 < (cluster.job(job)["gpu_idle_s"] or 0) < idle, "the count to start again")
    host.set("GPU-aaaa", "busy")
    wait_until(lambda: cluster.job(job)["gpu_idle_s"] == 0, "work to show")


def test_a_job_whose_card_cannot_be_measured_is_left_alone(host):
    cluster = host.cluster
    host.set("GPU-aaaa", "mig")
    host.up()
    cluster.apply(BRISK + idle_gpus(warn="1s", end="4s"))
    unmeasured = hold_cards(cluster, 3)  # two instances and a whole card
    cluster.wait_for(cluster.submit("--gpus", 1, "--", "sleep", 600), "cancelled")
    assert (cluster.job(unmeasured)["state"], cluster.job(unmeasured)["gpu_idle_s"]) == ("running", None)


def test_a_job_in_the_foreground_is_told_at_its_terminal(host):
    cluster = host.cluster
    host.up()
    cluster.apply(BRISK + idle_gpus(warn="1s", end="8s"))
    result = cluster.allot("run", "--gpus", 1, "--", "sleep", 600, check=False)
    assert result.returncode != 0
    assert result.stderr.count("has left its GPUs idle") == 1
    assert result.stderr.count("cancelled because its GPUs were idle") == 1


def test_a_time_limit_is_announced_and_pretend_cards_never_idle(start_cluster):
    cluster = start_cluster(up=False)
    cluster.up(BRISK + NODES + with_sendmail(cluster) + idle_gpus(warn="1s", end="2s"))
    cluster.use_dialect("slurm")
    shell = cluster.spawn("salloc", "--gpus=1", "--time=1", "--mail-type=TIME_LIMIT_50", "sleep", 600)
    notice = next(line for line in shell.stderr if "reaches its time limit of 1m" in line)
    job = re.search(r"`allot extend (\d+) DURATION`", notice)[1]
    assert "will soon reach the time limit" in mails(cluster, 1)[0]["Subject"]
    assert "reaches its time limit" in cluster.allot("status", job).stdout
    assert len(events(cluster, job, "time_limit_near")) == 1
    cluster.allot("extend", job, "1h")
    assert "reaches its time limit" not in cluster.allot("status", job).stdout
    assert (cluster.job(job)["state"], cluster.job(job)["gpu_idle_s"]) == ("running", None)


def test_an_array_that_yields_to_a_booking_gets_one_mail(start_cluster, amy):
    cluster = start_cluster(up=False)
    cluster.up(NODES + with_sendmail(cluster))
    array = cluster.submit("--array", "1-4", "--gpus", 1, "--on", "gpu[1]", "--", "sleep", 600, user=amy)
    cluster.wait_for_count(array, "running", 4)
    cluster.allot("book", "add", "class", "--users", "bob", "--start", "now", "--for", "1h", "gpu1")
    cluster.wait_for_count(array, "pending", 4)
    cluster.allot("submit", "--wait", "--mail", "end", "--name", "last", "--", "true")
    wait_until(lambda: any("(last)" in mail["Subject"] for mail in mails(cluster, 2)), "the mail that follows")
    (told,) = (mail for mail in mails(cluster, 2) if mail["To"] == "amy")
    assert "yielded to the booking class; it was requeued" in told.get_content()


def test_a_site_without_sendmail_is_told_at_the_terminal(start_cluster):
    cluster = start_cluster(up=False)
    cluster.up(NODES + f'[mail]\nsendmail = "{cluster.work}/none"\n')
    spare = cluster.submit("--tier", "spare", "--nodes", 2, "--cpus", 8, "--", "sleep", 600)
    cluster.wait_for(spare, "running")
    normal = cluster.start(cluster.gate())["id"]
    assert f"Job {spare} yielded to job {normal} of " in cluster.allot("status").stdout
    wait_until(lambda: "notices cannot be mailed" in cluster.logs(), "the log to say so")
    assert "will be tried again" not in cluster.logs()


@pytest.fixture
def lent(start_cluster, amy, john):
    """john owns gpu2, since other tests run commands as karen. amy's spare job runs there."""
    require_root("to be several users")
    site = recipe("Lend it only while you are away", lend_when_idle="12s").replace("karen", john.name)
    cluster = start_cluster(NODES + site)
    job = cluster.submit("--on", "gpu[2]", "--tier", "spare", "--", "sleep", 600, user=amy)
    cluster.wait_for(job, "running")
    return cluster, job


def test_an_owner_who_runs_something_outside_allot_has_the_node_until_he_stops(lent, john):
    cluster, job = lent
    program = cluster.spawn("sh", "-c", BUSY, user=john)
    wait_until(lambda: "john ran a program outside allot" in cluster.job(job)["reason"], "the spare job to leave")
    assert "yielded to the owners of gpu2" in cluster.why_waiting(job)
    assert "john (in use: john ran a program outside allot" in cluster.allot("nodes").stdout
    assert "gpu2 is in use" in cluster.refused("lend", "gpu2", user=john)

    # His own job starts, and is not outside allot.
    his = cluster.submit_shell(BUSY, "--on", "gpu[2]", user=john)
    cluster.wait_for(his, "running")
    program.send_signal(signal.SIGSTOP)
    cluster.wait_for(job, "running")
    assert cluster.job(his)["state"] == "running"
    assert cluster.nodes()["gpu2"]["lending"] == "lent to spare jobs until an owner uses it"


def test_an_owner_who_types_in_a_terminal_has_the_node(lent, john):
    cluster, job = lent
    terminal = Terminal(cluster)
    try:
        os.utime(terminal.theirs, (0, 0))
        os.fchown(terminal.theirs, john.uid, -1)
        terminal.type("ls\n")
        assert os.read(terminal.theirs, 16) == b"ls\n"
        wait_until(lambda: "john typed in a terminal" in cluster.job(job)["reason"], "the spare job to leave")
        assert "in use: john typed in a terminal" in cluster.why_waiting(job)
        cluster.wait_for(job, "running")  # although the terminal is still open
    finally:
        terminal.close()


def test_a_reclaim_ends_when_the_node_changes_hands(start_cluster, amy, karen):
    cluster = start_cluster(NODES + recipe("Lend a workstation"))
    cluster.allot("reclaim", "gpu2", user=karen)
    job = cluster.submit("--on", "gpu[2]", "--tier", "spare", "--", "true", user=amy)
    assert "reclaimed-gpu2" in cluster.why_waiting(job)
    assert cluster.nodes()["gpu2"]["lending"].startswith("reclaimed until")
    cluster.apply(NODES + recipe("Lend a workstation").replace("karen", "bob"))
    cluster.wait_for(job, "completed")
    assert cluster.nodes()["gpu2"]["owners"] == ["bob"]

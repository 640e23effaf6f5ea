"""Commands while the master restarts, stalls or is gone, and while many of them wait."""

import contextlib
import os
import signal

import pytest

from harness import PATIENCE, is_alive, wait_until

CONNECTIONS_PER_USER = 512
# They begin while job 1 is held and job 2 has completed.
COMMANDS = [
    ("", "allot submit -- true"),
    ("", "allot top --once"),
    ("", "allot wait 2"),
    ("", "allot requeue 2"),
    ("", "allot edit 1 --name renamed"),
    ("", "allot run true"),
    ("slurm", "sbatch --wrap true"),
    ("slurm", "squeue"),
    ("torque", "echo true | qsub"),
    ("lsf", "bsub -w 'done(first)' true"),
    ("gridengine", "qsub -b y -hold_jid first true"),
    ("htcondor", "printf 'executable = /bin/true\\nlog = log\\nqueue' | condor_submit"),
]


def spawn_in(cluster, dialect, line):
    return cluster.spawn("bash", "-c", f'eval "$(allot env {dialect})"; {line}' if dialect else line)


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def assert_all_wait(commands, why):
    for command in commands:
        line = command.stderr.readline()
        assert why in line and "waiting" in line, command.args


def assert_all_succeed(commands):
    for command in commands:
        errors = command.communicate(timeout=PATIENCE)[1]
        assert command.returncode == 0, (command.args, errors)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP], ids=lambda how: how.name)
def test_commands_that_begin_meanwhile_say_so_and_succeed(cluster, how):
    cluster.submit("--hold", "--", "true")
    cluster.submit("--wait", "--name", "first", "--", "true")
    master = cluster.master_pid()
    os.kill(master, how)
    if how != signal.SIGSTOP:
        wait_until(lambda: not is_alive(master), "the master to end")
    commands = [spawn_in(cluster, *command) for command in COMMANDS]
    assert_all_wait(commands, "does not answer" if how == signal.SIGSTOP else "the master is away")
    if how == signal.SIGSTOP:
        os.kill(master, signal.SIGCONT)
    else:
        cluster.up()
    assert_all_succeed(commands)
    assert len(cluster.jobs()) == 9


@pytest.mark.parametrize("daemon", ["master", "relay"])
def test_commands_on_another_host_wait_too(cluster, start_cluster, amy, daemon):
    login = start_cluster(up=False)
    login.allot("join", "--login", "--name", "front", cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip())
    job = login.submit("--hold", "--", "true", user=amy)
    cluster.kill(cluster.master_pid() if daemon == "master" else login.worker_pid("front"))
    commands = [login.spawn("allot", *words, user=amy) for words in (["cancel", job], ["submit", "--", "true"])]
    assert_all_wait(commands, "worker")
    if daemon == "master":
        cluster.up()
    else:
        login.allot("join", "--login", "--name", "front")
    assert_all_succeed(commands)
    assert cluster.job(job)["state"] == "cancelled"
    assert len(cluster.jobs()) == 2


def test_waits_and_steps_notice_a_master_that_stops_under_them(cluster):
    gate = cluster.gate()
    commands = [
        cluster.spawn("allot", "submit", "--wait", "--", "sh", "-c", gate.wait),
        cluster.spawn("allot", "run", "sh", "-c", f"echo started; {gate.wait}"),
    ]
    assert all(command.stdout.readline() for command in commands)
    with stopped(cluster.master_pid()):
        assert_all_wait(commands, "does not answer")
    gate.open()
    assert_all_succeed(commands)


def test_a_submission_that_is_given_up_on_a_stopped_master_never_arrives(cluster):
    with stopped(cluster.master_pid()):
        submit = cluster.spawn("allot", "submit", "--", "true")
        assert_all_wait([submit], "does not answer")
        submit.send_signal(signal.SIGINT)
        assert "nothing was submitted" in submit.stderr.read()
        assert submit.wait(PATIENCE) == -signal.SIGINT
    assert cluster.jobs() == []


def test_a_cluster_that_was_shut_down_is_not_waited_for(cluster):
    cluster.kill(cluster.master_pid())
    cluster.allot("down")
    (line,) = cluster.refused("status").splitlines()
    assert "no cluster is running" in line and "allot up" in line


def test_a_user_with_too_many_waits_can_still_work_and_cancel(cluster):
    job = cluster.submit("--hold", "--", "true")
    waits = f"for i in $(seq {CONNECTIONS_PER_USER + 5}); do allot wait {job} & done; wait"
    waiters = cluster.spawn("sh", "-c", waits)
    assert any("which is the limit" in line for line in waiters.stderr)
    assert cluster.job(job)["state"] == "held"
    assert cluster.allot("submit", "--wait", "--", "sh", "-c", "allot run true && exit 5", check=False).returncode == 5
    cluster.allot("cancel", job)
    assert waiters.stderr.read().count("did not complete") == CONNECTIONS_PER_USER + 5

"""OpenSSH's own ssh and scp, to NAME.allot."""

import os
import socket

import pytest

from harness import PATIENCE, is_alive, wait_until
from harness.conda import conda_environment
from harness.ssh import SshHome
from harness.terminal import Terminal
from harness.tiers import long
from reach.support import SITE, connect, echoes, forward, next_line, start_echo_job

AWKWARD = "two\nlines, 'quotes' and \"$more\""


def home_of(cluster, user):
    home = SshHome(cluster, user, user.name)
    home.add(cluster.allot("ssh-config", user=user).stdout)
    return home


def run(home, *command, **how):
    return home.cluster.run(*command, user=home.user, env=home.env, **how)


@pytest.fixture(scope="module")
def home(lab, amy):
    return home_of(lab, amy)


@pytest.fixture(scope="module")
def work(lab, amy):
    """A job of amy's, and its port."""
    return start_echo_job(lab, "Work", "--gpus", "2", "--env", f"AWKWARD={AWKWARD}", user=amy)


def steps_of(cluster, job):
    return [row for row in cluster.listing("status", "--steps", job) if "." in row["id"]]


def test_a_command_runs_in_the_job_as_its_owner_with_no_key(lab, home, work, amy):
    job, _ = work
    cards = lab.allot("attach", job, "--", "printenv", "CUDA_VISIBLE_DEVICES", user=amy).stdout
    script = "id -un; pwd; printenv ALLOT_JOB_ID AWKWARD CUDA_VISIBLE_DEVICES LD_PRELOAD; cat >&2; exit 7"
    for host in ("Work.allot", f"another-name@{job}.allot"):
        result = run(home, "ssh", "-o", "PubkeyAuthentication=no", host, script, input="in\n", check=False)
        assert (result.returncode, result.stderr) == (7, "in\n")
        assert result.stdout == f"amy\n{amy.home}\n{job}\n{AWKWARD}\n{cards}"
    wait_until(lambda: {step["state"] for step in steps_of(lab, job)} == {"completed"}, "its steps to end well")
    assert lab.allot("attach", job, "--", "sh", "-c", 'ls -A "$TMPDIR"', user=amy).stdout == ""


def test_a_shell_has_a_terminal_and_the_jobs_directory(lab, home, work):
    terminal = Terminal(lab)
    os.chown(os.ttyname(terminal.theirs), home.user.uid, -1)
    line = f"exec ssh work.allot <>{os.ttyname(terminal.theirs)} >&0 2>&0"
    ssh = lab.spawn("sh", "-c", line, user=home.user, env={**home.env, "TERM": "vt100"})
    terminal.expect("$ ")
    terminal.type("echo $(stty size) $TERM $PWD; exit\n")
    terminal.expect(f"30 100 vt100 {lab.work}")
    assert ssh.wait(PATIENCE) == 0
    terminal.close()


@pytest.mark.parametrize("protocol", ["-s", "-O"])
def test_scp_copies_both_ways(lab, home, work, protocol):
    there, back = home.path / f"there{protocol}", home.path / f"back{protocol}"
    (sent := lab.work / "sent").write_bytes(os.urandom(3 << 20))
    run(home, "scp", protocol, sent, f"work.allot:{there}")
    run(home, "scp", protocol, f"work.allot:{there}", back)
    assert back.read_bytes() == sent.read_bytes()


def test_what_a_session_leaves_running_stays_until_the_job_ends(lab, home, amy):
    job, _ = start_echo_job(lab, "keeper", user=amy)
    pid = int(run(home, "ssh", "keeper.allot", "nohup sleep 1000 >/dev/null 2>&1 & echo $!").stdout)
    wait_until(lambda: steps_of(lab, job)[0]["state"] == "completed", "the session to end")
    assert is_alive(pid)
    lab.allot("cancel", job)
    wait_until(lambda: not is_alive(pid), "it to end with the job")


def test_nobody_else_gets_in(lab, work, bob):
    job, _ = work
    stranger = home_of(lab, bob)
    for host, words in ((f"amy@{job}.allot", "belongs to amy"), ("work.allot", "no active job called 'work'")):
        result = run(stranger, "ssh", host, "echo in", check=False)
        assert (result.returncode, result.stdout) == (255, "")
        assert words in result.stderr


def test_a_suspended_job_is_refused_at_once(lab, home, amy):
    job, port = start_echo_job(lab, "asleep", user=amy)
    lab.allot("suspend", job)
    wait_until(lambda: "suspended" in lab.allot("status", job).stdout, "it to be suspended")
    assert f"job {job} is suspended" in run(home, "ssh", "asleep.allot", "true", check=False).stderr
    assert f"job {job} is suspended" in lab.refused("forward", job, f"0:{port}", user=amy)
    lab.allot("continue", job)
    assert run(home, "ssh", "asleep.allot", "echo in").stdout == "in\n"


def test_roots_job_is_entered_as_root(lab):
    job, _ = start_echo_job(lab, "roots")
    config = lab.write("root.conf", lab.allot("ssh-config").stdout, 0o644)
    assert lab.run("ssh", "-F", config, "roots.allot", "id -u; echo $ALLOT_JOB_ID").stdout == f"{os.getuid()}\n{job}\n"


def test_a_host_that_could_be_an_option_or_a_command_is_refused(lab):
    for host in ("-oProxyCommand=x", "a b", "a;b", "a\nHost *", ""):
        assert "is not [USER@]HOST" in lab.refused("ssh-config", f"--via={host}")


def test_sessions_and_forwarded_ports_outlive_a_restart_of_the_master_and_the_worker(start_cluster, amy):
    cluster = start_cluster(SITE)
    job, port = start_echo_job(cluster, "steady", user=amy)
    home = home_of(cluster, amy)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        by_ssh = probe.getsockname()[1]
    ssh = cluster.spawn("ssh", "-L", f"{by_ssh}:127.0.0.1:{port}", "steady.allot", "echo; cat", user=amy, env=home.env)
    next_line(ssh.stdout)
    own_job, own_port = start_echo_job(cluster, "own")
    _, by_forward = forward(cluster, own_job, own_port)

    with connect(by_ssh) as first, connect(by_forward) as second:
        assert echoes(first) and echoes(second)
        cluster.kill(cluster.master_pid())
        cluster.kill(cluster.worker_pid("g1"))
        with connect(by_forward) as meanwhile:
            meanwhile.sendall(b"early")
            cluster.up()
            assert meanwhile.recv(5) == b"early"
        assert echoes(first) and echoes(second)
    assert ssh.communicate("still here\n", PATIENCE)[0] == "still here\n"
    assert cluster.job(job)["state"] == "running"


@long
def test_a_session_is_warned_before_the_time_limit(lab, home, amy):
    job, _ = start_echo_job(lab, "brief", "--time", "20s", user=amy)
    result = run(home, "ssh", "brief.allot", "sleep 1000", check=False)
    assert result.stderr.startswith(f"allot: job {job} reaches its time limit in")


@long
def test_the_proxy_does_not_wait_for_the_master_for_ever_once_ssh_has_gone(start_cluster, amy):
    cluster = start_cluster(SITE)
    start_echo_job(cluster, "left", user=amy)
    ssh = cluster.spawn("ssh", "left.allot", "echo; cat", user=amy, env=home_of(cluster, amy).env)
    next_line(ssh.stdout)
    proxy = int(cluster.run("pgrep", "-P", ssh.pid).stdout)
    cluster.kill(cluster.master_pid())
    ssh.kill()
    wait_until(lambda: not is_alive(proxy), "the proxy to end")
    cluster.up()


@long
def test_the_newest_openssh_serves_too(lab, home, amy):
    """From 9.8 on, sshd is several programs."""
    newest = conda_environment("openssh", "openssh") / "bin"
    start_echo_job(lab, "newest", "--env", f"PATH={newest}:/usr/bin:/bin", user=amy)
    server = "readlink /proc/$(pgrep -n -u amy sshd)/exe"
    result = run(home, newest / "ssh", "-F", home.config, "-tt", "newest.allot", server)
    assert result.stdout.startswith(str(newest.parent))

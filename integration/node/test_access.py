"""allot-access, as pam_exec runs it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, is_alive, site_text, wait_until
from harness.ssh import SshHome
from node.support import ONE_NODE, await_text


def admits(cluster, name, node="n1"):
    result = cluster.run("allot-access", "--name", node, env={"PAM_USER": name}, check=False)
    assert result.returncode == 0 or result.stderr
    return result.returncode == 0


def test_pam_keeps_users_off_a_worker_node(start_cluster, amy):
    """P5."""
    cluster = start_cluster(site_text("pheno"))
    if not shutil.which("pamtester") or cluster.run("unshare", "-m", "true", check=False).returncode != 0:
        pytest.skip("needs pamtester and a mount namespace")
    program = f"{cluster.programs}/allot-access --dir {cluster.directory} --name pheno01"
    rules = cluster.write("pam.d/sshd", f"account required pam_exec.so quiet stdout {program}\n", 0o644).parent

    def log_in(name):
        script = f"mount --bind {rules} /etc/pam.d && pamtester sshd {name} acct_mgmt 2>&1"
        return cluster.run("unshare", "-m", "sh", "-c", script, check=False)

    cluster.start(cluster.gate(), "--include", "pheno01", user=amy)
    refusal = log_in(amy.name)
    assert refusal.returncode != 0
    assert "may not log in to pheno01" in refusal.stdout
    assert log_in("root").returncode == 0


def test_a_user_is_admitted_while_they_have_a_job_there_even_with_no_daemon(start_cluster, amy, bob, karen):
    cluster = start_cluster(f'node_login = "with-job"\nadmins = ["karen"]\n{ONE_NODE}')
    assert not admits(cluster, amy.name)
    gate = cluster.gate()
    cluster.submit_shell(f"echo >begun; {gate.wait}", user=amy)
    await_text(cluster.work / "begun")
    cluster.kill(cluster.master_pid())
    cluster.kill(cluster.worker_pid("n1"))
    names = (amy.name, bob.name, karen.name, "no-such-user")
    assert [admits(cluster, name) for name in names] == [True, False, True, False]
    gate.open()
    wait_until(lambda: not admits(cluster, amy.name), "amy to be refused again")


def test_a_node_that_never_joined_admits_only_root(start_cluster, amy):
    cluster = start_cluster(up=False)
    assert admits(cluster, "root")
    assert not admits(cluster, amy.name)


@pytest.fixture
def cgroup():
    """A group beneath our own."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    tops = [fields[1] for fields in mounts if fields[2] == "cgroup2"]
    own = Path("/proc/self/cgroup").read_text().partition("0::")[2].strip()
    try:
        (group := Path(tops[0] + own) / f"allot-test-{os.getpid()}").mkdir()
    except (IndexError, OSError):
        pytest.skip("needs root, cgroup v2 and BPF")
    yield group
    wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text(), "its processes to end")
    subprocess.run(["find", group, "-depth", "-type", "d", "-delete"], check=True)


@pytest.mark.parametrize("stage", ["account", "session"])
def test_a_login_joins_the_newest_job_and_is_suspended_and_ended_with_it(cgroup, start_cluster, amy, stage):
    cluster = start_cluster(up=False)
    if cluster.run("unshare", "-m", "true", check=False).returncode != 0:
        pytest.skip("needs pamtester and a mount namespace")
    cluster.env["ALLOT_CGROUP"] = str(cgroup)
    cluster.up(f'node_login = "with-job"\n{ONE_NODE}')
    program = f"{cluster.programs}/allot-access --dir {cluster.directory} --name n1"
    rules = "".join(f"{each} required pam_permit.so\n" for each in ("auth", "account", "session"))
    folder = cluster.write("pam.d/sshd", f"{rules}{stage} required pam_exec.so quiet stdout {program}\n", 0o644).parent
    with_rules = f'mount --bind {folder} /etc/pam.d && mkdir -p /run/sshd && exec "$@"'
    home = SshHome(cluster, amy)
    home.add_host("n1", amy, "UsePAM yes", before=f"unshare -m sh -c '{with_rules}' sh")
    os.chown(home.config, 0, 0)  # root's ssh, since this sshd must be root's

    older = cluster.start(cluster.gate(), user=amy)["id"]
    gate = cluster.gate()
    job = cluster.submit_shell(f"grep ^0:: /proc/self/cgroup >group; {gate.wait}", "--time", "2h", user=amy)
    group = await_text(cluster.work / "group").strip()
    login = cluster.spawn("ssh", "-tt", "n1", env=home.env)
    print(f"echo $$ $(grep ^0:: /proc/self/cgroup) >{cluster.work}/login", file=login.stdin, flush=True)
    pid, joined = await_text(cluster.work / "login").split()
    assert joined == f"{group}/logins"

    (events,) = cgroup.glob("**/logins/cgroup.events")
    for order, state in (("suspend", "frozen 1"), ("continue", "frozen 0")):
        cluster.allot(order, job)
        wait_until(lambda state=state: state in events.read_text(), f"the login to be {state}")

    gate.open()
    cluster.wait_for(job, "completed")
    assert not is_alive(int(pid))
    assert not events.parent.parent.exists()
    greeting = f"This login is part of job {job}, and ends with it; its time limit is in"
    assert (greeting in login.communicate(timeout=PATIENCE)[0]) == (stage == "session")
    assert cluster.job(older)["state"] == "running"

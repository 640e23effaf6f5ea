"""allot-access, as pam_exec runs it."""

import shutil

import pytest

from harness import site_text, wait_until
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

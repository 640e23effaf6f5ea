"""A worker that joins over TCP, from a directory of its own, and carries its host's commands."""

import pytest

from harness import wait_until
from node.support import ONE_NODE, on_loopback


@pytest.fixture
def head(start_cluster):
    return start_cluster(ONE_NODE.replace("[[nodes]]", '[[nodes]]\nnames = "far"\ntrusted = true\n[[nodes]]'))


def token_of(head):
    return head.allot("token", *on_loopback()).stdout.strip()


def answers(host):
    return host.allot("nodes", check=False).returncode == 0


def test_a_login_node_relays_and_comes_back_without_a_token(head, start_cluster):
    far = start_cluster(up=False)
    far.allot("join", "--name", "far", "--login", token_of(head))
    assert far.nodes()["far"]["cpus"] == 0
    assert far.output(far.submit_shell("echo $ALLOT_NODE")) == "n1\n"
    assert (far.directory / "workers/far/membership").stat().st_mode & 0o777 == 0o600

    head.kill(head.master_pid())
    head.up()
    wait_until(lambda: answers(far), "the relay to find the master again")
    far.kill(far.worker_pid("far"))
    far.allot("join", "--name", "far", "--login")
    assert answers(far)


def test_a_token_for_a_node_that_has_its_key_changes_nothing(head, start_cluster):
    far = start_cluster(up=False)
    far.allot("join", "--name", "far", token := token_of(head))
    key = (far.directory / "workers/far/membership").read_bytes()
    far.kill(far.worker_pid("far"))
    far.allot("join", "--name", "far", token)
    assert (far.directory / "workers/far/membership").read_bytes() == key


def test_a_worker_that_cannot_join_says_why(head, start_cluster):
    far = start_cluster(up=False)
    for arguments, words in [
        ([], "has not joined"),
        (["--join", "nonsense"], "token"),
        (["--join", token_of(head)], "n1"),
    ]:
        result = far.run("allot-worker", "--name", "n1", *arguments, check=False)
        assert result.returncode == 1
        assert words in result.stderr.splitlines()[-1]
    assert far.run("allot-worker", "--frobnicate", check=False).returncode == 2


@pytest.mark.parametrize("option", ["--lifetime", "--idle-time"])
def test_the_options_of_an_overflow_worker_are_refused_for_any_other(start_cluster, option):
    result = start_cluster(up=False).run("allot-worker", option, "1h", check=False)
    assert result.returncode == 2
    assert "go with --overflow" in result.stderr

"""What reaches a terminal, and what reaches a pipe."""

import os
import pty
import re
import subprocess

import pytest

HOSTILE = 'a\x1b]0;x\x07\n"計\\\udcff'


def on_terminal(cluster, *arguments, **variables):
    """All that an allot command writes to a terminal."""
    ours, theirs = pty.openpty()
    env = {**cluster.env, "ALLOT_DIR": str(cluster.directory), "TERM": "xterm", **variables}
    with subprocess.Popen(["allot", *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        seen = b""
        try:
            while chunk := os.read(ours, 4096):
                seen += chunk
        except OSError:  # how a terminal says that the other side has closed
            pass
        finally:
            os.close(ours)
    return seen.decode()


@pytest.mark.parametrize("command", ["status", "nodes", "shares"])
def test_colour_is_for_terminals_only(shared, command):
    shared.submit("--hold", "--", "true")
    assert "\x1b[" in on_terminal(shared, command)
    assert "\x1b" not in on_terminal(shared, command, NO_COLOR="1")
    assert "\x1b" not in shared.allot(command).stdout


def test_wait_draws_a_bar_for_an_array_on_a_terminal_only(shared):
    job = shared.submit("--array", "1-6", "--", "true")
    assert re.search("█+ 6/6  6 completed", on_terminal(shared, "wait", job))
    quiet = shared.allot("wait", job)
    assert quiet.stdout + quiet.stderr == ""


def test_submit_does_not_wait_for_a_script_from_a_terminal(shared):
    assert "nothing to submit" in on_terminal(shared, "submit")


def test_users_text_stays_text_in_every_listing(cluster):
    job = cluster.submit("--hold", "--name", HOSTILE, "--label", f"x={HOSTILE}", "--", "echo", HOSTILE)
    cluster.allot("drain", "n1", "--reason", HOSTILE)
    cluster.allot("maintenance", "add", "--start", "+2d", "--for", "1h", "--reason", HOSTILE)
    for command in (["status"], ["status", job], ["nodes"], ["maintenance", "list"], ["motd"]):
        text = cluster.allot(*command).stdout
        assert "計" in text, command
        assert all(line.isprintable() for line in text.split("\n")), command
    assert cluster.job(job)["name"] == HOSTILE.replace("\udcff", "\ufffd")


def test_a_closed_pipe_ends_a_listing_quietly(shared):
    job = shared.submit("--hold", "--array", "1-100000", "--", "true")
    for setting in ("", "trap '' PIPE;"):
        result = shared.shell(f"{setting} allot status --json {job} | head -n 1")
        assert (result.stdout, result.stderr) == ("[\n", "")

"""`allot top`, on a terminal and off one."""

import contextlib
import os
import re
import signal
import termios

import pytest

from harness import PATIENCE, SMALL_SITE, wait_until
from harness.dashboard import AWKWARD_NAMES
from harness.terminal import Terminal

ENTER, LEAVE = "\x1b[?1049h", "\x1b[?25h\x1b[?1049l"


@pytest.fixture
def terminal(cluster):
    with contextlib.closing(Terminal(cluster)) as made:
        yield made


def next_frame(terminal, rows=30):
    """Its lines above the last, without colours."""
    terminal.expect("\x1b[1;1H\x1b[K")
    text = re.sub(r"\x1b\[\d+m", "", terminal.expect(f"\x1b[{rows};1H"))
    return re.split(r"\x1b\[\d+;1H\x1b\[K", text)


def expect_line(terminal, pattern):
    def frame_with_it():
        frame = next_frame(terminal)
        return frame if any(re.search(pattern, line) for line in frame) else None

    return wait_until(frame_with_it, f"a line like {pattern}")


def test_without_a_terminal_it_prints_one_plain_frame(start_cluster, amy, bob):
    cluster = start_cluster(SMALL_SITE + '[[nodes]]\nnames = "n2"\nrollout = { phase = "open-beta" }\n')
    cluster.wait_for(cluster.submit("--name", "broken", "--", "false", user=bob))
    cluster.start(cluster.gate(), "--name", "relax", user=amy)
    cluster.start(cluster.gate(), "--cpus", 2, user=bob)
    cluster.submit("--name", "wide", "--cpus", 4, "--", "true", user=amy)
    cluster.allot("drain", "n2")
    cluster.allot("maintenance", "add", "--start", "+2d", "--for", "1h", "--reason", "new switch", "n2")
    text = cluster.allot("top").stdout
    for pattern in (
        r"2 nodes: 1 mixed, 1 drained",
        r"cpus ███░░░░░ 3/8",
        r"2 running, 1 pending, 0 held",
        r"new switch",
        r"Rollout of n2: open-beta",
        r"n1 \[AaaaBbbbbbbb····\]  n2 \[drained +\]",
        r"amy +1 +50.0%",
        r"2 +relax +amy +running +1 +\S+ +n1",
        r"4 +wide +amy +pending +4 +\S+ +waiting for resources",
        r"1 +broken +bob +failed .* exited with code 1",
    ):
        assert re.search(pattern, text), text
    assert "\x1b" not in text
    assert "relax" not in cluster.allot("top", "--user", "bob").stdout


def test_an_ended_array_counts_the_tasks_in_its_state(cluster):
    for bad_index in (2, 9):
        job = cluster.submit("--array", "1-3", "--", "sh", "-c", f"test $ALLOT_ARRAY_INDEX != {bad_index}")
        cluster.wait_for_count(job, "completed", 2)
    wait_until(lambda: "failed 1/3" in cluster.allot("top").stdout, "the array that failed")
    wait_until(lambda: "completed 3/3" in cluster.allot("top").stdout, "the array that completed")


def test_it_follows_a_job_and_the_keys_and_the_size(cluster, terminal):
    terminal.start("allot top --every 100ms")
    gate = cluster.gate()
    cluster.start(gate, "--name", "relax")
    expect_line(terminal, "relax .* running")
    gate.open()
    expect_line(terminal, "relax .* completed")

    terminal.type("n")
    wait_until(lambda: "relax" not in "".join(next_frame(terminal)), "the nodes alone")
    termios.tcsetwinsize(terminal.ours, (40, 30))
    terminal.expect("\x1b[40;1H")
    frame = next_frame(terminal, 40)
    assert (len(frame), max(map(len, frame))) == (39, 30)


def test_names_stay_text(cluster, terminal):
    for name in AWKWARD_NAMES:
        cluster.submit("--hold", "--name", name, "--", "true")
    terminal.start("allot top")
    for lines in (expect_line(terminal, "held"), cluster.allot("top").stdout.split("\n")):
        assert all(line.isprintable() for line in lines)
        assert all(shown[:19] in "".join(lines) for shown in AWKWARD_NAMES.values())


@pytest.mark.parametrize("how", ["q", "\x03", signal.SIGTERM])
def test_it_leaves_the_terminal_as_it_was_even_while_the_master_hangs(cluster, terminal, how):
    before = termios.tcgetattr(terminal.theirs)
    os.kill(cluster.master_pid(), signal.SIGSTOP)
    top = terminal.start("allot top")
    terminal.expect(ENTER)
    assert termios.tcgetattr(terminal.theirs) != before
    if isinstance(how, str):
        terminal.type(how)
    else:
        top.send_signal(how)
    terminal.expect(LEAVE)
    assert top.wait(PATIENCE) == 0
    assert termios.tcgetattr(terminal.theirs) == before


def test_it_outlasts_a_restart_of_the_master(cluster, terminal):
    terminal.start("allot top --every 100ms")
    expect_line(terminal, "2 nodes")
    cluster.kill(cluster.master_pid())
    terminal.expect("Out of date")
    cluster.up()
    cluster.submit("--hold", "--name", "afterwards", "--", "true")
    expect_line(terminal, "afterwards")


def test_with_no_cluster_it_says_so(start_cluster):
    assert "allot up" in start_cluster(up=False).refused("top")

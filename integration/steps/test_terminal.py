"""What a user at a terminal sees."""

import contextlib
import termios

import pytest

from harness import PATIENCE, wait_until
from harness.terminal import Terminal


@pytest.fixture
def terminal(cluster):
    with contextlib.closing(Terminal(cluster)) as made:
        yield made


def test_a_shell_gets_keys_and_sizes_and_the_terminal_is_restored(terminal):
    before = termios.tcgetattr(terminal.theirs)
    client = terminal.start("allot run --pty")
    wait_until(lambda: termios.tcgetattr(terminal.theirs) != before, "raw mode")
    terminal.type("stty size\n")
    terminal.expect("30 100")

    terminal.type("""sh -c 'trap "stty size" WINCH; echo $((6 * 7)); while :; do sleep 1000 & wait; done'\n""")
    terminal.expect("42\r\n")
    termios.tcsetwinsize(terminal.ours, (50, 132))
    terminal.expect("50 132")
    terminal.type("\x03")
    terminal.expect("^C")
    terminal.type("exit 9\n")

    assert client.wait(PATIENCE) == 9
    assert termios.tcgetattr(terminal.theirs) == before


def test_the_terminal_is_restored_when_the_job_is_cancelled(cluster, terminal):
    before = termios.tcgetattr(terminal.theirs)
    job = cluster.start(cluster.gate())["id"]
    client = terminal.start(f"allot attach {job}")
    terminal.type("test -t 0 && echo in job $ALLOT_JOB_ID\n")
    terminal.expect(f"in job {job}")
    cluster.allot("cancel", job)
    terminal.expect("cancelled")
    assert client.wait(PATIENCE) != 0
    assert termios.tcgetattr(terminal.theirs) == before


def test_it_says_why_it_waits(cluster, terminal):
    gate = cluster.gate()
    cluster.start(gate, "-N2", "-c4")
    client = terminal.start("allot run echo started")
    terminal.expect("job 2 waits")
    gate.open()
    terminal.expect("started\r\n")
    assert client.wait(PATIENCE) == 0


def test_in_the_background_it_leaves_the_keyboard_alone(terminal):
    client = terminal.start("""bash -mc 'allot run echo "$((6 * 7))" & wait $!; read line; echo read $line'""")
    terminal.type("mine\n")
    terminal.expect("42\r\n")
    terminal.expect("read mine")
    assert client.wait(PATIENCE) == 0


def test_a_terminal_is_made_for_input_from_a_pipe(cluster):
    output = cluster.allot("run", "--pty", "sh", "-c", "test -t 1 && tr a-z A-Z", input="no newline").stdout
    assert "NO NEWLINE" in output

"""Tab, in each real shell."""

import os
import pty
import select
import shlex
import shutil

import pytest

from harness import PATIENCE

SCRIPTS = {
    "bash": "usr/share/bash-completion/completions/allot",
    "zsh": "usr/share/zsh/vendor-completions",
    "fish": "usr/share/fish/vendor_completions.d/allot.fish",
}
STARTS = {
    "bash": ("bash --norc -i", "source {}"),
    "zsh": ("zsh -f -i", "fpath=({} $fpath); autoload compinit; compinit -uD"),
    "fish": ("fish --no-config -i", "source {}"),
}


@pytest.fixture(scope="module")
def busy(start_shared_cluster):
    cluster = start_shared_cluster()
    cluster.submit("--hold", "--name", "a:b\t$(touch harm)\n\x1b[31m", "--", "true")
    cluster.write("only-script.sh", "")
    return cluster


def completed(cluster, shell, script, lines):
    """Types each line with a Tab at its end, and returns what the shell made of it."""
    command, load = STARTS[shell]
    (record := cluster.work / shell).unlink(missing_ok=True)
    keyboard, terminal = pty.openpty()
    # Control-A goes to the line's start, which makes the line the arguments of echo.
    keys = "".join(f"{line}\t\x01echo >>{shell} \r" for line in lines)
    try:
        cluster.spawn("sh", "-c", f"exec {command} <>{os.ttyname(terminal)} >&0 2>&0", env={"TERM": "xterm"})
        os.write(keyboard, f"{load.format(shlex.quote(str(script)))}\r{keys}echo $USER-done | tr d D\r".encode())
        screen = b""
        while b"-Done" not in screen:
            assert select.select([keyboard], [], [], PATIENCE)[0], screen
            screen += os.read(keyboard, 4096)
    finally:
        os.close(keyboard)
        os.close(terminal)
    return record.read_text().splitlines()


@pytest.mark.parametrize("shell", SCRIPTS)
def test_tab_completes_commands_options_jobs_nodes_and_files(shell, busy, unpacked):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    cases = {
        "allot sub": "allot submit",
        "allot config ap": "allot config apply",
        "allot help main": "allot help maintenance",
        "allot submit --no-r": "allot submit --no-requeue",
        "allot submit --dialect gr": "allot submit --dialect gridengine",
        "allot submit --cpus 2 only": "allot submit --cpus 2 only-script.sh",
        "allot submit --cpus only": "allot submit --cpus only",
        "allot release ": "allot release 1",
        "allot nodes rem": "allot nodes remove",
    }
    assert completed(busy, shell, unpacked / SCRIPTS[shell], cases) == list(cases.values())
    assert not (busy.work / "harm").exists()


def test_nodes_come_from_the_cluster_and_no_cluster_is_no_error(busy, start_cluster):
    assert busy.allot("complete", "drain", "").stdout.split() == ["n1", "n2"]
    alone = start_cluster(up=False).allot("complete", "cancel", "")
    assert alone.stdout + alone.stderr == ""

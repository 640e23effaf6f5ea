"""allot run, outside a job: streams, signals and exit codes."""

import os
import signal

import pytest

from harness import PATIENCE, is_alive, wait_until


@pytest.fixture(scope="module")
def shared(start_shared_cluster):
    return start_shared_cluster()


def last_job(cluster):
    return max(cluster.jobs(), key=lambda job: int(job["id"]))


def test_streams_and_exit_code_are_the_commands(shared):
    result = shared.allot("run", "--", "sh", "-c", "cat; printf oops >&2; exit 3", input="a\n\0\udcffb", check=False)
    assert (result.stdout, result.stderr, result.returncode) == ("a\n\0\udcffb", "oops", 3)
    job = last_job(shared)
    assert (job["state"], job["exit_code"]) == ("failed", 3)
    assert not list(shared.work.glob("allot-*.out"))


def test_it_runs_as_in_the_calling_shell(shared, amy):
    show = "echo $(id -un) $PWD $(umask) $X >/dev/stdout"
    script = f"mkdir here && cd here && umask 027 && X='a b' allot run sh -c '{show}'"
    assert shared.shell(script, user=amy).stdout == f"amy {shared.work}/here 0027 a b\n"


def test_tasks_know_their_ranks(shared):
    show = "echo $ALLOT_RANK/$ALLOT_SIZE $ALLOT_LOCAL_RANK/$ALLOT_LOCAL_SIZE $ALLOT_NODE_RANK $ALLOT_NODE"
    lines = shared.allot("run", "-N2", "-n4", "--label", "sh", "-c", show).stdout.splitlines()
    assert sorted(lines) == ["0: 0/4 0/2 0 n1", "1: 1/4 1/2 0 n1", "2: 2/4 0/2 1 n2", "3: 3/4 1/2 1 n2"]


def test_lines_of_several_tasks_stay_whole(shared):
    write = "for line in 1 2 3; do head -c 200000 /dev/zero | tr '\\0' $ALLOT_RANK; echo; done"
    lines = shared.allot("run", "-n6", "sh", "-c", write).stdout.splitlines()
    assert sorted(lines) == [str(rank) * 200000 for rank in range(6) for _ in range(3)]


@pytest.mark.parametrize(("which", "counts"), [("all", [3000000] * 3), ("2", [0, 0, 3000000]), ("none", [0] * 3)])
def test_input_goes_to_the_chosen_tasks(shared, which, counts):
    shared.write("input", "x" * 3000000)
    lines = shared.shell(f"allot run -N2 -n3 -l --stdin {which} wc -c <input").stdout.splitlines()
    assert sorted(lines) == [f"{rank}: {count}" for rank, count in enumerate(counts)]


def test_endless_input_and_closed_streams_hold_nothing_up(shared):
    assert shared.shell("yes | allot run -N2 head -1").stdout == "y\ny\n"
    assert shared.shell("allot run cat <&- && allot run echo lost >&- && echo fine").stdout == "fine\n"


def test_a_reader_that_leaves_ends_the_job(shared):
    assert shared.shell("allot run yes | head -1; echo ${PIPESTATUS[0]}").stdout == "y\n141\n"
    assert last_job(shared)["state"] == "failed"


def test_output_that_cannot_be_written_is_an_error(shared):
    result = shared.shell("allot run echo hello >/dev/full", check=False)
    assert result.returncode == 1
    assert result.stderr.count("cannot write the output") == 1


def test_a_process_left_behind_does_not_hold_the_step(shared):
    pid = int(shared.allot("run", "sh", "-c", "sleep 1000 & echo $!").stdout)
    wait_until(lambda: not is_alive(pid))


def test_files_for_each_task_and_for_all(shared):
    shared.write("all.out", "stale\n")
    shared.allot("run", "-N2", "-n4", "-o", "all.out", "-e", "logs/%t.err", "sh", "-c", "echo $ALLOT_RANK; echo e >&2")
    assert sorted((shared.work / "all.out").read_text().split()) == ["0", "1", "2", "3"]
    assert [(shared.work / f"logs/{rank}.err").read_text() for rank in range(4)] == ["e\n"] * 4
    shared.allot("run", "--append", "-o", "all.out", "sh", "-c", "echo more >&2")
    assert (shared.work / "all.out").read_text().split()[4:] == ["more"]


def test_the_highest_code_wins_and_failures_are_named(shared):
    result = shared.allot("run", "-N2", "-n3", "sh", "-c", "exit $((ALLOT_RANK * 2))", check=False)
    assert result.returncode == 4
    assert "task 2 on n2" in result.stderr
    assert "task 0" not in result.stderr


def test_fail_fast_ends_the_other_tasks(shared):
    script = "[ $ALLOT_RANK = 1 ] && exit 5; sleep 1000"
    assert shared.allot("run", "-N2", "--fail-fast", "sh", "-c", script, check=False).returncode == 5


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (["no-such-program"], 127, "command not found"),
        (["--chdir", "/no/such/place", "true"], 1, "/no/such/place"),
        (["-n2", "-o", "/proc/no/file", "true"], 1, "/proc/no/file"),
        (["--cpus", "99", "true"], 1, "99"),
        (["--stdin", "7", "true"], 1, "no task 7"),
        (["--array", "1-2", "true"], 1, "allot submit"),
        ([], 2, "no command"),
        (["--time", "1s", "sleep", "1000"], 143, "time limit"),
        (["sh", "-c", "kill -SEGV $$"], 139, "SIGSEGV"),
    ],
)
def test_what_went_wrong_is_said(shared, arguments, code, complaint):
    result = shared.allot("run", *arguments, check=False)
    assert result.returncode == code
    assert complaint in result.stderr


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_signals_reach_every_task(shared, name):
    script = f"trap 'echo got; exit 7' {name}; echo ready; while :; do sleep 1000 & wait; done"
    client = shared.spawn("allot", "run", "-N2", "sh", "-c", script)
    assert [client.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
    client.send_signal(signal.Signals[f"SIG{name}"])
    assert client.communicate(timeout=PATIENCE)[0] == "got\ngot\n"
    assert client.returncode == 7


def test_insisting_on_ctrl_c_kills_a_task_that_ignores_it(shared):
    client = shared.spawn("allot", "run", "sh", "-c", "trap '' INT TERM; echo $$; exec sleep 1000")
    pid = int(client.stdout.readline())
    wait_until(lambda: client.send_signal(signal.SIGINT) or client.poll() is not None)
    assert client.returncode in (130, -signal.SIGINT)
    wait_until(lambda: not is_alive(pid))


def test_the_job_ends_when_its_client_is_killed(shared):
    client = shared.spawn("allot", "run", "-N2", "sh", "-c", "echo $$; exec sleep 1000")
    pids = [int(client.stdout.readline()) for _ in range(2)]
    client.kill()
    shared.wait_for(last_job(shared)["id"], "cancelled")
    wait_until(lambda: not any(map(is_alive, pids)))


def test_cancelling_the_job_tells_its_client(shared):
    client = shared.spawn("allot", "run", "sh", "-c", "echo $ALLOT_JOB_ID; exec sleep 1000")
    shared.allot("cancel", client.stdout.readline().strip())
    assert "cancelled" in client.communicate(timeout=PATIENCE)[1]
    assert client.returncode == 143


def test_ctrl_c_cancels_a_job_that_waits(shared):
    client = shared.spawn("allot", "run", "--hold", "true")
    (job,) = wait_until(lambda: [job for job in shared.listing("status") if job["state"] == "held"])
    os.kill(client.pid, signal.SIGINT)
    shared.wait_for(job["id"], "cancelled")

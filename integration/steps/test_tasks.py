"""allot run, inside a job."""

import pytest

from harness import is_alive, wait_until


@pytest.fixture(scope="module")
def shared(start_shared_cluster):
    return start_shared_cluster()


@pytest.mark.parametrize(
    ("options", "nodes"),
    [
        ("", "n1 n1 n2 n2"),
        ("--nodes 2", "n1 n2"),
        ("--tasks 1", "n1"),
        ("--tasks 1 --include n2", "n2"),
        ("--tasks-per-node 1", "n1 n2"),
    ],
)
def test_tasks_go_to_the_jobs_nodes(shared, options, nodes):
    job = shared.submit_shell(f"allot run {options} printenv ALLOT_NODE", "-N2", "-n4")
    assert sorted(shared.output(job).split()) == nodes.split()


def test_a_task_has_the_scripts_variables_but_its_own_nodes(shared):
    script = """cd /; export MINE=1; allot run sh -c 'test -d $TMPDIR && echo $MINE $PWD $ALLOT_JOB_ID $TMPDIR'"""
    job = shared.submit_shell(script, "-N2")
    first, second = (line.split() for line in shared.output(job).splitlines())
    assert first[:3] == second[:3] == ["1", "/", job]
    assert first[3] != second[3]


def test_steps_overlap_and_nest(shared):
    script = (
        "mkfifo meet; allot run -n1 cat meet & allot run -n1 allot run -n1 --include n2 sh -c 'echo met >meet'; wait"
    )
    assert shared.output(shared.submit_shell(script, "-N2")) == "met\n"


def test_steps_with_their_own_cpus_take_turns(shared):
    step = "allot run -n1 -c2 --own-cpus sh -c 'mkdir turn && ls -R /usr/include >/dev/null && rmdir turn && echo ok'"
    assert shared.output(shared.submit_shell(f"for i in 1 2 3 4; do {step} & done; wait", "-c2")) == "ok\n" * 4


def test_a_step_that_ends_early_takes_its_processes_and_leaves_the_job(shared):
    shared.write("stubborn", "#!/bin/sh\n(trap '' TERM; exec setsid sh -c 'echo $$ >$0; exec sleep 1000' $1) & wait\n")
    gate = shared.gate()
    script = f"allot run --include n2 -n1 ./stubborn task.pid & echo $! >client.pid; wait; {gate.wait}"
    job = shared.submit_shell(script, "-N2")
    task, client = (
        int(wait_until(lambda file=shared.work / name: file.exists() and file.read_text()))
        for name in ("task.pid", "client.pid")
    )
    shared.kill(client)
    wait_until(lambda: not is_alive(task))
    assert shared.job(job)["state"] == "running"
    gate.open()
    shared.wait_for(job, "completed")


def test_a_steps_time_limit_ends_only_the_step(shared):
    output = shared.output(shared.submit_shell("allot run --time 1s sleep 1000; echo went on after $?"))
    assert "time limit" in output
    assert output.endswith("went on after 143\n")


@pytest.mark.parametrize(("options", "complaint"), [("--memory 1G", "memory"), ("--nodes 2", "node")])
def test_a_step_cannot_have_what_its_job_has_not(shared, options, complaint):
    assert complaint in shared.output(shared.submit_shell(f"! allot run {options} true", "--memory", "100M"))


def test_a_task_on_another_node_counts_against_the_jobs_memory(shared):
    hog = "python3 -c 'import time; x = b\"x\" * 400_000_000; time.sleep(1000)'"
    job = shared.submit_shell(f"allot run -n1 --include n2 {hog}; echo status $?", "-N2", "--memory", "100M")
    output = shared.output(job)
    assert "out of memory: its limit is 100M" in output
    assert output.endswith("status 137\n")


def test_only_the_owner_can_start_tasks_in_a_job(shared, amy, bob):
    gate = shared.gate()
    job = shared.start(gate, user=amy)["id"]
    assert shared.allot("attach", job, "--", "id", "-un", user=amy).stdout == "amy\n"
    assert "amy" in shared.refused("attach", job, "--", "true", user=bob)
    gate.open()


def test_attach_joins_a_job_and_leaves_it_running(shared):
    gate = shared.gate()
    job = shared.start(gate, "-N2", "--env", "MINE=yes")["id"]
    result = shared.allot("attach", job, "--node", "n2", input="echo $MINE $ALLOT_NODE; exit 4", check=False)
    assert (result.stdout, result.returncode) == ("yes n2\n", 4)
    assert shared.job(job)["state"] == "running"
    gate.open()
    shared.wait_for(job, "completed")
    assert "not running" in shared.refused("attach", job)

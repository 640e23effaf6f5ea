"""Steps with resources and records of their own. Each expectation is Slurm 24.11's, unless it says otherwise."""

import os
import re
import signal

import pytest

from harness import wait_until

SITE = """
kill_grace = "2s"
[[nodes]]
names = "n[1-3]"
hardware = { cpus = 4, memory = "8G", gpus = 4, threads_per_core = 2 }
"""
GROW = "head -c 200M /dev/zero | tail -c 200M | sleep 3"


@pytest.fixture
def lab(start_slurm):
    return start_slurm(SITE)


def lines(text):
    return sorted(text.splitlines())


def together(count, options, show):
    """Steps that each print a line once all have started."""
    task = f"touch up.$SLURM_STEP_ID; until [ $(ls up.* | wc -l) = {count} ]; do sleep 0.05; done; echo {show}"
    return f"for n in $(seq {count}); do srun {options} sh -c '{task}' & done; wait; rm up.*"


def steps_of(lab, job, fields):
    return lab(f"sacct -nP -j {job} -o jobid,{fields}").splitlines()[2:]


def start_steps(lab, count, task):
    job = lab.start("-n4", f"for n in $(seq {count}); do {{ srun --exact -n1 {task}; echo srun $?; }} & done; wait")
    wait_until(lambda: len(lab(f"squeue -hs -j {job}").splitlines()) == count + 1, "the steps")
    return job


def test_steps_side_by_side_have_cards_of_their_own(lab):
    shown = lab.output("-N1 -n4 --gres=gpu:4", together(4, "--exact -n1 --gres=gpu:1", "$CUDA_VISIBLE_DEVICES"))
    assert lines(shown) == ["0", "1", "2", "3"]
    shown = lab.output("-N1 -n4 --gpus-per-task=1", together(2, "--exact -n2", "$CUDA_VISIBLE_DEVICES"))
    assert lines(shown) == ["0", "1", "2", "3"]
    assert lab.output("--gres=gpu:2", "srun --gres=none sh -c 'echo [$CUDA_VISIBLE_DEVICES]'") == "[]\n"


def test_steps_of_one_node_take_a_node_each(lab):
    assert lines(lab.output("-N3", together(3, "-N1 -n1", "$SLURMD_NODENAME"))) == ["n1", "n2", "n3"]


def test_a_step_waits_for_the_cpus_of_another_unless_it_overlaps_or_is_inside_it(lab):
    job = lab.start("-n2", f"srun -n1 sh -c 'srun -n1 echo inside; {(gate := lab.cluster.gate()).wait}'")
    lab.until_written(f"slurm-{job}.out", "inside")
    assert "other steps have what it needs" in lab.fails(f"srun --jobid={job} --immediate true")
    assert lab(f"srun --jobid={job} --overlap echo beside") == "beside\n"
    gate.open()
    lab.until(job, "COMPLETED")


def test_a_step_that_the_job_could_never_hold_is_refused(lab):
    body = "for wish in -n3 --gres=gpu:2 --mem=2G -N2; do srun $wish true 2>&1 | cut -d: -f4 | cut -d';' -f1; done"
    assert lab.output("-n2 --mem=1G --gres=gpu:1", body.replace("-N2;", "'-N2 -n2';")).splitlines() == [
        " the job has no room for 3 tasks of 1 cpu each",
        " the job has too few GPUs for the step",
        " the job has too little memory for the step",
        " the step needs 2 nodes, and the job has 1 for it",
    ]


@pytest.mark.parametrize(
    ("options", "nodes"),
    [("", "n1 n1 n2 n2"), ("-m cyclic", "n1 n2 n1 n2"), ("-m arbitrary -w 'n2,n1*2,n2'", "n2 n1 n1 n2")],
)
def test_ranks_follow_the_distribution(lab, options, nodes):
    shown = lab.output("-N2 --ntasks-per-node=2", f"srun -l {options} printenv SLURMD_NODENAME")
    assert [line.split()[1] for line in lines(shown)] == nodes.split()


def test_overcommit_holds_one_cpu_a_node_for_all_the_tasks(lab):
    assert lab("srun -O -N2 -n9 printenv SLURM_STEP_TASKS_PER_NODE") == "5,4\n" * 9
    assert lab.output("-O -n6", "srun printenv SLURM_NTASKS") == "6\n" * 6
    assert lab("sacct -nPX -o ncpus") == "2\n1\n"


def test_nomultithread_takes_a_core_for_each_cpu(lab):
    assert lab.output("-c2 --hint=nomultithread", "srun printenv SLURM_CPUS_ON_NODE") == "2\n"
    assert lab("sacct -nPX -o ncpus") == "4\n"
    assert "no node" in lab.fails("sbatch -c3 --threads-per-core=1 --wrap true")


def test_tasks_are_bound_to_real_cpus(start_slurm):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cpus")
    host = start_slurm(None)
    show = "grep Cpus_allowed_list /proc/self/status"

    def bound(options):
        return [line.split()[-1] for line in lines(host.output("-n2", f"srun -l {options} {show}"))]

    first, second = bound("")
    assert first.isdigit() and second.isdigit() and first != second
    assert bound(f"--cpu-bind=map_cpu:{second},{first}") == [second, first]
    assert not bound("--cpu-bind=none")[0].isdigit()
    assert len(set(lines(host.output("-n2", together(2, "--exact -n1", f"$({show})"))))) == 2


def test_steps_are_accounted_with_their_failures_and_usage(lab):
    busy = "timeout 0.5 sh -c 'while :; do :; done'"
    job = lab.sbatch("-N2", f"srun true; srun -J second -n1 -N1 {busy}; srun -n1 -N1 sh -c 'kill -SEGV $$'; true")
    lab.until(job, "COMPLETED")
    assert steps_of(lab, job, "jobname,state,exitcode,ntasks,nnodes") == [
        f"{job}.0|true|COMPLETED|0:0|2|2",
        f"{job}.1|second|FAILED|124:0|1|1",
        f"{job}.2|sh|FAILED|0:11|1|1",
    ]
    assert lab.field(job, "derivedexitcode") == "0:11"
    assert lab(f"sacct -nP -j {job}.1 -o jobid") == f"{job}.1\n"
    (step,) = lab.cluster.listing("status", f"{job}.1")
    assert (step["state"], step["exit_code"]) == ("failed", 124)
    assert 0.01 < step["cpu_time_s"] < 0.7
    assert re.search(r"Steps +1 completed, 2 failed", lab.cluster.allot("status", job).stdout)

    lab.cluster.allot("down")
    lab.cluster.up()
    assert len(lab.cluster.listing("status", "--steps", job)) == 3


def test_one_step_is_cancelled_or_signalled_and_the_others_go_on(lab):
    gate = lab.cluster.gate()
    lab.cluster.write("task", f"#!/bin/sh\ntrap 'echo got $SLURM_STEP_ID' USR1; echo up; until {gate.wait}; do :; done")
    job = start_steps(lab, 3, "./task")
    lab.until_written(out := f"slurm-{job}.out", "up\n" * 3)
    assert "Nodes=1 CPUs=1 Tasks=1 Name=task" in lab(f"scontrol show step {job}.1")
    assert lab(f"sstat -nP -j {job}.2 -o jobid") == f"{job}.2\n"
    lab(f"scancel -s USR1 {job}.2; scancel {job}.1")
    lab.until_written(out, f"srun {128 + signal.SIGTERM}")
    lab.until_written(out, "got 2")
    assert "not running" in lab.cluster.refused("cancel", f"{job}.1")
    gate.open()
    lab.until(job, "COMPLETED")
    assert steps_of(lab, job, "state") == [f"{job}.0|COMPLETED", f"{job}.1|CANCELLED", f"{job}.2|COMPLETED"]
    assert lab.read(out).count("got") == 1


def test_a_cancelled_step_is_heard_to_its_end(lab):
    task = "trap 'sleep 0.3; echo saved; exit 0' TERM; touch up; sleep 100 & wait"
    job = lab.start("-o out", f'srun sh -c "{task}" 2>/dev/null; echo after')
    lab("until [ -e up ]; do sleep 0.05; done")
    lab(f"echo n | scancel -i {job}.0; scancel {job}.0")
    lab.until(job, "COMPLETED")
    assert lab.read("out") == "saved\nafter\n"
    assert steps_of(lab, job, "state")[0].startswith(f"{job}.0|CANCELLED")


def test_steps_nest_to_any_depth(lab):
    assert lab("srun -n1 srun -n1 srun -n1 srun -n1 echo innermost") == "innermost\n"


def test_immediate_is_how_long_a_step_waits(lab):
    script = (
        "srun sh -c 'touch up; until [ -e go ]; do sleep 0.05; done; sleep 0.5' & "
        "until [ -e up ]; do sleep 0.05; done; srun -I0 true 2>/dev/null || echo refused; "
        "touch go; srun -I60 echo ran; wait"
    )
    lab.until(lab.sbatch("-o out", script), "COMPLETED")
    assert lab.read("out") == "refused\nran\n"


def test_the_output_of_a_task_that_is_not_there_is_refused(lab):
    assert "there is no task 9" in lab("srun -o 9 echo lost 2>&1 || true")


def test_only_its_owner_stops_a_step(lab, amy, bob):
    job = lab.start("", f"srun {lab.cluster.gate().wait}", user=amy)
    wait_until(lambda: f"{job}.0" in lab("squeue -hs"), "the step")
    assert "amy" in lab.fails(f"scancel {job}.0", user=bob)
    assert f"{job}.0" in lab("squeue -hs")


COUNT_SIGNALS = """#!/usr/bin/python3
import signal
wanted = {signal.SIGRTMIN, signal.SIGUSR1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
count = 0
while signal.sigtimedwait(wanted, 0.7 if count else 100):
    count += 1
print("signals", count, flush=True)
"""


@pytest.mark.parametrize("how", ["", "--full --signal USR1"])
def test_a_signal_to_the_whole_job_reaches_each_task_once(lab, how):
    lab.cluster.write("count", COUNT_SIGNALS)
    job = lab.start("-N2", "trap : USR1; srun ./count")
    lab.until_written(f"slurm-{job}.out", "ready\n" * 2)
    lab(f"scancel {how} {job}")
    lab.cluster.wait_for(job)
    assert re.findall(r"signals (\d)", lab.read(f"slurm-{job}.out")) == ["1", "1"]


@pytest.mark.parametrize("ending", ["scancel {}", "allot edit {} --time 1s"])
def test_a_job_that_is_ending_starts_no_step_and_its_trap_goes_on(lab, ending):
    job = lab.start("-t1", "trap 'srun echo stepped; echo saved; exit' TERM; echo started; sleep 100 & wait")
    lab.until_written(out := f"slurm-{job}.out", "started")
    lab(ending.format(job))
    lab.cluster.wait_for(job)
    assert "saved" in lab.read(out) and "stepped" not in lab.read(out)
    assert ("DUE TO TIME LIMIT ***" in lab.read(out)) == ("edit" in ending)


def test_a_step_that_outgrows_its_own_memory_fails_alone(lab):
    job = lab.sbatch("--mem=1G", f"srun --mem=50M sh -c '{GROW}' || srun echo smaller")
    lab.until(job, "COMPLETED")
    assert steps_of(lab, job, "state") == [f"{job}.0|OUT_OF_MEMORY", f"{job}.1|COMPLETED"]
    assert "its limit is 50M" in lab.read(f"slurm-{job}.out")


def test_a_wrapper_outlives_the_process_that_ran_out_of_memory(lab):
    job = lab.sbatch("--mem=50M", f"{GROW.replace('sleep 3', 'sleep 1')}; echo ${{PIPESTATUS[1]}} >status")
    lab.until(job, "OUT_OF_MEMORY")
    assert lab.read("status") == f"{128 + signal.SIGKILL}\n"


def test_task_prologs_and_epilogs_surround_each_task(lab):
    lab.cluster.write("before", "#!/bin/sh\necho 'export NEW=a $b'; echo unset OLD; echo print hello\n")
    lab.cluster.write("after", "#!/bin/sh\necho after $SLURM_PROCID\n")
    line = "OLD=1 srun --task-prolog=./before --task-epilog=./after sh -c 'echo $NEW$OLD; exit 3'"
    result = lab.cluster.shell(line, check=False)
    assert (result.returncode, result.stdout) == (3, "hello\na $b\nafter 0\n")


def test_variables_are_options_and_tasks_know_their_pid_and_times(lab):
    assert lab.output("-n3", "SLURM_NTASKS=1 srun echo task") == "task\n"
    assert lab("SLURM_NNODES=2 srun -o 1 printenv SLURMD_NODENAME") == "n2\n"
    show = "echo $((SLURM_TASK_PID - $$)) $((SLURM_JOB_END_TIME - SLURM_JOB_START_TIME))"
    assert lab.output("-t2", f"{show}; srun sh -c '{show}'") == "0 120\n" * 2

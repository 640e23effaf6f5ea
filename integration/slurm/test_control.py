"""Waiting, changing and ending jobs, with the words that programs look for."""

import json
import re
import signal

import pytest

from harness import wait_until

GPU_SITE = """
[[nodes]]
names = "g1"
hardware = { cpus = 8, memory = "8G", gpus = 2 }
"""


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("-c 99", "Requested node configuration is not available: no node has 99 cpus"),
        ("-C none", "Invalid feature specification: no node has feature 'none'"),
        ("-w none", "Invalid node name specified: there is no node 'none'"),
        ("-L none", "Invalid license"),
        ("-d afterok:99", "Job dependency problem"),
    ],
)
def test_a_refusal_leads_with_slurms_words(slurm, option, words):
    assert f"Batch job submission failed: {words}" in slurm.fails(f"sbatch {option} --wrap true")
    assert f"Unable to allocate resources: {words}" in slurm.fails(f"srun {option} true")
    assert f"allocation failure: {words}" in slurm.fails(f"sbatch --test-only {option} --wrap true")


def test_a_range_of_nodes_takes_as_many_as_are_free(slurm):
    show = "echo $SLURM_NNODES $SLURM_TASKS_PER_NODE"
    assert slurm.output("-N 1-5 --ntasks-per-node=2", show) == "2 2(x2)\n"
    assert slurm.output("-n3 --spread-job", show) == "2 2,1\n"
    assert slurm.output("-N 1-5 --use-min-nodes", show) == "1 1\n"
    slurm.start("--exclusive", "sleep 600")
    assert slurm.output("-N 1-5", show) == "1 1\n"


def test_shards_share_a_card(start_slurm):
    slurm = start_slurm(GPU_SITE + "[old_names]\nshards_per_gpu = 4\n")
    jobs = [slurm.start("--gres=shard:2", "echo $CUDA_VISIBLE_DEVICES; sleep 600") for _ in range(4)]
    slurm.until_reason(slurm.sbatch("--gres=shard:1"), "Resources")
    for job in jobs:
        slurm.until_written(f"slurm-{job}.out", "\n")
    assert "shards_per_gpu" in slurm.fails("sbatch --gres=shard:5 --wrap true")


def test_a_delay_counts_from_the_start_of_a_job_that_runs(slurm):
    first = slurm.start("", "sleep 600")
    second = slurm.sbatch(f"-d after:{first}+90")
    slurm.until_reason(second, "BeginTime")
    slurm(f"scontrol update JobId={second} TimeLimit=5")
    slurm.until_reason(second, "BeginTime")
    slurm(f"scontrol update JobId={second} Dependency=")
    slurm.until(second, "COMPLETED")


def test_one_task_of_an_array_can_ask_for_more(slurm):
    job = slurm.sbatch("-H -a 1-3 -t 1 --mem=1G", "echo $SLURM_MEM_PER_NODE")
    slurm(f"scontrol update JobId={job}_2 TimeLimit=7")
    slurm(f"scontrol update JobId={job}_2 MinMemoryNode=2G")
    assert "no node has" in slurm.fails(f"scontrol update JobId={job}_3 MinMemoryNode=1T")
    assert "whole array" in slurm.fails(f"scontrol update JobId={job}_3 Nice=5")
    slurm.cluster.kill(slurm.cluster.master_pid())
    slurm.cluster.up()
    assert sorted(slurm("squeue -hr -o '%K %l %m'").splitlines()) == ["1 1:00 1G", "2 7:00 2G", "3 1:00 1G"]
    slurm(f"scontrol update JobId={job} TimeLimit=3 && scontrol release {job}")
    slurm.until(job, "COMPLETED")
    assert [slurm.read(f"slurm-{job}_{index}.out") for index in (1, 2, 3)] == ["1024\n", "2048\n", "1024\n"]
    assert slurm.field(job, "timelimit").split() == ["00:03:00"] * 3


def test_an_allocation_without_a_shell_stays_for_later_steps(slurm):
    job = re.search(r"Granted job allocation (\d+)", slurm.fails("salloc --no-shell -N2", 0))[1]
    assert sorted(slurm(f"srun --jobid {job} printenv SLURMD_NODENAME").split()) == ["n1", "n2"]
    slurm(f"scancel {job}")
    slurm.until(job, "CANCELLED")


@pytest.mark.parametrize("command", [("salloc", "--no-shell", "-H"), ("srun", "-H", "true")])
def test_an_interrupt_takes_a_waiting_job_back(slurm, command):
    waiting = slurm.cluster.spawn("sh", "-c", 'exec "$@" 2>said', "sh", *command)
    slurm.until_written("said", "job 1 queued and waiting for resources")
    waiting.send_signal(signal.SIGTERM)
    assert waiting.wait() == -signal.SIGTERM
    assert "Job allocation 1 has been revoked" in slurm.read("said")
    slurm.until("1", "CANCELLED")


def test_test_only_tells_the_earliest_start(slurm):
    job = slurm.start("-N2 --exclusive -t 60", "sleep 600")
    end = slurm(f"squeue -h -j {job} -o %e").strip()
    said = slurm.fails("sbatch --test-only -n2 --wrap true", 0)
    assert said == f"sbatch: Job 2 to start at {end} using 2 processors in partition main\n"


def test_verbose_says_where_an_option_came_from(slurm):
    said = slurm.fails("SBATCH_TIMELIMIT=3 sbatch -vv", 0, input="#!/bin/sh\n#SBATCH --mem=1G\n")
    assert "debug: SBATCH_TIMELIMIT: --time 3" in said
    assert re.search(r"mem +: 1G\n.*time +: 00:03:00\n", said)


def test_scontrol_finds_the_job_of_a_process(slurm):
    job = slurm.start("-t 10", "srun sh -c 'echo $$ > pid; exec sleep 600'")
    pid = wait_until(lambda: slurm.read("pid").strip(), "the task")
    assert re.match(rf"JobId={job} ends at .*\nJob remaining time is (59\d|600)\n", slurm(f"scontrol pidinfo {pid}"))
    assert [line.split() for line in slurm(f"scontrol listpids {job}.0").splitlines()[1:]] == [
        [pid, job, "0", "0", "0"]
    ]
    assert "in no job" in slurm.fails("scontrol pidinfo $$")


def test_scontrol_reads_commands_and_lists_jobs_that_are_ending(start_slurm):
    slurm = start_slurm('kill_grace = "10m"\n' + GPU_SITE)
    job = slurm.start("", "trap '' TERM; echo up; until [ -e over ]; do sleep 0.05; done")
    slurm.until_written(f"slurm-{job}.out", "up")
    assert slurm("scontrol completing") == ""
    slurm(f"scancel {job}")
    assert slurm("scontrol", input="completing\n\n!!\nquit\nping\n") == f"JobId={job} Nodes(COMPLETING)=g1\n" * 2
    slurm("touch over")


def test_labels_reach_files_too(slurm):
    slurm.output("-N2 -n3", "srun -l -o out/%t sh -c 'echo a; printf b >&2'; srun -l -o all.%s echo c")
    assert sorted(slurm.read("out/2").splitlines()) == ["2: a", "2: b"]
    assert sorted(slurm.read("all.1").splitlines()) == ["0: c", "1: c", "2: c"]
    assert "No space left" in slurm.fails("srun -l -o /dev/full echo c")


def test_scontrol_shows_json(slurm):
    job = slurm.start("-J mine -c3", "sleep 600")
    (shown,) = json.loads(slurm(f"scontrol --json show job {job}"))["jobs"]
    assert (shown["name"], shown["job_state"]) == ("mine", ["RUNNING"])
    nodes = json.loads(slurm("scontrol show node --json"))["nodes"]
    assert [(node["name"], node["alloc_cpus"]) for node in nodes] == [("n1", 3), ("n2", 0)]
    assert json.loads(slurm("scontrol --json show reservation"))["reservations"] == []
    assert "--json is for" in slurm.fails(f"scontrol --json hold {job}")


def test_a_sites_old_gres_can_be_ignored_and_whole_nodes_tell_their_cards(start_slurm):
    slurm = start_slurm(GPU_SITE + '[old_names]\nignored_resources = ["gpumem"]\n')
    assert slurm.output("--exclusive --gres=gpumem:20g", "echo $SLURM_GPUS_ON_NODE") == "2\n"
    assert 'ignored_resources = ["nvme"]' in slurm.fails("sbatch --gres=nvme:20g --wrap true")


def test_labelled_output_spares_the_input_and_the_jobs_own_file(slurm):
    assert "also the input" in slurm.fails("seq 3 >in; srun -l -i in -o in cat")
    assert slurm.read("in") == "1\n2\n3\n"
    assert slurm.output("", "echo kept; srun -l -o /dev/stdout echo new") == "kept\n0: new\n"


def test_an_edit_of_the_whole_array_keeps_what_single_tasks_were_given(slurm):
    job = slurm.sbatch("-H -a 1-3 -t 10 -c1 --mem-per-cpu=1G", "echo $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_CPU")
    slurm(f"scontrol update JobId={job}_2 TimeLimit=50 && scontrol update JobId={job}_3 MinMemoryCPU=2G")
    slurm(f"allot edit {job} --cpus 2")
    assert sorted(slurm("squeue -hr -o '%K %l %C %m'").splitlines()) == ["1 10:00 2 1G", "2 50:00 2 1G", "3 10:00 2 2G"]
    slurm(f"scontrol release {job}")
    slurm.until(job, "COMPLETED")
    assert slurm.read(f"slurm-{job}_3.out") == "2 2048\n"
    assert slurm.field(f"{job}_3", "reqmem") == "4G"


def test_an_edit_of_the_last_waiting_task_leaves_the_others(slurm):
    job = slurm.sbatch("-a 1-2%1 -t 5", "sleep 600")
    slurm.until(f"{job}_1", "RUNNING")
    slurm(f"scontrol update JobId={job}_2 TimeLimit=1 && scontrol requeuehold {job}_1")
    slurm.until_reason(f"{job}_1", "JobHeldUser")
    assert sorted(slurm("squeue -hr -o '%K %l'").splitlines()) == ["1 5:00", "2 1:00"]


def test_a_range_of_nodes_keeps_the_tasks_that_an_edit_gave_it(slurm):
    job = slurm.sbatch("-H -N1-2", "echo $SLURM_TASKS_PER_NODE")
    slurm(f"allot edit {job} --tasks 6 && scontrol release {job}")
    slurm.until(job, "COMPLETED")
    assert slurm.read(f"slurm-{job}.out") == "4,2\n"


def test_a_new_start_time_replaces_a_delay(slurm):
    second = slurm.sbatch(f"-d after:{slurm.start('', 'sleep 600')}+90")
    slurm.until_reason(second, "BeginTime")
    slurm(f"scontrol update JobId={second} StartTime=now")
    slurm.until(second, "COMPLETED")

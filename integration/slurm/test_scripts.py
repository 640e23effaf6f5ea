"""What scripts from other sites count on."""

import time

import pytest

from harness import wait_until
from harness.users import ordinary_user


def test_only_the_last_task_of_an_array_has_its_number(slurm):
    job = slurm.sbatch("--array=0-3%1", '[ "$SLURM_ARRAY_TASK_ID" != 1 ] || { scancel "$SLURM_JOB_ID"; sleep 100; }')
    slurm.cluster.allot("wait", job, check=False)
    assert slurm(f"sacct -nPX -j {job} -o jobid,jobidraw,state").split() == [
        "1_0|2|COMPLETED",
        "1_1|3|CANCELLED",
        "1_2|4|COMPLETED",
        "1_3|1|COMPLETED",
    ]
    assert slurm("sacct -nPX -j 3 -o jobid") == "1_1\n"
    slurm.until(slurm.sbatch("-d afternotok:3"), "COMPLETED")
    slurm.until(slurm.sbatch("-d afternotok:2"), "CANCELLED")


def test_a_task_s_number_means_that_task_to_every_command(slurm):
    step = "srun --jobid=$SLURM_JOB_ID --overlap printenv ALLOT_ARRAY_INDEX; srun printenv ALLOT_ARRAY_INDEX"
    job = slurm.sbatch("--array=1-3 -o out.%a", f"echo $ALLOT_TASK_NUMBER $SLURM_JOB_ID; {step}")
    slurm.cluster.allot("wait", job)
    assert [slurm.read(f"out.{index}").split() for index in "123"] == [list("2211"), list("3322"), list("1133")]
    held = slurm.sbatch("--array=1-3 --hold")
    slurm.cluster.allot("cancel", int(held) + 1)
    assert slurm(f"squeue -hr -j {held} -o %i").split() == [f"{held}_2", f"{held}_3"]


def test_an_edit_cannot_take_a_job_past_its_deadline(slurm):
    cut = slurm.sbatch(
        "--deadline=now+1hour -t 120 --time-min=5 -o out", "echo $((SLURM_JOB_END_TIME - SLURM_JOB_START_TIME))"
    )
    slurm.until(cut, "COMPLETED")
    assert 3500 < int(slurm.read("out")) <= 3600
    for job in slurm.start("--deadline=now+1hour -t 5", "sleep 100"), slurm.sbatch("--deadline=now+1hour -t 5 --hold"):
        assert "could not end by its deadline" in slurm(f"scontrol update job={job} TimeLimit=90 2>&1 || true")
        slurm(f"scontrol update job={job} TimeLimit=4")


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#!/bin/sh -e", "#!/bin/sh -l", "#!/bin/bash -l", ""])
def test_source_and_srun_work_under_sh_and_in_a_login_shell(slurm, first_line):
    slurm.cluster.write("settings", "WORD=sourced")
    slurm.cluster.write("job.sh", f'{first_line}\nsource ./settings\nsrun echo "$WORD" "$1"\n')
    slurm("sbatch -Q --wait -o out job.sh 'an argument'")
    assert slurm.read("out").endswith("sourced an argument\n")


def test_a_module_function_reaches_a_script_for_sh(slurm):
    slurm("module() { echo loaded $2; }; export -f module; sbatch -Q --wait -o out --wrap 'module load foo'")
    assert slurm.read("out") == "loaded foo\n"


def test_a_job_that_inherits_nothing_has_what_a_login_sets(slurm):
    karen = ordinary_user("karen")
    (profile := karen.home / ".bash_profile").write_text("echo chatter; export FROM_LOGIN=yes\n")
    try:
        show = "echo ${FROM_LOGIN:-no} ${FROM_SHELL:-no}"
        how = {"user": karen, "env": {"FROM_SHELL": "yes"}}
        exports = {"NONE": "yes no", "FROM_SHELL": "yes yes", "NIL": "no no", "ALL": "no yes"}
        assert {key: slurm.output(f"--export={key}", show, **how).strip() for key in exports} == exports
    finally:
        profile.unlink()


@pytest.mark.parametrize("zone", ["UTC0", "PST8", "JST-9"])
def test_1970_is_the_beginning_in_every_zone(slurm, zone):
    job = slurm.sbatch("--hold")
    assert slurm("sacct -nPX -S 1970-01-01 -o jobid", env={"TZ": zone}) == f"{job}\n"


def test_a_deadline_cuts_the_time_limit_or_removes_the_job(slurm):
    cut = slurm.sbatch("-t 60 --time-min 1 --deadline now+10minutes")
    slurm.until(cut, "COMPLETED")
    assert slurm.field(cut, "timelimit").startswith("00:09:")
    assert "could not end by" in slurm.fails("sbatch -t 60 --deadline now+10minutes --wrap true")

    late = slurm.sbatch("--hold -t 1 --deadline now+63")
    slurm.cluster.allot("down")
    slurm.cluster.up()
    slurm.until(late, "DEADLINE")
    record = slurm.cluster.job(late)
    assert record["submit_time"] + 2 <= record["end_time"] <= time.time()


def test_requeuehold_and_incomplete(slurm):
    running = slurm.start("", slurm.cluster.gate().wait)
    slurm(f"scontrol requeuehold {running}")
    slurm.until_reason(running, "JobHeldUser")

    array = slurm.sbatch("--array=1-3", "echo $SLURM_ARRAY_TASK_ID >>ran; [ $SLURM_ARRAY_TASK_ID != 2 -o -e mended ]")
    slurm.cluster.allot("wait", array, check=False)
    slurm(f"touch mended; scontrol requeue incomplete {array}")
    wait_until(lambda: slurm.field(array, "state").split() == ["COMPLETED"] * 3, "the task to run again")
    assert sorted(slurm.read("ran").split()) == ["1", "2", "2", "3"]
    assert "has not failed" in slurm.cluster.refused("requeue", "--failed", array)


def test_failed_tasks_run_again_with_more_memory_and_time(slurm):
    script = "echo $SLURM_ARRAY_TASK_ID $SLURM_MEM_PER_NODE >>ran; [ $SLURM_ARRAY_TASK_ID = 1 -o -e mended ]"
    array = slurm.sbatch("--array=1-2 --mem=100M -t 5", script)
    slurm.cluster.allot("wait", array, check=False)
    assert "add --failed" in slurm.cluster.refused("requeue", "--memory=200M", array)
    assert "memory" in slurm.cluster.refused("requeue", "--failed", "--memory=100T", array)
    slurm("touch mended")
    slurm.cluster.allot("requeue", "--failed", "--memory=200M", "--time=1h", array)
    slurm.cluster.allot("wait", array)
    assert sorted(slurm.read("ran").splitlines()) == ["1 100", "2 100", "2 200"]
    assert slurm.field(f"{array}_2", "timelimit").split() == ["01:00:00"]

"""What a batch job sees and does."""

import re

from harness import wait_until


def variables(text):
    return dict(line.split("=", 1) for line in text.splitlines() if line.startswith("SLURM"))


def test_a_job_starts_here_with_this_environment_and_writes_both_streams_to_one_file(slurm):
    slurm.cluster.write("sub/job.sh", '#!/bin/sh\necho $PWD $COLOUR $SLURM_JOB_NAME "$@"\necho oops >&2\n', 0o644)
    reply = slurm("cd sub; COLOUR=red sbatch job.sh -n 3; rm job.sh")
    job = re.fullmatch(r"Submitted batch job (\d+)\n", reply)[1]
    slurm.until(job, "COMPLETED")
    assert slurm.read(f"sub/slurm-{job}.out") == f"{slurm.cluster.work}/sub red job.sh -n 3\noops\n"


def test_a_script_from_windows_runs_like_the_clean_one(slurm):
    slurm.cluster.write("job.sh", "\ufeff#!/bin/bash\r\n#SBATCH  -J  crlf \r\n\r\n#SBATCH\t-o %x.log\r\necho hello\r\n")
    slurm("sbatch -W job.sh")
    assert slurm.read("crlf.log") == "hello\n"


def test_the_variables_describe_the_job(slurm):
    seen = variables(slurm.output("-J sized -N2 --ntasks-per-node=2 -c2 --mem=1G", "env"))
    assert seen["SLURM_JOB_ID"] == seen["SLURM_JOBID"] == "1"
    assert seen.items() >= {
        ("SLURM_JOB_NODELIST", "n[1-2]"),
        ("SLURM_JOB_NUM_NODES", "2"),
        ("SLURM_NTASKS", "4"),
        ("SLURM_NTASKS_PER_NODE", "2"),
        ("SLURM_TASKS_PER_NODE", "2(x2)"),
        ("SLURM_JOB_CPUS_PER_NODE", "4(x2)"),
        ("SLURM_CPUS_ON_NODE", "4"),
        ("SLURM_CPUS_PER_TASK", "2"),
        ("SLURM_MEM_PER_NODE", "1024"),
        ("SLURMD_NODENAME", "n1"),
        ("SLURM_PROCID", "0"),
        ("SLURM_JOB_PARTITION", "main"),
        ("SLURM_SUBMIT_DIR", str(slurm.cluster.work)),
    }


def test_a_job_submitted_by_a_job_inherits_none_of_its_variables(slurm):
    slurm.output("-n2 -c2 --mem=1G", "sbatch -W -o inner --wrap env")
    inner = variables(slurm.read("inner"))
    assert inner["SLURM_JOB_ID"] == "2"
    assert not inner.keys() & {"SLURM_NTASKS", "SLURM_CPUS_PER_TASK", "SLURM_MEM_PER_NODE", "SLURM_RESTART_COUNT"}


def test_export_chooses_the_environment_and_slurms_commands_still_work(slurm):
    body = 'echo "$A/$B/$C"; srun printenv SLURM_PROCID'
    assert slurm.output("--export=A,C=3", body, env={"A": "1", "B": "2"}) == "1//3\n0\n"
    assert slurm.output("--export=NONE", body, env={"A": "1"}) == "//\n0\n"


def test_each_task_of_an_array_has_an_index_a_number_and_a_file(slurm):
    array = slurm.sbatch("--array=2-8:3", "echo $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID $SLURM_JOB_ID")
    slurm.until(array, "COMPLETED")
    assert [slurm.read(f"slurm-{array}_{index}.out") for index in (2, 5, 8)] == ["1 2 2\n", "1 5 3\n", "1 8 1\n"]
    assert slurm.field("3", "jobid") == "1_5"


def test_an_array_may_stand_in_brackets_or_be_empty(slurm):
    for options in ("'--array=[1-3]'", "'--array=[1-3]%2'", "--array=1-3 --array="):
        slurm.sbatch(f"-H {options}")
    assert slurm("squeue -h -o %i").split() == ["1_[1-3]", "4_[1-3%2]", "7"]


def test_dependencies_wait_and_one_that_can_never_be_met_cancels(slurm):
    gate = slurm.cluster.gate()
    first = slurm.start("", f"{gate.wait}; exit 3")
    after = {kind: slurm.sbatch(f"-d {kind}:{first}") for kind in ("afterok", "afternotok", "afterany", "after")}
    either = slurm.sbatch(f"-d 'afterok:{first}?afternotok:{first}'")
    slurm.until(after["after"], "COMPLETED")
    assert slurm(f"squeue -h -j {after['afterok']} -o '%R %E'") == f"(Dependency) afterok:{first}(unfulfilled)\n"
    gate.open()
    for job in (after["afternotok"], after["afterany"], either):
        slurm.until(job, "COMPLETED")
    assert slurm.field(after["afterok"], "state,reason") == "CANCELLED|DependencyNeverSatisfied"


def test_exit_codes(slurm):
    slurm.fails("sbatch -W --wrap 'exit 7'", 7)
    assert slurm.field("1", "state,exitcode") == "FAILED|7:0"
    for options in ("--walltime=1", "--time=soon", "--mem=lots"):
        assert options.partition("=")[0] in slurm.fails(f"sbatch {options} --wrap true", 255)
    for options in ("-n x", "-C nowhere", "--mem=9T", "--array=3-1", "-d afterok:99"):
        assert slurm.fails(f"sbatch {options} --wrap true").startswith("sbatch: error: ")
    assert "missing.sh" in slurm.fails("sbatch missing.sh")
    assert len(slurm.cluster.jobs()) == 1


def test_a_line_that_slurm_would_ignore_draws_a_warning(slurm):
    slurm.cluster.write("job.sh", "#!/bin/sh\nset -e\n#SBATCH -c 2\n")
    assert "job.sh:3" in slurm.cluster.shell("sbatch job.sh").stderr
    assert slurm.field("1", "reqcpus") == "1"


def test_a_script_for_torque_is_read_as_slurm_reads_it(slurm):
    script = "#PBS -N old -l nodes=1:ppn=2,walltime=1:00:00"
    assert slurm.field(slurm.sbatch("-H -t 5", script), "jobname,reqcpus,timelimit") == "old|2|00:05:00"
    assert slurm.field(slurm.sbatch("-H --ignore-pbs", script), "jobname,reqcpus") == "sbatch|1"


def test_a_script_for_torque_keeps_its_variables_directory_and_arguments(slurm):
    slurm("mkdir sub")
    script = "#PBS -v COLOUR=red,SIZE=1 -d sub -F word -o out\necho $COLOUR $SIZE $1 $(pwd)"
    slurm.until(slurm.sbatch("--export=ALL,SIZE=2", script), "COMPLETED")
    assert slurm.read("out") == f"red 2 word {slurm.cluster.work}/sub\n"


def test_nextflows_warning_signal_reaches_only_the_script(slurm):
    body = "trap 'echo warned; exit' USR2; echo ready; sleep 600 & wait"
    job = slurm.start("-t 10 --no-requeue --signal B:USR2@30", body)
    slurm.until_written(f"slurm-{job}.out", "ready")
    slurm.cluster.allot("edit", job, "--time", "30s")
    slurm.until_written(f"slurm-{job}.out", "warned")


def test_a_job_that_requeues_itself_keeps_its_id_and_its_log(slurm):
    body = """
        echo "run ${SLURM_RESTART_COUNT-first} of $SLURM_JOB_ID"
        [ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 600; }
    """
    assert [line for line in slurm.output("", body).splitlines() if line.startswith("run")] == [
        "run first of 1",
        "run 1 of 1",
    ]


def test_scancel_is_silent_and_leaves_a_line_in_the_output(slurm):
    job = slurm.start("", "echo ready; sleep 600")
    slurm.until_written(f"slurm-{job}.out", "ready")
    assert slurm(f"scancel {job}") == ""
    slurm.until(job, "CANCELLED")
    assert f"*** JOB {job} ON n" in slurm.read(f"slurm-{job}.out")
    assert slurm(f"scancel {job} 999") == ""
    slurm.fails("scancel")
    slurm.fails("scancel abc")
    slurm.fails("scancel -s USR1 999")


def test_the_cancellation_line_follows_a_native_output_option(slurm):
    slurm.cluster.write("job.sh", "#!/bin/sh\n#SBATCH -J moved\necho ready; sleep 600\n")
    job = slurm.cluster.submit("--output", "moved.out", "job.sh")
    slurm.until_written("moved.out", "ready")
    slurm(f"scancel {job}")
    slurm.until(job, "CANCELLED")
    assert f"*** JOB {job} ON n" in slurm.read("moved.out")


def test_a_native_array_over_a_slurm_script_draws_a_warning(slurm):
    slurm.cluster.write("job.sh", "#!/bin/sh\n#SBATCH -J sweep\necho $SLURM_ARRAY_TASK_ID\n")
    assert "own array option" in slurm.cluster.allot("submit", "--array", "1-3", "job.sh").stderr


def test_scancel_signals_the_steps_or_the_script(slurm):
    task = "trap 'echo task' USR1; echo ready; while :; do sleep 600 & wait; done"
    job = slurm.start("", f"trap 'echo script' USR1; srun -u bash -c \"{task}\" & while :; do wait; done")
    log = f"slurm-{job}.out"
    slurm.until_written(log, "ready")
    slurm(f"scancel {job} --signal USR1")
    slurm.until_written(log, "task")
    slurm(f"scancel -b -s USR1 {job}")
    slurm.until_written(log, "script")
    assert slurm.read(log).count("task\n") == slurm.read(log).count("script\n") == 1
    assert slurm.field(job, "state") == "RUNNING"


def test_scancel_filters_and_spares_other_users(slurm, amy, bob):
    gate = slurm.cluster.gate()
    array = slurm.sbatch("-J sweep --array=1-5%1", gate.wait, user=amy)
    others = slurm.sbatch("-H -J sweep", user=bob)
    slurm.cluster.wait_for_count(array, "running", 1)
    slurm("scancel -n sweep -t PENDING", user=amy)
    assert slurm("squeue -h -S i -o %i").split() == [f"{array}_1", others]
    assert "Kill job error" in slurm.fails(f"scancel {others}", user=amy)
    slurm("scancel -u amy -u bob")
    wait_until(lambda: slurm("squeue -h") == "", "the queue to empty")

"""What a job submitted with Grid Engine's qsub sees and leaves."""

import json

from harness import ROOT, SMALL_SITE


def asked(cluster, options):
    """What a dry run makes of a directive, and its warnings."""
    result = cluster.allot("submit", "--dry-run", "--json", cluster.write("job.sh", f"#$ {options}\n"))
    return json.loads(result.stdout), result.stderr


def qsub(cluster, script, *options, **how):
    """Returns the job's number."""
    result = cluster.run("qsub", "-terse", *options, input=script, **how)
    assert result.stderr == ""
    return result.stdout.strip().partition(".")[0]


def test_defaults_are_home_a_fresh_environment_and_appended_files(sge):
    home = sge.root / "home"
    (home / "j.sh.o1").write_text("earlier\n")
    sge.write("j.sh", 'pwd; echo "[$SECRET] $2"; echo oops >&2\n', 0o644)
    submitted = sge.run("qsub", "j.sh", "-a", "b c", env={"SECRET": "x"})
    assert submitted.stdout == 'Your job 1 ("j.sh") has been submitted\n'
    sge.wait_for(1, "completed")
    assert (home / "j.sh.o1").read_text() == f"earlier\n{home}\n[] b c\n"
    assert (home / "j.sh.e1").read_text() == "oops\n"


def test_variables_and_the_host_file(sge):
    job = qsub(sge, "env; cat $PE_HOSTFILE >&2", "-cwd", "-N", "v", "-pe", "mpi", 8, "-v", "A=1")
    seen = dict(line.split("=", 1) for line in sge.output(job).splitlines() if "=" in line)
    expected = {
        "JOB_ID": "1",
        "JOB_NAME": "v",
        "QUEUE": "main",
        "NSLOTS": "8",
        "NHOSTS": "2",
        "PE": "mpi",
        "ENVIRONMENT": "BATCH",
        "SGE_O_WORKDIR": str(sge.work),
        "SGE_STDOUT_PATH": f"{sge.work}/v.o1",
        "SGE_TASK_ID": "undefined",
        "SGE_TASK_STEPSIZE": "undefined",
        "A": "1",
    }
    assert {name: seen.get(name) for name in expected} == expected
    assert (sge.work / "v.e1").read_text() == "n1 4 main@n1 UNDEFINED\nn2 4 main@n2 UNDEFINED\n"


def test_the_shell_is_that_of_dash_s_and_then_the_first_line(sge):
    script = "\ufeff#!/bin/bash\r\necho ${BASH:+bash}\r\n"
    assert sge.output(qsub(sge, script)) == "bash\n"
    assert sge.output(qsub(sge, script + "#$ -S /bin/dash\r\n")) == "\n"


def test_commands_input_and_option_files(sge):
    sge.write(".sge_request", "# mine\n-cwd -N usual\n")
    sge.write("more", "-i in.txt\n")
    sge.write("in.txt", "hello\n")
    assert sge.output(qsub(sge, "", "-@", "more", "-b", "y", "cat;", "echo", "$JOB_NAME")) == "hello\nusual\n"
    assert sge.output(qsub(sge, "", "-b", "y", "-shell", "n", "echo", "$JOB_NAME")) == "$JOB_NAME\n"
    assert (sge.work / "usual.o2").exists()


def test_arrays(sge):
    script = "echo $SGE_TASK_ID $SGE_TASK_FIRST $SGE_TASK_LAST $SGE_TASK_STEPSIZE; exit $((SGE_TASK_ID == 4 ? 3 : 0))"
    result = sge.run("qsub", "-cwd", "-N", "arr", "-t", "2-6:2", "-sync", "y", input=script, check=False)
    assert result.returncode == 3
    assert result.stdout.splitlines()[::2] == [
        'Your job-array 1.2-6:2 ("arr") has been submitted',
        "Job 1.4 exited with exit code 3.",
    ]
    assert (sge.work / "arr.o1.4").read_text() == "4 2 6 2\n"


def test_hold_jid_waits_for_any_end_by_id_name_or_pattern(sge):
    gate = sge.gate()
    first = qsub(sge, f"{gate.wait}; exit 1", "-N", "step1")
    later = [qsub(sge, "true", "-hold_jid", name) for name in (first, "step1", "st*", f"gone {first}")]
    sge.wait_for(qsub(sge, "true", "-hold_jid", "nosuch"), "completed")
    assert sge.run("qstat", "-s", "hj").stdout.count(" hqw ") == 4
    gate.open()
    sge.allot("wait", *later)


def test_hold_jid_is_not_dropped_when_the_master_misses_the_lookup(start_cluster):
    sge = start_cluster(up=False)
    sge.use_dialect("gridengine")
    # The warning lists the names and overfills the pipe, so qsub stands still between its lookup and its submission.
    sge.write("job.sh", "".join(f"#$ -hold_jid step{at}{'x' * 200}\n" for at in range(1000)))
    late = sge.spawn("qsub", "job.sh")
    assert late.stderr
    assert late.stderr.read(14) == "qsub: warning:"
    sge.up(SMALL_SITE)
    assert "Unable to run job: bad dependency" in late.stderr.read()
    assert late.wait() == 1
    assert sge.jobs() == []


def test_a_dry_run_with_hold_jid_needs_no_cluster(start_cluster):
    sge = start_cluster(up=False)
    sge.write("job.sh", "#$ -hold_jid step1\ntrue\n")
    assert "which jobs these are: step1" in sge.allot("submit", "--dry-run", "job.sh").stderr


def test_notify_comes_before_the_limit(sge):
    job = qsub(sge, f"trap 'echo warned; exit' USR2; {sge.gate().wait} & wait", "-notify", "-l", "h_rt=10")
    sge.wait_for(job)
    assert sge.allot("logs", job).stdout == "warned\n"


def test_refusals_and_verification_queue_nothing(sge):
    refused = sge.run("qsub", "-l", "nosuch=1", input="true", check=False)
    assert refused.returncode == 1
    assert refused.stderr.startswith("Unable to run job: ")
    assert "nosuch" in refused.stderr
    assert sge.run("qsub", "-zz", input="true", check=False).returncode == 2
    assert sge.run("qsub", "-w", "v", input="true").stdout == "verification: found suitable queue(s)\n"
    assert sge.jobs() == []


def test_now_gives_up_on_a_full_cluster(sge):
    sge.start(sge.gate(), "--nodes", 2, "--cpus", 4)
    assert sge.run("qsub", "-now", "y", input="true", check=False).returncode == 1
    sge.wait_for(2, "cancelled")


def test_qdel_qhold_and_qrls(sge):
    running = sge.start(sge.gate(), "--nodes", 2, "--cpus", 4)
    user = running["user"]
    array = qsub(sge, "true", "-t", "1-9")
    named = qsub(sge, "true", "-N", "old")
    assert sge.run("qhold", f"{array},old").stdout == f"modified hold of job {array}\nmodified hold of job {named}\n"
    assert sge.run("qdel", array, "-t", 5).stdout == f"{user} has deleted job-array task {array}.5\n"
    assert sge.run("qdel", "old").stdout == f"{user} has deleted job {named}\n"
    result = sge.run("qdel", 999, 1, check=False)
    assert result.returncode == 1
    assert result.stdout == f'denied: job "999" does not exist\n{user} has registered the job 1 for deletion\n'
    sge.run("qrls", f"{array}.1-2")
    sge.wait_for_count(array, "completed", 2)
    sge.run("qdel", "-u", user)
    assert [task["state"] for task in sge.jobs(array)] == ["completed"] * 2 + ["cancelled"] * 7


def test_qdel_takes_no_more_than_it_is_asked_to(sge):
    plain, low, high = (qsub(sge, "true", "-h", *tasks) for tasks in ((), ("-t", "2-4"), ("-t", "8-9")))
    assert sge.run("qdel", "-u", "*", "", check=False).returncode == 1
    assert "both -t and" in sge.run("qdel", "-t", "1-3", f"{low}.4", check=False).stderr
    sge.run("qdel", "-t", "1-3", "all")
    assert [task["state"] for task in sge.jobs(low)] == ["cancelled", "cancelled", "held"]
    assert [task["state"] for task in sge.jobs(plain, high)] == ["held"] * 3


def test_blanks_part_resources_too(sge):
    job, _ = asked(sge, "-l 'h_rt=60 h_vmem=1G,h=n1 | n2'")
    assert (job["time_limit_s"], job["memory_mb"]) == (60, 1024)


def test_what_kaldi_sends(sge):
    options = "-v PATH -cwd -S /bin/bash -j y -l arch=*64* -o q/log -l mem_free=1G,ram_free=2G -pe smp 2 -tc 1 -t 1:2"
    job = qsub(sge, "echo $SGE_TASK_ID", *options.split())
    sge.allot("wait", job)
    assert [task["memory_mb"] for task in sge.jobs(job)] == [4096, 4096]
    assert (sge.work / "q/log").read_text() == "1\n2\n"


def test_a_parallel_environment_of_unknown_kind_draws_a_warning(sge):
    assert "-pe smp.pe may get its slots on several nodes" in asked(sge, "-pe smp.pe 4")[1]
    assert [asked(sge, f"-pe {slots}")[1] for slots in ("smp 4", "openmpi_8 8", "orte 8", "local 1")] == [""] * 4


def test_qrsh_runs_a_command_in_the_foreground(sge):
    sge.write(".sge_request", "-j y -o log -S /bin/bash\n")
    result = sge.run("qrsh", "-cwd", "-pe", "smp", 2, "cat; pwd; echo $NSLOTS; exit 3", input="in\n", check=False)
    assert (result.returncode, result.stdout) == (3, f"in\n{sge.work}\n2\n")
    assert sge.run("qrsh", "-b", "y", "-noshell", "echo", "$JOB_ID").stdout == "$JOB_ID\n"
    assert sge.run("qrsh", "-nostdin", "cat", input="in\n").stdout == ""
    assert not (sge.work / "log").exists()


def test_qlogin_and_qrsh_start_a_shell_at_home(sge):
    for command, name in (("qlogin", "QLOGIN"), ("qrsh", "QRLOGIN")):
        result = sge.run(
            command, "-l", "h=n2", input='echo $JOB_NAME $HOSTNAME "[$ENVIRONMENT]" $PWD\n', env={"SHELL": "/bin/sh"}
        )
        assert result.stdout == f"{name} n2 [] {sge.root}/home\n"


def test_qrsh_waits_for_room_only_if_told_to(sge):
    gate = sge.gate()
    sge.start(gate, "--nodes", 2, "--cpus", 4)
    patient = sge.spawn("qrsh", "-now", "n", "true")
    hasty = sge.run("qrsh", "true", check=False)
    assert (hasty.returncode, "add -now n" in hasty.stderr) == (1, True)
    gate.open()
    assert patient.wait() == 0


def test_the_page_of_options_is_current(start_cluster):
    page = start_cluster(up=False).allot("help", "options", "gridengine").stdout
    assert (ROOT / "docs/gridengine-options.md").read_text() == page, "run: allot help options gridengine"

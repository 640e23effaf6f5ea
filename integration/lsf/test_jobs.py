"""What an LSF job sees, and what bsub does with it."""

import pytest


def test_a_job_has_lsfs_variables_directory_and_output_file(lsf, bsub):
    script = '#!/bin/bash\r\n#BSUB -J probe -n 6 -R "span[ptile=4]"\r\nenv; cat $LSB_DJOB_HOSTFILE >hosts\r\n'
    job = bsub(lsf, "", input=script, env={"MINE": "kept"})
    first, second = lsf.wait_for(job, "completed")["nodes"]
    seen = dict(line.split("=", 1) for line in (lsf.work / f"lsf.o{job}").read_text().splitlines())
    hosts = [first] * 4 + [second] * 2
    assert (
        seen.items()
        >= {
            "MINE": "kept",
            "PWD": str(lsf.work),
            "LS_SUBCWD": str(lsf.work),
            "LSB_JOBID": job,
            "LSB_JOBINDEX": "0",
            "LSB_JOBNAME": "probe",
            "LSB_QUEUE": "main",
            "LSB_DJOB_NUMPROC": "6",
            "LSB_HOSTS": " ".join(hosts),
            "LSB_MCPU_HOSTS": f"{first} 4 {second} 2",
        }.items()
    )
    assert (lsf.work / "hosts").read_text().split() == hosts


def test_an_array_has_one_id_and_a_file_for_each_index(lsf, bsub):
    job = bsub(lsf, """-J "a[1-5:2]%2" -o %J.%I 'echo $LSB_JOBID $LSB_JOBNAME $LSB_JOBINDEX_END $LSB_JOBINDEX_STEP'""")
    lsf.allot("wait", job)
    for index in (1, 3, 5):
        assert (lsf.work / f"{job}.{index}").read_text() == f"{job} a[{index}] 5 2\n"


def test_o_appends_and_oo_overwrites(lsf):
    lsf.shell("bsub -K -o log echo one && bsub -K -o log -e errors 'echo two; echo oops >&2'")
    assert [(lsf.work / name).read_text() for name in ("log", "errors")] == ["one\ntwo\n", "oops\n"]
    lsf.shell("bsub -K -oo log echo three")
    assert (lsf.work / "log").read_text() == "three\n"


def test_a_command_is_read_by_a_shell_but_keeps_its_words(lsf, bsub):
    assert lsf.output(bsub(lsf, """printf %s/ "a b" "it's" 'f(1)' '$LSB_JOBINDEX' '|' cat""")) == "a b/it's/f(1)/0/"


def test_a_file_runs_in_place_unless_it_has_directives(lsf, bsub):
    lsf.write("plain.sh", '#!/bin/sh\necho "$0" "$1"\n')
    assert lsf.output(bsub(lsf, "plain.sh x")) == "./plain.sh x\n"
    lsf.write("my job (2).sh", '#!/bin/sh\necho "$0"\n')
    assert lsf.output(bsub(lsf, "'my job (2).sh'")) == "./my job (2).sh\n"
    script = lsf.write("job.sh", '#BSUB -H -J named\necho "$LSB_JOBNAME" "$1"\n', 0o644)
    job = bsub(lsf, "job.sh y")
    script.unlink()
    assert lsf.run("bresume", job).stdout == f"Job <{job}> is being resumed\n"
    assert lsf.output(job) == "named y\n"


def test_commands_run_before_and_after(lsf, bsub):
    job = bsub(
        lsf, "-E 'echo before' -Ep 'echo after' -L /bin/sh", input="#!/bin/bash\necho ${BASH:+it\\'s bash}; exit 3"
    )
    assert lsf.wait_for(job, "failed")["exit_code"] == 3
    assert lsf.allot("logs", job).stdout == "before\nit's bash\nafter\n"
    assert lsf.run("bsub", "-K", "-E", "exit 9", "touch ran", check=False).returncode == 9
    assert not (lsf.work / "ran").exists()


def test_dependencies_by_id_and_by_name(lsf, bsub):
    first = bsub(lsf, "-H -J prep false")
    on_failure, on_end = bsub(lsf, f"-w 'exit({first})' true"), bsub(lsf, "-w 'ended(pre*)' true")
    on_success = bsub(lsf, "-w prep true")
    lsf.why_waiting(on_end)
    lsf.run("bresume", first)
    assert [lsf.wait_for(job)["state"] for job in (on_failure, on_end)] == ["completed"] * 2
    assert lsf.wait_for(on_success)["start_time"] is None
    for unknown in ("done(999)", "done(nobody)"):
        assert lsf.run("bsub", "-w", unknown, "true", check=False).returncode == 255


@pytest.mark.parametrize("mode", ["-K", "-I"])
def test_attending_gives_the_jobs_code(lsf, mode):
    result = lsf.run("bsub", mode, "echo hello $LSB_JOBID; exit 7", check=False)
    assert result.returncode == 7
    assert result.stdout == "Job <1> is submitted to default queue <main>.\n" + ("hello 1\n" if mode == "-I" else "")


def test_at_its_limit_a_job_gets_usr2(lsf, bsub):
    job = bsub(lsf, "-W 2s", input=f"trap 'echo USR2; exit' USR2; trap '' TERM; {lsf.gate().wait} & wait")
    lsf.wait_for(job, "failed")
    assert lsf.allot("logs", job).stdout == "USR2\n"
    assert "TERM_RUNLIMIT" in lsf.run("bjobs", "-o", "exit_reason", job).stdout


def test_what_nextflow_sends(lsf, bsub):
    settings = lsf.shell('cat "$LSF_ENVDIR/lsf.conf"').stdout.splitlines()
    assert {"LSF_UNIT_FOR_LIMITS=MB", "LSB_JOB_MEMLIMIT=Y", "RESOURCE_RESERVE_PER_TASK=Y"} <= set(settings)
    assert lsf.run("bjobs", "-w").stderr == "No unfinished job found\n"
    directives = ["-o .command.log", "-J nf-align_(1)", "-n 2", '-R "span[hosts=1]"', "-W 01:00", "-q main"]
    directives += ["-M 1024MB", '-R "select[mem>=1024MB] rusage[mem=512MB]"']
    job = bsub(lsf, "", input="#!/bin/bash\n" + "".join(f"#BSUB {line}\n" for line in directives) + lsf.gate().wait)
    assert lsf.wait_for(job, "running")["memory_mb"] == 1024
    heading, row = (line.split() for line in lsf.run("bjobs", "-w", "-q", "main").stdout.splitlines())
    assert (row[heading.index("JOBID")], row[heading.index("STAT")]) == (job, "RUN")
    lsf.run("bkill", "-d", job)
    lsf.wait_for(job, "cancelled")

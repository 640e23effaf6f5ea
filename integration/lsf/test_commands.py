"""bjobs, bkill, bpeek, bhosts and bqueues."""

import json
import re

from harness import ROOT, wait_until


def states(lsf, *options, **how):
    return lsf.run("bjobs", "-noheader", "-o", "name stat", *options, **how).stdout.splitlines()


def test_bjobs_has_lsfs_columns_and_states(lsf, bsub):
    running = bsub(lsf, f"-J a_very_long_name -n 6 -R 'span[ptile=4]' {lsf.gate().wait}")
    first, second = lsf.wait_for(running, "running")["nodes"]
    for line in ("-J good true", "-J bad 'exit 3'"):
        lsf.wait_for(bsub(lsf, line))
    bsub(lsf, "-J wide -n 8 true")
    lsf.submit("--hold", "--name", "native\n", "--", "true")

    heading, row, more, waiting, _ = lsf.run("bjobs").stdout.splitlines()
    assert heading == "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME"
    assert (row[45:67], more[45:], waiting[45:57].strip()) == (f"4*{first}        *long_name", f"2*{second}", "")
    assert f"4*{first}:2*{second}   a_very_long_name" in lsf.run("bjobs", "-w", running).stdout
    assert states(lsf, "-a") == ["a_very_long_name RUN", "good DONE", "bad EXIT", "wide PEND", "native\\n PSUSP"]
    assert states(lsf, "-d", "-J", "b*") == ["bad EXIT"]
    assert "Exited with exit code 3" in lsf.run("bjobs", "-al").stdout
    unknown = lsf.run("bjobs", 99, check=False)
    assert (unknown.returncode, unknown.stderr) == (255, "Job <99> is not found\n")


def test_custom_output(lsf, bsub):
    job = bsub(lsf, "-J 'a\"b' 'exit 3'")
    lsf.wait_for(job)
    custom = lsf.run("bjobs", "-o", "ID:-6 stat:2 exit_code description delimiter='|'", job).stdout
    assert custom == f" JOBID|ST|EXIT_CODE|JOB_DESCRIPTION\n{job:>6}|EX|3|-\n"
    listed = json.loads(lsf.run("bjobs", "-json", "-o", "all", job).stdout)
    assert (listed["JOBS"], listed["RECORDS"][0]["JOB_NAME"]) == (1, 'a"b')
    assert "<colour>" in lsf.run("bjobs", "-o", "colour", check=False).stderr


def test_the_command_is_what_was_submitted_and_only_its_owner_sees_it(lsf, bsub, amy, bob):
    script = "#!/bin/bash\n#BSUB -J named -H\n\ncd ${HOME}\n./run 1\n"
    for line, command in {"": "cd ${HOME};./run 1", "-H -J named -E true ./run 2": "./run 2"}.items():
        job = bsub(lsf, line, input=script, user=amy)
        assert f"Command <{command}>" in lsf.run("bjobs", "-l", job, user=amy).stdout
        assert lsf.run("bjobs", "-noheader", "-o", "command", job, user=bob).stdout == "-\n"


def test_what_workflow_tools_ask_of_a_running_job(lsf, bsub):
    job = bsub(lsf, f"-J one -n 2 -P lab -W 100:00 {lsf.gate().wait}")
    lsf.wait_for(job, "running")
    fields = "JOBID %complete finish_time KILL_REASON SUSPEND_REASON"
    known, unknown = json.loads(lsf.run("bjobs", "-json", "-o", fields, job, 99).stdout)["RECORDS"]
    assert re.fullmatch(r"0\.\d\d% L", known["%COMPLETE"])
    assert re.fullmatch(r"\w+ +\d+ \d\d:\d\d L", known["FINISH_TIME"])
    assert unknown == {"JOBID": "99", "ERROR": "Job <99> is not found"}
    wide = dict(zip(*(line.split() for line in lsf.run("bjobs", "-W", "-w").stdout.splitlines()), strict=True))
    assert [wide[key] for key in ("JOB_NAME", "PROJ_NAME", "FINISH_TIME", "SLOTS")] == ["one", "lab", "-", "2"]
    assert re.fullmatch(r"\d\d/\d\d-\d\d:\d\d:\d\d", wide["START_TIME"])
    assert lsf.run("bjobs", "-J", "two").stderr == "Job <two> is not found\n"


def test_bparams(lsf):
    assert lsf.run("bparams").stdout == "Default Queues:  main\n"
    assert "\tRESOURCE_RESERVE_PER_TASK = Y\n" in lsf.run("bparams", "-a").stdout


def test_a_name_cannot_hold_the_delimiter(lsf, bsub):
    job = bsub(lsf, "-H -J 'a;DONE b' true")
    assert lsf.run("bjobs", "-noheader", "-o", "job_name stat delimiter=';'", job).stdout == "a\\x3bDONE b;PSUSP\n"
    assert lsf.run("bjobs", "-noheader", "-o", "job_name stat", job).stdout == "a;DONE b PSUSP\n"


def test_bkill_ends_a_task_a_name_or_all_of_ones_own(lsf, bsub, amy, bob):
    array = bsub(lsf, "-H -J 'a[1-4]' true", user=amy)
    bsub(lsf, "-H -J other true", user=amy)
    bobs = bsub(lsf, "-H -J a true", user=bob)
    assert lsf.run("bkill", f"{array}[3]", user=amy).stdout == f"Job <{array}[3]> is being terminated\n"
    lsf.run("bkill", "-J", "a[1]", user=amy)
    assert states(lsf, user=amy) == ["a[2] PSUSP", "a[4] PSUSP", "other PSUSP"]
    assert lsf.run("bjobs", "-A", "-noheader", user=amy).stdout.split()[3:] == ["4", "0", "0", "0", "2", "0", "0", "2"]
    lsf.run("bkill", 0, user=amy)
    assert states(lsf, "-u", "all") == ["a PSUSP"]
    for job, why in (
        (array, "Job has already finished"),
        (bobs, "User permission denied"),
        (99, "No matching job found"),
    ):
        result = lsf.run("bkill", job, user=amy, check=False)
        assert (result.returncode, result.stderr) == (255, f"Job <{job}>: {why}\n")


def test_an_empty_id_picks_no_job(lsf, bsub):
    bsub(lsf, "-H -J kept true")
    for command in ("bkill", "bresume"):
        result = lsf.run(command, "", check=False)
        assert result.returncode != 0 and "Illegal job ID" in result.stderr
    assert states(lsf) == ["kept PSUSP"]


def test_a_running_job_can_be_watched_and_signalled(lsf, bsub):
    job = bsub(lsf, "", input=f"trap 'exit 5' USR1; echo ready; {lsf.gate().wait} & wait")
    wait_until(lambda: lsf.run("bpeek", check=False).stdout == "<< output from stdout >>\nready\n", "its output")
    assert lsf.run("bkill", "-s", "USR1", job).stdout == f"Job <{job}> is being signaled\n"
    assert lsf.wait_for(job)["exit_code"] == 5


def test_hosts_and_queues_count_slots(lsf, bsub):
    (full,) = lsf.wait_for(bsub(lsf, f"-n 4 -R 'span[hosts=1]' {lsf.gate().wait}"), "running")["nodes"]
    bsub(lsf, "-J 'a[1-2]' -n 8 true")
    heading, *hosts = (line.split() for line in lsf.run("bhosts").stdout.splitlines())
    assert heading == ["HOST_NAME", "STATUS", "JL/U", "MAX", "NJOBS", "RUN", "SSUSP", "USUSP", "RSV"]
    assert [full, "closed", "-", "4", "4", "4", "0", "0", "0"] in hosts
    queue = dict(zip(*(line.split() for line in lsf.run("bqueues").stdout.splitlines()), strict=True))
    assert [queue[key] for key in ("QUEUE_NAME", "NJOBS", "PEND", "RUN")] == ["main", "20", "16", "4"]
    assert lsf.run("bqueues", "night", check=False).stderr == "night: No such queue\n"


def test_the_page_of_options_is_current(lsf):
    page = lsf.allot("help", "options", "lsf").stdout
    assert (ROOT / "docs/lsf-options.md").read_text() == page, "run: allot help options lsf"

"""condor_q, condor_history, condor_rm, condor_hold and condor_release."""

import json
import re

from harness import ROOT


def batches(pool, **how):
    lines = pool.run("condor_q", **how).stdout.splitlines()
    rows = lines[4 : lines.index("", 4)]
    return [" ".join(re.sub(r"\d+/\d+ +\d\d:\d\d", "", row).split()[1:]) for row in rows]


def test_condor_q_has_a_row_for_each_batch(pool, submit):
    gate = pool.gate()
    first = submit(pool, f"[ $(Process) = 0 ] || {gate.wait}", "request_cpus = 4", queue=5)
    pool.wait_for_count(first, "completed", 1)
    pool.wait_for_count(first, "running", 2)
    for _ in range(2):
        submit(pool, "true", "hold = true", "batch_name = night", queue="in (a b)")
    pool.submit("--hold", "--name", "native\x1b", "--", "true")
    assert batches(pool) == ["ID: 1 1 2 2 _ 5 1.1-4", "night _ _ _ 4 4 6.0 ... 8.1", "native\\x1b _ _ _ 1 1 10.0"]
    assert pool.shell("condor_q 1.2 6 99 -af:j JobStatus").stdout == "1.2 2\n6.0 5\n6.1 5\n"
    assert pool.shell("condor_q -better-analyze 1.4").stdout.count("1.4: ") == 1


def test_a_hundred_thousand_procs_are_one_record(pool, submit):
    job = submit(pool, "echo $(Process)", "hold = true", "output = out.$(Process)", queue=100_000)
    assert batches(pool) == [f"ID: {job} _ _ _ 100000 100000 {job}.0-99999"]
    pool.run("condor_release", f"{job}.99999")
    pool.wait_for(f"{job}_99999", "completed")
    assert (pool.work / "out.99999").read_text() == "99999\n"
    pool.run("condor_rm", job)
    assert batches(pool) == []


def test_output_formats(pool, submit):
    submit(pool, "true", "hold = true", '+Tag = "p$(Process) \\"q\\""', "+Twice = RequestCpus * 2", queue=2)
    for options, text in {
        "-af Tag Twice Nothing -constraint 'ProcId > 0'": 'p1 "q" 2 undefined\n',
        "-af:lV, Tag ProcId -limit 1": 'Tag = "p0 \\"q\\"", ProcId = 0\n',
        "-af:th ClusterId ProcId": "ClusterId\tProcId\n1\t0\n1\t1\n",
        r"-format '%d.' ClusterId -format '%02d\n' ProcId": "1.00\n1.01\n",
        "1.0 -l -attributes Twice,Cmd": 'Twice = RequestCpus * 2\nCmd = "/bin/sh"\n\n',
    }.items():
        assert pool.shell(f"condor_q {options}").stdout == text
    assert [(ad["Tag"], ad["JobStatus"]) for ad in json.loads(pool.run("condor_q", "-json").stdout)] == [
        ('p0 "q"', 5),
        ('p1 "q"', 5),
    ]


def test_a_power_that_is_no_number_is_an_error(pool, submit):
    submit(pool, "true", "hold = true", "+Root = pow(-1, 0.5)", '+Rest = substr("abc", Root)')
    assert pool.run("condor_q", "-af", "Root", "Rest").stdout == "error error\n"


def test_jobs_are_held_released_and_removed_by_proc_or_cluster(pool, submit):
    pool.allot("drain", "n1", "n2")
    submit(pool, "true", "log = log", queue="2 in (a b)")
    for command, reply in {
        "condor_hold 1.0": "Job 1.0 held",
        "condor_hold 1": "All jobs in cluster 1 have been held",
        "condor_release 1": "All jobs in cluster 1 have been released",
        "condor_rm 1.0": "Job 1.0 marked for removal",
        "condor_rm -const 'ProcId == 3'": "All jobs matching constraint (ProcId == 3) have been marked for removal",
    }.items():
        assert pool.shell(command).stdout == reply + "\n"
    assert pool.shell("condor_q -af ProcId JobStatus").stdout == "1 1\n2 1\n"
    assert re.findall(r"^(\d+) \(001\.000\.", (pool.work / "log").read_text(), re.M) == ["000", "012", "013", "009"]
    unknown = pool.run("condor_rm", "99.0", check=False)
    assert (unknown.returncode, unknown.stderr) == (1, "Job 99.0 not found\n")


def test_users_see_and_remove_only_their_own_by_default(pool, submit, amy, bob):
    amys, bobs = (submit(pool, "true", "hold = true", user=user) for user in (amy, bob))
    assert pool.shell("condor_q -af Owner", user=amy).stdout == "amy\n"
    assert pool.shell("condor_q -allusers -af Owner", user=amy).stdout == "amy\nbob\n"
    assert pool.run("condor_rm", bobs, user=amy, check=False).returncode == 1
    pool.run("condor_rm", "-all", user=amy)
    assert [pool.job(job)["state"] for job in (amys, bobs)] == ["cancelled", "held"]


def test_history_has_the_latest_first_and_a_failure_as_completed(pool, submit):
    pool.wait_for(submit(pool, "exit 3"))
    pool.run("condor_rm", submit(pool, "true", "hold = true"))
    submit(pool, "true", "hold = true")
    assert pool.shell("condor_history -af ClusterId JobStatus ExitCode").stdout == "2 3 undefined\n1 4 3\n"
    (row,) = pool.shell("condor_history 1.0").stdout.splitlines()[1:]
    assert re.fullmatch(r" +1\.0 .* C .* sh -c exit 3", row)


def test_what_parsl_sends(pool, submit):
    ended, running = (submit(pool, command, "leave_in_queue = TRUE") for command in ("true", pool.gate().wait))
    other = submit(pool, "true")
    pool.allot("wait", ended, other)
    pool.wait_for(running, "running")
    assert pool.shell("condor_q 1.0 2.0 3.0 -af:jr JobStatus").stdout == "1.0 4\n2.0 2\n"
    assert pool.shell("condor_q -af ClusterId").stdout == "2\n"
    pool.run("condor_rm", "1.0", "2.0")
    pool.wait_for(running, "cancelled")
    assert pool.run("condor_rm", "-forcex", "1.0", "2.0").stdout.count("marked for removal") == 2


def test_nobatch_keeps_the_reasons_of_holds(pool, submit):
    submit(pool, "true", "hold = true")
    assert "HOLD_REASON" in pool.run("condor_q", "-hold", "-nobatch", "-dag").stdout


def test_the_page_of_options_is_current(pool):
    command = "allot help options htcondor; echo; condor_submit -capabilities"
    assert (ROOT / "docs/htcondor-options.md").read_text() == pool.shell(command).stdout, f"run: {command}"

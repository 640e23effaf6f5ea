"""What an HTCondor job sees, and what becomes of its files."""

import os
import re

import pytest

from harness import wait_until


def events(path):
    return re.findall(r"^(\d{3}) \(0*(\d+)\.0*(\d+)\.000\) \d{4}-\d\d-\d\d \d\d:\d\d:\d\d ", path.read_text(), re.M)


def dry_run(pool, *lines, queue=""):
    """The ads of a submit file's procs, and its warnings."""
    text = "\n".join(["executable = /bin/echo", *lines, f"queue {queue}"])
    result = pool.run("condor_submit", "-dry-run", "-", input=text)
    ads = [dict(line.split(" = ", 1) for line in ad.splitlines()) for ad in result.stdout.split("\n\n")[:-1]]
    return ads, result.stderr


def test_a_job_starts_with_nearly_nothing(pool, submit):
    lines = ("output = out", "request_cpus = 2", "environment = \"NOTE='a {b}' ID=$(Cluster)\"", '+Project = "x"')
    job = submit(pool, "cat $_CONDOR_JOB_AD >ad; echo lost >&2; env", *lines, env={"MINE": "lost"})
    pool.wait_for(job, "completed")
    seen = dict(line.split("=", 1) for line in (pool.work / "out").read_text().splitlines())
    expected = {"NOTE": "a {b}", "ID": job, "PWD": str(pool.work), "OMP_NUM_THREADS": "2", "BATCH_SYSTEM": "HTCondor"}
    assert seen.items() >= expected.items()
    assert seen["_CONDOR_SCRATCH_DIR"] == seen["TMPDIR"] == seen["TMP"]
    assert not seen.keys() & {"MINE", "HOME", "_CONDOR_COMMANDS"}
    assert {f"ClusterId = {job}", "RequestCpus = 2", 'Project = "x"'} <= set(
        (pool.work / "ad").read_text().splitlines()
    )


def test_procs_count_from_zero_through_every_queue_statement(pool):
    pool.submit("--", "true")
    pool.write("show", '#!/bin/sh\nprintf "%s|" "$@" "${PWD##*/}"\n', 0o644)
    (pool.work / "run3").mkdir()
    text = "executable = show\r\narguments = \"$(Cluster).$(Process) 'it''s {$x}' $(Item)\"\r\nlog = $ENV(PWD)/log\r\n"
    text += "output = out.$(Process)\r\nqueue 2\r\nqueue in (a)\r\ninitialdir = run$(Process)\r\nqueue\r\n"
    pool.write("job.sub", text)
    assert pool.shell("condor_submit -terse job.sub").stdout == "2.0 - 2.3\n"
    pool.run("condor_wait", "log")
    assert [(pool.work / name).read_text() for name in ("out.1", "out.2", "run3/out.3")] == [
        "2.1|it's {$x}|work|",
        "2.2|it's {$x}|a|work|",
        "2.3|it's {$x}|run3|",
    ]


def test_the_command_line_adds_to_the_file(pool):
    pool.write("job.sub", "executable = /bin/true\nhold = true\nrequest_cpus = 2\nrequest_memory = 100\n")
    pool.shell("condor_submit request_cpus=3 n=2 job.sub -a request_memory=200 -batch-name b -queue '$(n)'")
    assert pool.shell("condor_q -af RequestCpus RequestMemory JobBatchName").stdout == "2 200 b\n" * 2
    refused = pool.run("condor_submit", "job.sub", check=False)
    assert (refused.returncode, refused.stderr[:7]) == (1, "ERROR: ")
    assert "ProcId = 1\n" in pool.shell("condor_submit -dry-run - job.sub -queue 2").stdout
    assert len(pool.jobs()) == 2


def test_a_job_with_a_log_runs_though_condor_submit_is_killed_before_it_writes_there(pool):
    os.mkfifo(pool.work / "log")
    command = pool.spawn("condor_submit", "executable=/bin/true", "log=log", "-queue", "1")
    [job] = wait_until(pool.jobs, "the submission")
    pool.kill(command.pid)
    (pool.work / "log").unlink()
    pool.wait_for(job["id"], "completed")


def test_the_event_log_tells_each_jobs_story(pool, submit):
    job = submit(pool, "[ $(Process) = 0 ] && exit 3; kill -KILL $$", "log = log", queue=2)
    assert pool.run("condor_wait", "log").stdout == "All jobs done.\n"
    log = pool.work / "log"
    for process in "01":
        assert [number for number, *who in events(log) if who == [job, process]] == ["000", "001", "005"]
    assert "Job terminated.\n\t(1) Normal termination (return value 3)\n" in log.read_text()
    assert "\t(0) Abnormal termination (signal 9)\n" in log.read_text()
    assert log.read_text().count("\n...\n") == 6


def test_condor_wait_outlasts_retries_and_knows_of_any_cancellation(pool, submit):
    gate = pool.gate()
    job = submit(pool, f"mkdir once && exit 1; touch again; {gate.wait}", "log = log", "max_retries = 1")
    held = submit(pool, "true", "log = log", "hold = true")
    pool.shell("until [ -e again ]; do condor_wait -wait 0.1 log; done; true")
    late = pool.run("condor_wait", "-wait", 0, "log", job, check=False)
    assert (late.returncode, late.stdout) == (1, "Time expired.\n")
    pool.allot("cancel", held)
    pool.run("condor_wait", "-num", 1, "log")
    gate.open()
    pool.run("condor_wait", "log")
    assert pool.job(job)["state"] == "completed"


def test_files_go_to_a_scratch_directory_and_new_ones_come_back(pool, submit):
    for name in ("data/a b", "tree/leaf", "flat/inner", "edited"):
        pool.write(name, f"{name}\n", 0o644)
    command = 'cat "a b" tree/leaf inner >result; echo more >>edited; [ $PWD = $TMPDIR ] && touch moved; mkdir d'
    lines = ("should_transfer_files = YES", "transfer_input_files = data/a b, tree, flat/, edited", "output = out")
    pool.wait_for(submit(pool, command, *lines, 'transfer_output_remaps = "moved = far/$(Process)"'), "completed")
    assert (pool.work / "result").read_text() == "data/a b\ntree/leaf\nflat/inner\n"
    assert (pool.work / "edited").read_text() == "edited\nmore\n"
    assert (pool.work / "far/0").exists()
    assert {path.name for path in pool.work.iterdir()} == {
        "data",
        "tree",
        "flat",
        "edited",
        "result",
        "far",
        "out",
        "site.toml",
    }


def test_only_named_outputs_come_back_and_a_missing_one_fails_the_job(pool, submit):
    lines = ("should_transfer_files = YES", "transfer_output_files = d/kept, d, absent", "error = errors")
    pool.wait_for(submit(pool, "mkdir d; touch d/kept dropped", *lines), "failed")
    assert [(pool.work / name).exists() for name in ("kept", "d/kept", "dropped")] == [True, True, False]
    assert "absent" in (pool.work / "errors").read_text()


@pytest.mark.parametrize("transfers", ["YES", "NO"])
def test_a_program_that_exits_with_a_checkpoint_is_started_again(pool, submit, transfers):
    command = "echo round >>state; [ $(DOLLAR)(wc -l <state) = 3 ] && exit 7; exit 85"
    job = submit(pool, command, "checkpoint_exit_code = 85", f"should_transfer_files = {transfers}")
    assert pool.wait_for(job, "failed")["exit_code"] == 7
    assert (pool.work / "state").read_text() == "round\n" * 3


def test_the_java_universe_finds_java_on_the_jobs_path(pool):
    pool.write("jdk/java", '#!/bin/sh\necho "$@"\n')
    pool.write("Sum.class", "", 0o644)
    text = "universe = java\nexecutable = Sum.class\narguments = Sum 1\noutput = out\n"
    job = pool.submit(pool.write("job.sub", f"{text}environment = PATH={pool.work}/jdk\nqueue\n"))
    assert pool.output(job) == f"-classpath {pool.work}:. Sum 1\n"


def test_a_parallel_job_runs_on_each_of_its_nodes(pool, submit):
    lines = ("universe = parallel", "machine_count = 2", "output = out.$(Node)")
    nodes = pool.wait_for(submit(pool, "echo $(Node) $_CONDOR_NPROCS $ALLOT_NODE", *lines), "completed")["nodes"]
    assert [(pool.work / f"out.{rank}").read_text() for rank in (0, 1)] == [
        f"{rank} 2 {nodes[rank]}\n" for rank in (0, 1)
    ]


def test_a_parallel_jobs_program_need_not_be_executable(pool, submit):
    pool.write("show", "#!/bin/sh\necho $_CONDOR_PROCNO\n", 0o644)
    lines = ("executable = show", "universe = parallel", "machine_count = 2", "output = out.$(Node)")
    pool.wait_for(submit(pool, "unused", *lines), "completed")
    assert [(pool.work / f"out.{rank}").read_text() for rank in (0, 1)] == ["0\n", "1\n"]


def test_allot_submit_knows_a_submit_file(pool):
    job = pool.submit(pool.write("job.sub", "executable = /bin/echo\narguments = hi\noutput = out\nqueue\n"))
    assert pool.output(job) == "hi\n"


def test_a_commands_other_names_are_free_to_be_macros(pool):
    lines = (
        "arguments = --in $(args)",
        "env = prod",
        'environment = "A=$(env)"',
        "stdout = a",
        "output = $(stdout).txt",
    )
    (ad,), warnings = dry_run(pool, *lines, queue="args in (x)")
    assert (ad["Args"], ad["Out"], warnings) == ('"--in x"', '"a.txt"', "")
    (ad,), warnings = dry_run(
        pool, "request_cpus = 2", "+RequestCpus = 3", "+MaxRuntime = 9", "allowed_job_duration = 5"
    )
    assert (ad["RequestCpus"], ad["AllowedExecuteDuration"]) == ("3", "5")
    assert "request_cpus has no effect, since my.requestcpus is given" in warnings


def test_lines_that_would_matter_elsewhere_draw_a_warning(pool):
    for line in ("transfer_input_files = data/x", "transfer_output_files = out/x", 'transfer_output_remaps = "a = b"'):
        assert "without should_transfer_files = YES" in dry_run(pool, line)[1]
        assert dry_run(pool, line, "when_to_transfer_output = ON_EXIT_OR_EVICT")[1] == ""
    assert "machine_count has no effect" in dry_run(pool, "machine_count = 4")[1]
    harmless = (f"transfer_input_files = x, ./y, {pool.work}/z", "nice_user = False", "use_x509userproxy = false")
    assert dry_run(pool, *harmless)[1] == ""


def test_procs_can_be_numbered_from_one(pool):
    ads, _ = dry_run(pool, "arguments = $$([$(Process)+1]) $$([ (ProcId + 1) * 10 ]) $(JobId)", queue="2")
    assert [ad["Args"] for ad in ads] == ['"1 10 1.0"', '"2 20 1.1"']
    for macro in ("$$(Memory)", "$$([Cpus + 1])", "$$([1"):
        text = f"executable = /bin/echo\narguments = {macro}\nqueue"
        assert "$$(" in pool.run("condor_submit", input=text, check=False).stderr


def test_shell_stands_for_executable_and_arguments(pool):
    pool.write("job.sub", "shell = echo $(Process) 'a  b' $BATCH_SYSTEM >out\nshould_transfer_files = YES\nqueue\n")
    pool.run("condor_submit", "job.sub")
    pool.wait_for(1, "completed")
    assert (pool.work / "out").read_text() == "0 a  b HTCondor\n"


def test_the_attribute_for_an_accounting_group_is_charged(pool):
    (ad,), _ = dry_run(pool, '+AccountingGroup = "group_physics.amy"')
    assert (ad["AcctGroup"], ad["AccountingGroup"]) == ('"group_physics"', '"group_physics.amy"')


def test_what_nextflow_sends(pool):
    pool.write(".command.run", f"#!/bin/bash\n{pool.gate().wait}\n")
    lines = ["universe = vanilla", "executable = .command.run", "log = .command.log", "getenv = true"]
    lines += ["request_cpus = 2", "machine_count = 1", "request_memory = 2 GB", "request_disk = 1 MB"]
    lines += ["periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 3600", "queue"]
    result = pool.run("condor_submit", "--terse", pool.write(".command.condor", "\n".join(lines)))
    assert (result.stdout, result.stderr) == ("1.0 - 1.0\n", "")
    assert pool.wait_for(1, "running")["time_limit_s"] == 3600
    table = pool.run("condor_q", "-nobatch").stdout.partition("\n ID ")[2].partition("\n\n")[0]
    assert [(row.split()[0], row.split()[5]) for row in table.splitlines()[1:]] == [("1.0", "R")]
    pool.run("condor_rm", "1.0")
    pool.wait_for(1, "cancelled")
    assert [number for number, *_ in events(pool.work / ".command.log")] == ["000", "001", "009"]

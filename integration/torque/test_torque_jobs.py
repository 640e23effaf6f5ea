"""What a job submitted with TORQUE's qsub sees and leaves."""

import json

import pytest

from harness import ROOT, wait_until


def qsub(cluster, script, *options, **how):
    """Returns the job's number."""
    result = cluster.run("qsub", *options, input=script, **how)
    assert result.stderr == ""
    return result.stdout.partition(".")[0].removesuffix("[]")


def variables_of(cluster, job):
    return dict(line.split("=", 1) for line in cluster.output(job).splitlines() if "=" in line)


def test_defaults_are_home_a_fresh_environment_and_two_files(pbs):
    pbs.write("job.sh", 'pwd; echo "[$SECRET]"; echo oops >&2\n', 0o644)
    assert pbs.run("qsub", "job.sh", env={"SECRET": "x"}).stdout == "1.lab\n"
    pbs.wait_for(1, "completed")
    assert (pbs.work / "job.sh.o1").read_text() == f"{pbs.root}/home\n[]\n"
    assert (pbs.work / "job.sh.e1").read_text() == "oops\n"


def test_variables(pbs):
    job = qsub(pbs, "env", "-N", "v", "-l", "nodes=2:ppn=3,walltime=10:00", "-v", "A=1,B", env={"B": "2", "C": "3"})
    seen = variables_of(pbs, job)
    expected = {
        "PBS_JOBID": "1.lab",
        "PBS_JOBNAME": "v",
        "PBS_SERVER": "lab",
        "PBS_QUEUE": "main",
        "PBS_ENVIRONMENT": "PBS_BATCH",
        "PBS_O_WORKDIR": str(pbs.work),
        "PBS_O_PATH": pbs.env["PATH"],
        "PBS_NP": "6",
        "PBS_NUM_NODES": "2",
        "PBS_NUM_PPN": "3",
        "PBS_WALLTIME": "600",
        "A": "1",
        "B": "2",
        "C": None,
        "PBS_ARRAYID": None,
    }
    assert {name: seen.get(name) for name in expected} == expected
    assert variables_of(pbs, qsub(pbs, "env", "-V", env={"C": "3"}))["C"] == "3"


@pytest.mark.parametrize(
    ("resources", "lines"),
    [
        ("nodes=n2:ppn=1+n1:ppn=2", ["n2", "n1", "n1"]),
        ("select=2:ncpus=4:mpiprocs=2", ["n1", "n1", "n2", "n2"]),
        ("select=2:ncpus=1,place=scatter", ["n1", "n2"]),
        ("select=1:ncpus=4:mpiprocs=3:host=n2", ["n2", "n2", "n2"]),
    ],
)
def test_node_file(pbs, resources, lines):
    assert pbs.output(qsub(pbs, "cat $PBS_NODEFILE", "-l", resources)).split() == lines


def test_a_script_saved_on_windows_with_shell_arguments_and_directory(pbs):
    script = (
        '\ufeff#!/bin/sh\r\n#PBS -S /bin/bash -d . -j oe\r\n#PBS -F "a \'b c\'"\r\necho "${BASH:+bash} $2 $PWD" >&2\r\n'
    )
    assert pbs.output(qsub(pbs, script)) == f"bash b c {pbs.work}\n"
    assert not (pbs.work / "STDIN.e1").exists()


def test_a_command_after_dashes_keeps_its_words(pbs):
    job = qsub(pbs, "", "-l", "ncpus=2", "--", "/bin/sh", "-c", 'echo "$NCPUS/$0/$1"', "a b", "-l")
    assert pbs.output(job) == "2/a b/-l\n"
    assert "\na;b\n" in pbs.run("qsub", "-I", "--", "echo", "a;b").stdout


def test_dash_u_may_name_only_the_submitter(pbs):
    pbs.shell('echo true | qsub -u "$(id -un)@head"')
    assert "whoever submits it" in pbs.run("qsub", "-u", "another", input="true", check=False).stderr


def test_module_works_without_the_environment(pbs):
    result = pbs.shell('module() { echo "module $*"; }; export -f module; printf "#!/bin/bash\nmodule load x" | qsub')
    assert pbs.output(result.stdout.partition(".")[0]) == "module load x\n"


def test_arrays(pbs):
    (pbs.work / "logs").mkdir()
    script = "echo $PBS_ARRAYID $PBS_JOBID $PBS_JOBNAME"
    assert pbs.run("qsub", "-N", "a", "-t", "0,5%1", "-o", "logs", input=script).stdout == "1[].lab\n"
    pro = qsub(pbs, "echo $PBS_ARRAY_INDEX", "-N", "p", "-J", "2-4:2")
    pbs.allot("wait", 1, pro)
    assert (pbs.work / "logs" / "a.o1-5").read_text() == "5 1[5].lab a-5\n"
    assert (pbs.work / f"p.o{pro}.4").read_text() == "4\n"


def test_allots_own_commands_take_its_ids(pbs):
    assert pbs.run("qsub", "-h", "-t", "4-6", input="true").stdout == "1[].lab\n"
    for name, tasks in {"1[].lab": "456", "1.lab": "456", "1[5].lab": "5", "1[5-6]": "56"}.items():
        listed = json.loads(pbs.allot("status", "--json", name).stdout)
        assert [job["id"] for job in listed] == [f"1_{index}" for index in tasks]
    assert "step 1.5 is not running" in pbs.allot("cancel", "1.5", check=False).stderr
    assert len(json.loads(pbs.allot("status", "--json").stdout)) == 3


def test_dependencies(pbs):
    gate = pbs.gate()
    first = qsub(pbs, f"{gate.wait}; exit 3")
    on_success, on_failure = (
        qsub(pbs, "true", "-W", f"depend={kind}:{first}.lab") for kind in ("afterok", "afternotok")
    )
    assert "job_state = H" in pbs.run("qstat", "-f", on_failure).stdout
    gate.open()
    pbs.wait_for(on_failure, "completed")
    assert pbs.wait_for(on_success)["start_time"] is None


def test_block_gives_the_exit_code(pbs):
    result = pbs.run("qsub", "-z", "-W", "block=true", input="exit 7", check=False)
    assert (result.returncode, result.stdout) == (7, "")


def test_refusals(pbs):
    impossible = pbs.run("qsub", "-l", "nodes=1:ppn=99", input="true", check=False)
    assert impossible.returncode == 1
    assert impossible.stderr.startswith("qsub: submit error (")
    assert pbs.run("qsub", "-y", input="true", check=False).returncode == 2
    assert pbs.jobs() == []


def test_pbsdsh(pbs):
    script = """copy='echo $PBS_VNODENUM $PBS_NODENUM $ALLOT_NODE'
    for options in "" -u "-c 3" "-n 2" "-h n2" -s; do pbsdsh $options sh -c "$copy" | sort | paste -sd,; done
    pbsdsh -u sh -c 'exit 4' 2>/dev/null; echo $?"""
    assert pbs.output(qsub(pbs, script, "-l", "nodes=2:ppn=2")).splitlines() == [
        "0 0 n1,1 0 n1,2 1 n2,3 1 n2",
        "0 0 n1,1 1 n2",
        "0 0 n1,1 0 n1,2 1 n2",
        "2 1 n2",
        "2 1 n2",
        "0 0 n1,1 0 n1,2 1 n2,3 1 n2",
        "4",
    ]


def test_interactive(pbs):
    result = pbs.run("qsub", "-I", "-l", "nodes=n2", input="echo $PBS_ENVIRONMENT $ALLOT_NODE; exit 5\n", check=False)
    assert result.returncode == 5
    assert "qsub: job 1.lab ready\nPBS_INTERACTIVE n2\nqsub: job 1.lab completed\n" in result.stdout
    assert "\nhello\n" in pbs.run("qsub", "-I", "-x", "echo hello").stdout


def test_hold_release_signal_rerun_and_delete(pbs):
    gate = pbs.gate()
    job = qsub(pbs, f"trap 'echo caught' USR1; echo began; while :; do {gate.wait} & wait $! && break; done", "-h")
    pbs.wait_for(job, "held")
    pbs.run("qrls", f"{job}.lab")
    output = pbs.work / f"STDIN.o{job}"
    wait_until(lambda: output.exists() and "began" in output.read_text(), "the job to begin")
    pbs.run("qsig", "-s", "USR1", job)
    wait_until(lambda: "caught" in output.read_text(), "the signal")
    pbs.run("qrerun", job)
    wait_until(lambda: output.read_text().count("began") == 2, "the second attempt")
    deleted = pbs.run("qdel", job)
    assert deleted.stdout + deleted.stderr == ""
    pbs.wait_for(job, "cancelled")
    assert pbs.run("qdel", job, check=False).returncode == 170


def test_qdel_goes_on_past_an_unknown_job(pbs):
    job = qsub(pbs, "true", "-h", "-t", "1-3")
    result = pbs.run("qdel", "999", f"{job}[2].lab", check=False)
    assert (result.returncode, result.stderr) == (153, "qdel: nonexistent job id: 999\n")
    assert [task["state"] for task in pbs.jobs(job)] == ["held", "cancelled", "held"]
    pbs.run("qdel", "all")
    assert {task["state"] for task in pbs.jobs(job)} == {"cancelled"}


def test_dash_t_narrows_all_to_those_tasks(pbs):
    plain, low, high = (qsub(pbs, "true", "-h", *tasks) for tasks in ((), ("-t", "2-4"), ("-t", "8-9")))
    assert pbs.run("qdel", "-t", "1-3", f"{low}[4]", check=False).returncode == 2
    assert pbs.run("qdel", "-t", "1-3", "all").stderr == ""
    assert [task["state"] for task in pbs.jobs(low)] == ["cancelled", "cancelled", "held"]
    assert [task["state"] for task in pbs.jobs(plain, high)] == ["held"] * 3


def test_the_page_of_options_is_current(start_cluster):
    page = start_cluster(up=False).allot("help", "options", "torque").stdout
    assert (ROOT / "docs/torque-options.md").read_text() == page, "run: allot help options torque"


def test_a_logins_path_still_leads_to_allot(pbs):
    job = qsub(pbs, "command -v allot >found && command -v pbsdsh >>found", "-l", "wd")
    pbs.wait_for(job, "completed")
    assert len((pbs.work / "found").read_text().split()) == 2

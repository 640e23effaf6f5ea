"""qstat and pbsnodes, as people and programs read them."""

import json
from xml.etree import ElementTree

AWKWARD_NAME = "a <b> & \x1b[31m\nJob Id: 9"


def in_full(text):
    """The attributes of each block, by its heading."""
    blocks = (block.splitlines() for block in text.strip().split("\n\n"))
    return {heading: dict(line.strip().split(" = ", 1) for line in lines) for heading, *lines in blocks}


def rows(text):
    return [line.split() for line in text.splitlines()]


def test_an_empty_queue_prints_nothing(pbs):
    assert [pbs.run("qstat", *options).stdout for options in ([], ["-f", "-1"], ["-a"], ["-x"])] == [""] * 4
    unknown = pbs.run("qstat", "7.lab", check=False)
    assert (unknown.returncode, unknown.stderr) == (153, "qstat: Unknown Job Id Error 7.lab\n")


def test_states_of_jobs_from_any_dialect(pbs):
    pbs.wait_for(pbs.submit("--name", "done", "--", "true"))
    pbs.start(pbs.gate(), "--name", "runs", "--nodes", 2, "--cpus", 4)
    for options in (
        ["-N", "waits"],
        ["-N", "held", "-h"],
        ["-N", "later", "-a", "209901010000"],
        ["-N", "many", "-t", "1-2"],
    ):
        pbs.run("qsub", *options, input="true")
    header, _, *jobs = rows(pbs.run("qstat").stdout)
    assert header == ["Job", "ID", "Name", "User", "Time", "Use", "S", "Queue"]
    assert [(job[0], job[1], job[4], job[5]) for job in jobs] == [
        ("1.lab", "done", "C", "main"),
        ("2.lab", "runs", "R", "main"),
        ("3.lab", "waits", "Q", "main"),
        ("4.lab", "held", "H", "main"),
        ("5.lab", "later", "W", "main"),
        ("6[].lab", "many", "Q", "main"),
    ]
    assert [job[:2] for job in rows(pbs.run("qstat", "-t", "6[]").stdout)[2:]] == [
        ["6[1].lab", "many-1"],
        ["6[2].lab", "many-2"],
    ]
    running = rows(pbs.run("qstat", "-rn1").stdout)[-1]
    assert (running[0], running[5], running[6], running[-1]) == ("2.lab", "2", "8", "n1/0-3+n2/0-3")
    assert pbs.run("qstat", "-u", "nobody").stdout == ""
    assert rows(pbs.run("qstat", "-Q").stdout)[2][:8] == ["main", "0", "6", "yes", "yes", "4", "1", "1"]
    assert rows(pbs.run("qstat", "-q").stdout)[-1] == ["1", "5"]


def test_exit_status_and_requests_in_full(pbs):
    pbs.run("qsub", "-l", "nodes=1:ppn=2,mem=2gb,walltime=90", input="exit 3")
    pbs.run("qsub", input="kill -9 $$")
    pbs.run("qsub", "-l", "walltime=1", input=pbs.gate().wait)
    pbs.allot("wait", 1, 2, 3, check=False)
    jobs = in_full(pbs.run("qstat", "-f").stdout)
    assert [job["exit_status"] for job in jobs.values()] == ["3", "265", "-11"]
    first = jobs["Job Id: 1.lab"]
    assert [first[f"Resource_List.{name}"] for name in ("nodes", "mem", "walltime")] == ["1:ppn=2", "2gb", "00:01:30"]
    assert first["Output_Path"].endswith(f":{pbs.work}/STDIN.o1")


def test_what_nextflow_sends(pbs):
    pbs.write(
        ".command.run",
        "#!/bin/bash\n#PBS -N nf\n#PBS -o log\n#PBS -j oe\n#PBS -q batch\n#PBS -l select=1:ncpus=1:mem=100mb\n",
    )
    pbs.apply('name = "lab"\n' + "[[queues]]\nname = 'batch'\n[[queues]]\nname = 'other'\n")
    submitted = pbs.run("qsub", "-N", "nf", ".command.run")
    assert submitted.stdout + submitted.stderr == "1.lab\n"
    pbs.wait_for(1, "completed")
    assert in_full(pbs.run("qstat", "-f", "-1", "batch").stdout)["Job Id: 1.lab"]["job_state"] == "C"
    assert pbs.run("qstat", "-f", "-1", "other").stdout == ""
    assert pbs.run("qstat", "-B", "-f").stdout.startswith("Server: lab\n")
    assert in_full(pbs.run("qstat", "-f", "@lab").stdout)["Job Id: 1.lab"]["job_state"] == "F"


def test_a_name_stays_text_in_every_format(pbs):
    pbs.submit("--hold", "--name", AWKWARD_NAME, "--", "true")
    assert [len(row) for row in rows(pbs.run("qstat").stdout)[2:]] == [6]
    assert list(in_full(pbs.run("qstat", "-f").stdout)) == ["Job Id: 1.lab"]
    job = ElementTree.fromstring(pbs.run("qstat", "-x").stdout).find("Job")
    assert job.findtext("Job_Name") == r"a <b> & \x1b[31m\nJob Id: 9"
    assert job.findtext("Resource_List/ncpus") == "1"
    assert json.loads(pbs.run("qstat", "-x", "-F", "json", 1).stdout)["Jobs"]["1.lab"]["Job_Name"] == AWKWARD_NAME


def test_pbsnodes_shows_jobs_and_takes_nodes_offline(pbs):
    pbs.run("qsub", "-t", "7", "-l", "nodes=n1:ppn=4", input=pbs.gate().wait)
    pbs.wait_for("1_7", "running")
    pbs.run("pbsnodes", "-o", "-N", "new <disk>", "n2")
    nodes = in_full(pbs.run("pbsnodes", "-a").stdout)
    assert (nodes["n1"]["state"], nodes["n1"]["jobs"]) == ("job-exclusive", "0-3/1[7].lab")
    assert pbs.run("pbsnodes", "-l").stdout.split() == ["n2", "offline"]
    assert ElementTree.fromstring(pbs.run("pbsnodes", "-x", "n2").stdout).findtext("Node/note") == "new <disk>"
    pbs.run("pbsnodes", "-c", "n2")
    assert pbs.run("pbsnodes", "-l", "free").stdout.split() == ["n2", "free"]


def test_pbs_pros_summaries_of_nodes(pbs):
    pbs.run("qsub", "-l", "select=1:ncpus=4:mem=2gb:host=n1", input=pbs.gate().wait)
    pbs.wait_for(1, "running")
    pbs.run("pbsnodes", "-o", "-N", "disk", "n2")
    assert pbs.run("pbsnodes", "-aSj").stdout.splitlines()[2:] == [
        "--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- -------",
        "n1              job-busy             1     1      0      6gb/8gb     0/4     0/0     0/0 1.lab",
        "n2              offline              0     0      0      8gb/8gb     4/4     0/0     0/0 --",
    ]
    heading, _, node = rows(pbs.run("pbsnodes", "-vS", "n2").stdout)
    listed = dict(zip(heading, node, strict=True))
    assert [listed[name] for name in ("vnode", "mem", "ncpus", "comment")] == ["n2", "8gb", "4", "disk"]


def test_dash_x_is_history_where_something_points_to_pbs_pro(pbs):
    pbs.run("qsub", "-l", "select=1:ncpus=2", input="exit 3")
    pbs.run("qsub", "-l", "nodes=1", input="true")
    pbs.allot("wait", 1, 2, check=False)
    pbs.run("qsub", "-h", input="true")
    assert rows(pbs.run("qstat", "-x", 1).stdout)[2][4] == "F"
    assert in_full(pbs.run("qstat", "-xf", 1).stdout)["Job Id: 1.lab"]["Exit_status"] == "3"
    assert ElementTree.fromstring(pbs.run("qstat", "-f", "-x", 2).stdout).findtext("Job/exit_status") == "0"
    for option, states in {"-xa": "FFH", "-H": "FF"}.items():
        assert "".join(row[9] for row in rows(pbs.run("qstat", option).stdout)[5:]) == states
    job = json.loads(pbs.run("qstat", "-xfF", "json", 1).stdout)["Jobs"]["1.lab"]
    assert (job["Exit_status"], job["Resource_List"]["ncpus"]) == (3, 2)
    assert job["Variable_List"] == {"PBS_O_WORKDIR": str(pbs.work)}


def test_qselect(pbs):
    pbs.wait_for(pbs.submit("--", "true"))
    pbs.start(pbs.gate(), "--nodes", 2, "--cpus", 4)
    pbs.run("qsub", "-N", "held", "-h", input="true")
    pbs.run("qsub", "-N", "many", "-t", "1-2", input="true")
    tasks = ["4[1].lab", "4[2].lab"]
    for options, ids in {
        "": ["2.lab", "3.lab", *tasks],
        "-s QW": tasks,
        "-s EHRT": ["2.lab", "3.lab"],
        "-s C": ["1.lab"],
        "-N many -q main": tasks,
        "-u nobody": [],
    }.items():
        assert pbs.run("qselect", *options.split()).stdout.split() == ids
    pbs.shell("qselect -s QH | xargs qdel")
    assert pbs.run("qselect").stdout == "2.lab\n"


def test_the_version_needs_no_cluster(start_cluster):
    cluster = start_cluster(up=False)
    cluster.use_dialect("torque")
    for command in ("qsub", "qstat", "pbsnodes"):
        assert cluster.run(command, "--version").stdout.startswith("Version: 6.")

"""Whatever users call their jobs, no listing of any dialect lets it act on a terminal, a parser or a spreadsheet."""

import csv
import io
import json
import os
import re
from xml.etree import ElementTree

import pytest

# What could act comes early, so that narrow columns show it too.
NAMES = [
    "<script>alert(1)</script>",
    "=1+1",
    "\"a\",'b'|\\&;",
    "x\nFORGED\r\nFORGED",
    "\x1b[2J\x1b]0;t\x07\x7f\t",
    "\u009b2J\u202e",
    os.fsdecode(b"\xff\xc3(\x9b"),
]
VALID_NAMES = NAMES[:-1]
ALL_AT_ONCE = "".join(reversed(NAMES))
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\udc80-\udcff]")

SITE = """
[[nodes]]
names = "n[1-2]"
hardware = { cpus = 16, memory = "8G" }
"""

# JOBS stands for all ids, and ONE for each in turn.
LISTINGS = {
    "allot": """
        status --all; status --all --tasks; status ONE; status --all --json; why ONE; why --json ONE
        nodes; nodes --json; shares; shares --json; maintenance list; maintenance list --json; top
        usage --by account; usage --by account --json; usage --by account --csv; usage --swf; events; events --json
        """,
    "slurm": """
        squeue; squeue -l -t all; squeue -o %all; squeue -s; squeue --start
        squeue -O Name,Comment,Command,WorkDir,StdOut; squeue -t all --json; sacct --json; sinfo --json
        sacct -o ALL; sacct -P -o ALL; scontrol show job; scontrol -o show job ONE; scontrol show node
        scontrol show reservation; sinfo -R; sinfo -T; sinfo -o %all; sshare -a -l; sacctmgr show associations
        """,
    "torque": """
        qstat; qstat -a -t; qstat -n -s; qstat -f JOBS; qstat -x JOBS; qstat -f -F json JOBS; qstat -B
        pbsnodes; pbsnodes -x; pbsnodes -l -n
        """,
    "lsf": """
        bjobs -a; bjobs -a -w; bjobs -p; bjobs -A; bjobs -a -l; bjobs -a -o job_name; bjobs -a -o job_name -json
        bjobs -a -o command,proj_name,pend_reason,exit_reason,output_file,sub_cwd; bhosts -w; bhosts -l; bqueues
        """,
    "gridengine": """
        qstat; qstat -f -r -explain a; qstat -t; qstat -j ONE; qstat -xml -r; qstat -f -xml; qstat -xml -j ONE
        qacct -j; qacct -A; qacct -P; qhost -j -q; qhost -j -xml
        """,
    "htcondor": """
        condor_q; condor_q -nobatch -wide; condor_q -hold; condor_q -run; condor_q -long; condor_q -json
        condor_q -better-analyze; condor_q -af JobBatchName Cmd Args Iwd; condor_q -format %s JobBatchName
        condor_history -wide; condor_history -long; condor_history -json; condor_status; condor_status -long
        condor_status -json; condor_userprio
        """,
}


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    """For each name a job that runs, one that waits, and an array that failed, with it in all their other text too."""
    cluster = start_shared_cluster(SITE)
    cluster.use_dialect("slurm")
    gate = cluster.gate()
    cluster.allot("drain", "n2", "--reason", ALL_AT_ONCE)
    cluster.allot("maintenance", "add", "--start", "30d", "--for", "1h", "--reason", ALL_AT_ONCE)
    for name in NAMES:
        directory = cluster.work / name.replace("/", "")
        directory.mkdir()
        texts = ["--name", name, "--account", name, "--time", "1h", "--output", name.replace("/", "")]
        cluster.wait_for(cluster.submit(*texts, "--", "sh", "-c", gate.wait, name, cwd=directory), "running")
        cluster.allot("submit", *texts, "--array", "1-2", "--wait", "--", name, cwd=directory, check=False)
        cluster.run("sbatch", "-H", "-J", name, "--comment", name, "--wckey", name, "--wrap", name, cwd=directory)
    return cluster


def commands_of(cluster, dialect):
    ids = sorted({job["id"].split("_")[0] for job in cluster.jobs()}, key=int)
    for line in filter(str.strip, re.split("[;\n]", LISTINGS[dialect])):
        words = (["allot"] if dialect == "allot" else []) + line.replace("JOBS", " ".join(ids)).split()
        for job in ids if "ONE" in words else [None]:
            yield [job if word == "ONE" else word.replace(",", " ") if words[0] == "bjobs" else word for word in words]


def output_of(cluster, command):
    """Read as bytes, because a text pipe would turn a carriage return into a newline."""
    path = cluster.work / "listing"
    result = cluster.run("sh", "-c", f'exec "$@" > {path}', "sh", *command, check=False)
    assert not CONTROLS.search(result.stderr), command
    # Some commands know only active jobs.
    assert result.returncode == 0 or command[-1].isdigit(), f"{command}: {result.stderr}"
    return os.fsdecode(path.read_bytes())


def strings_in(value):
    if isinstance(value, dict | list):
        return {text for item in (value.values() if isinstance(value, dict) else value) for text in strings_in(item)}
    return {value} if isinstance(value, str) else set()


@pytest.mark.parametrize("dialect", LISTINGS)
def test_no_listing_passes_on_what_could_act(cluster, dialect):
    if dialect != "allot":
        cluster.use_dialect(dialect)
    faults, shown, parsed = [], "", set()
    for command in commands_of(cluster, dialect):
        text = output_of(cluster, command)
        shown += text
        if found := CONTROLS.search(text) or re.search(r"^\s*FORGED", text, re.MULTILINE):
            faults.append(f"{' '.join(command)}: {text[max(found.start() - 40, 0) : found.end() + 20]!a}")
        elif any("json" in word for word in command):
            parsed |= strings_in(json.loads(text))
        elif text and {"-x", "-xml"} & set(command):
            assert ElementTree.fromstring(text).find(".//script") is None, command
    assert not faults, "\n".join(faults)
    for visible in ("=1+1", "<script>", "x\\nFORGED", "\\x1b[2J", "\\xff"):
        assert visible in shown
    if parsed:
        assert parsed >= set(VALID_NAMES)


def test_no_cell_of_the_csv_is_a_formula_or_spills_over(cluster):
    rows = list(csv.reader(io.StringIO(cluster.allot("usage", "--by", "account", "--csv").stdout)))
    assert len(rows) == 1 + len(NAMES)
    assert {len(row) for row in rows} == {len(rows[0])}
    assert {"'=1+1", NAMES[0], NAMES[2]} <= {row[0] for row in rows}


def test_no_name_adds_a_field_to_a_parsable_listing(cluster):
    cluster.use_dialect("slurm")
    lines = cluster.run("sacct", "-P", "-o", "JobID,JobName,Account,State").stdout.splitlines()
    assert {line.count("|") for line in lines} == {3}

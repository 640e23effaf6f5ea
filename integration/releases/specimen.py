"""A cluster with one of everything that is stored, as a release left it. Its keys open nothing else."""

import json
import re
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from shutil import copytree
from typing import Any

from harness import ROOT, Cluster, is_alive, wait_until
from releases.dialects import COMMANDS, as_transcript, run_all
from releases.interface import answer_shapes, api_names, options, python_names, schema_fields

SITE = """
name = "specimen"
keep_finished = "forever"

[resources]
matlab = 5

[[nodes]]
names = "n[1-2]"
hardware = { cpus = 4, memory = "8G" }

[fairshare.shares]
physics = 3
"physics/*" = 1
"""


def fill(cluster: Cluster) -> dict[str, str]:
    """Returns the ids of the jobs that have something left to do."""

    def submit(*arguments: str | Path) -> str:
        return cluster.submit("--time", "1h", "--chdir", "/", "--output", "/dev/null", *arguments)

    cluster.up(SITE)
    step = ["allot", "run", "true"]
    for arguments in (
        ["--name", "größe", "--label", "run=a", "--account", "physics", "--resource", "matlab=2", "--", *step],
        ["--nodes", "2", "--memory", "1G", "--retries", "1", "--", "false"],
        ["--array", "1-9:4%2", "--", "sh", "-c", "exit $((ALLOT_ARRAY_INDEX % 3))"],
        ["--", "sh", "-c", "kill -9 $$"],
    ):
        cluster.allot("wait", submit(*arguments), check=False)
    cluster.allot("cancel", submit("--hold", "--tier", "spare", "--", "true"))
    cluster.allot("drain", "--reason", "new fans", "n2")
    cluster.allot("maintenance", "add", "--start", "2150-01-05 08:00", "--for", "4h", "--reason", "new roof", "n2")
    script = cluster.write("sum.sh", "#!/bin/sh\nexit $(($1 + TENS + ALLOT_ARRAY_INDEX))\n")
    large = f"LARGE={'x' * 10_000}"  # so that the environment goes to a file of its own
    held = submit("--hold", "--array", "100,200", "--env", "TENS=20", "--env", large, script, "3")
    cluster.kill(cluster.master_pid())  # so that the store has both sorted files and a log
    cluster.up()
    weekly = ["--start", "2150-01-06 09:00", "--for", "2h", "--every", "week"]
    cluster.allot("book", "add", "class", "--users", "root", "--cpus", "2", *weekly, "n1")
    return {"held": held, "dependent": submit("--after-end", held, "--", "true")}


def stored_facts(cluster: Cluster) -> dict[str, Any]:
    """Answers that follow from the store alone, less the sentences that a later release may word better."""
    return {
        "jobs": [job | {"reason": ""} for job in cluster.jobs()],
        "events": [event | {"detail": ""} for event in cluster.listing("events")],
        "usage": cluster.listing("usage", "--by", "user,account,queue,node"),
        "maintenance": cluster.listing("maintenance", "list"),
        "bookings": cluster.listing("book", "list"),
        "drained": [node["reason"] for node in cluster.nodes().values() if node["state"] == "drained"],
        "site": cluster.allot("config", "show").stdout,
    }


def end_a_job_unheard(cluster: Cluster) -> str:
    """Kills the daemons under a job, which then exits with 7. Only its node's ledger knows."""
    gate = cluster.gate()
    # Its account gives its usage a row of its own, after the others.
    job = cluster.submit_shell(f"echo $PPID >supervisor; {gate.wait}; exit 7", "--time", "1h", "--account", "unheard")
    note = cluster.work / "supervisor"
    supervisor = int(wait_until(lambda: note.exists() and note.read_text(), "the job to start"))
    for pid in (cluster.master_pid(), cluster.worker_pid("n1"), cluster.worker_pid("n2")):
        cluster.kill(pid)
    gate.open()
    wait_until(lambda: not is_alive(supervisor), "the supervisor to record the end")
    return job


def unpack(archive: Path, cluster: Cluster) -> Any:
    """Gives a cluster that has not started the directory in a release's archive. Returns that release's notes."""
    with tarfile.open(archive) as tar:
        tar.extractall(cluster.root)
    return json.loads((cluster.root / "notes.json").read_text())


def beside(archive: Path, suffix: str) -> Path:
    return archive.with_name(archive.name.replace(".tar.xz", suffix))


def start_specimen(cluster: Cluster, notes: Any) -> None:
    cluster.up()
    cluster.wait_for(notes["ids"]["unheard"], "failed")


def check_api_programs(newest: Path) -> None:
    used = {word for program in newest.parent.glob("*.api.cpp") for word in re.findall(r"\w+", program.read_text())}
    if missing := sorted(api_names() - used):
        sys.exit(f"{newest} must use the new names of the C++ API: {', '.join(missing)}")


def record_dialects(cluster: Cluster, archive: Path) -> None:
    start_specimen(cluster, unpack(archive, cluster))
    with beside(archive, ".dialects.txt").open("x") as transcript:
        transcript.write(as_transcript(run_all(cluster, COMMANDS)))


def record(cluster: Cluster) -> Path:
    archive = Path(__file__).with_name(f"{cluster.allot('version').stdout.split()[-1]}.tar.xz")
    check_api_programs(beside(archive, ".api.cpp"))
    ids = fill(cluster)
    facts = stored_facts(cluster)
    cluster.allot("backup", cluster.root / "backup")
    interface = [*options(cluster), *schema_fields(), *python_names(), *answer_shapes(cluster, ids["dependent"])]
    cluster.allot("dashboard", "--off")
    ids["unheard"] = end_a_job_unheard(cluster)
    notes = cluster.root / "notes.json"
    notes.write_text(json.dumps({"ids": ids, "facts": facts, "interface": interface}, indent=1))

    def lasting(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        passing = ("/LOG", "/ballast") if "/state/" in member.name else (".pid", ".log", "host")
        return None if member.name.endswith(passing) else member

    with tarfile.open(archive, "x:xz") as tar:
        for path in (notes, cluster.root / "backup", cluster.directory):
            tar.add(path, path.name, filter=lasting)
    return archive


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="allot-programs-", dir="/tmp") as prefix:
        for folder in ("bin", "libexec"):
            copytree(ROOT / "build" / folder, Path(prefix, folder), symlinks=True)
        try:
            with closing(Cluster(Path(prefix, "bin"))) as cluster:
                archive = record(cluster)
            with closing(Cluster(Path(prefix, "bin"))) as cluster:
                record_dialects(cluster, archive)
            print(archive)
        except FileExistsError as taken:
            sys.exit(f"{taken.filename} is a release's record; raise the version in CMakeLists.txt")


if __name__ == "__main__":
    main()

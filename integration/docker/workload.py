"""Jobs that write down what becomes of them, and the checks of a fault run on that evidence."""

import itertools
import os
import random
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

from docker.faults import Progress
from harness import Record, User, wait_until
from harness.containers import DockerCluster

Attempts = list[tuple[str, str]]

JOBS = int(os.environ.get("ALLOT_FAULT_JOBS", "200"))
SEED = int(os.environ.get("ALLOT_FAULT_SEED", "1"))
NODES, CPUS = ["n1", "n2", "n3", "n4"], 8
# It holds a lock of its own that all hosts share, and one of its node's, of which there is one for each cpu. It writes
# down what becomes of it.
JOB = f"""#!/bin/bash
note() {{ echo "$1 $ALLOT_JOB_NAME $ALLOT_JOB_ID $ALLOT_ATTEMPT" >>evidence; }}
note began
exec 8>>locks/$ALLOT_JOB_ID && flock --nonblock 8 || note twice
tries=0
until exec 9</var/tmp/cpu$(((ALLOT_JOB_ID + tries) % {CPUS})) && flock --nonblock 9; do
  ((++tries == 2 * {CPUS})) && note crowded && break
done
[[ $1 == 0 ]] || sleep $1
note ended
exit $2
"""


@dataclass
class Attempted:
    """One call of `allot submit`. It is never repeated under the same name."""

    once: bool
    exit_code: int
    printed_id: str
    complaint: str


def prepare_jobs(cluster: DockerCluster) -> None:
    cluster.write("job.sh", JOB)
    cluster.write("evidence", "", 0o666)
    (cluster.work / "locks").mkdir()
    (cluster.work / "locks").chmod(0o777)
    for node in NODES:
        cluster.on(f"node-{node}", f"touch /var/tmp/cpu{{0..{CPUS - 1}}}")


def submit_jobs(cluster: DockerCluster, user: User, count: int, progress: Progress) -> dict[str, Attempted]:
    dice, accepted = random.Random(f"{SEED} {user.name}"), 0
    calls: dict[str, Attempted] = {}
    for name in (f"{user.name}{number}" for number in itertools.count()):
        if accepted == count or progress.over:
            return calls
        once, exit_code, length = dice.random() < 0.5, dice.choice([0, 0, 0, 7]), dice.choice([0, 0, 0.1, 0.3, 1, 6])
        options = ["--name", name, "--output", "/dev/null", *(["--no-requeue"] if once else [])]
        result = cluster.allot("submit", *options, "job.sh", str(length), exit_code, user=user, check=False)
        calls[name] = Attempted(once, exit_code, result.stdout.strip(), result.stderr)
        assert (result.returncode == 0) == bool(result.stdout), result
        if result.returncode == 0:
            accepted += 1
            progress.add_job()
        time.sleep(dice.uniform(0, 0.2) if result.returncode == 0 else 0.3)
    return calls


def read_evidence(cluster: DockerCluster) -> dict[str, dict[str, Attempts]]:
    """For each word, the (id, attempt) pairs that wrote it under each name."""
    evidence: dict[str, dict[str, Attempts]] = defaultdict(lambda: defaultdict(list))
    for word, name, job, attempt in map(str.split, (cluster.work / "evidence").read_text().splitlines()):
        evidence[word][name].append((job, attempt))
    return evidence


def find_overlaps(cluster: DockerCluster) -> list[str]:
    """The lines that an attempt wrote after a later one had begun. All hosts append to the one file."""
    latest, late = Counter[str](), []
    for line in (cluster.work / "evidence").read_text().splitlines():
        _, _, job, attempt = line.split()
        latest[job] = max(latest[job], int(attempt))
        if int(attempt) < latest[job]:
            late.append(line)
    return late


def check_job(call: Attempted, job: Record, began: Attempts, ended: Attempts) -> str:
    assert len(began) == len(set(began)), "an attempt started twice"
    assert {job_id for job_id, _ in began} <= {job["id"]}, "it ran under another id"
    assert len(began) <= 1 or not call.once, "a --no-requeue job started twice"
    if call.once and job["state"] == "failed" and re.search(r"\bn\d\b", job["reason"]):
        return "failed: " + re.sub(r"\bn\d\b", "N", job["reason"])
    assert ended, "it never ran to its end"
    assert (job["state"], job["exit_code"]) == ("failed" if call.exit_code else "completed", call.exit_code)
    return "ran again" if len(began) > 1 else "ran once"


def check_jobs(cluster: DockerCluster, calls: dict[str, Attempted]) -> Counter[str]:
    jobs, evidence = cluster.jobs(), read_evidence(cluster)
    by_name = {job["name"]: job for job in jobs}
    assert len(by_name) == len(jobs), "a submission was taken twice"
    assert set(evidence["began"]) <= set(by_name), "a job ran that the master does not know"
    assert not evidence["crowded"], "a node ran more jobs than it has cpus"
    assert not evidence["twice"], "an attempt began while another held the job's lock"
    assert not find_overlaps(cluster), "two attempts of a job ran at once"
    fates = Counter[str]()
    for name, call in calls.items():
        job = by_name.get(name)
        if call.printed_id:
            assert job and job["id"] == call.printed_id, f"lost: {name} {call} {job}"
        elif job:
            assert "may or may not have been submitted" in call.complaint, f"refused, and yet taken: {call} {job}"
            fates["taken without an answer"] += 1
        else:
            fates["refused for a full disk" if "disk" in call.complaint else "refused while the master was away"] += 1
            continue
        began, ended = evidence["began"][name], evidence["ended"][name]
        try:
            fates[check_job(call, job, began, ended)] += 1
        except AssertionError as error:
            error.add_note(f"{call}\n{job}\nbegan: {began}\nended: {ended}")
            raise
    return fates


def await_empty_queue(cluster: DockerCluster) -> None:
    """The faults leave a backlog, which may take minutes. Only one that stops shrinking is wrong."""

    def has_at_most(most: int) -> bool:
        return len(cluster.listing("status")) <= most

    while left := cluster.listing("status"):
        print(f"{len(left)} jobs are left")
        fewer = max(len(left) - 200, 0)
        wait_until(partial(has_at_most, fewer), f"jobs to end, such as {left[0]}")


def check_nothing_leaked(cluster: DockerCluster) -> None:
    def all_idle() -> bool:
        nodes = [cluster.nodes()[name] for name in NODES]
        return all((node["state"], node["free_cpus"], node["running"]) == ("idle", CPUS, 0) for node in nodes)

    wait_until(all_idle, "every cpu to be free")
    owned = r"\( -user amy -o -user bob -o -user john -o -user karen \)"
    files = f"find /tmp -path {cluster.work}/locks -prune -o {owned} -print"
    leftovers = f"pgrep --list-full --uid amy,bob,john,karen; {files}"

    def is_clean(node: str) -> bool:
        return not cluster.on(f"node-{node}", f"set +e; {leftovers}")

    for node in NODES:
        wait_until(partial(is_clean, node), f"{node} to be clean")
    # The workers keep books of their own, and start nothing that those have no room for.
    every_cpu = len(NODES) * CPUS
    cluster.submit_shell(f"echo >>full; {cluster.gate().wait}", "--array", f"1-{every_cpu}", "--output", "/dev/null")
    full = cluster.work / "full"
    wait_until(lambda: full.exists() and full.stat().st_size == every_cpu, "a job on every cpu")

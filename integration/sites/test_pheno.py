"""The Pheno farm, through HTCondor's commands."""

from collections import Counter

import pytest

from harness import site_text, wait_until
from harness.submitters import condor_submit

ALL_NODES = "phenoui,pheno[01-06]"
EMPTY_SLOTS = {
    *(f"slot1@pheno0{n} Partitionable 32 32117" for n in range(1, 7)),
    "slot1@phenoui Partitionable 64 64322",
}


@pytest.fixture
def pheno(start_site):
    return start_site("pheno", "htcondor", login="phenoui")


def slots(pheno):
    return set(pheno.shell("condor_status -af Name SlotType Cpus Memory").stdout.splitlines())


def test_p1_each_node_is_one_partitionable_slot_and_the_login_node_takes_jobs(pheno):
    assert slots(pheno) == EMPTY_SLOTS
    rows = [line.split() for line in pheno.run("condor_status").stdout.splitlines() if line.startswith("slot1@phenoui")]
    assert [(row[1], row[3], row[4], row[6]) for row in rows] == [("LINUX", "Unclaimed", "Idle", "64322")]
    job = condor_submit(pheno, "true", 'requirements = Machine == "phenoui" && OpSys == "LINUX"')
    assert pheno.wait_for(job, "completed")["nodes"] == ["phenoui"]


def test_p2_p3_requests_are_rounded_up_to_chunks_and_have_no_time_limit(pheno):
    gate = pheno.gate()
    sizes = ("request_cpus = $(cpus)", "request_memory = $(mb)", 'requirements = Machine == "pheno01"')
    first = int(condor_submit(pheno, gate.wait, *sizes, queue="cpus,mb from (\n1 100\n9 3000\n)"))
    for job in (first, first + 1):
        pheno.wait_for(job, "running")
    listed = "condor_q -af RequestCpus RequestMemory CpusProvisioned MemoryProvisioned AllowedExecuteDuration"
    assert pheno.shell(listed).stdout == "1 100 8 2048 undefined\n9 3000 16 4096 undefined\n"
    assert slots(pheno) - EMPTY_SLOTS == {
        "slot1@pheno01 Partitionable 8 25973",
        f"slot1_{first}@pheno01 Dynamic 8 2048",
        f"slot1_{first + 1}@pheno01 Dynamic 16 4096",
    }
    machine = pheno.shell("condor_status -compact pheno01").stdout.splitlines()[2].split()
    assert (machine[0], machine[2], machine[3], machine[6]) == ("pheno01", "2", "32", "8")


def test_p2_exactly_32_small_jobs_run_at_once_and_their_chunks_return(pheno):
    gate = pheno.gate()
    job = condor_submit(pheno, gate.wait, "request_memory = 100", "log = log", queue=40)
    pheno.wait_for_count(job, "running", 32)
    assert "40 jobs; 0 completed, 0 removed, 8 idle, 32 running" in pheno.run("condor_q").stdout
    gate.open()
    assert pheno.run("condor_wait", "log").stdout == "All jobs done.\n"
    assert slots(pheno) == EMPTY_SLOTS


def test_p4_users_get_even_shares(pheno, amy, bob):
    gate = pheno.gate()
    pheno.allot("drain", ALL_NODES, admin=True)
    for user in (amy, bob):
        condor_submit(pheno, gate.wait, queue=40, user=user)
    pheno.allot("resume", ALL_NODES, admin=True)

    def owners_once_full():
        owners = pheno.shell("condor_q -allusers -constraint 'JobStatus == 2' -af Owner").stdout.split()
        return Counter(owners) if len(owners) == 32 else None

    assert wait_until(owners_once_full, "the farm to fill") == {"amy": 16, "bob": 16}


def test_p4_a_newcomer_goes_before_a_heavy_user(pheno, amy, bob):
    pheno.wait_for(condor_submit(pheno, "sleep 1", "request_cpus = 64", user=amy), "completed")
    pheno.allot("drain", ALL_NODES, admin=True)
    gate = pheno.gate()
    # Only the login node has 64 cpus.
    heavy, new = (condor_submit(pheno, gate.wait, "request_cpus = 64", user=user) for user in (amy, bob))
    assert pheno.shell("condor_userprio -af Name").stdout.split() == ["bob@pheno", "amy@pheno"]
    pheno.allot("resume", ALL_NODES, admin=True)
    pheno.wait_for(new, "running")
    pheno.why_waiting(heavy)
    rows = {line.split()[0]: line.split() for line in pheno.run("condor_userprio").stdout.splitlines()}
    assert (rows["bob@pheno"][3], rows["amy@pheno"][3]) == ("64", "0")


@pytest.mark.separate_hosts
def test_p5_users_cannot_log_in_to_a_worker_node(pheno, amy, bob):
    def ssh(host, user):
        return pheno.run("ssh", host, "hostname", user=user, check=False)

    pheno.wait_for(condor_submit(pheno, pheno.gate().wait, 'requirements = Machine == "pheno01"', user=amy), "running")
    refused = ssh("pheno01", amy)
    assert (refused.returncode, refused.stdout) == (255, "")
    assert "users may not log in to pheno01" in refused.stderr
    assert ssh("phenoui", amy).stdout == "phenoui\n"

    # Nothing but the site file keeps her out.
    pheno.apply('node_login = "with-job"\n' + site_text("pheno"))
    wait_until(lambda: ssh("pheno01", amy).stdout == "pheno01\n", "amy to be let in")
    assert ssh("pheno01", bob).returncode == 255


@pytest.mark.separate_hosts
def test_p6_home_is_shared_and_storage_of_the_login_node_is_not(pheno, amy):
    def run_from(directory, node):
        where = f'requirements = Machine == "{node}"'
        return pheno.wait_for(condor_submit(pheno, "hostname", "output = host", where, cwd=directory, user=amy))

    assert run_from("/home/amy", "pheno03")["state"] == "completed"
    assert pheno.run("cat", "/home/amy/host", user=amy).stdout == "pheno03\n"

    pheno.run("mkdir", "/var/tmp/data", user=amy)
    assert run_from("/var/tmp/data", "phenoui")["state"] == "completed"
    failed = run_from("/var/tmp/data", "pheno03")
    assert failed["state"] == "failed"
    reason = pheno.run("condor_history", failed["id"], "-af", "RemoveReason", user=amy).stdout
    assert "/var/tmp/data" in reason
    assert "pheno03" in reason

"""The Pheno farm, through HTCondor's commands."""

import pytest

from harness import site_text, wait_until

ALL_NODES = "phenoui,pheno[01-06]"
EMPTY_SLOTS = {
    *(f"slot1@pheno0{n} Partitionable 32 32117" for n in range(1, 7)),
    "slot1@phenoui Partitionable 64 64322",
}


@pytest.fixture
def pheno(start_cluster):
    cluster = start_cluster(site_text("pheno"))
    cluster.use_dialect("htcondor")
    return cluster


def slots(pheno):
    return set(pheno.shell("condor_status -af Name SlotType Cpus Memory").stdout.splitlines())


def test_each_node_is_one_partitionable_slot_and_the_login_node_takes_jobs(pheno, submit):
    assert slots(pheno) == EMPTY_SLOTS
    rows = [line.split() for line in pheno.run("condor_status").stdout.splitlines() if line.startswith("slot1@phenoui")]
    assert [(row[1], row[3], row[4], row[6]) for row in rows] == [("LINUX", "Unclaimed", "Idle", "64322")]
    job = submit(pheno, "true", 'requirements = Machine == "phenoui" && OpSys == "LINUX"')
    assert pheno.wait_for(job, "completed")["nodes"] == ["phenoui"]


def test_requests_are_rounded_up_to_chunks_and_have_no_time_limit(pheno, submit):
    gate = pheno.gate()
    sizes = ("request_cpus = $(cpus)", "request_memory = $(mb)", 'requirements = Machine == "pheno01"')
    first = int(submit(pheno, gate.wait, *sizes, queue="cpus,mb from (\n1 100\n9 3000\n)"))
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


def test_exactly_32_small_jobs_run_at_once_and_their_chunks_return(pheno, submit):
    gate = pheno.gate()
    job = submit(pheno, gate.wait, "request_memory = 100", "log = log", queue=40)
    pheno.wait_for_count(job, "running", 32)
    assert "40 jobs; 0 completed, 0 removed, 8 idle, 32 running" in pheno.run("condor_q").stdout
    gate.open()
    assert pheno.run("condor_wait", "log").stdout == "All jobs done.\n"
    assert slots(pheno) == EMPTY_SLOTS


def test_a_newcomer_goes_before_a_heavy_user(pheno, submit, amy, bob):
    pheno.wait_for(submit(pheno, "sleep 1", "request_cpus = 64", user=amy), "completed")
    pheno.allot("drain", ALL_NODES)
    gate = pheno.gate()
    # Only the login node has 64 cpus.
    heavy, new = (submit(pheno, gate.wait, "request_cpus = 64", user=user) for user in (amy, bob))
    assert pheno.shell("condor_userprio -af Name").stdout.split() == ["bob@pheno", "amy@pheno"]
    pheno.allot("resume", ALL_NODES)
    pheno.wait_for(new, "running")
    pheno.why_waiting(heavy)
    rows = {line.split()[0]: line.split() for line in pheno.run("condor_userprio").stdout.splitlines()}
    assert (rows["bob@pheno"][3], rows["amy@pheno"][3]) == ("64", "0")


def test_a_directory_that_the_node_lacks_is_named_with_the_node(pheno, submit):
    directory = pheno.work / "login-only"
    directory.mkdir()
    job = submit(pheno, "true", "hold = true", 'requirements = Machine == "pheno03"', cwd=directory)
    directory.rmdir()
    pheno.run("condor_release", job)
    reason = wait_until(lambda: pheno.run("condor_history", job, "-af", "RemoveReason").stdout, "it to end")
    assert str(directory) in reason
    assert "pheno03" in reason

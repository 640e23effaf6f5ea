"""The Pheno farm: partitionable slots, chunks and even shares."""

from collections import Counter

import pytest

from harness import site_text, wait_until

ALL_NODES = "phenoui,pheno[01-06]"


@pytest.fixture
def pheno(start_cluster):
    return start_cluster(site_text("pheno"))


def test_each_node_is_one_slot(pheno):
    assert {node["slot"]: (node["cpus"], node["memory_mb"]) for node in pheno.nodes().values()} == {
        "slot1@phenoui": (64, 64322),
        **{f"slot1@pheno0{n}": (32, 32117) for n in range(1, 7)},
    }
    assert pheno.output(pheno.submit_shell("echo $ALLOT_NODE", "--include", "phenoui")) == "phenoui\n"


@pytest.mark.parametrize(
    ("asked", "taken"), [((1, "100M"), (8, 2048)), ((9, "3000M"), (16, 4096)), ((1, "2049M"), (8, 4096))]
)
def test_cpus_and_memory_are_each_rounded_up_to_chunks(pheno, asked, taken):
    gate = pheno.gate()
    job = pheno.start(gate, "--cpus", asked[0], "--memory", asked[1])
    node = pheno.nodes()[job["nodes"][0]]
    assert (job["cpus"], job["memory_mb"]) == taken
    assert (node["cpus"] - node["free_cpus"], node["memory_mb"] - node["free_memory_mb"]) == taken
    assert job["time_limit_s"] is None


def test_exactly_32_small_jobs_run_at_once_and_their_chunks_return(pheno):
    gate = pheno.gate()
    array = pheno.submit_shell(gate.wait, "--memory", "100M", "--array", "1-40")
    pheno.wait_for_count(array, "running", 32)
    assert Counter(task["state"] for task in pheno.jobs(array)) == {"running": 32, "pending": 8}
    assert all(node["free_cpus"] == 0 for node in pheno.nodes().values())

    gate.open()
    pheno.allot("wait", array)
    for node in pheno.nodes().values():
        assert (node["free_cpus"], node["free_memory_mb"]) == (node["cpus"], node["memory_mb"])


def test_a_burst_of_free_slots_is_split_between_users(pheno, amy, bob):
    gate = pheno.gate()
    pheno.allot("drain", ALL_NODES)
    arrays = [pheno.submit_shell(gate.wait, "--array", "1-40", user=user) for user in (amy, bob)]
    pheno.allot("resume", ALL_NODES)
    assert [len(pheno.wait_for_count(array, "running", 16)) for array in arrays] == [16, 16]


def test_a_newcomer_goes_first_until_level_with_a_heavy_user(pheno, amy, bob):
    pheno.allot("submit", "--wait", "--cpus", 64, "--", "sleep", 2, user=amy)
    pheno.allot("drain", ALL_NODES)
    # Only the login node has 64 cpus, so these run one at a time.
    for user in (amy, bob):
        pheno.submit("--cpus", 64, "--array", "1-200", "--name", "turn", "--", "sleep", 0.2, user=user)
    pheno.allot("resume", ALL_NODES)

    def turns_once_amy_has_had_one():
        done = sorted(pheno.listing("status", "--all", "--state", "completed"), key=lambda job: job["start_time"])
        return done if sum(job["user"] == "amy" for job in done) > 1 else None

    heavy, *turns = wait_until(turns_once_amy_has_had_one, "amy's turn")
    before_amy = turns[: [job["user"] for job in turns].index("amy")]
    lengths = [job["end_time"] - job["start_time"] for job in before_amy]
    assert lengths, "the heavy user went first"
    assert sum(lengths) == pytest.approx(heavy["end_time"] - heavy["start_time"], abs=2 * max(lengths))


def test_a_job_from_a_directory_that_its_node_lacks_fails_naming_both(pheno):
    directory = pheno.work / "login-only"
    directory.mkdir()
    job = pheno.submit("--hold", "--include", "pheno03", "--", "true", cwd=directory)
    directory.rmdir()
    pheno.allot("release", job)
    reason = pheno.wait_for(job, "failed")["reason"]
    assert str(directory) in reason
    assert "pheno03" in reason
    assert not directory.exists()

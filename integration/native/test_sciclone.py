"""SciClone: placing jobs by the properties of 72 unlike nodes."""

from collections import Counter

import pytest

from harness import site_text, wait_until


@pytest.fixture(scope="module")
def running_site(start_shared_cluster):
    return start_shared_cluster(site_text("sciclone"))


@pytest.fixture
def sciclone(running_site):
    yield running_site
    running_site.allot("cancel", "--mine")
    wait_until(lambda: not running_site.listing("status"), "the cluster to empty")


def test_nodes_list_their_properties(sciclone):
    nodes = sciclone.nodes()
    assert [node["state"] for node in nodes.values()] == ["idle"] * 72
    assert set(nodes["wh17"]["features"]) >= {"whirlwind", "el6", "rhel6", "xeon", "x5672", "noht", "ib01"}


def test_sixty_nodes_span_two_subclusters(sciclone):
    job = sciclone.start(sciclone.gate(), "--nodes", 60, "--cpus", 8, "--on", "x5672")
    assert job["cpus"] == 480
    assert Counter(name[:2] for name in set(job["nodes"])) == {"wh": 52, "hu": 8}, "GPU nodes should be taken last"
    assert {name for name, node in sciclone.nodes().items() if node["free_cpus"] == 0} == set(job["nodes"])


@pytest.mark.parametrize(
    ("selector", "cpus", "fitting"), [("broadwell", 20, {"bo", "hi"}), ("el7", 4, {"bo", "hi", "ra"})]
)
def test_a_job_runs_on_any_node_that_fits(sciclone, selector, cpus, fitting):
    nodes = sciclone.nodes()
    room = sum(node["cpus"] // cpus for name, node in nodes.items() if name[:2] in fitting)
    array = sciclone.submit_shell(sciclone.gate().wait, "--on", selector, "--cpus", cpus, "--array", f"0-{room}")
    running = sciclone.wait_for_count(array, "running", room)
    assert len(running) == room
    assert {task["nodes"][0][:2] for task in running} == fitting


def test_an_inclusive_request_passes_a_narrow_one_whose_nodes_are_busy(sciclone):
    gate = sciclone.gate()
    sciclone.start(gate, "--on", "broadwell", "--nodes", 6, "--whole-nodes")
    narrow = sciclone.submit("--on", "broadwell", "--cpus", 20, "--", "true")
    assert sciclone.wait_for(sciclone.submit("--on", "el7", "--", "true"), "completed")["nodes"][0].startswith("ra")
    sciclone.wait_for(sciclone.submit("--", "true"), "completed")
    assert "broadwell" in sciclone.why_waiting(narrow)
    gate.open()
    sciclone.wait_for(narrow, "completed")


def test_a_job_can_keep_to_one_switch(sciclone):
    job = sciclone.start(sciclone.gate(), "--nodes", 3, "--one-of", "ib02,opa")
    nodes = sciclone.nodes()
    assert all("opa" in nodes[name]["features"] for name in job["nodes"])


def test_the_parts_of_a_job_each_get_their_own_nodes(sciclone):
    job = sciclone.start(sciclone.gate(), "--on", "hima", "--cpus", 32, "--and", "--on", "rain", "--nodes", 2)
    assert [name[:2] for name in job["nodes"]] == ["hi", "ra", "ra"]
    assert job["cpus"] == 34


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--on", "broadwel"], "no node has feature 'broadwel' (did you mean 'broadwell'?)"),
        (["--on", "x5672", "--nodes", 70], "70 nodes with x5672 asked for; there are 64"),
        (["--on", "x5672", "--cpus", 9], "has 8"),
        (["--on", "opteron & broadwell"], "opteron & broadwell"),
    ],
)
def test_what_no_node_can_meet_is_refused_with_the_part_that_fails(sciclone, options, complaint):
    assert complaint in sciclone.refused("submit", *options, "--", "true")
    assert sciclone.listing("status") == []

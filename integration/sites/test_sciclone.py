"""SciClone's behaviours, through TORQUE's commands."""

import re
from collections import Counter

import pytest


@pytest.fixture(scope="module")
def sciclone(start_site):
    return start_site("sciclone", "torque", most_containers=4)


def qsub(cluster, resources, script):
    return cluster.run("qsub", "-l", resources, input=script).stdout.removesuffix(".sciclone\n")


def test_s1_pbsnodes_lists_properties(sciclone):
    listed = dict(re.findall(r"^(\w+)\n(?: .*\n)*? +properties = (.*)", sciclone.run("pbsnodes").stdout, re.MULTILINE))
    assert len(listed) == 72
    assert set(listed["hu01"].split(",")) >= {"hurricane", "el6", "rhel6", "xeon", "x5672", "noht", "ib01"}
    assert sciclone.run("pbsnodes", "-l", "all", ":rain").stdout.split()[::2] == ["ra01", "ra02"]


def test_s2_sixty_nodes_span_two_subclusters(sciclone):
    cores = Counter(sciclone.output(qsub(sciclone, "nodes=60:x5672:ppn=8", "cat $PBS_NODEFILE")).split())
    assert len(cores) == 60
    assert set(cores.values()) == {8}
    assert {node[:2] for node in cores} == {"hu", "wh"}


@pytest.mark.parametrize(
    ("resources", "usual", "others"),
    [
        ("nodes=1:broadwell:ppn=20", "nodes=4:bora:ppn=20", {"hi"}),
        ("nodes=1:el7:ppn=1", "nodes=4:bora:ppn=20+2:hima:ppn=32", {"ra"}),
        ("nodes=1:ppn=1", "nodes=4:bora:ppn=20+2:hima:ppn=32+2:rain:ppn=4", {"hu", "wh"}),
    ],
)
def test_s3_any_node_that_fits_will_do(sciclone, resources, usual, others):
    gate = sciclone.gate()
    blocker = qsub(sciclone, usual, gate.wait)
    sciclone.wait_for(blocker, "running")
    (node,) = sciclone.wait_for(qsub(sciclone, resources, "true"), "completed")["nodes"]
    assert node[:2] in others
    gate.open()
    sciclone.wait_for(blocker)


def test_s4_a_more_inclusive_request_passes_a_narrower_one(sciclone):
    gate = sciclone.gate()
    sciclone.wait_for(qsub(sciclone, "nodes=4:bora:ppn=20", gate.wait), "running")
    narrow = qsub(sciclone, "nodes=1:bora:ppn=20", "true")
    sciclone.wait_for(qsub(sciclone, "nodes=1:broadwell:ppn=20", "true"), "completed")
    assert sciclone.run("qstat", narrow).stdout.split()[-2] == "Q"
    gate.open()
    sciclone.wait_for(narrow, "completed")


def test_a_misspelt_property_is_refused_with_the_right_one(sciclone):
    assert "broadwell" in sciclone.run("qsub", "-l", "nodes=1:brodwell", input="true", check=False).stderr

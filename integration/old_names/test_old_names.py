"""Scripts that use the names of another site, and requests for memory that are no limit."""

import json

import pytest

from harness import submitters

NODES = '[[nodes]]\nnames = "n[1-2]"\nhardware = { cpus = 4, memory = "8G", gpus = 2 }\n[[queues]]\nname = "all"\n'
OLD_NAMES = """
[old_names]
gpu_queues = ["gpu"]
gpu_environments = ["gpu-card"]
one_node_environments = ["sm"]
lsf_unit = "GB"
resource_aliases = { time = "h_rt" }
ignored_resources = ["filesystems", "highp"]
"""
GROW = "(head -c 150M /dev/zero; sleep 2) | tail >/dev/null"


def script(cluster, directive, body="true"):
    return cluster.write("job.sh", f"#!/bin/bash\n{directive}\n{body}\n")


@pytest.mark.parametrize(
    ("directive", "line"),
    [
        ("#PBS -l filesystems=home:work", 'ignored_resources = ["filesystems"]'),
        ("#$ -l time=2:00:00", 'resource_aliases = { "time" = "h_rt" }'),
        ("#$ -l highp", 'ignored_resources = ["highp"]'),
        ("#BSUB -R rusage[io=3]", 'ignored_resources = ["io"]'),
        ("#BSUB -q gpu", 'gpu_queues = ["gpu"]'),
    ],
)
def test_a_refusal_shows_the_line_that_mends_it(start_cluster, directive, line):
    cluster = start_cluster(NODES)
    job = script(cluster, directive)
    refusal = cluster.allot("submit", job, check=False)
    assert refusal.returncode != 0 and line in refusal.stderr
    assert f"old_names.{line.split()[0]}" in cluster.apply(f"{NODES}[old_names]\n{line}\n").stdout
    cluster.allot("submit", "--check", job)


def test_an_old_queue_or_environment_gives_cards(start_cluster):
    cluster = start_cluster(NODES + OLD_NAMES)
    for directive, variable, cards in [
        ("#PBS -q gpu", "CUDA_VISIBLE_DEVICES", 1),
        ("#BSUB -q gpu", "CUDA_VISIBLE_DEVICES", 1),
        ("#$ -q gpu -pe gpu-card 2", "SGE_HGR_gpu", 2),
    ]:
        path = script(cluster, directive, f"echo ${variable} >{cluster.work}/cards")
        job = cluster.submit(path, env={"HOME": str(cluster.work)})
        cluster.wait_for(job, "completed")
        assert len((cluster.work / "cards").read_text().replace(",", " ").split()) == cards


def test_lsfs_unit_holds_for_bsub_and_bparams(start_cluster):
    cluster = start_cluster(NODES + OLD_NAMES)
    cluster.use_dialect("lsf")
    job = submitters.bsub(cluster, "-n 2 -R 'rusage[mem=1]' true")
    assert cluster.wait_for(job, "completed")["memory_mb"] == 2048
    assert "LSF_UNIT_FOR_LIMITS = GB" in cluster.run("bparams", "-a").stdout


def test_a_dry_run_needs_no_cluster(start_cluster):
    cluster = start_cluster(up=False)
    result = cluster.allot("submit", "--dry-run", "--json", script(cluster, "#BSUB -q short -M 4"))
    assert json.loads(result.stdout)["memory_mb"] == 4
    assert 'lsf_unit = "GB"' in result.stderr


@pytest.mark.parametrize(
    ("directive", "state"),
    [
        ("#BSUB -R rusage[mem=50MB]", "completed"),
        ("#BSUB -R rusage[mem=50MB] -M 50MB", "failed"),
        ("#$ -cwd -l mem_free=50M", "completed"),
        ("#$ -cwd -l mem_free=50M,h_vmem=50M", "failed"),
    ],
)
def test_only_a_limit_kills(cluster, directive, state):
    assert cluster.wait_for(cluster.submit(script(cluster, directive, GROW)), state)["memory_mb"] == 50

"""Files between containers that share no disk: /var/tmp is each host's own."""

import pytest

from docker.layout import Wishes
from harness import SMALL_SITE
from harness.containers import DockerCluster
from harness.tiers import long

pytestmark = long


@pytest.fixture(scope="module")
def lab():
    cluster = DockerCluster(SMALL_SITE, Wishes())
    cluster.shell("mkdir /var/tmp/project && head -c 50M /dev/urandom >/var/tmp/project/data")
    yield cluster
    cluster.close()


def in_project(lab, script):
    return lab.shell(f"set -e; cd /var/tmp/project; {script}").stdout.strip()


def test_a_job_without_send_is_told_to_use_it(lab):
    assert "use --send" in lab.wait_for(in_project(lab, "allot submit -- true"), "failed")["reason"]


def test_files_go_to_every_node_and_come_back(lab):
    script = "allot run -- md5sum data; cp data copy"
    job = in_project(lab, f"allot submit --nodes 2 --send data --fetch copy -o sums -- sh -c '{script}'")
    lab.wait_for(job, "completed")
    assert in_project(lab, "cmp data copy; cat sums").splitlines() == [in_project(lab, "md5sum data")] * 2
    assert in_project(lab, "stat -c %U copy") == "john"


def test_sbcast_reaches_every_node(lab):
    script = 'eval "$(allot env slurm)"; sbcast data /var/tmp/cast && srun cmp data /var/tmp/cast'
    lab.wait_for(in_project(lab, f"allot submit --nodes 2 --send data -- bash -c '{script}'"), "completed")

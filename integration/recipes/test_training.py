"""The recipes for torchrun and Ray, on two nodes."""

import os
import shutil

import pytest

from harness.conda import conda_environment
from harness.manual import commands_in
from harness.network import private_network
from harness.tiers import long

pytestmark = [long, pytest.mark.slow]

# They meet at the job's first node, so its name must resolve.
SITE = """
[[nodes]]
names = "localhost,n2"
hardware = { cpus = 4, memory = "8G", gpus = 2 }
"""

TRAIN = """
import os

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
os.write(1, f"rank {dist.get_rank()} on {os.environ['ALLOT_NODE']} has {total.item()}\\n".encode())
dist.destroy_process_group()
"""

TUNE = """
import os

import ray

@ray.remote(num_cpus=4)
class Trial:
    def node(self):
        return os.environ["ALLOT_NODE"]

ray.init()
trials = [Trial.remote() for _ in range(2)]
print("ran on", *sorted(ray.get([trial.node.remote() for trial in trials])))
"""


def output_of(start_cluster, heading, environment, name, program, **variables):
    programs = conda_environment(environment) / "bin"
    with private_network():
        cluster = start_cluster(SITE)
        cluster.env |= {"PATH": f"{programs}:{cluster.env['PATH']}", **variables}
        cluster.write(name, program)
        (commands,) = commands_in("recipes", heading)
        job = cluster.shell(commands).stdout.strip()
        cluster.allot("wait", job, timeout=600, check=False)
        output = cluster.allot("logs", job).stdout
        assert cluster.job(job)["state"] == "completed", output
        return output


def test_torchrun(start_cluster):
    output = output_of(start_cluster, "torchrun", "torch", "train.py", TRAIN, GLOO_SOCKET_IFNAME="lo")
    ranks = sorted(line for line in output.splitlines() if line.startswith("rank"))
    assert ranks == [f"rank {rank} on {node} has 10" for rank, node in enumerate(["localhost"] * 2 + ["n2"] * 2)]


def test_ray(start_cluster):
    user = f"test-{os.getpid()}"
    try:
        output = output_of(start_cluster, "Ray", "ray", "tune.py", TUNE, USER=user, RAY_USAGE_STATS_ENABLED="0")
    finally:
        shutil.rmtree(f"/tmp/ray-{user}", ignore_errors=True)
    assert "ran on localhost n2" in output

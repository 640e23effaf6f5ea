"""torchrun and PyTorch Lightning, unmodified, on two nodes."""

import pytest

from harness import PATIENCE, wait_until
from harness.conda import conda_environment
from harness.network import private_network
from harness.tiers import long

pytestmark = [long, pytest.mark.slow]

# Ranks meet at the job's first node, so its name must resolve.
SITE = """
[[nodes]]
names = "localhost,n2"
hardware = { cpus = 4, memory = "8G" }
"""

ALL_REDUCE = """
import os
from pathlib import Path

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
Path(f"rank{dist.get_rank()}").write_text(f"{os.environ['SLURMD_NODENAME']} {total.item()}")
dist.destroy_process_group()
"""

TORCHRUN = """
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n1)
srun torchrun --nnodes "$SLURM_NNODES" --nproc-per-node 2 --local-addr 127.0.0.1 \\
  --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$head:29500" all_reduce.py
"""

TRAIN = """
import os
import time
from pathlib import Path

import pytorch_lightning as pl
import torch

attempt = os.environ.get("SLURM_RESTART_COUNT", "0")


class Model(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

    def training_step(self, batch):
        with open(f"steps{self.global_rank}", "a") as steps:
            print(f"{attempt}:{self.global_step}", file=steps)
        return self.layer(batch).square().mean()

    def on_train_batch_end(self, *_):
        if self.global_step == 3 and attempt == "0":
            Path(f"halfway{self.global_rank}").touch()
            while not self.trainer.received_sigterm:
                time.sleep(0.05)


trainer = pl.Trainer(accelerator="cpu", strategy="ddp", num_nodes=2, devices=1, max_steps=6, enable_progress_bar=False)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(100, 1)))
"""


@pytest.fixture(scope="module")
def torch():
    return conda_environment("torch")


@pytest.fixture
def only_loopback(torch):  # which has to be fetched first
    with private_network():
        yield


@pytest.fixture
def slurm(only_loopback, torch, start_slurm):
    slurm = start_slurm(SITE)
    slurm.cluster.env |= {"PATH": f"{torch}/bin:{slurm.cluster.env['PATH']}", "GLOO_SOCKET_IFNAME": "lo"}
    return slurm


def test_torchrun_joins_the_ranks_of_two_nodes(slurm):
    slurm.cluster.write("all_reduce.py", ALL_REDUCE)
    slurm.output("-N2 --ntasks-per-node=1 -c2", TORCHRUN)
    assert sorted(slurm.read(f"rank{rank}") for rank in range(4)) == ["localhost 10"] * 2 + ["n2 10"] * 2


def test_lightning_saves_requeues_itself_and_resumes(slurm):
    slurm.cluster.write("train.py", TRAIN)
    job = slurm.sbatch("-N2 --ntasks-per-node=1 --signal=SIGUSR1@90 --open-mode=append", "srun python train.py")
    halfway = [slurm.cluster.work / f"halfway{rank}" for rank in range(2)]
    wait_until(lambda: all(path.exists() for path in halfway), "both ranks to be halfway", 2 * PATIENCE)

    slurm(f"scancel --signal=USR1 {job}")
    assert slurm.cluster.wait_for(job)["state"] == "completed", slurm.read(f"slurm-{job}.out")
    for rank in range(2):
        assert slurm.read(f"steps{rank}").split() == ["0:0", "0:1", "0:2", "1:3", "1:4", "1:5"]
    assert slurm(f"sacct -nPXD -j {job} -o state").split() == ["REQUEUED", "COMPLETED"]

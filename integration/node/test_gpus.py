"""GPUs, on pretend nodes and behind a stand-in for NVIDIA's library."""

import os
from pathlib import Path

import pytest

from harness import ROOT, wait_until
from node.support import await_text


def cards_of(cluster, gate, name, gpus):
    job = cluster.submit_shell(f"echo $CUDA_VISIBLE_DEVICES >{name}; {gate.wait}", "--gpus", gpus)
    return job, await_text(cluster.work / name).strip()


def test_pretend_cards_are_plain_indices_and_only_fractions_share(start_cluster):
    cluster = start_cluster('[[nodes]]\nnames = "g1"\nhardware = { cpus = 4, memory = "8G", gpus = 3 }\n')
    gate = cluster.gate()
    pair, half, other_half = (cards_of(cluster, gate, f"c{n}", gpus)[1] for n, gpus in enumerate(("2", "0.5", "0.5")))
    assert half == other_half
    assert sorted([*pair.split(","), half]) == ["0", "1", "2"]


def test_a_card_in_foreign_use_is_kept_back_and_a_jobs_own_use_is_measured(start_cluster):
    fakes = Path(os.environ.get("ALLOT_BIN", ROOT / "build" / "bin")).resolve().parent / "fakes"
    if not (fakes / "libnvidia-ml.so.1").exists():
        pytest.skip("needs the build's target fake_nvml")
    cluster = start_cluster(up=False)
    foreign = cluster.write("GPU-aaaa", "")
    cluster.allot("up", env={"LD_LIBRARY_PATH": str(fakes), "FAKE_NVML_BUSY": str(cluster.work)})
    job, card = cards_of(cluster, gate := cluster.gate(), "first", "1")
    assert card == "GPU-bbbb"

    own = cluster.write("GPU-bbbb", "")
    wait_until(lambda: cluster.job(job)["gpu_time_s"] > 0, "its use of the card to show while it runs")
    own.unlink()
    gate.open()
    assert cluster.wait_for(job, "completed")["peak_gpu_memory_mb"] == 3072

    both = cluster.submit_shell("echo $CUDA_VISIBLE_DEVICES", "--gpus", "2")
    assert cluster.job(both)["state"] == "pending"
    foreign.unlink()
    assert cluster.output(both) == "GPU-aaaa,GPU-bbbb\n"

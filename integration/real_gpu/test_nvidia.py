"""What allot says of this host's real cards, against what nvidia-smi and CUDA say. The cards must be idle."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import require_root, wait_until
from harness.doctor import doctor
from node.support import await_text

CUDA = f"{sys.executable} {Path(__file__).with_name('cuda.py')}"
# Some hosts keep the driver's libraries where only this leads.
DRIVER = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}


@pytest.fixture(scope="module")
def cards():
    query = ["nvidia-smi", "--query-gpu=uuid,name,memory.total", "--format=csv,noheader,nounits"]
    if not shutil.which(query[0]):
        pytest.skip("needs a real NVIDIA card")
    return [line.split(", ") for line in subprocess.check_output(query, text=True).splitlines()]


@pytest.fixture
def stopped(cards, start_cluster):
    cluster = start_cluster(up=False)
    cluster.env |= DRIVER
    yield cluster
    (cluster.work / "stop").touch()


@pytest.fixture
def cluster(stopped):
    stopped.up()
    return stopped


def node_of(cluster):
    (node,) = cluster.nodes().values()
    return node


def start_working(cluster, name, gpus):
    job = cluster.submit_shell(f"{CUDA} 2048 >{name}", "--gpus", gpus)
    return job, await_text(cluster.work / name).split()


def test_the_cards_are_found_with_their_models_and_memory(cluster, cards):
    node = node_of(cluster)
    assert (node["gpus"], node["free_gpus"], node["gpu_fault"]) == (len(cards), len(cards), None)
    assert node["gpu_models"][0] in cards[0][1].lower().replace(" ", "_").replace("-", "_")
    megabytes = max(int(card[2]) for card in cards)
    assert cluster.listing("nodes", "--on", f"gpu_memory>={megabytes - 1}M")
    assert not cluster.listing("nodes", "--on", f"gpu_memory>={megabytes + 1}M")
    assert doctor(cluster).only("gpus")["status"] == "ok"


def test_each_job_sees_a_card_of_its_own_and_one_more_waits(cluster, cards):
    seen = [start_working(cluster, f"job{number}", "1")[1] for number in range(len(cards))]
    assert sorted(seen) == sorted([card[0]] for card in cards)
    assert cluster.output(cluster.submit_shell(CUDA)) == "\n"
    late = cluster.submit_shell(f"echo $CUDA_VISIBLE_DEVICES; {CUDA}", "--gpus", "1")
    assert "GPU" in cluster.why_waiting(late)
    (cluster.work / "stop").touch()
    number, card = cluster.output(late).split()
    assert cards[int(number)][0] == card


def test_two_halves_work_on_one_card_at_once(cluster):
    (first, one), (second, other) = (start_working(cluster, name, "0.5") for name in ("first", "second"))
    assert (one, len(one)) == (other, 1)
    wait_until(lambda: all(job["gpu_time_s"] > 0 for job in cluster.jobs(first, second)), "both to be charged")


def test_the_readings_show_a_jobs_work(cluster):
    job, _ = start_working(cluster, "job", "1")
    wait_until(lambda: cluster.job(job)["gpu_time_s"] >= 6, "its work to show")
    (cluster.work / "stop").touch()
    record = cluster.wait_for(job, "completed")
    assert record["gpu_time_s"] <= record["end_time"] - record["start_time"] + 1 <= record["gpu_time_s"] + 8
    assert 2048 <= record["peak_gpu_memory_mb"] <= 2048 + 800  # CUDA's context takes the rest


def test_a_card_that_someone_uses_outside_allot_is_kept_back(stopped, cards):
    assert stopped.spawn(*CUDA.split(), "64").stdout.readline()
    stopped.up()
    every = stopped.submit_shell(CUDA, "--gpus", str(len(cards)))
    assert "GPU" in stopped.why_waiting(every)
    (stopped.work / "stop").touch()
    assert len(stopped.output(every).split()) == len(cards)


@pytest.fixture
def cgroup(cards):
    require_root("to attach a device filter")
    own = Path("/sys/fs/cgroup" + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip())
    if not (own / "cgroup.controllers").exists():
        pytest.skip("needs root, cgroup v2 and BPF")
    (made := own / f"allot-test-{os.getpid()}").mkdir()
    yield made
    wait_until(lambda: "populated 0" in (made / "cgroup.events").read_text(), "the cgroup to empty")
    for folder, _, _ in os.walk(made, topdown=False):
        os.rmdir(folder)


def test_a_job_cannot_open_a_card_that_it_was_not_given(cgroup, stopped, cards):
    stopped.allot("up", env={"ALLOT_CGROUP": str(cgroup)})
    assert node_of(stopped)["confinement"].startswith("cgroup")
    greedy = f"env -u CUDA_VISIBLE_DEVICES {CUDA}"
    assert stopped.output(stopped.submit_shell(greedy)) == "\n"
    assert stopped.output(stopped.submit_shell(greedy, "--gpus", "1")).split() in [[card[0]] for card in cards]
    assert start_working(stopped, "job", "1")[1]

"""GPUs, on pretend nodes and behind a stand-in for NVIDIA's library."""

import os
from pathlib import Path

import pytest

from harness import ROOT, wait_until
from harness.dashboard import Dashboard
from harness.doctor import doctor
from harness.tiers import long
from node.support import await_text

SHOW = "echo $CUDA_VISIBLE_DEVICES"


def cards_of(cluster, gate, name, gpus):
    job = cluster.submit_shell(f"{SHOW} >{name}; {gate.wait}", "--gpus", gpus)
    return job, await_text(cluster.work / name).strip()


def test_pretend_cards_are_plain_indices_and_only_fractions_share(start_cluster):
    cluster = start_cluster('[[nodes]]\nnames = "g1"\nhardware = { cpus = 4, memory = "8G", gpus = 3 }\n')
    gate = cluster.gate()
    pair, half, other_half = (cards_of(cluster, gate, f"c{n}", gpus)[1] for n, gpus in enumerate(("2", "0.5", "0.5")))
    assert half == other_half
    assert sorted([*pair.split(","), half]) == ["0", "1", "2"]


class Workstation:
    """One real node, with GPU-aaaa, GPU-bbbb and GPU-cccc in PCI order. tests/worker/fakes lists their states."""

    def __init__(self, cluster):
        fakes = Path(os.environ.get("ALLOT_BIN", ROOT / "build" / "bin")).resolve().parent / "fakes"
        if not (fakes / "libnvidia-ml.so.1").exists():
            pytest.skip("needs the build's target fake_nvml")
        self.cluster = cluster
        self.environment = {"LD_LIBRARY_PATH": str(fakes), "FAKE_NVML": str(cluster.work)}

    def up(self):
        self.cluster.allot("up", env=self.environment)

    def set(self, name, state):
        self.cluster.write("state", state).replace(self.cluster.work / name)

    def node(self):
        (node,) = self.cluster.nodes().values()
        return node

    def await_failed(self, cards):
        return wait_until(lambda: node if (node := self.node())["failed_gpus"] == cards else None, f"{cards} to fail")

    def expect_named(self, job, words):
        assert self.cluster.job(job)["state"] == "pending"
        assert words in self.cluster.job(job)["reason"]
        assert words in self.cluster.allot("why", job).stdout
        assert words in self.cluster.allot("nodes").stdout
        finding = doctor(self.cluster).only("gpus")
        assert (finding["status"], words in finding["message"]) == ("problem", True)


@pytest.fixture
def host(start_cluster):
    return Workstation(start_cluster(up=False))


def test_a_card_in_foreign_use_is_kept_back_and_a_jobs_own_use_is_measured(host):
    cluster = host.cluster
    host.set("GPU-aaaa", "busy")
    host.up()
    job, card = cards_of(cluster, gate := cluster.gate(), "first", "1")
    assert card == "1"

    host.set("GPU-bbbb", "busy")
    wait_until(lambda: cluster.job(job)["gpu_time_s"] > 0, "its use of the card to show while it runs")
    host.set("GPU-bbbb", "")
    gate.open()
    assert cluster.wait_for(job, "completed")["peak_gpu_memory_mb"] == 3072

    every = cluster.submit_shell(
        f"{SHOW} $CUDA_DEVICE_ORDER", "--gpus", "3", env={"CUDA_DEVICE_ORDER": "FASTEST_FIRST"}
    )
    assert cluster.job(every)["state"] == "pending"
    host.set("GPU-aaaa", "")
    assert cluster.output(every) == "0,1,2 PCI_BUS_ID\n"


@long
def test_a_jobs_use_of_its_card_is_charted(host):
    host.up()
    job, _ = cards_of(host.cluster, host.cluster.gate(), "first", "1")
    host.set("GPU-aaaa", "busy")
    dashboard = Dashboard.of(host.cluster)

    def charted():
        return [(point["gpus"], point["gpu_memory_mb"]) for point in dashboard.api(f"v1/jobs/{job}/usage")["points"]]

    wait_until(lambda: (pytest.approx(0.5), 3072) in charted(), "half a card's work to be charted")


@pytest.mark.parametrize(
    ("state", "words"),
    [("999", "error 999"), ("15", "fallen off the bus"), ("missing", "is missing"), ("hung", "does not answer")],
)
def test_a_card_that_fails_costs_only_itself_is_named_and_comes_back(host, state, words):
    cluster = host.cluster
    host.up()
    host.set("GPU-cccc", state)
    assert host.await_failed([2])["free_gpus"] == 2
    every = cluster.submit_shell(SHOW, "--gpus", "3")
    host.expect_named(every, words)
    assert cluster.output(cluster.submit_shell(SHOW, "--gpus", "2", "--on", "gpu_memory>=20G")) == "0,1\n"
    assert cluster.output(cluster.submit_shell(SHOW, "--whole-nodes")) == "0,1\n"

    host.set("GPU-cccc", "")
    assert cluster.output(every) == "0,1,2\n"
    assert doctor(cluster).only("gpus")["status"] == "ok"


@pytest.mark.parametrize(("state", "words"), [("18", "differ in version"), ("hung", "does not answer")])
def test_jobs_wait_for_a_driver_that_has_never_worked(host, state, words):
    cluster = host.cluster
    host.set("driver", state)
    host.up()
    job = cluster.submit_shell(SHOW, "--gpus", "rtx_6000:2", "--on", "gpu_memory>=20G")
    host.expect_named(job, words)
    assert cluster.output(cluster.submit_shell(SHOW)) == "\n"

    host.set("driver", "")
    assert cluster.output(job) == "0,1\n"
    assert "the largest" in cluster.refused("submit", "--gpus", "4", "--", "true")


def test_cards_are_remembered_over_a_restart_with_a_broken_driver(host):
    cluster = host.cluster
    host.up()
    cluster.allot("down")
    host.set("driver", "18")
    host.up()
    assert host.await_failed([0, 1, 2])["gpu_models"] == ["rtx_6000"] * 3
    assert "the largest" in cluster.refused("submit", "--gpus", "4", "--", "true")
    job = cluster.submit_shell(SHOW, "--gpus", "1")
    host.expect_named(job, "differ in version")
    host.set("driver", "")
    assert cluster.output(job) == "0\n"


def test_a_job_keeps_its_card_when_another_is_missing_at_a_restart(host):
    cluster = host.cluster
    host.set("GPU-aaaa", "busy")
    host.up()
    assert cards_of(cluster, cluster.gate(), "first", "1")[1] == "1"
    cluster.kill(cluster.worker_pid(host.node()["name"]))
    host.set("GPU-aaaa", "missing")
    host.up()
    assert host.await_failed([0])["free_gpus"] == 1
    assert cluster.output(cluster.submit_shell(SHOW, "--gpus", "1")) == "GPU-cccc\n"


def test_the_site_file_excludes_a_card_and_so_forgets_one_that_is_gone(host):
    cluster = host.cluster
    host.up()
    host.set("GPU-cccc", "missing")
    name = host.await_failed([2])["name"]
    cluster.apply(f'[[nodes]]\nnames = "{name}"\nexclude_gpus = ["3B:00.0", "GPU-cccc"]\n')
    wait_until(lambda: host.node()["gpus"] == 1, "the cards to go")
    assert host.node()["gpu_fault"] is None
    assert cluster.output(cluster.submit_shell(SHOW, "--gpus", "1")) == "1\n"
    numbered = cluster.site_file(f'[[nodes]]\nnames = "{name}"\nonly_gpus = [0]\n')
    assert "UUID" in cluster.refused("config", "apply", numbered)


def test_mig_instances_replace_their_card(host):
    host.up()
    host.set("GPU-aaaa", "mig")
    wait_until(lambda: host.node()["gpus"] == 4, "the instances to be offered")
    assert host.cluster.output(host.cluster.submit_shell(SHOW, "--gpus", "2g.12gb:1")) == "MIG-1111\n"

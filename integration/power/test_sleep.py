"""Nodes that sleep while they are idle. tests/master/core/power_test.cpp has what takes long."""

import shutil
import sys

from harness import SMALL_SITE, StartCluster, wait_until
from harness.doctor import doctor
from harness.tiers import long
from power.lab import Lab
from standby.pair import Pair


def test_nodes_sleep_and_the_fewest_wake_and_a_broken_one_is_named(lab: Lab) -> None:
    cluster = lab.cluster
    lab.add("n1", "n2", "n3")
    lab.configure()
    lab.await_sleep("n1", "n2", "n3")
    assert sorted(lab.take_log()) == ["off n1", "off n2", "off n3"]
    assert doctor(cluster).only("nodes")["message"] == "0 nodes up, 3 asleep"
    for dialect, command, words in [
        ("slurm", "sinfo -t idle", "idle~"),
        ("slurm", "scontrol show node n1", "State=IDLE+POWERED_DOWN"),
        ("lsf", "bhosts -w", "closed_Power"),
        ("torque", "pbsnodes n1", "power_state = Sleep"),
        ("htcondor", "condor_status -offline", "slot1@n3"),
    ]:
        assert words in cluster.shell(f'eval "$(allot env {dialect})" && {command}').stdout

    cluster.kill(cluster.master_pid())
    cluster.allot("up", "--master-only")
    assert {node["state"] for node in cluster.nodes().values()} == {"asleep"}
    spare = cluster.submit("--tier", "spare", "--on", "name=n3", "--", "true")
    (lab.folder / "n1.broken").touch()
    job = cluster.start(gate := cluster.gate())
    assert lab.take_log() == ["on n1", "on n2"]
    assert cluster.job(spare)["state"] == "pending"
    assert doctor(cluster).problems == [("nodes", ["n1"], "did not wake: the command ended with status 1")]
    assert "n1 does not answer" in (cluster.directory / "master.log").read_text()
    gate.open()
    cluster.wait_for(job["id"], "completed")

    (lab.folder / "n1.broken").unlink()
    lab.apply("")
    for name in lab.names:
        cluster.wait_for_node(name, "idle")
    cluster.wait_for(spare, "completed")
    assert "node_lost" not in cluster.allot("events", "--json").stdout


def test_a_suspended_host_comes_back_with_the_same_worker(lab: Lab) -> None:
    lab.add("n1")
    worker = lab.pid("n1")
    lab.configure("suspend", "resume")
    lab.cluster.wait_for_node("n1", "asleep")
    assert lab.cluster.output(lab.cluster.submit_shell("echo $ALLOT_NODE")) == "n1\n"
    assert lab.take_log()[:2] == ["suspend n1", "resume n1"]
    assert lab.pid("n1") == worker


def test_a_node_that_slept_before_there_was_a_standby_finds_it(lab: Lab, start_cluster: StartCluster) -> None:
    lab.add("n1")
    lab.configure()
    lab.await_sleep("n1")
    pair = Pair(lab.cluster, start_cluster(up=False))
    pair.join(pair.second, pair.first)
    wait_until(lambda: (lab.folder / "log").read_text().count("off n1") == 2, "n1 to wake and to sleep again")
    lab.await_sleep("n1")
    pair.await_in_sync()
    pair.kill(pair.first)
    pair.second.allot("promote")
    assert pair.second.output(pair.second.submit_shell("echo $ALLOT_NODE")) == "n1\n"


@long
def test_a_sleep_command_that_hangs_is_ended(lab: Lab) -> None:
    lab.add("n1")
    lab.apply("[power]\nidle = '1s'\nsleep = 'sleep 1000'\nwake = 'false'\ntimeout = '1s'")
    lab.await_reason("n1", "did not go to sleep: the command took too long")
    assert doctor(lab.cluster).only("nodes")["status"] == "warning"
    lab.cluster.wait_for(lab.cluster.submit("--", "true"), "completed")


def test_a_host_that_is_in_use_stays_awake(lab: Lab) -> None:
    cluster = lab.cluster
    uses = {
        "login": ([sys.executable, "-c", "import pty; pty.spawn(['cat'])"], "root is logged in"),
        "master": (["allot-master", "--dir", str(lab.folder / "other")], "it runs a master"),
        "relay": (["allot", "events", "--follow"], "someone runs allot's commands there"),
    }
    lab.add(*uses, "keeper")
    lost = cluster.submit_shell("touch made", "--on", "name=keeper", "--fetch", "mistyped")
    cluster.wait_for(lost)
    for name, (command, _) in uses.items():
        lab.on(name, *command)
    lab.configure()
    for name, (_, reason) in uses.items():
        lab.await_reason(name, f"stays awake: {reason}")
    lab.await_reason("keeper", f"stays awake: it keeps results for `allot fetch {lost}`")
    assert lab.take_log() == []


def test_a_host_stays_awake_for_etcd_and_for_the_job_of_another_worker(lab: Lab) -> None:
    cluster = lab.cluster
    lab.add("member", "shared")
    (cluster.work / "etcd").symlink_to(shutil.which("sleep") or "")
    lab.on("member", "./etcd", "1000")
    token = (lab.folder / "token").read_text().strip()
    lab.on("shared", "env", f"ALLOT_TOKEN={token}", "allot-worker", "--dir", str(lab.folder / "twin"), "--name", "twin")
    cluster.wait_for_node("twin", "idle")
    cluster.start(cluster.gate(), "--on", "name=twin")
    lab.configure()
    lab.await_reason("member", "stays awake: it runs etcd")
    lab.await_reason("shared", "stays awake: another worker runs a job there")
    assert lab.take_log() == []


def test_a_node_on_the_masters_host_stays_awake(cluster) -> None:
    cluster.apply(f"{SMALL_SITE}\n[power]\nidle = '1s'\nsleep = 'touch {cluster.work}/slept'\nwake = 'true'")
    wait_until(lambda: cluster.nodes()["n1"]["reason"] == "stays awake: it runs a master", "the reason")
    assert not (cluster.work / "slept").exists()

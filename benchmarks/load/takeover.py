"""How long a cluster with a standby and etcd is without a master."""

import os
import signal
import statistics
from collections.abc import Callable, Iterator

from benchmarks.load.cluster import Cluster, temporary_cluster
from benchmarks.load.figures import Figure, seconds, wait_for
from benchmarks.load.standby import LOOPBACK

from harness.etcd import WHY_NOT, Etcd, running_etcd
from harness.processes import is_alive

ROUNDS = 4


def is_standby(host: Cluster) -> bool:
    return (host.directory / "master.standby").exists()


def time_takeover(hosts: list[Cluster], etcd: Etcd, fault: Callable[[Cluster], object]) -> float:
    """Until the other host has printed a job's id. Both hosts and every member run again afterwards."""
    wait_for(lambda: "".join(etcd.terms().values()).endswith("in-sync"), "the standby to be in sync", every=0.1)
    master, standby = sorted(hosts, key=is_standby)
    fault(master)

    def submit_again() -> None:
        wait_for(lambda: not is_standby(standby), "the takeover")
        standby.submit("--hold", "--", "true")

    taken = seconds(submit_again)
    etcd.start()
    if is_alive(master.master()):
        os.kill(master.master(), signal.SIGCONT)
    else:
        master.run("allot", "up")
    wait_for(lambda: is_standby(master), "the old master to become the standby")
    return taken


def takeover(cluster: Cluster) -> Iterator[Figure]:
    """From a fault of the master to the first id from its standby, with three members of etcd"""
    if WHY_NOT:
        print(f"  SKIPPED: {WHY_NOT}")
        return
    with running_etcd() as etcd, temporary_cluster() as spare:
        cluster.up(etcd.site_entry)
        token = cluster.run("allot", "token", "--standby", *LOOPBACK).strip()
        spare.run("allot", "join", "--standby", "--name", "spare", *LOOPBACK, token)

        def kill_with_leader(master: Cluster) -> None:
            etcd.leader().kill()
            master.kill_master()

        faults: dict[str, Callable[[Cluster], object]] = {
            "is killed": Cluster.kill_master,
            "hangs": lambda master: os.kill(master.master(), signal.SIGSTOP),
            "dies with etcd's leader": kill_with_leader,
        }
        for name, fault in faults.items():
            times = [time_takeover([cluster, spare], etcd, fault) for _ in range(ROUNDS)]
            yield Figure(f"the master {name}: median of {ROUNDS}", statistics.median(times), "s")
            yield Figure(f"the master {name}: longest", max(times), "s", at_most=5)

"""A master and its standby on loopback, each in a directory of its own."""

import os
import signal

from harness import Cluster, StartCluster, wait_until

LOOPBACK = ("--listen", "127.0.0.1:0")


class Pair:
    """`first` begins as the master, with the site's nodes. `second` has the login node `spare`, once it has joined."""

    def __init__(self, first: Cluster, second: Cluster) -> None:
        self.first, self.second = first, second

    @classmethod
    def start(cls, start_cluster: StartCluster, site: str) -> "Pair":
        pair = cls(start_cluster(site), start_cluster(up=False))
        pair.join(pair.second, pair.first)
        pair.await_in_sync()
        return pair

    @staticmethod
    def token(master: Cluster) -> str:
        return master.allot("token", "--standby", *LOOPBACK).stdout.strip()

    def join(self, host: Cluster, master: Cluster) -> None:
        host.allot("join", "--standby", "--name", "spare", *LOOPBACK, self.token(master))

    def other(self, host: Cluster) -> Cluster:
        return self.second if host is self.first else self.first

    @staticmethod
    def is_standby(host: Cluster) -> bool:
        return (host.directory / "master.standby").exists()

    @staticmethod
    def log(host: Cluster) -> str:
        return (host.directory / "master.log").read_text(errors="replace")

    @property
    def standby(self) -> Cluster:
        def only_one() -> Cluster | None:
            hosts = [host for host in (self.first, self.second) if self.is_standby(host)]
            return hosts[0] if len(hosts) == 1 else None

        return wait_until(only_one, "one host to be the standby")

    @property
    def master(self) -> Cluster:
        return self.other(self.standby)

    def copy_state(self, master: Cluster) -> str:
        """What its daemon has last said of its standby, since it started or stepped down."""
        for line in reversed(self.log(master).splitlines()):
            if " the standby " in line and " is " in line:
                return line.rsplit(" is ", 1)[1]
            if any(sign in line for sign in ("serving ", "open again", "took over", "has joined as")):
                break
        return ""

    def await_in_sync(self) -> None:
        wait_until(lambda: self.copy_state(self.master) == "in sync", "the standby to be in sync")

    def await_away(self, master: Cluster) -> None:
        wait_until(lambda: self.copy_state(master) == "away", "the standby to be away")

    @staticmethod
    def kill(host: Cluster) -> None:
        """Its daemon alone: workers and jobs run on."""
        host.kill(host.master_pid())

    @staticmethod
    def pause(host: Cluster) -> None:
        os.kill(host.master_pid(), signal.SIGSTOP)

    @staticmethod
    def resume(host: Cluster) -> None:
        os.kill(host.master_pid(), signal.SIGCONT)

"""What goes wrong with real clusters, done to one of containers. Each fault lasts for its `with` block."""

import contextlib
import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from docker.engine import succeeds
from harness.containers import DockerCluster
from harness.waiting import PATIENCE, wait_until

Fault = Callable[[DockerCluster, str], AbstractContextManager[None]]


@contextlib.contextmanager
def daemon_killed(cluster: DockerCluster, service: str) -> Iterator[None]:
    """Its jobs live on, and it is started again at once."""
    pid_file = "master.pid" if service == "master" else f"workers/{cluster.layout.hosts[service][0]}.pid"
    cluster.on(service, f"pkill -KILL --pidfile /var/lib/allot/{pid_file} '^allot-' || (($? == 1))")
    yield


@contextlib.contextmanager
def host_killed(cluster: DockerCluster, service: str) -> Iterator[None]:
    cluster.docker("kill", service=service)
    yield
    cluster.docker("start", service=service)


@contextlib.contextmanager
def host_paused(cluster: DockerCluster, service: str) -> Iterator[None]:
    # Under cgroup v1, the engine gives up on freezing a container that is busy starting processes.
    wait_until(lambda: succeeds("docker", "pause", cluster.project.container(service)), f"{service} to freeze")
    try:
        yield
    finally:
        cluster.docker("unpause", service=service)


@contextlib.contextmanager
def host_cut_off(cluster: DockerCluster, service: str) -> Iterator[None]:
    alias = "allot-master" if service == "master" else cluster.layout.hosts[service][0]
    cluster.docker("network", "disconnect", cluster.project.network, service=service)
    yield
    cluster.docker("network", "connect", f"--alias={alias}", cluster.project.network, service=service)


@contextlib.contextmanager
def packets_lost(cluster: DockerCluster, senders: Sequence[str], receivers: Sequence[str]) -> Iterator[None]:
    """One way only: what the receivers send still arrives."""
    addresses = [cluster.on(service, "hostname -I").split()[0] for service in receivers]

    def route(verb: str) -> None:
        script = "; ".join(f"ip route {verb} blackhole {address}" for address in addresses)
        for service in senders:
            cluster.on(service, script)

    route("add")
    yield
    route("delete")


class Progress:
    """How many jobs have been accepted. Faults are spaced by it, so that a slow host is not simply always down."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs = 0
        self.over = False

    def add_job(self) -> None:
        with self._changed:
            self._jobs += 1
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self.over = True
            self._changed.notify_all()

    def await_jobs(self, count: int) -> None:
        with self._changed:
            goal = self._jobs + count
            assert self._changed.wait_for(lambda: self.over or self._jobs >= goal, PATIENCE), "the cluster is stuck"


def inflict(
    cluster: DockerCluster,
    choices: Sequence[tuple[Fault, Sequence[str]]],
    lengths: Sequence[float],
    gaps: Sequence[int],
    dice: random.Random,
    progress: Progress,
) -> Counter[str]:
    """One fault after another, each on one of its services, until the run is over and every kind has had a turn."""
    tally: Counter[str] = Counter()
    rounds = itertools.chain.from_iterable(dice.sample(choices, len(choices)) for _ in itertools.count())
    while tally.total() < len(choices) or not progress.over:
        fault, services = next(rounds)
        service, length = dice.choice(services), dice.choice(lengths)
        progress.await_jobs(dice.choice(gaps))
        print(f"{time.strftime('%T')} {fault.__name__} {service} for {length} s")
        with fault(cluster, service):
            time.sleep(0 if fault is daemon_killed else length)
        tally[f"{fault.__name__} {service.partition('-')[0]}"] += 1
    return tally

"""What goes wrong with real clusters, done to one of containers. Each fault lasts for its `with` block."""

import contextlib
import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from harness.containers import DockerCluster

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
    cluster.docker("pause", service=service)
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


def inflict(
    cluster: DockerCluster,
    choices: Sequence[tuple[Fault, Sequence[str]]],
    lengths: Sequence[float],
    dice: random.Random,
    enough: threading.Event,
) -> Counter[str]:
    """One fault after another, each on one of its services, until there are enough and every kind has had a turn."""
    tally: Counter[str] = Counter()
    rounds = itertools.chain.from_iterable(dice.sample(choices, len(choices)) for _ in itertools.count())
    while tally.total() < len(choices) or not enough.is_set():
        fault, services = next(rounds)
        service, length = dice.choice(services), dice.choice(lengths)
        time.sleep(dice.uniform(0.5, 2))
        print(f"{time.strftime('%T')} {fault.__name__} {service} for {length} s")
        with fault(cluster, service):
            time.sleep(0 if fault is daemon_killed else length)
        tally[f"{fault.__name__} {service.partition('-')[0]}"] += 1
    return tally

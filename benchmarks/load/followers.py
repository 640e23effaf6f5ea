"""What clients that follow over HTTP cost those who submit."""

import selectors
import socket
import statistics
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.load.cluster import Cluster, meanwhile, pss_mb
from benchmarks.load.figures import Figure, milliseconds, percentile, wait_for

from harness.api import Api
from harness.dashboard import Dashboard, web_servers

FOLLOWERS = 200


def follow(api: Api, path: str) -> socket.socket:
    peer = socket.create_connection((api.host, api.port))
    peer.sendall(f"GET /api/v1{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.token}\r\n\r\n".encode())
    if not peer.recv(1 << 16).startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"{path} was refused")
    return peer


def submits(cluster: Cluster, api: Api, beside: str) -> Iterator[Figure]:
    ways: dict[str, Callable[[], object]] = {
        "allot submit": partial(cluster.submit, "--hold", "--", "true"),
        "POST /jobs": partial(api.submit, command=["true"], hold=True, directory=str(cluster.work)),
    }
    for way, submit in ways.items():
        times = milliseconds(submit, 200)
        yield Figure(f"{way} beside {beside}, median", statistics.median(times), "ms")
        yield Figure(f"{way} beside {beside}, 99th percentile", percentile(times, 99), "ms", at_most=50)


def beside_followers(cluster: Cluster, api: Api, what: str, path: str) -> Iterator[Figure]:
    received = {follow(api, path): 0 for _ in range(FOLLOWERS)}
    with selectors.DefaultSelector() as selector:
        for peer in received:
            selector.register(peer, selectors.EVENT_READ, peer)

        def read() -> None:
            for key, _ in selector.select(0.1):
                received[key.data] += len(key.data.recv(1 << 16))

        with meanwhile(read):
            yield from submits(cluster, api, f"{FOLLOWERS} on {what}")
            wait_for(lambda: all(received.values()), "every follower to get something")
            yield Figure("allot-web's memory", pss_mb(*web_servers(cluster.master())[:1]), "MB")
    for peer in received:
        peer.close()


def followers(cluster: Cluster) -> Iterator[Figure]:
    """Submitting while 200 clients with the same token follow the events, or a job that prints ten lines a second"""
    cluster.up()
    served = Dashboard(cluster.run("allot", "dashboard", "--listen", "127.0.0.1:0").strip())
    api = Api(served.host, served.port, cluster.run("allot", "api-token").strip())
    yield from submits(cluster, api, "nobody")
    yield from beside_followers(cluster, api, "events", "/events?follow=true&since=now")
    job = api.submit(command=["sh", "-c", "while date; do sleep 0.1; done"], directory=str(cluster.work))
    wait_for(lambda: api.get(f"/jobs/{job}")["state"] == "running", "the job to start")
    yield from beside_followers(cluster, api, "logs", f"/jobs/{job}/logs?follow=true")

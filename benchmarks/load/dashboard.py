"""What the dashboard costs its viewers and the master."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.load.cluster import Cluster, meanwhile, pss_mb
from benchmarks.load.figures import Figure, milliseconds, percentile, seconds, wait_for

from harness.browser import start_browser
from harness.dashboard import Dashboard, web_servers


def in_a_browser(served: Dashboard, nodes: int) -> Iterator[Figure]:
    with start_browser() as browser:

        def shown(selector: str) -> int:
            return len(browser.find_elements("css selector", selector))

        def load() -> None:
            browser.get(served.url)
            wait_for(lambda: shown(".node") == nodes and shown("#queue tr"), "the page")

        def busy_seconds() -> float:
            metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))

        yield Figure("opening the page in Chromium", statistics.median(milliseconds(load, 3)), "ms")
        browser.execute_cdp_cmd("Performance.enable", {})
        before, watched = busy_seconds(), 5
        time.sleep(watched)
        yield Figure("its main thread is then busy", 100 * (busy_seconds() - before) / watched, "%")


def dashboard(cluster: Cluster) -> Iterator[Figure]:
    """The dashboard of 200 full nodes, each with 32 jobs, and 100,000 jobs in all by 10 users"""
    nodes = 200
    cluster.start_master()
    cluster.add_stand_ins(nodes, cpus=32)
    for user in range(1, 11):
        cluster.submit("--each-line", cluster.commands(10_000), user=user)
    wait_for(lambda: not any(node["free_cpus"] for node in cluster.listing("nodes")), "the jobs to start", every=1)
    served = Dashboard(cluster.run("allot", "dashboard", "--listen", "127.0.0.1:0").strip())

    def search() -> None:
        start = "0"
        while start:
            start = served.api("jobs", search="no such name", **{"from": start})["more_from"]

    def fresh(route: str) -> float:
        time.sleep(0.3)  # past the time for which an overview is kept
        return 1000 * seconds(partial(served.text, route))

    routes = ["/api/overview", "/api/jobs?state=pending", "/metrics"]
    for route in routes:
        yield Figure(route, statistics.median(fresh(route) for _ in range(5)), "ms")
    yield Figure("/api/jobs?state=held, with none to find", fresh("/api/jobs?state=held"), "ms")
    yield Figure("searching every job's name", 1000 * seconds(search), "ms")
    yield Figure("allot top --once", statistics.median(milliseconds(partial(cluster.run, "allot", "top"), 5)), "ms")
    with meanwhile(lambda: [served.text(route) for route in routes], at_once=8):
        submits = milliseconds(partial(cluster.submit, "--hold", "--", "true"), 100)
    yield Figure("a submit while 8 viewers ask flat out, 99th percentile", percentile(submits, 99), "ms", at_most=50)
    yield Figure("allot-web's memory", pss_mb(*web_servers(cluster.master())), "MB")
    yield from in_a_browser(served, nodes)

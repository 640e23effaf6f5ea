"""Containers that the site's commands stop and start."""

import os
import threading
from collections.abc import Iterator

import pytest

from docker.layout import Wishes
from harness import wait_until
from harness.containers import DockerCluster
from harness.doctor import doctor

NODES = '[[nodes]]\nnames = "n[1-3]"\nhardware = { cpus = 4, memory = "8G" }\n'


class PowerStrip:
    """The master's container has no access to Docker, so its commands ask through a FIFO, and wait for the answer."""

    def __init__(self, lab: DockerCluster) -> None:
        self.lab = lab
        self.done: list[str] = []
        self.unplugged: set[str] = set()
        self.requests = lab.work / "requests"
        os.mkfifo(self.requests)
        self.requests.chmod(0o666)
        script = f'cd {lab.work}; echo "$1 $ALLOT_NODE $$" >requests; until [ -e done.$$ ]; do sleep 0.1; done'
        self.command = lab.write("switch", f"#!/bin/sh\n{script}\n")
        self.thread = threading.Thread(target=self._serve)
        self.thread.start()

    def _serve(self) -> None:
        with open(os.open(self.requests, os.O_RDWR)) as requests:
            while (words := requests.readline().split()) != ["end"]:
                action, node, asker = words
                self.done.append(f"{action} {node}")
                if node not in self.unplugged:
                    self.lab.docker(action, service=f"node-{node}")
                (self.lab.work / f"done.{asker}").touch()

    def started(self) -> set[str]:
        done, self.done = self.done, []
        return {line.removeprefix("start ") for line in done if line.startswith("start ")}

    def close(self) -> None:
        self.requests.write_text("end\n")
        self.thread.join()


@pytest.fixture
def strip() -> Iterator[PowerStrip]:
    lab = DockerCluster(NODES, Wishes())
    switches = PowerStrip(lab)
    yield switches
    switches.close()
    lab.close()


def test_containers_sleep_and_wake(strip):
    lab = strip.lab

    def await_stopped(*names):
        for name in names:
            wait_until(lambda name=name: "asleep until" in (lab.nodes()[name]["reason"] or ""), f"{name} to sleep")
            assert lab.docker("inspect", "--format={{.State.Running}}", service=f"node-{name}").strip() == "false"

    commands = f"sleep = '{strip.command} stop'\nwake = '{strip.command} start'"
    lab.apply(f"{NODES}[power]\nidle = '3s'\ntimeout = '30s'\n{commands}")
    await_stopped("n1", "n2", "n3")
    assert lab.nodes()["login"]["state"] != "asleep"

    array = lab.submit_shell((gate := lab.gate()).wait, "--array", "1-6")
    lab.wait_for_count(array, "running", 6)
    assert strip.started() == {"n1", "n2"}
    gate.open()
    lab.wait_for_count(array, "completed", 6)
    await_stopped("n1", "n2", "n3")

    strip.unplugged.add("n1")
    lab.wait_for(lab.submit("--nodes", "2", "--", "true"), "completed")
    assert strip.started() == {"n1", "n2", "n3"}
    assert doctor(lab, admin=True).problems == [("nodes", ["n1"], "did not wake: it did not connect within 30s")]

    strip.unplugged.clear()
    lab.allot("book", "add", "class", "--users", "amy", "--start", "+20s", "--for", "1h", "n1", admin=True)
    lab.allot("resume", "n1", admin=True)
    wait_until(lambda: lab.nodes()["n1"]["reason"] == "stays awake: it is booked as class", "n1 to be kept up")
    await_stopped("n2", "n3")

"""A real cluster in Docker, made as scripts/docker-cluster makes one."""

import dataclasses
import functools
import shutil
import subprocess
from typing import Unpack

import pytest

from docker import engine
from docker.images import cluster_image
from docker.layout import Wishes, read_site
from docker.project import Project
from harness.driver import Argument, Driver, How
from harness.package import built_package
from harness.users import require_root
from harness.waiting import PATIENCE, wait_until

USUAL_USER = "john"
STATE = "/var/lib/allot"


def require_docker() -> None:
    try:
        engine.compose_command()
    except engine.DockerError as absence:
        pytest.skip(f"needs Docker: {absence}")
    require_root("to make an image and to enter containers")


@functools.cache
def require_image() -> str:
    require_docker()
    return cluster_image(built_package())


class DockerCluster(Driver):
    """Commands run on the login node, as ordinary users. `work` is on every host."""

    def __init__(self, site: str, wishes: Wishes) -> None:
        image = require_image()
        super().__init__({"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"})
        self.project = Project(self.root.name.removeprefix("allot-"))
        self._pids: dict[str, str] = {}
        try:
            wishes = dataclasses.replace(wishes, shared=(*wishes.shared, self.work))
            self.layout = self.project.up(read_site(site.encode(), image), image, wishes, PATIENCE)
        except BaseException:
            self.close()
            raise

    def spawn(self, *command: Argument, **how: Unpack[How]) -> subprocess.Popen[str]:
        if how.get("admin"):
            return self._enter("master", "root", command, how)
        return self._enter("login", user.name if (user := how.get("user")) else USUAL_USER, command, how)

    def _enter(self, service: str, user: str, command: tuple[Argument, ...], how: How) -> subprocess.Popen[str]:
        """Not by `docker exec`, which takes a tenth of a second each time and passes no signals on."""
        if service not in self._pids:
            self._pids[service] = self.docker("inspect", "--format={{.State.Pid}}", service=service).strip()
        uid, home = (0, "/root") if user == "root" else (self.layout.uids[user], f"/home/{user}")
        where = [f"--target={self._pids[service]}", "--all", f"--wdns={how.get('cwd', self.work)}"]
        env = {**self.env, "HOME": home, "USER": user, "LOGNAME": user, **how.get("env", {})}
        return self._spawn(["nsenter", *where, f"--setuid={uid}", f"--setgid={uid}", "--", *command], env)

    def on(self, service: str, script: str) -> str:
        """Runs a script as root on "master", "login" or "node-NAME", and returns its output."""
        return engine.run("docker", "exec", self.project.container(service), "bash", "-ec", script)

    def docker(self, *arguments: str, service: str) -> str:
        """Runs a docker command that ends with a container's name."""
        self._pids.pop(service, None)
        return engine.run("docker", *arguments, self.project.container(service))

    def await_nodes(self) -> None:
        everyone = {node for nodes in self.layout.hosts.values() for node in nodes}

        def all_up() -> bool:
            listed = self.listing("nodes", admin=True) if self.allot("nodes", admin=True, check=False).stdout else []
            return everyone == {node["name"] for node in listed if node["state"] != "down"}

        wait_until(all_up, "every node to be connected")
        wait_until(lambda: self.allot("nodes", check=False).returncode == 0, "the login node to reach the master")

    def remember(self) -> None:
        self._with_master_stopped(f"cp -a {STATE}/state /root/state", then="CONT")

    def rewind(self) -> None:
        """Ends all jobs, and goes back to what was remembered. That is far quicker than new containers."""
        self._kill_commands()
        if active := {job["id"].partition("_")[0] for job in self.listing("status")}:
            self.allot("cancel", *active, admin=True, check=False)
        self._open_gates()
        wait_until(lambda: not self.listing("status"), "the last test's jobs to end")
        self._with_master_stopped(f"rm -r {STATE}/state && cp -a /root/state {STATE}/", then="KILL")
        for path in self.work.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.await_nodes()

    def _with_master_stopped(self, script: str, then: str) -> None:
        self.shell(f"pid=$(<{STATE}/master.pid); kill -STOP $pid && {script} && kill -{then} $pid", admin=True)

    def logs(self) -> str:
        return self.project.logs(40)

    def stop(self) -> None:
        self._kill_commands()
        if self.project.exists():
            self.project.down()

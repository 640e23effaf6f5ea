"""One cluster's containers, network and volumes. All their names begin with allot-NAME."""

import json
import re
import shutil
import subprocess
import time

from docker.engine import CACHE, DockerError, compose_command, run
from docker.layout import Layout, Site, Wishes, compose_file, lay_out


class Project:
    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
            raise DockerError(f"{name!r} cannot name a cluster; use up to 40 small letters, digits, - and _")
        self.name = name
        self.prefix = f"allot-{name}"
        self.network = f"{self.prefix}_cluster"
        self._folder = CACHE / "clusters" / name
        self._file = self._folder / "compose.json"

    def exists(self) -> bool:
        return self._file.exists()

    def container(self, service: str) -> str:
        return f"{self.prefix}-{service}"

    def users(self) -> list[str]:
        accounts = json.loads(self._file.read_text())["services"]["login"]["environment"]["USERS"]
        return [account.partition(":")[0] for account in accounts.split()]

    def compose(self, *arguments: str) -> str:
        return run(*compose_command(), f"--project-name={self.prefix}", f"--file={self._file}", *arguments)

    def up(self, site: Site, image: str, wishes: Wishes, patience: float = 300) -> Layout:
        """Returns once every node has joined. If that fails, nothing is left."""
        if self.exists():
            raise DockerError(f"the cluster {self.name} is up already; take it down, or choose another --name")
        layout = lay_out(site, wishes)
        self._folder.mkdir(parents=True, exist_ok=True)
        site_file = self._folder / "site.toml"
        site_file.write_bytes(site.text)
        site_file.chmod(0o644)
        self._file.write_text(json.dumps(compose_file(self.prefix, image, site_file, layout, wishes), indent=2))
        try:
            self.compose("up", "--detach")
            self.await_nodes(layout, patience)
        except BaseException:
            self.down()
            raise
        return layout

    def await_nodes(self, layout: Layout, patience: float) -> None:
        deadline = time.monotonic() + patience
        listing = ["docker", "exec", self.container("master"), "allot", "nodes", "--json"]
        while True:
            nodes = json.loads(subprocess.run(listing, capture_output=True).stdout or "[]")
            connected = {node["name"] for node in nodes if node["state"] not in ("down", "expected")}
            missing = [node for names in layout.hosts.values() for node in names if node not in connected]
            if not missing:
                return
            if time.monotonic() > deadline:
                raise DockerError(f"{', '.join(missing[:10])} did not join:\n{self.logs(10)}")
            time.sleep(0.3)

    def logs(self, lines: int | None = None) -> str:
        return self.compose("logs", "--no-color", f"--tail={lines or 'all'}")

    def down(self) -> None:
        # One at a time. When containers leave at once, Docker 20.10 can miscount a network's endpoints, and then
        # refuses to remove it until the engine restarts.
        ours = f"--filter=label=com.docker.compose.project={self.prefix}"
        for container in run("docker", "ps", "--all", "--quiet", ours).split():
            run("docker", "rm", "--force", "--volumes", container)
        self.compose("down", "--volumes", "--remove-orphans", "--timeout=0")
        shutil.rmtree(self._folder)

"""OpenSSH's own programs, on files of the test's and with no port."""

import shutil
from pathlib import Path

import pytest

from harness.cluster import Cluster
from harness.users import User

SSHD = Path("/usr/sbin/sshd")


def require_openssh() -> None:
    if not SSHD.exists() or not shutil.which("ssh"):
        pytest.skip("needs the packages openssh-client and openssh-server")


class SshHome:
    """A home whose .ssh/config the programs on `env`'s PATH read. They would look only in the account's own."""

    def __init__(self, cluster: Cluster, user: User, name: str = "home") -> None:
        require_openssh()
        self.cluster, self.user = cluster, user
        self.path = cluster.work / name
        self.config = self.path / ".ssh/config"
        cluster.shell(f"mkdir -p {self.config.parent} && touch {self.config}", user=user)
        for program in ("ssh", "scp"):
            cluster.write(f"{name}/bin/{program}", f'#!/bin/sh\nexec /usr/bin/{program} -F {self.config} "$@"\n')
        # As on a laptop, there is no allot and no cluster.
        self.env = {"HOME": str(self.path), "PATH": f"{self.path}/bin:/usr/bin:/bin", "ALLOT_DIR": "/nonexistent"}

    def add(self, text: str) -> None:
        with self.config.open("a") as config:
            config.write(text)

    def add_host(self, name: str, account: User, *settings: str, before: str = "") -> None:
        """A host with an ordinary sshd, which takes a key for `account`. `before` leads its command."""
        key = self.path / f".ssh/{name}"
        self.cluster.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, user=self.user)
        lines = [f"HostKey {key}", f"AuthorizedKeysFile {key}.pub", "StrictModes no", *settings, ""]
        server = self.cluster.write(f"{self.path.name}/{name}.conf", "\n".join(lines), 0o644)
        self.add(
            f"Host {name}\n  User {account.name}\n  IdentityFile {key}\n  ProxyCommand {before} {SSHD} -i -f {server}\n"
            "  StrictHostKeyChecking no\n  UserKnownHostsFile /dev/null\n  LogLevel ERROR\n  BatchMode yes\n"
        )

    def add_login_host(self) -> None:
        """`login`, where the user has the cluster's commands."""
        variables = f"SetEnv PATH={self.cluster.env['PATH']} ALLOT_DIR={self.cluster.directory}"
        self.add_host("login", self.user, variables)

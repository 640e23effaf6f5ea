"""Ordinary accounts for tests that need several users.

They bear the names that the example sites use, have no password, and are kept between runs.
"""

import fcntl
import os
import pwd
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

HOMES = Path("/var/lib/allot-tests")
# Besides a group of their own.
EXTRA_GROUP = {"amy": "allot-physics", "bob": "allot-biology", "john": "allot-physics", "karen": "allot-biology"}


@dataclass(frozen=True)
class User:
    name: str
    uid: int
    gid: int
    groups: tuple[int, ...]
    home: Path
    extra_group: str


def require_root(why: str) -> None:
    if os.geteuid() != 0:
        pytest.skip(f"needs root, {why}")


def ordinary_user(name: str) -> User:
    require_root("to act as other users")
    home, group = HOMES / name, EXTRA_GROUP[name]
    HOMES.mkdir(exist_ok=True)
    HOMES.chmod(0o755)
    with (HOMES / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            account = pwd.getpwnam(name)
        except KeyError:
            subprocess.run(["/usr/sbin/groupadd", "--force", group], check=True)
            options = ["--create-home", f"--home-dir={home}", "--user-group", f"--groups={group}", "--shell=/bin/bash"]
            subprocess.run(["/usr/sbin/useradd", *options, "--comment=allot test user", name], check=True)
            account = pwd.getpwnam(name)
    if Path(account.pw_dir) != home:
        pytest.skip(f"this host has an account '{name}' of its own, which the tests will not use")
    return User(name, account.pw_uid, account.pw_gid, tuple(os.getgrouplist(name, account.pw_gid)), home, group)

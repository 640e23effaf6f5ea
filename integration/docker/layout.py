"""Which containers a site gets, as a Compose file."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.engine import DockerError, run

HOST_SCRIPT = "/opt/cluster/host"
USUAL_USERS = ("amy", "bob", "john", "karen")
FIRST_UID = 2001
ETCD_MEMBERS = ("etcd1", "etcd2", "etcd3")


@dataclass(frozen=True)
class Site:
    text: bytes
    nodes: list[str]
    users: list[str]  # in its share tree


def read_site(text: bytes, image: str) -> Site:
    """allot itself reads the file, so it means here just what it means anywhere."""
    reader = ["docker", "run", "--rm", "--interactive", "--network=none", image, HOST_SCRIPT, "read-site"]
    nodes, shares = json.loads(run(*reader, feed=text))
    users = [share["name"] for share in shares if share["kind"] == "user" and is_user_name(share["name"])]
    return Site(text, [node["name"] for node in nodes] or ["n1", "n2"], users)


def is_user_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][\w.-]{0,31}", name, re.ASCII))


@dataclass(frozen=True)
class Wishes:
    """What a site file does not say."""

    login: str = "login"  # if the site has a node of this name, the login node takes jobs too
    users: tuple[str, ...] = USUAL_USERS
    most_containers: int = 16  # for the nodes, which share them if there are more
    shared: tuple[Path, ...] = ()  # folders of this host, at the same path in every container
    master_folder: Path | None = None  # of this host, for the master's store
    standby_folder: Path | None = None  # likewise. With it come a host for a standby, and three for etcd


@dataclass(frozen=True)
class Layout:
    hosts: dict[str, list[str]]  # each service but the master, and the nodes in it. The first is its host name
    uids: dict[str, int]
    login_takes_jobs: bool


def lay_out(site: Site, wishes: Wishes) -> Layout:
    if bad := [name for name in wishes.users if not is_user_name(name)]:
        raise DockerError(f"{bad[0]!r} cannot be a user's name")
    if not re.fullmatch(r"\w[\w.-]{0,63}", wishes.login, re.ASCII):
        raise DockerError(f"{wishes.login!r} cannot be a node's name")
    others = [node for node in site.nodes if node != wishes.login]
    each = max(math.ceil(len(others) / wishes.most_containers), 1)
    groups = (others[at : at + each] for at in range(0, len(others), each))
    users = dict.fromkeys([*wishes.users, *site.users])
    return Layout(
        hosts={"login": [wishes.login], **{f"node-{group[0]}": group for group in groups}},
        uids={name: FIRST_UID + at for at, name in enumerate(users)},
        login_takes_jobs=wishes.login in site.nodes,
    )


def bind(source: Path, target: Path | str) -> dict[str, str]:
    # Compose would take a $ for a variable.
    return {"type": "bind", "source": str(source).replace("$", "$$"), "target": str(target).replace("$", "$$")}


def compose_file(project: str, image: str, site_file: Path, layout: Layout, wishes: Wishes) -> dict[str, Any]:
    def service(name: str, hostname: str, command: list[str], aliases: list[str]) -> dict[str, Any]:
        return {
            "image": image,
            "container_name": f"{project}-{name}",
            "hostname": hostname,
            "init": True,
            "stop_signal": "SIGKILL",
            "command": [HOST_SCRIPT, *command],
            "environment": {"USERS": " ".join(f"{user}:{uid}" for user, uid in layout.uids.items()), "LANG": "C.UTF-8"},
            "cap_add": ["NET_ADMIN"] if wishes.standby_folder else [],  # to drop packets one way
            "networks": {"cluster": {"aliases": aliases}},
            "volumes": ["home:/home", "join:/run/join", *(bind(folder, folder) for folder in wishes.shared)],
        }

    master = service("master", "allot-master", ["master"], ["allot-master"])
    master["volumes"].append({**bind(site_file, "/etc/allot-site.toml"), "read_only": True})
    if wishes.master_folder:
        master["volumes"].append(bind(wishes.master_folder, "/var/lib/allot"))
    services = {"master": master}
    if wishes.standby_folder:
        services["standby"] = service("standby", "allot-standby", ["standby"], ["allot-standby"])
        services["standby"]["volumes"].append(bind(wishes.standby_folder, "/var/lib/allot"))
        services |= {name: service(name, name, ["etcd", *ETCD_MEMBERS], [name]) for name in ETCD_MEMBERS}
    for name, nodes in layout.hosts.items():
        login = ["login", wishes.login, "--pretend" if layout.login_takes_jobs else "--login"]
        services[name] = service(name, nodes[0], login if name == "login" else ["node", *nodes], nodes)
    return {"services": services, "networks": {"cluster": {"internal": True}}, "volumes": {"home": {}, "join": {}}}

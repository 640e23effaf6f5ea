"""scripts/docker-cluster, as someone who tries their own site file uses it."""

import json
import os
import subprocess

import pytest

from docker.engine import run
from docker.images import built_package
from docker.layout import Site, Wishes, lay_out
from harness import ROOT
from harness.containers import require_image

NAME = f"test-{os.getpid()}"
# As Notepad saves it. One node has no `hardware`, and one has the name that a master might have.
SITE = """\ufeffname = "lab"
[[nodes]]
names = "master"
hardware = { cpus = 6 }

[[nodes]]
names = "plain"

[fairshare.shares]
"physics" = 1
"physics/zoe" = 1
""".replace("\n", "\r\n")


def docker_cluster(action, *arguments, **environment):
    command = [ROOT / "scripts" / "docker-cluster", action, "--name", NAME, *arguments]
    return subprocess.run(command, input="", capture_output=True, text=True, env={**os.environ, **environment})


def things_of_the_cluster():
    listings = (["ps", "--all"], ["network", "ls"], ["volume", "ls"])
    return "".join(run("docker", *listing, "--quiet", f"--filter=name=allot-{NAME}") for listing in listings).split()


@pytest.fixture
def up(tmp_path):
    require_image()

    def start(site, *options):
        (tmp_path / "site.toml").write_bytes(site.encode())
        return docker_cluster("up", tmp_path / "site.toml", *options, ALLOT_DEB=str(built_package()))

    yield start
    docker_cluster("down")


def test_up_shell_and_down(up, tmp_path):
    (shared := tmp_path / "my $scripts").mkdir()
    (shared / "note").write_text("from outside\n")
    started = up(SITE, "--users", "amy", "--share", shared)
    assert started.stdout == f"Cluster {NAME} is up. Nodes: 2. Users: amy, zoe.\n", started.stderr
    assert "up already" in up(SITE).stderr

    job = "allot run --include master -- sh -c 'echo $USER $(hostname) >seen' && cat seen && hostname && pwd"
    assert docker_cluster("shell", "--user", "zoe", "--", "sh", "-c", job).stdout == "zoe master\nlogin\n/home/zoe\n"
    nodes = {
        node["name"]: node["cpus"]
        for node in json.loads(docker_cluster("shell", "--", "allot", "nodes", "--json").stdout)
    }
    assert nodes["master"] == 6 and nodes["plain"] >= 1 and nodes["login"] == 0
    listings = {
        "slurm": "scontrol show node",
        "torque": "pbsnodes",
        "lsf": "bhosts",
        "gridengine": "qhost",
        "htcondor": "condor_status",
    }
    for dialect, listing in listings.items():
        hosts = docker_cluster("shell", "--", "sh", "-c", f'eval "$(allot env {dialect})"; {listing}').stdout
        assert "plain" in hosts and "login" not in hosts
    login_shell = r"printf '#!/bin/bash -l\n#SBATCH -w plain -o said\nsrun hostname\n' >job.sh"
    said = docker_cluster("shell", "--", "sh", "-c", f"{login_shell}; allot wait $(allot submit job.sh); cat said")
    assert said.stdout.endswith("plain\n"), said
    assert docker_cluster("shell", "--", "allot", "drain", "plain").returncode == 1
    assert docker_cluster("admin", "--", "allot", "drain", "plain").returncode == 0
    assert docker_cluster("admin", "--", "cat", shared / "note").stdout == "from outside\n"
    assert "it has amy, zoe" in docker_cluster("shell", "--user", "bob").stderr
    assert "node plain joined" in docker_cluster("logs").stdout
    assert run("docker", "network", "inspect", "--format={{.Internal}}", f"allot-{NAME}_cluster") == "true\n"

    assert things_of_the_cluster()
    assert docker_cluster("down").returncode == 0
    assert not things_of_the_cluster()
    assert "there is no cluster" in docker_cluster("shell").stderr


def test_a_mistake_in_the_site_file_is_told_with_its_line_and_nothing_is_made(up):
    refused = up('[[nodes]]\nnames = "n1"\nfeaturs = ["x"]\n')
    assert refused.returncode == 1
    assert "line 3: unknown key 'featurs'" in refused.stderr
    assert not things_of_the_cluster()


def test_without_docker_it_says_so(tmp_path):
    (tmp_path / "python3").symlink_to("/usr/bin/python3")
    refused = docker_cluster("down", PATH=str(tmp_path))
    assert (refused.returncode, "Docker is not installed" in refused.stderr) == (1, True)


@pytest.mark.parametrize(("count", "containers"), [(1, 1), (16, 16), (17, 9), (200, 16)])
def test_nodes_share_containers_only_if_there_are_too_many(count, containers):
    nodes = [f"n{number}" for number in range(count)]
    login, *others = lay_out(Site(b"", nodes, []), Wishes()).hosts.values()
    assert (login, len(others)) == (["login"], containers)
    assert [node for group in others for node in group] == nodes

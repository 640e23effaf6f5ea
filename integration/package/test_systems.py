"""Each package in bare containers of each Debian release, as the quick start has it."""

import contextlib
import shlex
import time
import uuid

import pytest

from docker.engine import run
from docker.images import base_image
from harness import wait_until
from harness.containers import require_docker
from harness.manual import commands_in
from harness.package import built_package
from harness.tiers import long

pytestmark = long

TOOLS = ["openssh-client", "openssh-server", "procps", "python3-pip", "rpm"]
# rpm does not know what dpkg has installed, and one of its plugins needs more rights than a container has.
RPM = "rpm --nodeps --noplugins"
AS_ROOT = {
    "deb": "apt-get install -y /packages/allot_*.deb",
    "rpm": f"{RPM} --install /packages/allot-*.rpm",
    "tar.gz": "tar -xf /packages/allot-*.tar.gz -C /usr/local --strip-components 1",
    "whl": "pip install --no-index /packages/*.whl",
}


class Host:
    def __init__(self, container):
        self.container = container

    def run(self, user, script, feed=""):
        login = ["docker", "exec", "-i", self.container, "su", "--login", "--shell=/bin/bash", user, "-c"]
        return run(*login, f"set -eo pipefail; export PIP_BREAK_SYSTEM_PACKAGES=1\n{script}", feed=feed.encode())


@pytest.fixture(params=["bullseye", "bookworm", "trixie"])
def hosts(request):
    """node1 and node2, which share nothing. Root and amy can log in from the first to the second."""
    require_docker()
    image, name = base_image(TOOLS, request.param), f"allot-systems-{uuid.uuid4().hex[:8]}"
    with contextlib.ExitStack() as stack:
        run("docker", "network", "create", "--internal", name)
        stack.callback(run, "docker", "network", "rm", name)
        made = []
        for node in ("node1", "node2"):
            options = [f"--network={name}", f"--network-alias={node}", f"--hostname={node}", "--init", "--detach"]
            options += [f"--volume={built_package().parent}:/packages:ro"] if node == "node1" else []
            made.append(Host(run("docker", "run", *options, image, "sleep", "infinity").strip()))
            stack.callback(run, "docker", "rm", "--force", made[-1].container)
            made[-1].run("root", "useradd -m -s /bin/bash -p '*' amy")
        made[1].run("root", "mkdir -p /run/sshd; /usr/sbin/sshd")
        for user in ("root", "amy"):
            key = made[0].run(user, "ssh-keygen -qN '' -t ed25519 -f ~/.ssh/id_ed25519; cat ~/.ssh/*.pub")
            made[0].run(user, "echo StrictHostKeyChecking accept-new >~/.ssh/config")
            made[1].run(user, "mkdir -p ~/.ssh; cat >~/.ssh/authorized_keys", key)
        yield made


def first_job(host, user, install):
    started = time.monotonic()
    host.run(user, install)
    assert host.run(user, "allot up >&2; allot submit --wait -- id -un >&2; allot logs 1") == f"{user}\n"
    print(f"From the package to the first job's output: {time.monotonic() - started:.1f} s")


def add_node_and_use_both(hosts, user):
    """The script runs on node2, whose allot is in another place than the submitter's."""
    hosts[0].run(user, commands_in("quick-start", "A second host")[0])
    wait_until(lambda: hosts[0].run(user, "allot nodes").count("idle") == 2, "both nodes")
    script = "#!/bin/sh\nsrun hostname; allot run hostname"
    hosts[0].run(user, f"eval $(allot env slurm); cd /tmp; echo {shlex.quote(script)} | sbatch --wait -w node2 -o far")
    assert hosts[1].run(user, "cat /tmp/far") == "node2\nnode2\n"
    assert sorted(hosts[0].run(user, "eval $(allot env slurm); cd /tmp; srun -N2 hostname").split()) == [
        "node1",
        "node2",
    ]


def test_a_user_without_root_has_a_cluster_of_two_from_the_wheel(hosts):
    first_job(hosts[0], "amy", "pip install --user --no-index /packages/*.whl")
    add_node_and_use_both(hosts, "amy")


@pytest.mark.parametrize("kind", AS_ROOT)
def test_root_has_a_cluster_of_two_from_each_package(hosts, kind):
    first_job(hosts[0], "root", AS_ROOT[kind])
    hosts[0].run("root", """printf '[[nodes]]\\nnames = "node2"\\ntrusted = true' | allot config apply /dev/stdin""")
    add_node_and_use_both(hosts, "root")
    assert hosts[1].run("amy", "cd /tmp; allot run --include node2 -- id -un") == "amy\n"


def test_an_installer_that_cannot_join_leaves_users_their_own_clusters(hosts):
    hosts[0].run("root", f"{AS_ROOT['deb']}; allot up; allot token --installer >script; allot token revoke --all")
    assert hosts[0].run("root", "ssh node2 sh <script >&2 || echo refused") == "refused\n"
    assert hosts[1].run("amy", "allot up >&2; allot run -- id -un") == "amy\n"


def test_the_rpm_makes_the_masters_user_and_leaves_only_the_store(hosts):
    listing = "find /usr /etc/profile.d /var/lib -ipath '*allot*'"
    hosts[0].run("root", AS_ROOT["rpm"])
    assert hosts[0].run("root", f"stat -c %U /var/lib/allot; {RPM} --verify allot") == "allot\n"
    hosts[0].run("root", f"{RPM} --reinstall /packages/*.rpm; test -e /etc/profile.d/allot.sh")
    assert hosts[0].run("root", f"{RPM} --erase allot; {listing}") == "/var/lib/allot\n"

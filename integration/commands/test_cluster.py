"""Starting, stopping and configuring a cluster."""

import os
from pathlib import Path

from harness import PATIENCE, SMALL_SITE, is_alive, wait_until


def test_concurrent_ups_make_one_cluster(offline):
    site = offline.site_file(SMALL_SITE)
    ups = [offline.spawn("allot", "up", "--config", site) for _ in range(4)]
    said = [up.communicate(timeout=PATIENCE)[0] for up in ups]
    assert [up.returncode for up in ups] == [0] * 4
    assert sum("already up" not in line for line in said) == 1
    assert [node["state"] for node in offline.nodes().values()] == ["idle", "idle"]


def test_up_straight_after_a_kill_restarts_only_what_died(cluster):
    survivor = cluster.worker_pid("n2")
    cluster.shell(f"kill -9 {cluster.master_pid()} {cluster.worker_pid('n1')} && allot up")
    assert cluster.worker_pid("n2") == survivor
    assert is_alive(cluster.worker_pid("n1"))
    assert [node["state"] for node in cluster.nodes().values()] == ["idle", "idle"]


def test_daemons_keep_nothing_of_their_starter_open(offline):
    offline.shell("exec 9> held; allot up --config <(echo 'name = \"piped\"')")
    assert "piped" in offline.allot("config", "show").stdout
    (node,) = offline.nodes()
    for pid in (offline.master_pid(), offline.worker_pid(node)):
        assert os.readlink(f"/proc/{pid}/cwd") == "/"
        assert offline.work / "held" not in [link.resolve() for link in Path(f"/proc/{pid}/fd").iterdir()]


def test_only_its_owner_starts_and_stops_a_cluster(cluster, amy):
    for command in ("up", "down"):
        assert "belongs to root" in cluster.refused(command, user=amy)
    assert is_alive(cluster.master_pid())


def test_a_master_on_another_host_is_left_alone(cluster):
    host_file = cluster.directory / "master.host"
    here = host_file.read_text()
    host_file.write_text("elsewhere\n")
    complaints = [cluster.refused(command) for command in ("up", "down")]
    host_file.write_text(here)
    assert all("running on elsewhere" in complaint for complaint in complaints)


def test_wait_outlasts_the_master(cluster):
    waiter = cluster.spawn("allot", "submit", "--wait", "--hold", "--", "sh", "-c", "exit 4")
    job = waiter.stdout.readline().strip()
    cluster.kill(cluster.master_pid())
    assert "master is away" in waiter.stderr.readline()
    cluster.up()
    cluster.allot("release", job)
    assert waiter.wait(PATIENCE) == 4


def test_a_token_is_all_that_token_prints(cluster):
    other = {"ALLOT_DIR": str(cluster.root / "other")}
    try:
        token = cluster.allot("token", "--listen", "127.0.0.1:0").stdout
        cluster.allot("join", "--name", "extra", "-", input=token, env=other)
        assert cluster.nodes()["extra"]["state"] == "idle"
    finally:
        cluster.allot("down", env=other)
    wait_until(lambda: cluster.nodes()["extra"]["state"] == "down", "the node to go")
    assert [line.split()[:2] for line in cluster.allot("nodes", "extra").stdout.splitlines()] == [
        ["NODE", "STATE"],
        ["extra", "down"],
    ]
    cluster.allot("nodes", "remove", "slot1@extra")
    assert "extra" not in cluster.nodes()


def test_config_edit_keeps_a_refused_draft(cluster):
    here = {"TMPDIR": str(cluster.work)}
    assert "line 1" in cluster.refused("config", "edit", env={**here, "EDITOR": "sed -i '1i nmae = 1'"})
    (draft,) = cluster.work.glob("allot-draft-*")
    assert draft.read_text().startswith("nmae")
    assert "lab" in cluster.allot("config", "edit", env={**here, "EDITOR": "sed -i '1i name = \"lab\"'"}).stdout
    assert cluster.allot("config", "show").stdout.startswith('name = "lab"')
    assert list(cluster.work.glob("allot-draft-*")) == [draft]


def test_shares_are_drawn_as_a_tree(cluster):
    shares = {"physics": 3, "physics/optics": 1, "physics/optics/amy": 1, "physics/john": 1, "bob": 1}
    cluster.apply(SMALL_SITE + "[fairshare.shares]\n" + "".join(f'"{path}" = {n}\n' for path, n in shares.items()))
    tree = cluster.allot("shares").stdout
    assert all(f"\n{line} " in tree for line in ("physics", "├─ optics", "│  └─ amy", "└─ john", "bob")), tree

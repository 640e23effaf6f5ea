"""`allot dashboard`: when the server runs, where, and who may change that."""

import json
import os
import pwd
import re
import signal
import socket
from pathlib import Path

import pytest

from harness import is_alive, require_root, wait_until
from harness.dashboard import Dashboard, web_servers


def tcp_sockets_of(pid):
    tables = (Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6"))
    tcp = {
        f"socket:[{line.split()[9]}]" for table in tables if table.exists() for line in table.read_text().splitlines()
    }
    return tcp & {os.path.realpath(link).rpartition("/")[2] for link in Path(f"/proc/{pid}/fd").iterdir()}


def test_no_port_is_open_until_someone_asks_and_then_only_on_loopback(cluster):
    assert not tcp_sockets_of(cluster.master_pid())
    assert not web_servers(cluster.master_pid())
    printed = cluster.allot("dashboard").stdout
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}\n", printed)
    dashboard = Dashboard(printed.strip())
    assert "<title>" in dashboard.text("/")
    assert tcp_sockets_of(cluster.master_pid())

    (server,) = web_servers(cluster.master_pid())
    again = json.loads(cluster.allot("dashboard", "--json").stdout)
    assert again.pop("sign_in_url").startswith(f"{dashboard.url}#sign-in=")
    assert again == {"url": dashboard.url, "listen": f"127.0.0.1:{dashboard.port}", "token": dashboard.token}
    assert web_servers(cluster.master_pid()) == [server]
    for shown in (
        Path(f"/proc/{server}/cmdline").read_text(),
        Path(f"/proc/{server}/environ").read_text(),
        cluster.logs(),
    ):
        assert dashboard.token not in shown


def test_under_a_root_master_it_runs_as_nobody_wherever_the_cluster_is(cluster):
    require_root("to start a master as root")
    nobody = pwd.getpwnam("nobody")
    cluster.root.chmod(0o700)
    assert len(Dashboard.of(cluster).api("overview")["nodes"]) == 2

    (server,) = web_servers(cluster.master_pid())
    status = {key: values for key, *values in map(str.split, Path(f"/proc/{server}/status").read_text().splitlines())}
    assert status["Uid:"] == [str(nobody.pw_uid)] * 4
    assert status["Gid:"] == [str(nobody.pw_gid)] * 4
    assert status["Groups:"] == []


def test_it_still_serves_a_cluster_that_root_keeps_closed(cluster):
    require_root("to start a master as root")
    cluster.directory.chmod(0o700)
    assert len(Dashboard.of(cluster).api("overview")["nodes"]) == 2
    (server,) = web_servers(cluster.master_pid())
    assert "\nUid:\t65534\t65534\t65534\t65534\n" in Path(f"/proc/{server}/status").read_text()


def test_it_is_refused_where_root_cannot_become_another_user(start_cluster):
    require_root("to start a master as root")
    cluster = start_cluster(up=False)
    cluster.run("setpriv", "--bounding-set=-setuid", "allot", "up", "--master-only")
    assert "never runs as root" in cluster.refused("dashboard")
    assert not web_servers(cluster.master_pid())


def test_it_finds_the_master_after_its_socket_was_made_again(cluster):
    dashboard = Dashboard.of(cluster)
    (cluster.directory / "master.sock").unlink()
    cluster.up()
    assert len(dashboard.api("overview")["nodes"]) == 2


def test_a_second_cluster_finds_a_free_port(start_cluster):
    first, second = (Dashboard(start_cluster().allot("dashboard").stdout.strip()) for _ in range(2))
    assert first.port != second.port
    assert second.request("/").status == 200
    assert second.request("/", first.bearer).status == 401


def test_it_comes_back_at_the_same_address_and_never_outlives_the_master(cluster):
    dashboard = Dashboard.of(cluster)
    cluster.kill(*web_servers(cluster.master_pid()))
    assert dashboard.request("/").status == 200

    (server,) = web_servers(cluster.master_pid())
    cluster.kill(cluster.master_pid())
    wait_until(lambda: not is_alive(server), "allot-web to follow the master")
    cluster.up()
    assert len(dashboard.api("overview")["nodes"]) == 2

    (server,) = web_servers(cluster.master_pid())
    cluster.allot("down")
    wait_until(lambda: not is_alive(server), "allot-web to follow the master")


def test_a_frozen_server_does_not_hold_up_jobs(cluster):
    dashboard = Dashboard.of(cluster)
    dashboard.api("overview")
    (server,) = web_servers(cluster.master_pid())
    os.kill(server, signal.SIGSTOP)
    assert cluster.output(cluster.submit("--", "echo", "done")) == "done\n"
    os.kill(server, signal.SIGCONT)


def test_a_new_token_ends_the_old_one(cluster):
    old = Dashboard.of(cluster)
    new = Dashboard(cluster.allot("dashboard", "--new-token").stdout.strip())
    assert new.port == old.port
    assert (old.request("/").status, new.request("/").status) == (401, 200)


def test_it_moves_and_takes_a_name(cluster):
    old = Dashboard.of(cluster)
    new = Dashboard(cluster.allot("dashboard", "--listen", "127.0.0.2:0", "--host", "Head.example").stdout.strip())
    assert (new.host, new.token) == ("127.0.0.2", old.token)
    assert new.request("/").status == new.request("/", {**new.bearer, "Host": "head.example"}).status == 200
    with pytest.raises(ConnectionRefusedError):
        old.connect()


def test_a_bad_address_is_refused_and_the_old_one_goes_on(cluster):
    dashboard = Dashboard.of(cluster)
    for address in ("8080", "127.0.0.1:70000", "127.0.0.1:web", "somewhere:80"):
        assert "127.0.0.1:8080" in cluster.refused("dashboard", "--listen", address)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in cluster.refused("dashboard", "--listen", f"127.0.0.1:{taken.getsockname()[1]}")
    assert dashboard.request("/").status == 200
    assert cluster.allot("dashboard").stdout.strip() == dashboard.url


def test_anyone_may_look_but_only_an_admin_may_change_it(cluster, amy):
    dashboard = Dashboard.of(cluster)
    assert cluster.allot("dashboard", user=amy).stdout.strip() == dashboard.url
    for options in (["--listen", "127.0.0.1:0"], ["--host", "head"], ["--new-token"], ["--off"]):
        assert "only an admin" in cluster.refused("dashboard", *options, user=amy)

    cluster.allot("dashboard", "--off")
    assert not web_servers(cluster.master_pid())
    cluster.kill(cluster.master_pid())
    cluster.up()
    assert "turned off" in cluster.refused("dashboard", user=amy)
    assert not tcp_sockets_of(cluster.master_pid())
    assert Dashboard.of(cluster).token != dashboard.token

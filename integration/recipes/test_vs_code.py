"""The recipe for VS Code, from a laptop that has only ssh."""

import socket
import struct

from harness.manual import commands_in
from harness.ssh import SshHome
from reach.support import ECHO_SERVER, PYTHON, SITE, connect, echoes, next_line


def test_a_laptop_lands_in_the_job_and_reaches_a_server_there_as_remote_ssh_does(start_cluster, amy):
    configure, submit, try_it = commands_in("recipes", "VS Code")
    cluster = start_cluster(SITE)
    cluster.start(cluster.gate(), "--gpus", "3")
    laptop = SshHome(cluster, amy)
    laptop.add_login_host()
    cluster.shell(configure, user=amy, env=laptop.env)
    cluster.wait_for(cluster.shell(submit, user=amy).stdout.strip(), "running")
    assert cluster.shell(try_it, user=amy, env=laptop.env).stdout == "3\n"

    # Remote-SSH feeds a script to a shell with no terminal, reads its server's port, and goes there through SOCKS.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        socks = probe.getsockname()[1]
    ssh = cluster.spawn("ssh", "-T", "-D", socks, "dev.allot", "bash", user=amy, env=laptop.env)
    server = cluster.write("server.py", ECHO_SERVER)
    print(f"{PYTHON} {server} /dev/stdout 127.0.0.1 2>/dev/null | head -n 1", file=ssh.stdin, flush=True)
    port = int(next_line(ssh.stdout))
    with connect(socks) as connection:
        connection.sendall(struct.pack("!BBH4sx", 4, 1, port, socket.inet_aton("127.0.0.1")))
        assert connection.recv(8)[1] == 0x5A
        assert echoes(connection)

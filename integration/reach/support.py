"""A server to reach, and what its users do."""

import os
import select
import socket
import subprocess
from typing import IO

from harness import PATIENCE, Cluster, User
from harness.driver import Argument
from node.support import await_text

SITE = """
[[nodes]]
names = "g1"
hardware = { cpus = 32, memory = "8G", gpus = 16 }
"""

PYTHON = "/usr/bin/python3"

# Echoes until the client has no more to say, and then says "bye".
ECHO_SERVER = """
import pathlib, socket, sys, threading

def serve(connection):
    with connection:
        while chunk := connection.recv(65536):
            connection.sendall(chunk)
        connection.sendall(b"bye")

host = sys.argv[2]
server = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024)
pathlib.Path(sys.argv[1]).write_text(f"{server.getsockname()[1]}\\n")
while True:
    threading.Thread(target=serve, args=server.accept()[:1]).start()
"""


def start_echo_job(
    cluster: Cluster, name: str, *options: Argument, user: User | None = None, host: str = "127.0.0.1"
) -> tuple[str, int]:
    """The job's id, and the port that it listens on."""
    note = cluster.work / f"{name}.port"
    job = cluster.submit("--name", name, *options, "--", PYTHON, "-c", ECHO_SERVER, note, host, user=user)
    return job, int(await_text(note))


def next_line(stream: IO[str] | None) -> str:
    """Byte by byte, so that select() sees whatever has not been read."""
    assert stream
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], PATIENCE)[0], f"no line came; so far {line!r}"
        byte = os.read(stream.fileno(), 1)
        assert byte, f"it ended; so far {line!r}"
        line += byte
    return line.decode()


def forward(cluster: Cluster, job: str, port: int, user: User | None = None) -> tuple[subprocess.Popen[str], int]:
    """The command, once it is ready, and its local port."""
    command = cluster.spawn("allot", "forward", job, f"0:{port}", user=user)
    return command, int(next_line(command.stdout).split()[0].removeprefix("127.0.0.1:"))


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def echoes(connection: socket.socket, text: bytes = b"ping") -> bool:
    connection.sendall(text)
    return connection.makefile("rb").read(len(text)) == text

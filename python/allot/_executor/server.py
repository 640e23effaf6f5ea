"""What a worker's job runs: it makes one call at a time for whoever connects to its socket.

This file is the job's script, so it needs nothing but Python. cloudpickle comes with the first call.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import pickle
import select
import signal
import socket
import struct
import sys
import traceback
from pathlib import Path
from typing import IO, Any

SOCKET = "allot-executor"
OUTPUT_FOLDER = "allot-workers"
VERSION = f"{sys.version_info[0]}.{sys.version_info[1]}"
SIZES = struct.Struct("!QQ")
# Seconds without a word, after which the Executor is taken for gone. A result is worth keeping for longer.
FIRST_PATIENCE, PATIENCE = 60, 900
NOT_REACHED = 75  # the exit code then
EXIT_PATIENCE = 10  # seconds for the threads and exit handlers that calls have left


def send(connection: socket.socket, head: bytes, body: bytes = b"") -> None:
    start = SIZES.pack(len(head), len(body)) + head
    piece = 1 << 16  # a socket's timeout is for each sendall()
    connection.sendall(start + body[:piece])
    for at in range(piece, len(body), piece):
        connection.sendall(body[at : at + piece])


def receive(reader: IO[bytes]) -> tuple[bytes, bytes]:
    def exactly(size: int) -> bytes:
        if len(received := reader.read(size)) < size:
            raise ConnectionError("the connection closed")
        return received

    head, body = SIZES.unpack(exactly(SIZES.size))
    return exactly(head), exactly(body)


class Calls:
    """The last answer is kept, since an Executor that has lost its connection asks again."""

    def __init__(self, modules: Path) -> None:
        self.number = 0
        self._answer = b"", b""
        self._modules, self._path = modules, sys.path[1:]
        self._initialized = False

    def answer(self, request: dict[str, Any], call: bytes) -> tuple[bytes, bytes]:
        """A traceback, if it raised, and the pickle of the exception or the result."""
        if request["number"] > self.number:
            self.number = request["number"]
            if "sources" in request:
                self._add_modules(request["path"], request["sources"])
            self._answer = self._make(request.get("initializer"), call)
        return self._answer

    def _add_modules(self, path: list[str], sources: dict[str, bytes]) -> None:
        for name, source in sources.items():
            (self._modules / name).parent.mkdir(parents=True, exist_ok=True)
            (self._modules / name).write_bytes(source)
        # One version of cloudpickle cannot load another's pickles, so the node's own will not do.
        sys.path.insert(0, str(self._modules))
        importlib.invalidate_caches()
        importlib.import_module("cloudpickle")
        # The other copies come last: the files themselves, where the node has them, lie beside their data.
        sys.path[:] = dict.fromkeys([*path, *self._path, os.getcwd(), str(self._modules)])

    def _make(self, initializer: bytes | None, call: bytes) -> tuple[bytes, bytes]:
        dumps = importlib.import_module("cloudpickle").dumps
        try:
            if initializer and not self._initialized:
                pickle.loads(initializer)()
                self._initialized = True
            return b"", dumps(pickle.loads(call)())
        except BaseException as error:
            trace = traceback.format_exc().encode(errors="backslashreplace")
            with contextlib.suppress(Exception):
                return trace, dumps(error)
            return trace, b""


def serve(listener: socket.socket, calls: Calls) -> bool:
    """Takes one connection, until it breaks or another comes. False once there is nothing more to do."""

    def wait_for(*sockets: socket.socket) -> socket.socket:
        if ready := select.select(sockets, [], [], PATIENCE if calls.number else FIRST_PATIENCE)[0]:
            return ready[0]
        print("allot: this worker has not heard from its Executor, and ends", file=sys.stderr)
        sys.exit(NOT_REACHED)

    connection, _ = wait_for(listener).accept()
    with connection, connection.makefile("rb") as reader, contextlib.suppress(ConnectionError, socket.timeout):
        connection.settimeout(PATIENCE)
        send(connection, VERSION.encode())
        while wait_for(connection, listener) is connection:
            request, call = receive(reader)
            if not request:
                send(connection, b"")
                return False
            send(connection, *calls.answer(pickle.loads(request), call))
    return True


def remove_empty_output() -> None:
    """Most workers print nothing. A file that the user has named stays, and so does one that is yet to be delivered."""
    with contextlib.suppress(OSError):
        output = Path(os.readlink("/proc/self/fd/1"))
        if output.parent.name == OUTPUT_FOLDER and os.fstat(1).st_size == 0:
            output.unlink()


def main() -> None:
    atexit.register(remove_empty_output)  # the first, so it follows the handlers that calls leave
    folder, directory = Path(os.environ["TMPDIR"]), os.getcwd()
    calls = Calls(folder / "allot-modules")
    with socket.socket(socket.AF_UNIX) as listener:
        os.chdir(folder)  # its whole name may be too long for a socket
        listener.bind(SOCKET)
        listener.listen()
        os.chdir(directory)
        while serve(listener, calls):
            pass
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.alarm(EXIT_PATIENCE)


if __name__ == "__main__":
    main()

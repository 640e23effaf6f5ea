"""The two ways to a cluster's HTTP API."""

from __future__ import annotations

import atexit
import contextlib
import ipaddress
import os
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import weakref
from pathlib import Path
from urllib.parse import urlsplit

from allot._errors import Invalid, Unavailable

CONNECT_TIMEOUT = 10


class RemoteGateway:
    """The cluster's own, which knows a user by a token."""

    def __init__(self, url: str, token: str | None, ca_file: str | None, standby: str | None = None) -> None:
        try:
            parts = urlsplit(url.strip())
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("it needs a scheme and a host")
            self._address = parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
            host = parts.netloc.rpartition("@")[2].encode("idna").decode()
        except ValueError as error:
            raise Invalid(f"the URL cannot be used: {error}", "give one such as https://head:7119") from None
        if parts.scheme == "http" and not _is_loopback(parts.hostname):
            raise Invalid(f"over http the token would travel to {host} in the clear", "use https, or a tunnel of ssh")
        if not token or not re.fullmatch(r"[!-~]+", token.strip()):
            raise Invalid("a cluster that is named by a URL needs a token", "give token= what `allot api-token` prints")
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if parts.scheme == "https" else None
        except OSError as error:
            raise Invalid(f"cannot read certificates from {ca_file}: {error}", "give ca_file= a PEM file") from None
        self._arguments = url, token, ca_file and os.path.abspath(ca_file), standby
        self._standby = None if standby is None else RemoteGateway(standby, token, ca_file)
        self._in_use = self
        self.name = f"{parts.scheme}://{host}"
        self.root = re.sub(r"(/api/v1)?/*$", "", parts.path, count=1)
        self.headers = {"Host": host, "Authorization": f"Bearer {token.strip()}"}

    def __reduce__(self) -> tuple[object, ...]:
        return RemoteGateway, self._arguments

    def in_use(self) -> RemoteGateway:
        """Only the master's host runs a gateway."""
        return self._in_use

    def pass_over(self, failed: object) -> bool:
        """Returns whether there is another to try."""
        if self._standby:
            self._in_use = self._standby if failed is self else self
        return self._standby is not None

    def connect(self) -> socket.socket:
        plain = socket.create_connection(self._address, CONNECT_TIMEOUT)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        try:
            return self._tls.wrap_socket(plain, server_hostname=self._address[0]) if self._tls else plain
        except ssl.SSLCertVerificationError as error:
            raise Unavailable(
                f"the certificate of {self.name} is not trusted: {error.verify_message}",
                "use the name that is in it, and give ca_file= the certificate that signed it",
            ) from None

    def close(self) -> None:
        """It keeps nothing open."""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class PrivateGateway:
    """An allot-web that acts as this user on the cluster of the commands. It starts when it is first needed."""

    name, root = "the local cluster", ""

    def __init__(self, environment: dict[str, str]) -> None:
        self.headers = {"Host": "localhost"}
        self._environment = dict(environment)
        if directory := environment.get("ALLOT_DIR"):
            self._environment["ALLOT_DIR"] = os.path.abspath(directory)
        self._lock = threading.Lock()
        self._process: _Process | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return PrivateGateway, (self._environment,)

    def in_use(self) -> PrivateGateway:
        return self

    def pass_over(self, failed: object) -> bool:
        """It finds the master as the commands do."""
        return False

    def connect(self) -> socket.socket:
        with self._lock:
            if not (self._process and self._process.is_running()):
                self._process = _Process(self._environment)
            process = self._process
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(process.address)
        except OSError:
            connection.close()
            raise
        return connection

    def close(self) -> None:
        with self._lock:
            if self._process:
                self._process.stop()


class _Process:
    """It ends with this object, or when this program's end closes its standard input."""

    def __init__(self, environment: dict[str, str]) -> None:
        if not (program := find_gateway_program(environment)):
            raise Unavailable("allot's programs are not on PATH", "install them, or use allot.Cluster(url, token=...)")
        with contextlib.ExitStack() as cleanup, tempfile.TemporaryFile() as complaints:
            # TMPDIR may be too long for a socket, and a TemporaryDirectory would go when the program begins to end.
            cleanup.callback(shutil.rmtree, folder := tempfile.mkdtemp(prefix="allot-", dir="/tmp"))
            path = f"{folder}/api"
            self._child = subprocess.Popen(
                [program, "--private", path],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                start_new_session=True,  # Ctrl-C is for the program, which may go on
            )
            assert self._child.stdout
            if not self._child.stdout.readline():
                self._child.communicate()
                complaints.seek(0)
                said = complaints.read().decode(errors="replace").strip()
                raise Unavailable(f"allot-web did not start: {said}", "it must be of the same release as this package")
            # The socket is reached through a descriptor, so no file is left behind, however the program ends.
            self._handle = os.open(path, os.O_PATH)
        self.address = f"/proc/self/fd/{self._handle}"
        self._finalizer = weakref.finalize(self, _stop, self._child, self._handle)
        self._finalizer.atexit = False
        _processes.add(self)

    def stop(self) -> None:
        if self._finalizer.detach():  # at exit, calling it would do nothing
            _stop(self._child, self._handle)

    def is_running(self) -> bool:
        """False in a fork too, which so gets its own."""
        return self._child.poll() is None


_processes: weakref.WeakSet[_Process] = weakref.WeakSet()


@atexit.register
def _stop_all() -> None:
    """Registered before the Executors' handler, and so called after it."""
    for process in list(_processes):
        process.stop()


def _stop(child: subprocess.Popen[bytes], handle: int) -> None:
    os.close(handle)
    with child:
        child.terminate()


def find_gateway_program(environment: dict[str, str]) -> str | None:
    """That of the installation that this package is in, which may be a virtual environment off PATH."""
    folders = [str(lib.parent / "bin") for lib in Path(__file__).parents if lib.name in ("lib", "lib64")][:1]
    return shutil.which("allot-web", path=os.pathsep.join([*folders, *os.get_exec_path(environment)]))

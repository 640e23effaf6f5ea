"""A real etcd of three members on loopback."""

import base64
import contextlib
import http.client
import json
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.waiting import wait_until

WHY_NOT = "" if shutil.which("etcd") else "needs the package etcd-server"


class Member:
    def __init__(self, folder: Path, name: str, ports: tuple[int, int], certificate: tuple[Path, Path] | None) -> None:
        self.name, self.data, self.log = name, folder / name, folder / f"{name}.log"
        self.port, self.certificate = ports[0], certificate
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        self.peer_url = f"http://127.0.0.1:{ports[1]}"
        self.process: subprocess.Popen[bytes] | None = None
        self.hangs = False

    def start(self, members: list["Member"]) -> None:
        """Or wakes it."""
        self.hangs = False
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            return
        options = {
            "name": self.name,
            "data-dir": self.data,
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": self.peer_url,
            "initial-advertise-peer-urls": self.peer_url,
            "initial-cluster": ",".join(f"{member.name}={member.peer_url}" for member in members),
        }
        if self.certificate:
            signed, key = self.certificate
            options |= {"cert-file": signed, "key-file": key, "trusted-ca-file": signed, "client-cert-auth": "true"}
        with self.log.open("a") as log:
            words = [f"--{name}={value}" for name, value in options.items()]
            self.process = subprocess.Popen(["etcd", *words], stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def hang(self) -> None:
        assert self.process
        self.process.send_signal(signal.SIGSTOP)
        self.hangs = True

    def ask(self, path: str, **fields: str) -> dict[str, Any] | None:
        """None if it does not answer."""
        if self.hangs:
            return None
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=1)
        if self.certificate:
            context = ssl.create_default_context(cafile=self.certificate[0])
            context.load_cert_chain(*self.certificate)
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=1, context=context)
        with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
            connection.request("POST", f"/v3/{path}", json.dumps(fields))
            if (response := connection.getresponse()).status == 200:
                return dict(json.load(response))
        return None

    def read(self) -> dict[str, Any] | None:
        start, end = (base64.b64encode(key).decode() for key in (b"/allot/", b"/allot0"))
        return self.ask("kv/range", key=start, range_end=end)

    def leads(self) -> bool:
        status = self.ask("maintenance/status")
        return status is not None and status.get("leader") == status["header"]["member_id"]


class Etcd:
    def __init__(self, members: list[Member]) -> None:
        self.members = members
        self.site_entry = f"[failover]\netcd = {json.dumps([member.url for member in members])}\n"

    def start(self) -> None:
        """Starts or wakes every member that does not run."""
        for member in self.members:
            member.start(self.members)
        wait_until(lambda: all(member.read() for member in self.members), "every member of etcd to answer")

    def kill(self) -> None:
        for member in self.members:
            member.kill()

    def wipe(self) -> None:
        """Leaves it down."""
        self.kill()
        for member in self.members:
            shutil.rmtree(member.data)

    def leader(self) -> Member:
        return wait_until(lambda: next(filter(Member.leads, self.members), None), "etcd to have a leader")

    def _read(self) -> dict[str, Any]:
        return wait_until(lambda: next(filter(None, map(Member.read, self.members)), None), "etcd to answer")

    def terms(self) -> dict[str, str]:
        """By key, one for each cluster."""
        rows = self._read().get("kvs", [])
        return {base64.b64decode(row["key"]).decode(): base64.b64decode(row["value"]).decode() for row in rows}

    def revision(self) -> int:
        """Rises with every write."""
        return int(self._read()["header"]["revision"])


@contextlib.contextmanager
def running_etcd(size: int = 3, certificate: tuple[Path, Path] | None = None) -> Iterator[Etcd]:
    """With a certificate and its key, it shows that one, and lets in only clients that do too."""
    with contextlib.ExitStack() as probes:
        ports = [probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(2 * size)]
    with tempfile.TemporaryDirectory(prefix="allot-etcd-") as folder:
        etcd = Etcd([Member(Path(folder), f"m{n}", (ports[n], ports[size + n]), certificate) for n in range(size)])
        try:
            etcd.start()
            yield etcd
        finally:
            etcd.kill()

"""Apptainer and Podman, images made here for them, and a registry on loopback that serves one."""

import contextlib
import gzip
import hashlib
import io
import json
import platform
import shutil
import socket
import subprocess
import tarfile
import threading
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness.conda import conda_environment
from harness.driver import Driver

RUNTIMES = ("apptainer", "podman")
# What an image has in /etc/marker, and no host has.
MARKER = "inside"


def runtime_folder(cluster: Driver, *runtimes: str) -> Path:
    """For a worker's PATH: a folder with only these."""
    folder = cluster.root / "-".join(("with", *runtimes))
    folder.mkdir(exist_ok=True)
    for name in runtimes:
        (folder / name).symlink_to(conda_environment("containers") / "bin" / name)
    return folder


def make_folder_image(folder: Path) -> Path:
    busybox = shutil.which("busybox")
    if not busybox:
        pytest.skip("needs busybox-static")
    for name in ("bin", "etc", "home", "tmp"):
        (folder / name).mkdir(parents=True)
    shutil.copy(busybox, folder / "bin")
    for name in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}:
        (folder / "bin" / name).symlink_to("busybox")
    (folder / "etc/marker").write_text(f"{MARKER}\n")
    (folder / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (folder / "etc/group").write_text("root:x:0:\n")
    return folder


def make_sif(folder: Path, file: Path) -> Path:
    apptainer = conda_environment("containers") / "bin/apptainer"
    subprocess.run([apptainer, "--silent", "build", file, folder], check=True, env={"PATH": f"{apptainer.parent}:/bin"})
    return file


class Registry(ThreadingHTTPServer):
    """Has one image, `tools:1`, whose entrypoint greets its arguments. It counts the downloads of its layer."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Download)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"docker://{self.address}/tools:1"
        self.downloads: Counter[str] = Counter()
        self.files: dict[str, tuple[str, bytes]] = {"/v2/": ("application/json", b"{}")}
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w") as archive:
            archive.add(folder, ".")
        settings = {
            "Env": ["PATH=/opt/tools:/bin", "FLAVOUR=of the image", "CUDA_VISIBLE_DEVICES=all"],
            "Entrypoint": ["/bin/echo", "hello"],
            "Cmd": ["nobody"],
        }
        config = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "os": "linux",
            "config": settings,
            "rootfs": {"type": "layers", "diff_ids": [_digest(layer.getvalue())]},
        }
        kind = "application/vnd.oci.image.manifest.v1+json"
        packed = self._add("layer.v1.tar+gzip", gzip.compress(layer.getvalue(), 1))
        self._layer = f"/v2/tools/blobs/{packed['digest']}"
        described = self._add("config.v1+json", json.dumps(config).encode())
        manifest = json.dumps({"schemaVersion": 2, "mediaType": kind, "config": described, "layers": [packed]}).encode()
        for name in ("1", _digest(manifest)):
            self.files[f"/v2/tools/manifests/{name}"] = (kind, manifest)

    def _add(self, kind: str, content: bytes) -> dict[str, str | int]:
        self.files[f"/v2/tools/blobs/{_digest(content)}"] = ("application/octet-stream", content)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": _digest(content), "size": len(content)}

    def layer_downloads(self) -> int:
        return self.downloads[self._layer]


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class _Download(BaseHTTPRequestHandler):
    server: Registry

    def handle(self) -> None:
        if self.request.recv(1, socket.MSG_PEEK).isalpha():
            super().handle()
        else:  # a client tries TLS first, and must hear that this is HTTP
            self.request.recv(4096)
            self.request.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")

    def do_HEAD(self) -> bytes:
        unknown = b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "no such tag here"}]}'
        kind, content = self.server.files.get(self.path, ("application/json", unknown))
        self.send_response(200 if self.path in self.server.files else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Docker-Content-Digest", _digest(content))
        self.end_headers()
        return content

    def do_GET(self) -> None:
        self.server.downloads[self.path] += 1
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_arguments: object) -> None:
        pass


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Registry]:
    with Registry(folder) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        yield registry
        registry.shutdown()

"""Debian 12 under QEMU, for what needs a real systemd and all of cgroup v2.

It has no network, and is emulated, since a nested KVM can open and then hang.
"""

import base64
import fcntl
import hashlib
import os
import platform
import re
import select
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness import PATIENCE, require_root

PACKAGES = "linux-image-cloud-amd64,systemd-sysv,udev,dbus,libpam-systemd,procps"
KERNEL_LINE = (
    "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off "
    "systemd.mask=systemd-udev-trigger.service systemd.mask=serial-getty@ttyS0.service"
)
# Runs each line from the second serial port, and answers with the status and the output.
AGENT = """#!/bin/bash
exec <>/dev/ttyS1 >&0
stty raw -echo
tar -xf /dev/vdb -C / --keep-directory-symlink --no-overwrite-dir && ldconfig
echo ready
while read -r line; do
  base64 -d <<<"$line" >/run/request
  bash -e /run/request </dev/null >/run/reply 2>&1
  echo "$? $(base64 -w0 /run/reply)"
done
"""
AGENT_UNIT = """[Service]
ExecStart=/usr/local/sbin/agent
[Install]
WantedBy=multi-user.target
"""


def build_image(target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        root, image = Path(folder) / "root", Path(folder) / "image"
        bootstrap = ["mmdebstrap", "--quiet", "--variant=minbase", f"--include={PACKAGES}", "bookworm", str(root)]
        if (made := subprocess.run(bootstrap, capture_output=True, text=True)).returncode != 0:
            pytest.skip(f"mmdebstrap cannot make a root file system here: {made.stderr[-300:]}")
        (agent := root / "usr/local/sbin/agent").write_text(AGENT)
        agent.chmod(0o755)
        (root / "etc/systemd/system/agent.service").write_text(AGENT_UNIT)
        (root / "etc/hostname").write_text("vm\n")
        subprocess.run(["chroot", root, "systemctl", "--quiet", "enable", "agent"], check=True)
        image.mkdir()
        shutil.move(next(root.glob("boot/vmlinuz-*")), image / "kernel")
        shutil.move(next(root.glob("boot/initrd.img-*")), image / "initrd")
        subprocess.run(["mkfs.ext4", "-q", "-d", root, image / "disk", "3G"], check=True, capture_output=True)
        image.rename(target)


def cached_image() -> Path:
    require_root("to make a virtual machine's image")
    if platform.machine() != "x86_64":
        pytest.skip("the virtual machine runs x86_64 programs only")
    if missing := [tool for tool in ("qemu-system-x86_64", "mmdebstrap", "mkfs.ext4") if not shutil.which(tool)]:
        pytest.skip(f"needs {' and '.join(missing)}")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "allot" / "vm"
    cache.mkdir(parents=True, exist_ok=True)
    image = cache / hashlib.sha256((PACKAGES + AGENT + AGENT_UNIT).encode()).hexdigest()[:12]
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not image.exists():
            build_image(image)
    return image


def pack_programs(programs: Path, archive: Path) -> None:
    """With the libraries that they load, but for the C library, which the image has."""
    libraries: set[str] = set()
    with tarfile.open(archive, "w", dereference=True) as tar:
        for program in programs.glob("allot*"):
            stripped = archive.with_name(program.name)
            is_binary = subprocess.run(["strip", "-o", stripped, program], capture_output=True).returncode == 0
            tar.add(stripped if is_binary else program, f"usr/local/bin/{program.name}")
            loaded = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
            libraries.update(re.findall(r"=> (/\S+)", loaded))
        for library in map(Path, libraries):
            if not re.match(r"lib(c|m|resolv)\.so", library.name):
                tar.add(library, f"usr/local/lib/{library.name}")


class VirtualMachine:
    """Boots with the programs installed. Whatever it writes is thrown away."""

    def __init__(self, programs: Path, folder: Path) -> None:
        image = cached_image()
        pack_programs(programs, folder / "programs.tar")
        self.console = folder / "console"
        self._qemu = subprocess.Popen(
            [
                *("qemu-system-x86_64", "-accel", "tcg", "-m", "1536", "-smp", "2"),
                *("-nodefaults", "-display", "none", "-no-reboot", "-snapshot"),
                *("-kernel", str(image / "kernel"), "-initrd", str(image / "initrd")),
                *("-append", KERNEL_LINE),
                *("-drive", f"file={image / 'disk'},format=raw,if=virtio"),
                *("-drive", f"file={folder / 'programs.tar'},format=raw,if=virtio"),
                *("-serial", f"file:{self.console}", "-serial", "stdio"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def await_boot(self) -> None:
        while "ready" not in self._line():
            pass

    def _line(self) -> str:
        assert self._qemu.stdout
        answered = select.select([self._qemu.stdout], [], [], 5 * PATIENCE)[0]
        line: str = self._qemu.stdout.readline() if answered else ""
        assert line, f"the virtual machine does not answer:\n{self.console.read_text(errors='replace')[-2000:]}"
        return line

    def run(self, script: str) -> str:
        """Runs a bash script as root, which must succeed, and returns all that it printed."""
        assert self._qemu.stdin
        print(base64.b64encode(script.encode()).decode(), file=self._qemu.stdin, flush=True)
        status, _, encoded = self._line().partition(" ")
        output = base64.b64decode(encoded).decode(errors="replace")
        assert status == "0", f"{script}\nexited with {status}:\n{output}"
        return output

    def close(self) -> None:
        self._qemu.kill()
        self._qemu.communicate()

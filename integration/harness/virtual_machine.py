"""Debian 12 under QEMU, for what needs a real systemd, all of cgroup v2, or a power cut.

It has no network, and is emulated, since a nested KVM can open and then hang.
"""

import base64
import contextlib
import fcntl
import functools
import hashlib
import os
import platform
import select
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pytest

from harness.package import built_package, dependencies_of
from harness.users import require_root
from harness.waiting import PATIENCE

SYSTEM = ["linux-image-cloud-amd64", "systemd-sysv", "udev", "dbus", "libpam-systemd", "procps", "sudo"]
QEMU_PACKAGES = "qemu-system-x86,qemu-utils"
MAIL_SERVER = "exim4-daemon-light"
# Its daemon stays off, so that no queue runner makes up for a delivery that failed.
MASKED = ["systemd-udev-trigger.service", "serial-getty@ttyS0.service", "exim4.service", "timers.target"]
KERNEL_LINE = "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off"
FILES = {
    "etc/hostname": "vm\n",
    "etc/hosts": "127.0.0.1 localhost vm\n",
    # Runs each line from the second serial port, and answers with the status and the output.
    "usr/local/sbin/agent": """#!/bin/bash
exec <>/dev/ttyS1 >&0
stty raw -echo
echo ready
while read -r line; do
  base64 -d <<<"$line" >/run/request
  bash -e /run/request </dev/null >/run/reply 2>&1
  echo "$? $(base64 -w0 /run/reply)"
done
""",
    "etc/systemd/system/agent.service": """[Service]
ExecStart=/bin/bash /usr/local/sbin/agent
[Install]
WantedBy=multi-user.target
""",
}


def bootstrap(variant: str, packages: str, root: Path) -> None:
    command = ["mmdebstrap", "--quiet", f"--variant={variant}", f"--include={packages}", "bookworm", str(root)]
    if (made := subprocess.run(command, capture_output=True, text=True)).returncode != 0:
        pytest.skip(f"mmdebstrap cannot make a root file system here: {made.stderr[-300:]}")


def build_image(packages: str, image: Path) -> None:
    root = image.with_name("root")
    bootstrap("minbase", packages, root)
    for name, text in FILES.items():
        (root / name).write_text(text)
    subprocess.run(["chroot", root, "systemctl", "--quiet", "enable", "agent"], check=True)
    image.mkdir()
    shutil.move(next(root.glob("boot/vmlinuz-*")), image / "kernel")
    shutil.move(next(root.glob("boot/initrd.img-*")), image / "initrd")
    subprocess.run(["mkfs.ext4", "-q", "-d", root, image / "disk", "3G"], check=True, capture_output=True)


def cached(recipe: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` makes, once for each recipe."""
    require_root("to make a virtual machine's image")
    if platform.machine() != "x86_64":
        pytest.skip("the virtual machine runs x86_64 programs only")
    if missing := [tool for tool in ("mmdebstrap", "mkfs.ext4") if not shutil.which(tool)]:
        pytest.skip(f"needs {' and '.join(missing)}")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "allot" / "vm"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / hashlib.sha256(recipe.encode()).hexdigest()[:12]
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                build(built := Path(scratch) / "built")
                built.rename(folder)
    return folder


def cached_image(more_packages: Sequence[str]) -> Path:
    """It has what allot's package depends on, and not the package."""
    packages = ",".join([*SYSTEM, MAIL_SERVER, *dependencies_of(built_package()), *more_packages])
    return cached(f"{packages}{FILES}", functools.partial(build_image, packages))


class Qemu:
    """Debian's QEMU with its libraries, unpacked in the cache. To install it could remove the host's own QEMU."""

    def __init__(self) -> None:
        self._root = cached(QEMU_PACKAGES, functools.partial(bootstrap, "extract", QEMU_PACKAGES))

    def command(self, program: str) -> list[str]:
        old, new = self._root / "lib/x86_64-linux-gnu", self._root / "usr/lib/x86_64-linux-gnu"
        loader = [f"{old}/ld-linux-x86-64.so.2", "--library-path", f"{old}:{new}"]
        return ["env", f"QEMU_MODULE_DIR={new}/qemu", *loader, f"{self._root}/usr/bin/{program}"]

    def emulator(self) -> list[str]:
        share = self._root / "usr/share"
        return [*self.command("qemu-system-x86_64"), "-L", f"{share}/qemu", "-L", f"{share}/seabios"]


class VirtualMachine:
    """Its disk lasts from one boot to the next. What it writes to /dev/ttyS2 appears at once in `printer`."""

    def __init__(self, folder: Path, more_packages: Sequence[str]) -> None:
        self._image = cached_image(more_packages)
        self._programs = Qemu()
        self._disk, self._parcel = folder / "disk.qcow2", folder / "parcel.tar"
        self.console, self.printer = folder / "console", folder / "printer"
        self._qemu: subprocess.Popen[str] | None = None
        # QEMU writes out where a new cluster lies only when the guest flushes. With clusters the size of a block,
        # killing it loses unflushed blocks as a disk's cache would, besides the guest's own page cache.
        overlay = ["-f", "qcow2", "-o", "cluster_size=4k", "-F", "raw", "-b", str(self._image / "disk")]
        subprocess.run([*self._programs.command("qemu-img"), "create", "-q", *overlay, self._disk], check=True)
        with self._parcel.open("wb") as parcel:
            parcel.truncate(256 << 20)

    def boot(self) -> None:
        masks = " ".join(f"systemd.mask={unit}" for unit in MASKED)
        self._qemu = subprocess.Popen(
            [
                *self._programs.emulator(),
                *("-accel", "tcg", "-m", "1536", "-smp", "2"),
                *("-nodefaults", "-display", "none", "-no-reboot"),
                *("-kernel", str(self._image / "kernel"), "-initrd", str(self._image / "initrd")),
                *("-append", f"{KERNEL_LINE} {masks}"),
                *("-drive", f"file={self._disk},format=qcow2,cache=writeback,if=virtio"),
                *("-drive", f"file={self._parcel},format=raw,readonly=on,if=virtio"),
                *("-serial", f"file:{self.console}", "-serial", "stdio", "-serial", f"file:{self.printer}"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        while "ready" not in self._line():
            pass

    def reboot(self) -> None:
        assert self._qemu
        self._send("systemctl reboot")
        self._qemu.communicate(timeout=5 * PATIENCE)
        self.boot()

    def cut_power(self) -> None:
        if self._qemu and self._qemu.poll() is None:
            self._qemu.kill()
            self._qemu.communicate()

    def run(self, script: str) -> str:
        """Runs a bash script as root, which must succeed, and returns all that it printed."""
        self._send(script)
        status, _, encoded = self._line().partition(" ")
        output = base64.b64decode(encoded).decode(errors="replace")
        assert status == "0", f"{script}\nexited with {status}:\n{output}"
        return output

    def upload(self, file: Path, folder: str) -> None:
        with self._parcel.open("r+b") as parcel, tarfile.open(fileobj=parcel, mode="w") as tar:
            tar.add(file, file.name)
        self.run(f"mkdir -p {folder}; blockdev --flushbufs /dev/vdb; tar -xf /dev/vdb -C {folder}")

    def _send(self, script: str) -> None:
        assert self._qemu and self._qemu.stdin
        print(base64.b64encode(script.encode()).decode(), file=self._qemu.stdin, flush=True)

    def _line(self) -> str:
        assert self._qemu and self._qemu.stdout
        answered = select.select([self._qemu.stdout], [], [], 5 * PATIENCE)[0]
        line: str = self._qemu.stdout.readline() if answered else ""
        assert line, f"the virtual machine does not answer:\n{self.console.read_text(errors='replace')[-2000:]}"
        return line


@contextlib.contextmanager
def booted_machine(more_packages: Sequence[str] = ()) -> Iterator[VirtualMachine]:
    with tempfile.TemporaryDirectory(prefix="allot-vm-") as folder:
        machine = VirtualMachine(Path(folder), more_packages)
        try:
            machine.boot()
            yield machine
        finally:
            machine.cut_power()

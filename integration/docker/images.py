"""The image that every host of a cluster runs: Debian 12 with our package. Each layer is named by what went into it."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from docker.engine import CACHE, DockerError, run, succeeds

RECIPE = Path(__file__).resolve().parent / "image"
PACKAGE_SCRIPT = RECIPE.parents[2] / "scripts" / "package"
REPOSITORY = "allot-cluster"
TOOLS = ["etcd-server", "iproute2", "lmod", "openssh-client", "openssh-server", "procps"]


@functools.cache
def built_package() -> Path:
    """The one that ALLOT_DEB names, or else one of this checkout."""
    if named := os.environ.get("ALLOT_DEB"):
        return Path(named)
    built = subprocess.run([PACKAGE_SCRIPT], stdout=subprocess.PIPE, text=True)
    if built.returncode != 0:
        raise DockerError("scripts/package failed")
    return Path(built.stdout.strip())


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def dependencies_of(package: Path) -> list[str]:
    """Without their versions and alternatives."""
    return sorted(entry.split()[0] for entry in run("dpkg-deb", "--field", package, "Depends").split(","))


def base_image(packages: list[str], release: str = "bookworm") -> str:
    """With mmdebstrap, no registry is needed."""
    if not shutil.which("mmdebstrap"):
        return f"debian:{release}"
    tag = f"{REPOSITORY}-base:{digest(*map(str.encode, [release, *packages]))}"
    CACHE.mkdir(parents=True, exist_ok=True)
    if not succeeds("docker", "image", "inspect", tag):
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            archive = Path(folder) / "root.tar"
            run(
                *("mmdebstrap", "--quiet", "--variant=apt", f"--include={','.join(packages)}"),
                *("--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/locale/*"),
                *(release, archive),
            )
            run("docker", "import", archive, tag)
    return tag


def remove_images_but(tag: str) -> None:
    """Each build of the package makes another. Docker keeps those that a container uses."""
    tags = run("docker", "images", "--format={{.Repository}}:{{.Tag}}", REPOSITORY).split()
    if others := [other for other in tags if other != tag]:
        succeeds("docker", "rmi", *others)


def cluster_image(package: Path) -> str:
    """Makes the image if need be, and returns its tag."""
    recipe = sorted(RECIPE.iterdir())
    packages = sorted({*TOOLS, *dependencies_of(package)})
    tag = f"{REPOSITORY}:{digest(*(file.read_bytes() for file in [package, *recipe]))}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "image.lock").open("w") as lock, tempfile.TemporaryDirectory() as context:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not succeeds("docker", "image", "inspect", tag):
            shutil.copytree(RECIPE, context, dirs_exist_ok=True)
            shutil.copy(package, f"{context}/allot.deb")
            arguments = [f"--build-arg=BASE={base_image(packages)}", f"--build-arg=PACKAGES={' '.join(packages)}"]
            run("docker", "build", "--force-rm", f"--tag={tag}", *arguments, context)
            remove_images_but(tag)
    return tag

"""make_packages.py BUILD ENVIRONMENT OUTPUT: a deb, an rpm, a tarball and a wheel. scripts/package runs it."""

import platform
import shutil
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bundle import GLIBC, PYTHON_PACKAGE, Bundle, PackagingError, output_of

HERE = Path(__file__).resolve().parent
SUMMARY = "resource manager for small clusters"
DESCRIPTION = """\
allot queues batch jobs and runs them on one node or a few hundred. It takes
scripts that were written for Slurm, TORQUE, LSF, Grid Engine or HTCondor.
Their commands stay off PATH until a user asks for them, so it can be
installed beside any of them. Installing it starts nothing.
"""
MACHINE = platform.machine()


def pack(archive: Path, folder: Path, name: str) -> None:
    def as_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(uid=0, gid=0, uname="root", gname="root", deep=False)

    with tarfile.open(archive, "w:gz", compresslevel=6, format=tarfile.GNU_FORMAT) as tar:
        tar.add(folder, name, filter=as_root)


def move_units(tree: Path) -> None:
    """To where systemd would find those of an installation that no package manager of the system made."""
    for unit in tree.glob("lib/systemd/system/*.service"):
        unit.write_text(unit.read_text().replace('"/usr/bin/allot', '"/usr/local/bin/allot'))


@dataclass(frozen=True)
class Packager:
    """Each method makes one package from the bundle, and may fill the folder `work`."""

    bundle: Path
    version: str
    output: Path

    def deb(self, work: Path) -> None:
        architecture = {"x86_64": "amd64", "aarch64": "arm64"}[MACHINE]
        shutil.copytree(self.bundle, work / "data/usr", symlinks=True)
        control = shutil.copytree(HERE / "hooks", work / "control")
        for path in [work / "data", control, *control.iterdir()]:
            path.chmod(0o755)
        fields = {
            "Package": "allot",
            "Version": self.version,
            "Architecture": architecture,
            "Maintainer": "allot <allot@example.invalid>",
            "Section": "admin",
            "Priority": "optional",
            "Installed-Size": sum(1 + path.lstat().st_size // 1024 for path in self.bundle.rglob("*")),
            "Depends": f"libc6 (>= {GLIBC[0]}.{GLIBC[1]}), passwd",
            "Recommends": "ca-certificates",
            "Suggests": "curl, default-mta | mail-transport-agent",
            "Description": "\n ".join([SUMMARY, *DESCRIPTION.splitlines()]),
        }
        (control / "control").write_text("".join(f"{name}: {value}\n" for name, value in fields.items()))
        (work / "debian-binary").write_text("2.0\n")
        for part in ("control", "data"):
            pack(work / f"{part}.tar.gz", work / part, ".")
        members = [work / name for name in ("debian-binary", "control.tar.gz", "data.tar.gz")]
        output_of("ar", "rcD", self.output / f"allot_{self.version}_{architecture}.deb", *members)

    def rpm(self, work: Path) -> None:
        hooks = {path.name: path.read_text().replace("%", "%%") for path in (HERE / "hooks").iterdir()}
        ours = [path for path in self.bundle.rglob("*") if "allot" in str(path.relative_to(self.bundle))]
        files = [f'{"%dir " * path.is_dir()}"/usr/{path.relative_to(self.bundle)}"' for path in sorted(ours)]
        spec = (HERE / "allot.spec.in").read_text()
        facts = {"version": self.version, "summary": SUMMARY, "description": DESCRIPTION, "bundle": self.bundle}
        (work / "allot.spec").write_text(spec.format(**facts, **hooks, files="\n".join(files)))
        folders = [f"--define={name} {work}" for name in ("_topdir", "_tmppath", "_dbpath")]
        output_of("rpmbuild", "-bb", "--quiet", *folders, work / "allot.spec")
        shutil.move(next(work.glob("RPMS/*/*.rpm")), self.output)

    def tarball(self, work: Path) -> None:
        move_units(tree := shutil.copytree(self.bundle, work / "tree", symlinks=True))
        name = f"allot-{self.version}-linux-{MACHINE}"
        pack(self.output / f"{name}.tar.gz", tree, name)

    def wheel(self, work: Path) -> None:
        """It installs the same tree under Python's prefix, less the C++ library and the links, which it cannot hold."""
        name = f"allot_cluster-{self.version}"
        left_out = shutil.ignore_patterns("libexec", "include", "cmake", "*.a", "python3")
        move_units(data := shutil.copytree(self.bundle, work / f"{name}.data/data", ignore=left_out))
        (data / "bin").rename(data.with_name("scripts"))
        shutil.copytree(self.bundle / PYTHON_PACKAGE, work / "allot")
        (info := work / f"{name}.dist-info").mkdir()
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: allot-cluster\nVersion: {self.version}\n"
            f"Summary: A {SUMMARY}\n\n{DESCRIPTION}"
        )
        tag = f"py3-none-manylinux_{GLIBC[0]}_{GLIBC[1]}_{MACHINE}"
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: allot\nRoot-Is-Purelib: false\nTag: {tag}\n")
        output_of(sys.executable, "-m", "wheel", "pack", "--dest-dir", self.output, work)


def main(build: Path, environment: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="allot-package-") as scratch:
        bundle, made = Path(scratch, "bundle"), Path(scratch, "made")
        made.mkdir()
        Bundle(build, environment, bundle).make("/usr")
        packager = Packager(bundle, output_of(bundle / "bin/allot", "version").split()[1], made)
        for make in (packager.deb, packager.rpm, packager.tarball, packager.wheel):
            (work := Path(scratch, make.__name__)).mkdir()
            make(work)
        shutil.rmtree(output, ignore_errors=True)
        shutil.move(made, output)


if __name__ == "__main__":
    try:
        main(*(Path(argument).resolve() for argument in sys.argv[1:]))
    except PackagingError as error:
        sys.exit(f"scripts/package: {error}")

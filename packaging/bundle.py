"""An installation of a conda-forge build that needs only glibc, and runs wherever it is put."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PINS = Path(__file__).resolve().parents[1] / "scripts/packages/conda/build.txt"
PRIVATE = Path("lib/allot")
PYTHON_PACKAGE = Path("lib/python3/dist-packages/allot")
GLIBC = (2, 28)
GLIBC_LIBRARIES = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util))\.so\.\d")
# What sdk/dependencies.cmake would have found.
SDK_LIBRARIES = {
    "fmt::fmt": "fmt",
    "PkgConfig::hwloc": "hwloc",
    "PkgConfig::rocksdb": "rocksdb",
    "PkgConfig::sodium": "sodium",
    "PkgConfig::zmq": "zmq",
}


class PackagingError(Exception):
    """Its text is for the user."""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def elf_files(root: Path) -> Iterator[Path]:
    for path in sorted(root.rglob("*")):
        if path.is_file() and not path.is_symlink() and path.read_bytes().startswith(b"\x7fELF"):
            yield path


class CondaPackage:
    def __init__(self, environment: Path, record: Path) -> None:
        facts = json.loads(record.read_text())
        self.name, self.version, self.licence = facts["name"], facts["version"], facts["license"]
        self.files = {environment / path for path in facts["files"]}
        self.information = Path(facts["extracted_package_dir"], "info")

    def copy_notices(self, folder: Path) -> None:
        if not self.information.exists():
            raise PackagingError(f"conda's cache has lost {self.name}; remove the environment to fetch it again")
        if (self.information / "licenses").exists():
            shutil.copytree(self.information / "licenses", folder)
        for file in self.files:
            if notice := re.search(r"/share/(?:licenses/.*/([^/]+)|doc/(\w+)/html/license\.html)$", str(file)):
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / (notice[1] or f"{notice[2]}.html"))


class Bundle:
    def __init__(self, build: Path, environment: Path, root: Path) -> None:
        self.build, self.environment, self.root = build, environment, root
        self.used: set[Path] = set()  # the environment's files that are in the bundle, compiled or whole

    def make(self, prefix: str) -> None:
        """Only the units name the prefix."""
        staged = self.root.with_name("staged")
        install = ("cmake", "--install", self.build, "--strip", "--prefix", prefix)
        output_of("env", f"DESTDIR={staged}", *install)
        (staged / prefix.lstrip("/")).rename(self.root)
        shutil.rmtree(staged)
        self._point_the_sdk_at_the_bundle()
        for program in list(elf_files(self.root)):
            self._add_needs_of(program)
            # An RPATH, unlike a RUNPATH, comes before the LD_LIBRARY_PATH of a user's modules.
            way = "$ORIGIN" if program.parent == self.root / PRIVATE else f"$ORIGIN/../{PRIVATE}"
            output_of("patchelf", "--force-rpath", "--set-rpath", way, program)
        for plugin in sorted(self.environment.glob("lib/pmix/*.so")):
            self._add_library(f"pmix/{plugin.name}")
        for file in elf_files(self.root):
            self._check_glibc(file)
        self._write_notices()
        self._add_cloudpickle()
        for path in [self.root, *self.root.rglob("*")]:
            if not path.is_symlink():
                path.chmod(0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)

    def _add_needs_of(self, file: Path) -> None:
        for name in output_of("patchelf", "--print-needed", file).split():
            if not GLIBC_LIBRARIES.fullmatch(name):
                self._add_library(name)

    def _add_library(self, name: str) -> None:
        source, copy = (self.environment / "lib" / name).resolve(), self.root / PRIVATE / name
        if copy.exists():
            return
        if not source.exists():
            raise PackagingError(f"the build needs {name}, which is not from {self.environment}")
        self.used.add(source)
        copy.parent.mkdir(exist_ok=True)
        if name.endswith(".a"):
            shutil.copyfile(source, copy)
            return
        # A library looks for plugins and settings where it was installed, which on another host may be anyone's.
        here = bytes(self.environment)
        copy.write_bytes(source.read_bytes().replace(here, b"/dev/null".ljust(len(here), b"/")))
        if ".debug_info" in output_of("readelf", "--sections", "--wide", copy):
            output_of("strip", "--strip-unneeded", copy)
        output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN" + "/.." * name.count("/"), copy)
        self._add_needs_of(copy)

    def _point_the_sdk_at_the_bundle(self) -> None:
        """A program that links allot gets the libraries that it was compiled for, the C++ runtime too."""
        folder, private = self.root / "lib/cmake/allot", f"${{_IMPORT_PREFIX}}/{PRIVATE}"

        def bundled(name: str) -> str:
            if name.endswith(".so"):
                name = output_of("patchelf", "--print-soname", self.environment / "lib" / name).strip()
            self._add_library(name)
            return f"{private}/{name}"

        (folder / "dependencies.cmake").write_text("")
        for export in (folder / "client.cmake", folder / "embedded.cmake"):
            text = re.sub(
                rf"{re.escape(str(self.environment))}/lib/([\w.]+)", lambda found: bundled(found[1]), export.read_text()
            )
            for target, library in SDK_LIBRARIES.items():
                runtime = f";{bundled('libstdc++.so')}" if library == "fmt" else ""
                text = text.replace(target, bundled(f"lib{library}.so") + runtime)
            export.write_text(text)

    def _check_glibc(self, file: Path) -> None:
        for version in re.findall(r"Name: GLIBC_([\w.]+)", output_of("readelf", "--version-info", "--wide", file)):
            if not version[0].isdigit() or tuple(map(int, version.split("."))) > GLIBC:
                raise PackagingError(f"{file.name} needs GLIBC_{version}")

    def _write_notices(self) -> None:
        headers = {*output_of("ninja", "-C", self.build, "-t", "deps").split()}
        used = self.used | {Path(header).resolve() for header in headers if header.startswith("/")}
        packages = [CondaPackage(self.environment, file) for file in sorted(self.environment.glob("conda-meta/*.json"))]
        folder = self.root / "share/doc/allot/licences"
        lines = ["allot's programs hold or load these packages of conda-forge, whose recipes lead to their sources.\n"]
        for package in (package for package in packages if package.files & used):
            pin = re.sub(r"linux-\w+$", "PLATFORM", package.name) + "=" + package.version
            if not re.search(rf"^{re.escape(pin)}([=\s]|$)", PINS.read_text(), re.MULTILINE):
                raise PackagingError(f"{PINS} lacks {pin}")
            package.copy_notices(folder / package.name)
            lines.append(f"{package.name} {package.version}: {package.licence}")
        (folder / "README").write_text("\n".join(lines) + "\n")
        # GCC's packages have only their exception to the GPL. The linker's has the GPL itself.
        (linker,) = (package for package in packages if package.name.startswith("ld_impl"))
        shutil.copyfile(linker.information / "licenses/COPYING3", folder / "libstdcxx/COPYING3")

    def _add_cloudpickle(self) -> None:
        """From this program's environment. allot.Executor takes it if Python has none, so pip needs no network."""
        tools, licences = Path(sys.prefix), self.root / "share/doc/allot/licences"
        package = CondaPackage(tools, next(tools.glob("conda-meta/cloudpickle-*.json")))
        (copy := self.root / PYTHON_PACKAGE / "_bundled/cloudpickle").mkdir(parents=True)
        for file in package.files:
            if file.parent.name == "cloudpickle":
                shutil.copyfile(file, copy / file.name)
        package.copy_notices(licences / package.name)
        with (licences / "README").open("a") as listing:
            listing.write(f"{package.name} {package.version}: {package.licence}\n")

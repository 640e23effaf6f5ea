"""How functions, and the modules that they need, get to a worker."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import os
import shlex
import sys
from pathlib import Path
from typing import Callable, cast

from allot._errors import Error
from allot._executor import server
from allot._gateways import find_gateway_program


def _bundled() -> Path | None:
    """The packages have a copy of cloudpickle in this one, and a build has one beside its programs."""
    folders = [Path(__file__).parents[1] / "_bundled"]
    if program := find_gateway_program(dict(os.environ)):
        folders.append(Path(program).resolve().parents[1] / "lib/allot/python")
    return next((folder for folder in folders if (folder / "cloudpickle").is_dir()), None)


def pickler() -> Callable[[object], bytes]:
    """cloudpickle's, which also takes lambdas, and the functions of a notebook or of __main__."""
    if not importlib.util.find_spec("cloudpickle"):
        if not (folder := _bundled()):
            raise Error("allot.Executor needs cloudpickle", "run `pip install cloudpickle`, or install allot's wheel")
        sys.path.append(str(folder))
    return cast("Callable[[object], bytes]", importlib.import_module("cloudpickle").dumps)


def job_script(python: str | os.PathLike[str] | None) -> str:
    candidates = [os.fspath(python)] if python else [sys.executable, f"python{server.VERSION}", "python3"]
    return f"""#!/bin/sh
printf %s {shlex.quote(inspect.getsource(server))} >"$TMPDIR/allot_worker.py" || exit
for python in {shlex.join(candidates)}; do
  command -v "$python" >/dev/null && exec "$python" -u "$TMPDIR/allot_worker.py"
done
echo "allot: this node has no $python; give the Executor python=" >&2
exit 127
"""


def _is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & {*path.parts}) or Path(os.__file__).parent in (path, *path.parents)


def own_path() -> list[str]:
    """The folders of sys.path that the program has added to Python's."""
    return [folder for folder in map(os.path.abspath, sys.path) if not _is_installed(Path(folder))]


class Sources:
    """The program's own modules, and cloudpickle, for one worker, whose node may not have them."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._count = 0

    def take_new(self) -> dict[str, bytes]:
        """Of those that have been imported since the last time, by the names of their files."""
        sources: dict[str, bytes] = {}
        if self._count == len(sys.modules):
            return sources
        modules = sys.modules.copy()
        self._count = len(modules)
        for name in modules.keys() - self._seen - {"__main__"}:
            self._seen.add(name)
            file = inspect.getattr_static(modules[name], "__file__", None)  # getattr() would load a lazy module
            if not (isinstance(file, str) and file.endswith(".py") and all(map(str.isidentifier, name.split(".")))):
                continue
            if name.partition(".")[0] == "cloudpickle" or not _is_installed(Path(file)):
                ending = "/__init__.py" if Path(file).name == "__init__.py" else ".py"
                with contextlib.suppress(OSError):  # it is in an archive, or has been removed
                    sources[name.replace(".", "/") + ending] = Path(file).read_bytes()
        return sources

"""The reports that programs built with a sanitizer leave; see cmake/sanitizers.cmake."""

import os
import re
from pathlib import Path

from harness.sites import ROOT

BUILD = Path(os.environ.get("ALLOT_BIN", ROOT / "build" / "bin")).resolve().parent


def sanitizers() -> list[str]:
    """Those that the programs were built with, as -fsanitize names them."""
    cache = BUILD / "CMakeCache.txt"
    found = re.search(r"^CMAKE_CXX_FLAGS:.*-fsanitize=(\S+)", cache.read_text() if cache.exists() else "", re.MULTILINE)
    return found[1].split(",") if found else []


def take_reports() -> str:
    """Reads and removes them."""
    note = BUILD / "sanitizer-reports"
    if not note.exists():
        return ""
    prefix = Path(note.read_text())
    reports = []
    for file in sorted(prefix.parent.glob(f"{prefix.name}.*")):
        reports.append(file.read_text(errors="replace"))
        file.unlink()
    return "".join(reports)

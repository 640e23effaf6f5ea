from pathlib import Path

from harness import ROOT

_ALL = [line.split()[0] for line in Path(__file__).with_name("commits.txt").read_text().splitlines()]
# Those from which there is an upgrade to this version.
RELEASES = [version for version in _ALL if f"allot VERSION {version} " not in (ROOT / "CMakeLists.txt").read_text()]

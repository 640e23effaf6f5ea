"""Where the programs look for libraries."""

import re
import subprocess


def test_no_program_loads_a_library_from_the_working_directory(programs):
    binaries = [path for path in programs.iterdir() if path.read_bytes().startswith(b"\x7fELF")]
    listing = subprocess.check_output(["readelf", "--dynamic", *binaries], text=True)
    folders = [folder for path in re.findall(r"PATH\).*\[(.*)\]", listing) for folder in path.split(":")]
    assert folders
    assert [folder for folder in folders if not folder.startswith(("/", "$ORIGIN"))] == []

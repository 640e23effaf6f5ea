"""What the package and `cmake --install` put on a host."""

import gzip
import re
import subprocess

from harness import ROOT, SMALL_SITE, Cluster
from harness.manual import commands_in
from harness.package import built_package, dependencies_of

GREET_MPI_HELPER = """#!/bin/bash
echo cmd=init pmi_version=1 pmi_subversion=1 >&"$PMI_FD"; head -n 1 <&"$PMI_FD"
echo cmd=finalize >&"$PMI_FD"; head -n 1 <&"$PMI_FD"
"""


def test_every_file_has_allot_in_its_path_so_none_is_another_schedulers(unpacked):
    files = [path.relative_to(unpacked) for path in unpacked.rglob("*") if not path.is_dir()]
    assert [file for file in files if "allot" not in str(file)] == []
    assert (unpacked / "usr/libexec/allot/slurm/sbatch").resolve() == unpacked / "usr/bin/allot"


def test_it_depends_on_no_library_but_glibc():
    assert dependencies_of(built_package()) == ["libc6", "passwd"]


def test_it_carries_the_licences_of_what_is_compiled_in_or_shipped(unpacked):
    licences = unpacked / "usr/share/doc/allot/licences"
    for package, words in {
        "capnproto": "Permission is hereby granted",
        "cloudpickle": "Redistributions in binary form",
        "libboost-headers": "Boost Software License",
        "libhwloc": "Redistributions in binary form",
        "libstdcxx": "RUNTIME LIBRARY EXCEPTION",
        "nlohmann_json": "Niels Lohmann",
        "re2": "Redistributions in binary form",
        "rocksdb": "Apache License",
        "zeromq": "Mozilla Public License",
    }.items():
        assert any(words in file.read_text() for file in (licences / package).rglob("*") if file.is_file()), package
        assert f"\n{package} " in (licences / "README").read_text()


def test_it_states_its_size(unpacked):
    kilobytes = sum(path.lstat().st_size for path in unpacked.rglob("*") if not path.is_dir()) / 1024
    stated = subprocess.check_output(["dpkg-deb", "--field", built_package(), "Installed-Size"])
    assert kilobytes <= int(stated) <= 1.1 * kilobytes


def test_every_program_command_and_option_is_in_a_man_page(unpacked, cluster):
    pages = {}
    for file in unpacked.glob("usr/share/man/man?/*.gz"):
        groff = ["groff", "-man", "-Tutf8", "-Kutf8", "-P-cbou", "-ww", "-rLL=200n"]
        shown = subprocess.run(groff, input=gzip.decompress(file.read_bytes()), capture_output=True, check=True)
        assert shown.stderr == b"", file
        pages[file.name.split(".")[0]] = shown.stdout.decode()
    assert {program.name for program in unpacked.glob("usr/bin/*")} <= set(pages)
    commands = re.findall(r"^  (\S+(?: \S+)?)  ", cluster.allot("help", "all").stdout, re.MULTILINE)
    assert {"submit", "config apply"} <= set(commands)
    for command in map(str.split, commands):
        assert f"allot-{command[0]}(1)" in pages["allot"]
        for option in re.findall(r"--[a-z-]+", cluster.allot(*command, "--help").stdout.partition("\nExamples")[0]):
            assert option in pages[f"allot-{command[0]}"]
    assert "--ntasks-per-node" in pages["allot-slurm"]


def test_the_quick_start_works_word_for_word(start_cluster):
    cluster = start_cluster(up=False)
    printed = cluster.shell("set -e\n" + "".join(commands_in("quick-start", "A cluster of your own"))).stdout
    assert "\nhello\n" in printed
    assert "Submitted batch job" in printed


def test_an_installation_takes_its_prefix_when_it_is_made_and_can_be_moved(start_cluster):
    root = start_cluster(up=False).root
    prefix, moved = root / "100% odd prefix", root / "moved"
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", prefix.name], cwd=root, check=True)
    units = "".join(unit.read_text() for unit in prefix.glob("lib/systemd/system/*.service"))
    named = {path.replace("%%", "%") for path in re.findall(r'"(/[^"]*)"', units)}
    assert named == {f"{prefix}/bin/allot-{name}" for name in ("master", "worker", "sendmail")}

    prefix.rename(moved)
    cluster = Cluster(moved / "bin")
    try:
        cluster.up(SMALL_SITE)
        cluster.use_dialect("slurm")
        assert cluster.shell("command -v sbatch").stdout == f"{moved}/libexec/allot/slurm/sbatch\n"
        cluster.write("greet", GREET_MPI_HELPER)
        cluster.run("sbatch", "--wait", "-n2", "-o", "out", "--wrap", "env; srun ./greet")
        output = (cluster.work / "out").read_text()
        assert f"={moved}/bin/allot-rsh\n" in output
        assert output.count("cmd=response_to_init") == 2
    finally:
        cluster.close()

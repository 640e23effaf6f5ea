"""Today's MPIs, from conda-forge, on hosts that are really apart. integration/steps has how they fail and end."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from docker.layout import Wishes
from harness import SMALL_SITE
from harness.conda import MPIS, conda_environment
from harness.containers import DockerCluster, require_image
from harness.mpi import SUBMITTERS, WORLD, expect_world


@pytest.fixture(scope="module")
def prefixes():
    require_image()
    return {name: conda_environment(name, package) for name, package in MPIS.items()}


@pytest.fixture(scope="module")
def lab(prefixes):
    cluster = DockerCluster(SMALL_SITE, Wishes(shared=tuple(prefixes.values())))
    compilers = {"OMPI_CC": shutil.which("cc"), "MPICH_CC": shutil.which("cc")}
    for name, prefix in prefixes.items():
        subprocess.run([prefix / "bin/mpicc", WORLD, "-o", cluster.work / name], env=os.environ | compilers, check=True)
    yield cluster
    cluster.close()


@pytest.fixture(params=MPIS)
def script_for(request, lab, prefixes):
    def script(launcher) -> Path:
        lines = ["#!/bin/sh", f"export PATH={prefixes[request.param]}/bin:$PATH OMPI_MCA_mpi_yield_when_idle=1"]
        return lab.write("job.sh", "\n".join([*lines, f"cd {lab.work}", f"{launcher} ./{request.param}", ""]))

    return script


def output_of(lab, dialect, line):
    out = lab.work / "out"
    out.unlink(missing_ok=True)
    lab.shell((f'eval "$(allot env {dialect})" && ' if dialect else "") + line.replace("{out}", str(out)))
    state = lab.wait_for(max(int(job["id"]) for job in lab.jobs()))["state"]
    assert state == "completed", out.read_text()
    return out.read_text()


@pytest.mark.parametrize("launcher", ["mpirun", "allot run"])
def test_one_world_over_two_hosts(lab, script_for, launcher):
    output = output_of(lab, None, f"allot submit -N2 -n5 -o {{out}} {script_for(launcher)}")
    expect_world(output, ["n1", "n1", "n1", "n2", "n2"])


@pytest.mark.parametrize("dialect", SUBMITTERS)
def test_mpirun_in_every_dialect(lab, script_for, dialect):
    line = SUBMITTERS[dialect].format(out="{out}", script=script_for("mpirun"))
    each = 4 if dialect == "gridengine" else 2
    expect_world(output_of(lab, dialect, line), ["n1"] * each + ["n2"] * each)


@pytest.mark.parametrize("submit", ["allot submit --whole-nodes", "sbatch --exclusive"])
@pytest.mark.parametrize(("tasks", "each"), [("", 4), ("-n2", 1)])
def test_whole_nodes_have_a_slot_for_each_cpu_unless_the_tasks_are_counted(lab, script_for, submit, tasks, each):
    output = output_of(lab, "slurm", f"{submit} -N2 {tasks} -o {{out}} {script_for('mpirun')}")
    expect_world(output, ["n1"] * each + ["n2"] * each)

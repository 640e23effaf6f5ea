"""Debian's Open MPI 4 and MPICH and conda-forge's Open MPI 5, started by their own mpirun and by allot run."""

import os
import shutil
from pathlib import Path

import pytest

from harness import is_alive, wait_until
from harness.conda import MPIS, conda_environment
from harness.mpi import SUBMITTERS, WORLD, expect_world, ranks_in
from harness.network import private_network

SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "HYDRA_IFACE": "lo",
}

every_mpi = pytest.mark.parametrize("mpi", ["openmpi", "openmpi5", "mpich"])
# The mpirun of Open MPI 5 takes pretend nodes for one, since they have one host name. integration/docker has that.
both_mpis = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
both_ways = pytest.mark.parametrize("way", ["mpirun", "run"])


@pytest.fixture(scope="module")
def openmpi5():
    return conda_environment("openmpi5", MPIS["openmpi5"])


@pytest.fixture(scope="module")
def only_loopback(openmpi5):  # which has to be fetched first
    """MPI listens on every interface and looks node names up, so what these tests start has a network of its own."""
    with private_network():
        yield


@pytest.fixture(scope="module")
def shared(only_loopback, openmpi5, start_shared_cluster):
    cluster = start_shared_cluster()
    cluster.env |= SETTINGS
    for mpi in ("openmpi", "mpich"):
        if not shutil.which(f"mpicc.{mpi}"):
            pytest.skip(f"needs mpicc.{mpi}")
        cluster.run(f"mpicc.{mpi}", WORLD, "-o", mpi)
    if openmpi5:
        cluster.run(openmpi5 / "bin/mpicc", WORLD, "-o", "openmpi5", env={"OMPI_CC": "cc"})
        cluster.write("mpirun.openmpi5", f'#!/bin/sh\nexec {openmpi5}/bin/mpirun "$@"\n')
    cluster.env["PATH"] += f":{cluster.work}"
    return cluster


def launch(mpi, way, then=""):
    return f"{'allot run' if way == 'run' else f'mpirun.{mpi}'} ./{mpi} {then}"


def finished_output(cluster, job):
    state = cluster.wait_for(job)["state"]
    output = cluster.allot("logs", job).stdout
    assert state == "completed", output
    return output


def processes_of(cluster, job):
    marks = {f"ALLOT_JOB_ID={job}".encode(), f"ALLOT_DIR={cluster.directory}".encode()}
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if marks <= set((process / "environ").read_bytes().split(b"\0")):
                found.append(int(process.name))
        except OSError:
            continue
    return found


@both_mpis
@both_ways
def test_one_world_over_two_nodes(shared, mpi, way, amy):
    job = shared.submit_shell(launch(mpi, way), "-N2", "-n5", user=amy)
    output = finished_output(shared, job)
    expect_world(output, ["n1", "n1", "n1", "n2", "n2"])
    assert len(output.splitlines()) == 5, output


@every_mpi
def test_straight_from_the_shell(shared, mpi):
    expect_world(shared.allot("run", "-N2", "-n4", f"./{mpi}").stdout, ["n1", "n1", "n2", "n2"])


@both_mpis
def test_mpirun_in_the_foreground(shared, mpi):
    command = f"[ $ALLOT_RANK != 0 ] || allot run -n1 mpirun.{mpi} ./{mpi}"
    expect_world(shared.allot("run", "-N2", "-n4", "sh", "-c", command).stdout, ["n1", "n1", "n2", "n2"])


@every_mpi
def test_a_program_without_a_launcher_is_alone(shared, mpi):
    expect_world(finished_output(shared, shared.submit("-N2", "--", f"./{mpi}")), ["n1"])
    assert len(ranks_in(shared.allot("run", "sh", "-c", f"./{mpi} & ./{mpi} && wait $!").stdout)) == 2


def test_tasks_may_run_one_open_mpi_program_after_another(shared):
    ranks = ranks_in(shared.allot("run", "-N2", "sh", "-c", "./openmpi && ./openmpi").stdout)
    assert [(rank["rank"], rank["size"]) for rank in ranks] == [("0", "2"), ("0", "2"), ("1", "2"), ("1", "2")]


@both_mpis
@both_ways
def test_cancelling_leaves_no_process(shared, mpi, way):
    job = shared.submit_shell(launch(mpi, way, "hold"), "-N2", "-n4")
    shared.wait_for(job, "running")
    ranks = wait_until(lambda: found if len(found := ranks_in(shared.allot("logs", job).stdout)) == 4 else None)
    processes = processes_of(shared, job)
    assert {int(rank["pid"]) for rank in ranks} < set(processes)
    shared.allot("cancel", job)
    shared.wait_for(job, "cancelled")
    assert not list(filter(is_alive, processes))
    assert not processes_of(shared, job)


@both_mpis
def test_mpiruns_ranks_on_other_nodes_are_accounted(shared, mpi):
    job = shared.submit_shell(launch(mpi, "mpirun", "spin"), "-N2")
    assert shared.wait_for(job, "completed")["cpu_time_s"] >= 1
    expect_world(shared.output(job), ["n1", "n2"])


@every_mpi
@pytest.mark.parametrize(("then", "code", "complaint"), [("abort", 7, "aborted"), ("desert", 9, "task 3")])
def test_a_rank_that_gives_up_ends_the_others(shared, mpi, then, code, complaint, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    result = shared.allot("run", "-N2", "-n4", f"./{mpi}", then, tmp_path / "fifo", check=False)
    assert result.returncode == code, result
    assert complaint in result.stderr


@every_mpi
@pytest.mark.parametrize("nodes", [1, 2])
def test_a_task_that_never_joins_ends_the_others(shared, mpi, nodes):
    script = f"[ $ALLOT_RANK = 1 ] && exit 3; ./{mpi}"
    assert shared.allot("run", "-N", nodes, "-n2", "sh", "-c", script, check=False).returncode == 3


def test_the_users_own_settings_win(shared):
    job = shared.submit("--", "printenv", "HYDRA_LAUNCHER", "OMPI_MCA_plm", env={"HYDRA_LAUNCHER": "fork"})
    assert shared.output(job) == "fork\nrsh\n"


def in_dialect(cluster, dialect, command):
    """By its path, since the host may have the real thing too."""
    folder = cluster.programs.parent / "libexec" / "allot" / dialect
    return cluster.shell(f'eval "$(allot env {dialect})" && {folder}/{command}').stdout


@both_mpis
@pytest.mark.parametrize("dialect", SUBMITTERS)
def test_mpirun_in_every_dialect(shared, mpi, dialect):
    settings = "".join(f"export {name}={value}\n" for name, value in SETTINGS.items())
    script = shared.write(f"{dialect}-{mpi}.sh", f"#!/bin/sh\n{settings}cd {shared.work}\n{launch(mpi, 'mpirun')}\n")
    out = script.with_suffix(".out")
    in_dialect(shared, dialect, SUBMITTERS[dialect].format(out=out, script=script))
    shared.wait_for(max(int(job["id"]) for job in shared.jobs()))
    each = 4 if dialect == "gridengine" else 2
    expect_world(out.read_text(), ["n1"] * each + ["n2"] * each)


@every_mpi
def test_srun(shared, mpi):
    expect_world(in_dialect(shared, "slurm", f"srun -N2 ./{mpi}"), ["n1", "n2"])
    alone = ranks_in(in_dialect(shared, "slurm", f"srun -n1 sh -c './{mpi} && ./{mpi}'"))
    assert [rank["size"] for rank in alone] == ["1", "1"]


@both_mpis
def test_mpirun_under_salloc(shared, mpi):
    output = in_dialect(shared, "slurm", f"salloc -N2 --ntasks-per-node=2 mpirun.{mpi} ./{mpi}")
    expect_world(output, ["n1", "n1", "n2", "n2"])


@every_mpi
def test_mpiruns_ranks_stay_on_the_jobs_cpus(shared, start_cluster, mpi):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cpus")
    real = start_cluster(None)
    real.env |= SETTINGS | {"PATH": shared.env["PATH"]}
    real.start(real.gate())  # takes the first cpu, which is where mpirun would bind
    show = "grep Cpus_allowed_list /proc/self/status"
    of_script, of_rank = real.output(real.submit_shell(f"{show}; mpirun.{mpi} {show}")).splitlines()
    assert of_rank == of_script

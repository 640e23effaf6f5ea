"""Ada's behaviours, through the commands that its users type."""

import pytest

from harness import site_text, wait_until
from harness.slurm import Slurm

LMOD = "/usr/share/lmod/lmod/init/bash"


@pytest.fixture
def ada(start_site):
    return Slurm(start_site("ada", "slurm"))


def test_a1_a_constraint_picks_the_nodes_with_that_card(ada):
    for feature, count, nodes in (
        ("rtx_2080", 4, "g[01-04]"),
        ("rtx_6000", 7, "g[05-11]"),
        ("rtx_8000", 2, "g[12-13]"),
    ):
        names = ada.output(f"--constraint={feature} -N {count}", "scontrol show hostlistsorted $SLURM_JOB_NODELIST")
        assert names == f"{nodes}\n"
        assert feature in ada.fails(f"sbatch --constraint={feature} -N {count + 1} --wrap true")
    assert "rtx_8000" in ada.fails("sbatch --constraint=rtx_800 --wrap true")


def test_a2_a_ninth_gpu_on_a_node_waits(ada):
    gate = ada.cluster.gate()
    ada.start("-w g01 --gres=gpu:2 --array=1-4", gate.wait)
    ninth = ada.sbatch("-w g01 --gres=gpu:1")
    ada.until_reason(ninth, "Resources")
    assert ada("sinfo -h -n g01 -O gresused").split() == ["gpu:rtx_2080:8"]
    gate.open()
    ada.until(ninth, "COMPLETED")


def test_a2_500_gb_fits_only_the_two_large_nodes(ada):
    array = ada.sbatch("--mem=500G --array=1-3", ada.cluster.gate().wait)
    ada.cluster.wait_for_count(array, "running", 2)
    assert ada("squeue -h -S R -o %R").split() == ["(Resources)", "g12", "g13"]
    assert "memory" in ada.fails("sbatch --mem=500G --constraint=rtx_6000 --wrap true")


def test_a2_a_job_is_ended_at_its_limit(ada):
    job = ada.start("--time=1", "sleep 600")
    # Slurm's limits are whole minutes, which is long to wait for.
    assert ada.field(job, "timelimit") == "00:01:00"
    ada.cluster.allot("edit", job, "--time", "1s")
    ada.until(job, "TIMEOUT")
    assert f"*** JOB {job} ON g" in ada.read(f"slurm-{job}.out")
    assert "3d" in ada.fails("sbatch --time=4-00:00:00 --wrap true")


def test_a3_each_job_has_scratch_space_that_goes_with_it(ada):
    script = 'ls -A "$TMPDIR"; touch "$TMPDIR/x"; echo "$TMPDIR"'
    first, second = (ada.output("-w g01 --tmp=100G", script) for _ in range(2))
    assert first != second
    assert len(second.splitlines()) == 1
    wait_until(lambda: ada.output("-w g01", f"test -e {first.strip()} || echo gone"), "the scratch space to go")


def test_a4_modules_carry_over_and_can_be_loaded(ada):
    if ada.cluster.run("test", "-e", LMOD, check=False).returncode != 0:
        pytest.skip("needs the package lmod")
    for name in ("cuda", "torch"):
        ada.cluster.write(f"modules/{name}/1.0.lua", f'setenv("{name.upper()}_HOME", "/opt/{name}")\n')
    ada.cluster.write("job.sh", "#!/bin/bash\n#SBATCH -o job.out\nmodule load torch\necho $CUDA_HOME $TORCH_HOME\n")
    ada(f"source {LMOD}; module use $PWD/modules; module load cuda; sbatch --wait job.sh")
    assert ada.read("job.out") == "/opt/cuda /opt/torch\n"


def test_a5_users_submit_and_watch_from_a_host_that_runs_no_jobs(ada, amy):
    job = ada.start("-J watched", ada.cluster.gate().wait, user=amy)
    assert ada("squeue --me -h -o '%i %j %u %T'", user=amy) == f"{job} watched amy RUNNING\n"
    login = ada(f"squeue -h -j {job} -O allocnodes:99").strip()
    assert ada("sinfo -h -o %N") == "g[01-13]\n"
    assert login in ada.fails(f"sbatch -w {login} --wrap true", user=amy)


@pytest.mark.separate_hosts
def test_a5_the_login_node_is_a_host_of_its_own_and_a_full_cluster_leaves_it_alone(ada, amy):
    assert ada("hostname", user=amy) == "login\n"
    hosts = ada("srun -N13 hostname", user=amy).split()
    assert sorted(hosts) == [f"g{number:02}" for number in range(1, 14)]
    ada.start("-N13 --exclusive", ada.cluster.gate().wait, user=amy)
    ada.until_reason(ada.sbatch("", user=amy), "Resources")
    assert ada.cluster.run("pgrep", "-c", "allot-supervis", check=False).stdout == "0\n"


def test_a6_no_job_starts_that_would_run_into_announced_downtime(ada):
    sendmail = ada.cluster.write("sendmail", f"#!/bin/sh\ncat >> {ada.cluster.work}/mail\n")
    ada.cluster.apply(site_text("ada") + f'[mail]\nsendmail = "{sendmail}"\nlist = "users@example.org"\n')
    created = ada(
        "scontrol create reservation starttime=now+2hours duration=60 flags=maint nodes=ALL comment='new UPS'",
        admin=True,
    )
    name = created.removeprefix("Reservation created: ").strip()
    ada.until_written("mail", "new UPS")
    assert "new UPS" in ada("allot motd")
    assert ada("sinfo -hT").split()[-2:] == ["01:00:00", "g[01-13]"]

    short, long = (ada.cluster.shell(f"sbatch --parsable -t {hours}:00:00 --wrap true") for hours in (1, 3))
    assert "new UPS" in short.stderr
    ada.until(short.stdout.strip(), "COMPLETED")
    long = long.stdout.strip()
    ada.until_reason(long, "ReqNodeNotAvail, Reserved for maintenance")
    ada(f"scontrol delete ReservationName={name}", admin=True)
    ada.until(long, "COMPLETED")


def test_a6_jobs_that_run_when_downtime_begins_are_requeued_or_ended(ada):
    gate = ada.cluster.gate()
    again, once = ada.start("", gate.wait), ada.start("--no-requeue", gate.wait)
    ada.cluster.shell("scontrol create reservation starttime=now duration=60 flags=maint nodes=ALL", admin=True)
    ada.until(once, "NODE_FAIL")
    assert ada.field(once, "reason") == "Maintenance"
    ada.until(again, "PENDING")
    assert ada("sinfo -h -o '%t %N'") == "maint g[01-13]\n"


def test_each_task_gets_its_own_gpus(ada):
    script = "echo $CUDA_VISIBLE_DEVICES; srun -l printenv CUDA_VISIBLE_DEVICES | sort | cut -d' ' -f2"
    of_job, *of_tasks = ada.output("-N1 -n3 --gpus-per-task=2", script).split()
    assert [len(cards.split(",")) for cards in of_tasks] == [2, 2, 2]
    assert ",".join(of_tasks) == of_job

"""A submission that is cut short says what it queued."""

import signal

import pytest

from harness import PATIENCE, wait_until

SUBMITTERS = {
    "allot": "allot submit -- true",
    "slurm": "sbatch --wrap true",
    "torque": "qsub -- true",
    "lsf": "bsub true",
    "gridengine": "qsub -b y true",
    "htcondor": "condor_submit executable=/bin/true log=log -queue 1",
}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda how: how.name)
def test_a_signal_after_the_jobs_are_accepted_names_them(cluster, how):
    # Their ids fill more than a pipe, so the command is still there for the signal.
    cluster.write("lines", "true\n" * 6000)
    line = f"exec env --default-signal={how.name} allot submit --json --hold --each-line lines"
    submit = cluster.spawn("sh", "-c", line)
    wait_until(lambda: cluster.allot("status", 1, check=False).returncode == 0, "the first job")
    submit.send_signal(how)
    errors = submit.communicate(timeout=PATIENCE)[1]
    assert "interrupted, but all 6000 jobs were submitted, from 1 to 6000" in errors
    assert submit.returncode == -how
    assert cluster.job(6000)["state"] == "held"


@pytest.mark.parametrize("dialect", SUBMITTERS)
def test_an_id_that_cannot_be_printed_goes_to_stderr(cluster, dialect):
    if dialect != "allot":
        cluster.use_dialect(dialect)
    submit = cluster.spawn("sh", "-c", f"read -r go; exec {SUBMITTERS[dialect]}")
    submit.stdout.close()
    submit.stdin.close()
    assert "job 1 was submitted" in submit.stderr.read()
    assert submit.wait(PATIENCE) == 128 + signal.SIGPIPE
    cluster.wait_for(1, "completed")

    full = cluster.shell(f"{SUBMITTERS[dialect]} >/dev/full", check=False)
    assert (full.returncode, "job 2 was submitted" in full.stderr) == (1, True)

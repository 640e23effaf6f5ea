"""The first thing that a newcomer runs."""

from harness import ROOT


def test_the_demo_runs_its_jobs_and_leaves_nothing(start_cluster, programs):
    shell = start_cluster(up=False)
    shown = shell.run(ROOT / "scripts" / "demo", env={"ALLOT_BIN": str(programs), "TMPDIR": str(shell.work)}).stdout
    for line in ("hello from job 1 on node1", "job 3 had 2 cpus", "16\n", "Stopped the cluster"):
        assert line in shown
    assert list(shell.work.iterdir()) == []

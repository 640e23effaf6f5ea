"""The site's prolog, epilog and health command, and a node that drains itself."""

from harness import wait_until
from node.support import ONE_NODE


def start_with_hooks(start_cluster, top="", **hooks):
    cluster = start_cluster(up=False)
    lines = "\n".join(f"{name} = '''cd {cluster.work}; {command}'''" for name, command in hooks.items())
    cluster.up(f'{top.format(work=cluster.work)}\n{ONE_NODE}\n[hooks]\nhealth_interval = "200ms"\n{lines}\n')
    return cluster


def drained_for(cluster):
    return cluster.wait_for_node("n1", "drained")["reason"]


def test_prolog_and_epilog_run_around_a_job(start_cluster):
    cluster = start_with_hooks(
        start_cluster,
        prolog="echo before $ALLOT_JOB_ID >>log",
        epilog="echo after $ALLOT_EXIT_CODE $(ls $ALLOT_TMPDIR) >>log",
    )
    job = cluster.submit_shell("echo job >>log; touch $TMPDIR/result; exit 3")
    cluster.wait_for(job, "failed")
    assert (cluster.work / "log").read_text() == f"before {job}\njob\nafter 3 result\n"


def test_a_failed_prolog_drains_the_node_and_the_job_runs_once_it_is_mended(start_cluster):
    cluster = start_with_hooks(start_cluster, prolog="test -e mended || { echo no licence; exit 1; }")
    job = cluster.submit("--", "echo", "ran")
    assert "no licence" in drained_for(cluster)
    cluster.wait_for(job, "pending")
    cluster.write("mended", "")
    assert cluster.output(job) == "ran\n"


def test_a_prolog_that_hangs_can_be_cancelled(start_cluster):
    cluster = start_with_hooks(start_cluster, prolog="touch begun; sleep 1000")
    job = cluster.submit("--", "touch", "ran")
    wait_until((cluster.work / "begun").exists, "the prolog to begin")
    cluster.allot("cancel", job)
    cluster.wait_for_node("n1", "idle")
    assert not (cluster.work / "ran").exists()


def test_a_failed_epilog_drains_the_node_but_not_the_job(start_cluster):
    cluster = start_with_hooks(start_cluster, epilog="false")
    cluster.wait_for(cluster.submit("--", "true"), "completed")
    assert "epilog" in drained_for(cluster)


def test_a_node_that_fails_its_health_command_drains_until_it_passes(start_cluster):
    cluster = start_with_hooks(start_cluster, health="! cat illness 2>/dev/null")
    illness = cluster.write("draft", "/home is not mounted\n").rename(cluster.work / "illness")
    assert "/home is not mounted" in drained_for(cluster)
    job = cluster.submit("--", "true")
    assert cluster.job(job)["state"] == "pending"
    illness.unlink()
    cluster.wait_for(job, "completed")


def test_a_health_command_that_hangs_has_failed(start_cluster):
    cluster = start_cluster(f'{ONE_NODE}\n[hooks]\nhealth = "sleep 1000"\ntimeout = "200ms"\n')
    assert "did not finish within 200ms" in drained_for(cluster)


def test_a_node_whose_launches_keep_failing_drains_rather_than_eat_the_queue(start_cluster):
    cluster = start_with_hooks(start_cluster, top='scratch_directory = "{work}/broken/scratch"')
    obstacle = cluster.write("broken", "")
    job = cluster.submit("--array", "1-50", "--", "true")
    assert "launches keep failing" in drained_for(cluster)
    obstacle.unlink()
    cluster.wait_for_count(job, "completed", 50)

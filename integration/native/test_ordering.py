"""What decides when a job starts: dependencies, priorities, queues, licences and backfill."""

import pytest

from harness import SMALL_SITE, wait_until
from harness.tracking import start_tracked, words_in

QUEUES = f"""
resources = {{ matlab = 2 }}
{SMALL_SITE}
[[nodes]]
names = "n2"
features = ["big"]

[[queues]]
name = "short"
default_time = "10m"
max_time = "1h"

[[queues]]
name = "big"
nodes = "big"
max_running_per_user = 2

[[queues]]
name = "physics"
users = ["@allot-physics"]
"""


@pytest.fixture
def queued(start_cluster):
    return start_cluster(QUEUES)


@pytest.mark.parametrize(
    ("code", "met", "unmet"), [(0, "--after", "--after-failure"), (1, "--after-failure", "--after")]
)
def test_a_dependency_starts_the_job_or_cancels_it(cluster, code, met, unmet):
    gate = cluster.gate()
    first = cluster.submit_shell(f"{gate.wait}; exit {code}", "--hold")
    after = {option: cluster.submit(option, first, "--", "true") for option in (met, unmet, "--after-end")}
    on_start = cluster.submit("--after-start", first, "--", "true")
    downstream = cluster.submit("--after", after[unmet], "--", "true")
    assert first in cluster.why_waiting(on_start)

    cluster.allot("release", first)
    cluster.wait_for(on_start, "completed")
    cluster.kill(cluster.master_pid())
    cluster.up()
    assert {job["state"] for job in cluster.jobs(*after.values())} == {"pending"}

    gate.open()
    cluster.allot("wait", after[met], after["--after-end"])
    assert first in cluster.wait_for(after[unmet], "cancelled")["reason"]
    cluster.wait_for(downstream, "cancelled")


def test_a_dependency_on_a_finished_job_is_judged_at_once(cluster):
    done = cluster.submit("--wait", "--", "true")
    cluster.wait_for(cluster.submit("--after", done, "--", "true"), "completed")


def test_each_task_can_wait_for_its_counterpart(cluster):
    gate = cluster.gate()
    first = cluster.submit_shell(f"case $ALLOT_ARRAY_INDEX in 2) exit 1;; 3) {gate.wait};; esac", "--array", "1-3")
    second = cluster.submit("--array", "1-3", "--after-each", first, "--", "true")
    cluster.wait_for(f"{second}_1", "completed")
    cluster.wait_for(f"{second}_2", "cancelled")
    cluster.why_waiting(f"{second}_3")
    gate.open()
    cluster.wait_for(f"{second}_3", "completed")


def test_singletons_of_one_name_run_one_at_a_time(cluster):
    gate = cluster.gate()
    cluster.start(gate, "--singleton", "--name", "sync")
    second = cluster.submit("--singleton", "--name", "sync", "--", "true")
    cluster.allot("submit", "--wait", "--singleton", "--name", "other", "--", "true")
    cluster.why_waiting(second)
    gate.open()
    cluster.wait_for(second, "completed")


def test_a_job_waits_for_its_start_time(cluster):
    job = cluster.wait_for(cluster.submit("--begin", "2030-01-01", "--", "true"), "pending")
    assert "2030-01-01" in cluster.why_waiting(job["id"])
    cluster.allot("edit", job["id"], "--begin", "+2s")
    assert cluster.wait_for(job["id"], "completed")["start_time"] >= job["submit_time"] + 2


def test_priority_orders_a_users_own_jobs(cluster):
    cluster.allot("drain", "n[1-2]")
    wide = ("--nodes", 2, "--cpus", 4)
    jobs = [cluster.submit_shell(f"echo {n} >> order", *wide, f"--priority={n}") for n in (0, -5, 9)]
    cluster.allot("resume", "n[1-2]")
    cluster.allot("wait", *jobs)
    assert words_in(cluster.work / "order") == ["9", "0", "-5"]


def test_a_failed_job_is_retried_only_so_often(cluster):
    lucky = cluster.submit_shell("echo try; echo x >> tries; [ $(wc -l < tries) = 3 ]", "--retries", 5)
    assert cluster.output(lucky) == "try\n" * 3
    assert cluster.wait_for(cluster.submit("--retries", 1, "--", "false"), "failed")["attempt"] == 2


def test_a_retry_gets_twice_the_time_that_ran_out_and_says_so(cluster):
    job = cluster.submit_shell("[ -e tried ] && exit; touch tried; sleep 600", "--retries", 1, "--time", "2s")
    assert cluster.wait_for(job)["time_limit_s"] == 4
    assert "the next attempt gets 4s" in cluster.allot("events", job).stdout


def test_a_requeued_job_starts_again_and_keeps_its_output(cluster):
    gate = cluster.gate()
    job, _ = start_tracked(cluster, gate)
    cluster.allot("requeue", job)
    wait_until(lambda: len(words_in(cluster.work / f"{job}.pids")) == 2, "a second attempt")
    gate.open()
    assert cluster.output(job) == "began\nbegan\n"


def test_editing_a_waiting_job_can_let_it_start(cluster):
    cluster.start(cluster.gate(), "--nodes", 2, "--cpus", 3)
    job = cluster.submit_shell("echo $ALLOT_CPUS", "--cpus", 2)
    assert "has 4" in cluster.refused("edit", job, "--cpus", 5)
    cluster.why_waiting(job)
    cluster.allot("edit", job, "--cpus", 1)
    assert cluster.output(job) == "1\n"


def test_only_an_admin_raises_a_running_jobs_time_limit(cluster, amy):
    job = cluster.start(cluster.gate(), "--time", "1h", user=amy)["id"]
    assert "admin" in cluster.refused("edit", job, "--time", "2h", user=amy)
    cluster.allot("edit", job, "--time", "2h")
    assert cluster.job(job)["time_limit_s"] == 7200
    cluster.allot("edit", job, "--time", "1s", user=amy)
    assert "time limit" in cluster.wait_for(job, "failed")["reason"]


def test_a_queue_sets_times_nodes_and_a_users_limit(queued):
    plain = queued.job(queued.submit("--", "true"))
    assert (plain["queue"], plain["time_limit_s"]) == ("short", 600)
    assert "1h" in queued.refused("submit", "--queue", "short", "--time", "2h", "--", "true")
    assert queued.wait_for(queued.submit("--time", "2h", "--", "true"), "completed")["queue"] == "big"
    assert "did you mean 'short'" in queued.refused("submit", "--queue", "shrot", "--", "true")

    array = queued.submit_shell(queued.gate().wait, "--queue", "big", "--array", "1-3")
    assert [task["nodes"] for task in queued.wait_for_count(array, "running", 2)] == [["n2"], ["n2"]]
    assert "big" in queued.why_waiting(f"{array}_3")


def test_a_queue_can_be_for_a_group(queued, amy, bob):
    queued.allot("submit", "--wait", "--queue", "physics", "--", "true", user=amy)
    assert "allot-physics" in queued.refused("submit", "--queue", "physics", "--", "true", user=bob)


def test_licences_are_counted_across_nodes_and_restarts(queued):
    gate = queued.gate()
    queued.start(gate, "--resource", "matlab=2", "--include", "n1")
    queued.kill(queued.master_pid())
    queued.up()
    job = queued.submit("--resource", "matlab", "--include", "n2", "--", "true")
    assert "matlab" in queued.why_waiting(job)
    assert "has 2" in queued.refused("submit", "--resource", "matlab=3", "--", "true")
    gate.open()
    queued.wait_for(job, "completed")


def test_a_short_job_uses_the_gap_without_delaying_a_wide_one(cluster):
    gate = cluster.gate()
    cluster.start(gate, "--cpus", 4, "--time", "2h")
    wide = cluster.submit("--nodes", 2, "--cpus", 4, "--time", "1h", "--", "true")
    too_long = cluster.submit("--cpus", 4, "--time", "3h", "--", "true")
    cluster.allot("submit", "--wait", "--cpus", 4, "--time", "1h", "--", "true")
    assert "--time" in cluster.why_waiting(too_long)
    gate.open()
    assert cluster.wait_for(wide, "completed")["end_time"] <= cluster.wait_for(too_long, "completed")["start_time"]

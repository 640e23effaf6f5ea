"""An id that was printed is on disk, and jobs outlive daemons."""

from collections import Counter

from harness import is_alive, wait_until
from harness.tracking import start_tracked, words_in


def test_killing_the_master_during_submissions_loses_nothing(cluster):
    gate = cluster.gate()
    long_job, pid = start_tracked(cluster, gate, then="exit 7")
    printed = cluster.work / "printed"
    stream = "until [ -e stop ]; do allot submit -- sh -c 'echo $ALLOT_JOB_ID >> ran' >> printed 2>/dev/null; done"
    submitters = [cluster.spawn("sh", "-c", stream) for _ in range(3)]
    for _ in range(3):
        enough = len(words_in(printed)) + 20
        wait_until(lambda enough=enough: len(words_in(printed)) >= enough, "more submissions")
        cluster.kill(cluster.master_pid())
        cluster.up()
    cluster.write("stop", "")
    for submitter in submitters:
        submitter.wait()

    ids = words_in(printed)
    known = [job["id"] for job in cluster.jobs() if job["id"] != long_job]
    assert len(set(ids)) == len(ids)
    assert set(ids) <= set(known)
    cluster.allot("wait", *known)
    assert Counter(words_in(cluster.work / "ran")) == Counter(known)

    assert is_alive(pid)
    gate.open()
    assert cluster.allot("wait", long_job, check=False).returncode == 7
    assert words_in(cluster.work / f"{long_job}.pids") == [str(pid)]


def test_killing_a_worker_during_an_array_runs_each_task_once(cluster):
    ran = cluster.work / "ran"
    array = cluster.submit_shell("echo $ALLOT_ARRAY_INDEX >> ran; sleep 0.1", "--array", "1-200", "-o", "/dev/null")
    for node, enough in (("n1", 20), ("n2", 60), ("n1", 100)):
        wait_until(lambda enough=enough: len(words_in(ran)) >= enough, "more tasks")
        cluster.kill(cluster.worker_pid(node))
        cluster.up()
    cluster.allot("wait", array)
    assert sorted(map(int, words_in(ran))) == list(range(1, 201))


def test_exit_codes_survive_the_death_of_both_daemons(cluster):
    soon, late = cluster.gate(), cluster.gate()
    ending = [start_tracked(cluster, soon, "--include", "n1", then=then) for then in ("exit 0", "exit 3", "kill $$")]
    lasting, lasting_pid = start_tracked(cluster, late, "--include", "n1")
    cluster.kill(cluster.worker_pid("n1"))
    cluster.kill(cluster.master_pid())
    soon.open()
    wait_until(lambda: not any(is_alive(pid) for _, pid in ending), "the jobs to end")

    cluster.up()
    records = [cluster.wait_for(job) for job, _ in ending]
    assert [(record["state"], record["attempt"]) for record in records] == [("completed", 1), *[("failed", 1)] * 2]
    assert (records[1]["exit_code"], records[2]["signal"]) == (3, 15)
    assert is_alive(lasting_pid)
    assert cluster.nodes()["n1"]["free_cpus"] == 3
    late.open()
    assert cluster.output(lasting) == "began\n"


def test_a_time_limit_holds_while_both_daemons_are_dead(cluster):
    job, pid = start_tracked(cluster, cluster.gate(), "--include", "n1", "--time", "3s")
    cluster.kill(cluster.master_pid())
    cluster.kill(cluster.worker_pid("n1"))
    wait_until(lambda: not is_alive(pid), "the time limit")
    cluster.up()
    assert "time limit" in cluster.wait_for(job, "failed")["reason"]


def test_a_job_cancelled_while_its_worker_is_dead_is_ended_later(cluster):
    job, pid = start_tracked(cluster, cluster.gate(), "--include", "n1")
    cluster.kill(cluster.worker_pid("n1"))
    cluster.allot("cancel", job)
    cluster.up()
    cluster.wait_for(job, "cancelled")
    wait_until(lambda: not is_alive(pid), "the job's process to end")


def test_up_restarts_only_what_died(cluster):
    master, first, second = cluster.master_pid(), cluster.worker_pid("n1"), cluster.worker_pid("n2")
    cluster.kill(second)
    cluster.up()
    assert (cluster.master_pid(), cluster.worker_pid("n1")) == (master, first)
    assert is_alive(cluster.worker_pid("n2"))


def test_down_ends_jobs_as_if_their_nodes_were_lost_and_keeps_the_queue(cluster):
    gate = cluster.gate()
    again, again_pid = start_tracked(cluster, gate)
    once, once_pid = start_tracked(cluster, gate, "--no-requeue")
    held = cluster.submit("--hold", "--", "true")
    cluster.allot("down")
    assert not is_alive(again_pid)
    assert not is_alive(once_pid)

    gate.open()
    cluster.up()
    assert cluster.output(again) == "began\nbegan\n"
    cluster.wait_for(once, "failed")
    assert cluster.job(held)["state"] == "held"
    assert int(cluster.submit("--", "true")) > int(held)

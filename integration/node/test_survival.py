"""Jobs outlive a worker, nothing outlives its job, and nothing piles up."""

import os
import random
import re
import signal
from pathlib import Path

from harness import is_alive, wait_until
from node.support import ONE_NODE, await_pid, await_text, supervisors


def test_a_job_that_ends_while_its_worker_is_dead_keeps_its_exit_code(start_cluster):
    cluster = start_cluster(ONE_NODE)
    first, second = cluster.gate(), cluster.gate()
    ends = cluster.submit_shell(f"echo $PPID >ends.pid; {first.wait}; exit 7")
    stays = cluster.submit_shell(f"echo once; echo $$ >stays.pid; {second.wait}")
    supervisor = await_pid(cluster.work / "ends.pid")
    await_pid(cluster.work / "stays.pid")
    cluster.kill(cluster.worker_pid("n1"))
    first.open()
    wait_until(lambda: not is_alive(supervisor), "the supervisor to finish alone")
    cluster.up()
    assert cluster.wait_for(ends, "failed")["exit_code"] == 7
    assert cluster.nodes()["n1"]["free_cpus"] == 3
    second.open()
    assert cluster.output(stays) == "once\n"


def test_killing_the_worker_at_any_moment_runs_each_job_exactly_once(start_cluster):
    cluster = start_cluster(ONE_NODE)
    ran = cluster.write("ran", "", 0o666)
    count, dice = 600, random.Random(1)
    job = cluster.submit_shell("echo $ALLOT_ARRAY_INDEX >>ran", "-a", f"1-{count}", "-o", "/dev/null", "--no-requeue")
    while (done := len(ran.read_text().split())) < count:
        target = min(done + dice.randint(1, 30), count)
        wait_until(lambda target=target: len(ran.read_text().split()) >= target, f"{target} jobs to have run")
        cluster.kill(cluster.worker_pid("n1"))
        cluster.up()
    cluster.allot("wait", job)
    assert sorted(map(int, ran.read_text().split())) == list(range(1, count + 1))


def start_scattered_job(cluster):
    """Returns its id, its supervisor, its processes and its scratch."""
    script = "(setsid sleep 1000 & echo $! >a); (env -i sleep 1000 & echo $! >b); echo $PPID $$ $TMPDIR >c; sleep 1000"
    job = cluster.submit_shell(script, "--no-requeue")
    supervisor, shell, scratch = await_text(cluster.work / "c").split()
    return job, int(supervisor), [int(shell), *(await_pid(cluster.work / name) for name in "ab")], Path(scratch)


def test_a_killed_supervisor_takes_its_job_with_it(start_cluster):
    cluster = start_cluster(ONE_NODE)
    job, supervisor, processes, scratch = start_scattered_job(cluster)
    cluster.kill(supervisor)
    assert "supervisor" in cluster.wait_for(job, "failed")["reason"]
    assert not any(map(is_alive, processes))
    assert not scratch.parent.exists()


def test_a_supervisor_killed_with_its_worker_is_noticed_by_the_next(start_cluster):
    cluster = start_cluster(ONE_NODE)
    job, supervisor, processes, scratch = start_scattered_job(cluster)
    cluster.kill(cluster.worker_pid("n1"))
    cluster.kill(supervisor)
    cluster.up()
    cluster.wait_for(job, "failed")
    assert not any(map(is_alive, processes))
    assert not scratch.parent.exists()


def await_spare(cluster, used):
    [spare] = wait_until(lambda: (left := supervisors(cluster)) and int(used) not in left and left, "a new supervisor")
    return spare


def test_a_new_supervisor_stands_by_when_the_used_one_has_left(start_cluster):
    cluster = start_cluster(ONE_NODE)
    used, scratch = cluster.output(cluster.submit_shell("echo $PPID $TMPDIR")).split()
    spare = await_spare(cluster, used)
    assert not Path(scratch).parent.exists()
    assert cluster.output(cluster.submit_shell("echo $PPID")) == f"{spare}\n"


def test_sigterm_leaves_jobs_running_and_down_leaves_nothing(start_cluster):
    cluster = start_cluster(ONE_NODE)
    job, _, processes, scratch = start_scattered_job(cluster)
    os.kill(worker := cluster.worker_pid("n1"), signal.SIGTERM)
    wait_until(lambda: not is_alive(worker), "the worker to end")
    assert all(map(is_alive, processes))
    cluster.allot("down")
    assert not any(map(is_alive, [*processes, *supervisors(cluster)]))
    assert not scratch.parent.exists()
    cluster.up()
    assert "shut down" in cluster.wait_for(job, "failed")["reason"]


def test_after_ten_thousand_jobs_a_worker_holds_what_it_began_with(start_cluster):
    cluster = start_cluster(up=False)
    (scratch := cluster.root / "scratch").mkdir()
    cluster.up(f'scratch_directory = "{scratch}"\n{ONE_NODE}')
    worker, state = cluster.worker_pid("n1"), cluster.directory / "workers/n1"

    def holdings():
        return {
            "descriptors": len(os.listdir(f"/proc/{worker}/fd")),
            "children": len(cluster.run("pgrep", "-P", worker, check=False).stdout.split()),
            "scratch": os.listdir(scratch),
            # The spare supervisor's are named after it.
            "files": sorted(re.sub("[0-9a-f]{12}", "", file.name) for file in state.rglob("*")),
        }

    await_spare(cluster, cluster.output(cluster.submit_shell("echo $PPID")))
    before = wait_until(lambda: (now := holdings())["children"] == 1 and now, "the used supervisor to be reaped")
    cluster.allot("submit", "--array", "1-10000", "--output", "/dev/null", "--wait", "--", "true", timeout=900)
    wait_until(lambda: holdings() == before, f"the worker to be back at {before}")
    assert (state / "ledger").stat().st_size < 1 << 20

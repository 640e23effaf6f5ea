"""allot.Executor. The calls are lambdas and local functions, which travel whole."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent import futures

import pytest

import allot
from harness import PATIENCE, ROOT, wait_until
from harness.far_hosts import cluster_without_shared_disk
from harness.tiers import long


def job_id():
    return lambda: os.environ["ALLOT_JOB_ID"]


def at(gate, mark=None):
    """A call that adds a line to the file `mark`, waits for the gate and returns its job's id."""
    script = f"echo >>{mark or '/dev/null'}; {gate.wait}"
    return lambda: subprocess.run(script, shell=True, check=True) and os.environ["ALLOT_JOB_ID"]


def begin(pool, cluster, gate):
    """Returns the future, once the call runs, and its file."""
    mark = cluster.work / f"mark{time.monotonic_ns()}"
    future = pool.submit(at(gate, mark))
    wait_until(lambda: mark.exists() or future.done(), "the call to begin")
    assert future.running(), future.exception()
    return future, mark


def test_results_come_back_and_no_job_stays(lab):
    large = os.urandom(3_000_000)
    with allot.Executor(2, cpus=2, name="results") as pool:
        assert isinstance(pool, futures.Executor)
        assert pool.submit(lambda a, fn: (a, fn), 1, fn=2).result() == (1, 2)
        assert pool.submit(lambda data: data[::-1], large).result() == large[::-1]
        assert pool.submit(lambda: (os.getcwd(), os.environ["ALLOT_CPUS"])).result() == (os.getcwd(), "2")
        assert len(lab.jobs(name="results")) == 1
        assert list(pool.map(pow, range(50), [2] * 40, chunksize=7)) == [number**2 for number in range(40)]
        assert {done.result() for done in futures.as_completed(pool.submit(abs, -n) for n in range(9))} == {*range(9)}

        async def gather():
            return await asyncio.gather(*(asyncio.get_running_loop().run_in_executor(pool, str, n) for n in (1, 2)))

        assert asyncio.run(gather()) == ["1", "2"]
    assert lab.jobs() == []
    assert lab.jobs(name="results", all=True)[0].state == "completed"
    with pytest.raises(RuntimeError, match="after shutdown"):
        pool.submit(abs, 1)


def test_exceptions_come_back_with_their_tracebacks(lab):
    class Ours(Exception):
        pass

    def deep_inside(error):
        raise error()

    with allot.Executor(1) as pool:
        first = pool.submit(job_id()).result()
        error = pool.submit(deep_inside, lambda: Ours("bad rate", 3)).exception()
        assert (type(error), error.args) == (Ours, ("bad rate", 3))
        assert "in deep_inside" in "".join(traceback.format_exception(error))
        assert isinstance(pool.submit(deep_inside, SystemExit).exception(), SystemExit)
        unpicklable = pool.submit(deep_inside, lambda: Ours(threading.Lock())).exception()
        assert "Ours" in unpicklable.cause and "in deep_inside" in str(unpicklable.__cause__)
        assert "pickle" in str(pool.submit(id, threading.Lock()).exception())
        assert "pickle" in str(pool.submit(lambda: threading.Lock()).exception())
        assert pool.submit(job_id()).result() == first


def test_calls_that_wait_can_be_cancelled(lab, cluster):
    pool = allot.Executor(1)
    running, _ = begin(pool, cluster, gate := cluster.gate())
    one, other = (pool.submit(os.mkdir, "never") for _ in range(2))
    assert one.cancel() and not running.cancel()
    assert futures.wait([running, one, other], PATIENCE, futures.FIRST_COMPLETED).done == {one}
    with pytest.raises(futures.TimeoutError):
        list(pool.map(os.mkdir, ["never"], timeout=0.01))
    pool.shutdown(wait=False, cancel_futures=True)
    assert other.cancelled()
    gate.open()
    pool.shutdown()
    assert lab.job(running.result()).status().state == "completed"
    assert not os.path.exists("never")


def test_calls_spread_over_the_nodes_and_idle_workers_end(lab, cluster):
    gate = cluster.gate()
    with allot.Executor(cpus=4, idle_timeout=0.1, initializer=os.putenv, initargs=["A", "b"]) as pool:
        calls = [pool.submit(at(gate)) for _ in range(6)]
        wait_until(lambda: sum(call.running() for call in calls) == 2, "a call on each node")
        gate.open()
        assert len({call.result() for call in calls}) >= 2
        wait_until(lambda: lab.jobs() == [], "the workers to end")
        assert pool.submit(subprocess.getoutput, "echo $A").result() == "b"


def test_a_call_that_kills_its_process_fails_alone(lab):
    with allot.Executor(1) as pool:
        killed, after = pool.submit(lambda: os.kill(os.getpid(), signal.SIGKILL)), pool.submit(abs, -1)
        with pytest.raises(allot.JobFailed, match="ended during the call") as failure:
            killed.result()
        assert failure.value.status.signal == signal.SIGKILL
        assert after.result() == 1


@long
def test_a_call_that_runs_out_of_time_fails_and_an_old_worker_takes_no_call(lab, cluster):
    with allot.Executor(1, time="5s") as pool:
        old = pool.submit(lambda: time.sleep(0.6) or os.environ["ALLOT_JOB_ID"]).result()
        with pytest.raises(allot.JobFailed, match="time limit") as failure:
            pool.submit(at(cluster.gate())).result()
        assert failure.value.status.id != old


@pytest.mark.parametrize(
    ("options", "words"),
    [({"cpus": 99}, "99 cpus"), ({"python": "/no/python"}, "127.*this node has no /no/python")],
)
def test_if_no_worker_can_start_the_calls_say_why(lab, options, words):
    with allot.Executor(name="hopeless", **options) as pool:
        for call in [pool.submit(abs, n) for n in range(3)]:
            with pytest.raises(allot.Error, match=words):
                call.result()
    assert len(lab.jobs(name="hopeless", all=True)) <= 4


def test_a_call_outlives_the_master_and_is_made_again_only_after_a_requeue(lab, cluster):
    with allot.Executor(1) as pool:
        call, mark = begin(pool, cluster, gate := cluster.gate())
        cluster.kill(cluster.master_pid())
        gate.open()
        cluster.up()
        worker = lab.job(call.result(PATIENCE))
        assert mark.read_text() == "\n"

        call, mark = begin(pool, cluster, gate := cluster.gate())
        worker.requeue()
        wait_until(lambda: mark.read_text() == "\n\n", "the second attempt")
        gate.open()
        assert call.result() == worker.id


WITHOUT_A_SHARED_DISK = """
import os, pathlib, allot, model
with allot.Executor() as pool:
    assert pool.submit(os.path.exists, __file__).result() is False
    assert pool.submit(model.fit, 2).result() == 4
with allot.Executor(send="data", fetch="copy") as pool:
    pool.submit(os.link, "data", "copy").result()
assert pathlib.Path("copy").read_text() == "1 2 3"
"""


def test_it_needs_no_shared_disk(start_cluster):
    apart, _ = cluster_without_shared_disk(start_cluster)
    apart.write("model.py", "def fit(n): print('fitting'); return n * n")
    apart.write("data", "1 2 3")
    apart.run(sys.executable, apart.write("main.py", WITHOUT_A_SHARED_DISK), env={"PYTHONPATH": str(ROOT / "python")})
    assert (apart.work / "allot-workers/1.out").read_text() == "fitting\n"


def test_only_a_worker_that_has_printed_leaves_a_file(lab, cluster):
    for words, count in (("", 0), ("hello", 1)):
        with allot.Executor(1) as pool:
            pool.submit(print, words, end="").result()
            job = pool.submit(job_id()).result()
        assert len(list(cluster.work.glob(f"allot-workers/{job}.out"))) == count


def test_a_nodes_own_cloudpickle_is_not_used(lab, tmp_path):
    (tmp_path / "cloudpickle.py").write_text("raise ImportError('another version')")
    with allot.Executor(env={"PYTHONPATH": tmp_path}) as pool:
        assert pool.submit(lambda: 1).result() == 1


IN_A_BARE_PYTHON = """
import importlib.util, allot
assert not importlib.util.find_spec("cloudpickle")
with allot.Executor() as pool:
    assert pool.submit(lambda n: n + 1, 1).result() == 2
"""


def test_a_python_without_cloudpickle_gets_it_from_beside_the_programs(cluster):
    cluster.run(sys.executable, "-S", cluster.write("bare.py", IN_A_BARE_PYTHON))


TWO_RUN_AND_SOME_WAIT = """
import os, signal, time, allot
with allot.Executor(cpus=4) as pool:
    list(pool.map(lambda n: signal.pause(), range(9)))
"""


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_nothing_is_left_of_a_program_that_is_stopped(lab, cluster, program, ending):
    running = cluster.spawn(*program(TWO_RUN_AND_SOME_WAIT))
    wait_until(lambda: sorted(job.state for job in lab.jobs()) == ["pending"] * 2 + ["running"] * 2, "its workers")
    os.killpg(running.pid, ending)
    running.wait(PATIENCE)
    wait_until(lambda: lab.jobs() == [], "its jobs to end")


def test_a_program_that_forgets_to_shut_down_finishes_its_calls(lab, cluster, program):
    text = "import os, allot\npool = allot.Executor()\npool.submit(os.mkdir, 'made')"
    done = cluster.run(*program(text), env={"PYTHONDEVMODE": "1"})
    assert done.stderr == ""
    assert (cluster.work / "made").exists()
    assert lab.jobs() == []


@pytest.mark.parametrize("mistake", [{"max_workers": 0}, {"idle_timeout": -1}, {"array": "1-3"}])
def test_what_it_cannot_honour_is_refused_at_once(mistake):
    with pytest.raises(ValueError, match=min(mistake)):
        allot.Executor(**mistake)


@long
def test_a_thread_that_a_call_has_left_does_not_keep_its_job(lab):
    with allot.Executor(name="threads") as pool:
        pool.submit(lambda: threading.Thread(target=threading.Event().wait).start()).result()
    assert [job.state for job in lab.jobs(name="threads", all=True)] == ["completed"]


def test_it_asks_nothing_of_the_cluster_while_it_waits_or_calls(lab, cluster, monkeypatch):
    blocker = cluster.start(cluster.gate(), "--nodes", "2", "--whole-nodes")["id"]
    connections, connect = [], lab._api.gateway.connect
    monkeypatch.setattr(lab._api.gateway, "connect", lambda: connections.append(1) or connect())
    with allot.Executor(1, cluster=lab) as pool:
        first = pool.submit(abs, -1)
        assert not futures.wait([first], 1).done
        assert len(connections) <= 5  # who am I, the events, the submission, and its status before and after the event
        cluster.allot("cancel", blocker)
        first.result()
        connections.clear()
        assert sum(pool.map(abs, range(200))) == 19900
        assert connections == []

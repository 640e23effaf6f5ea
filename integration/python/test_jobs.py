"""allot.Cluster and allot.Job on the local cluster."""

import itertools
import os
import pickle
import typing
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import allot
from harness import PATIENCE, is_alive, wait_until
from harness.manual import commands_in


@pytest.mark.parametrize("heading", ["Jobs", "Function calls", "Errors"])
def test_the_manuals_example_runs(cluster, program, heading):
    (example,) = commands_in("python", heading, "python")
    done = cluster.run(*program(example))
    assert done.stderr == ""
    assert ("100000 cpus" in done.stdout) == (heading == "Errors")


def test_a_job_behaves_as_it_would_in_this_process(lab, cluster, monkeypatch):
    (folder := cluster.work / "größe").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LATE", "set after the Cluster was made")
    job = lab.submit(["sh", "-c", 'echo "$PWD|$LATE|$RATE|$1"; umask; exit 3', "sh", Path("a b")], env={"RATE": 0.5})
    status = job.wait()
    assert (status.state, status.exit_code) == ("failed", 3)
    assert job.logs() == f"{folder}|set after the Cluster was made|0.5|a b\n" + os.popen("umask").read()
    assert vars(status) == cluster.job(job.id)


def test_the_types_name_the_keys_that_the_commands_print(lab, cluster):
    job = lab.submit(["true"], hold=True)
    for kind, command in ((allot.Status, "status"), (allot.Explanation, "why"), (allot.Event, "events")):
        assert set(kind.__annotations__) - {"tasks"} <= set(cluster.listing(command, job.id)[0])
    assert typing.get_type_hints(allot.Cluster.job)["return"] is allot.Job


def test_pythons_values_do_for_options(lab, cluster):
    script = cluster.write("job.sh", "\ufeff#!/bin/sh\r\n#ALLOT --name inner\r\necho $1\r\n")
    later = datetime.now().replace(microsecond=0) + timedelta(hours=1)
    job = lab.submit(
        script=script, arguments=[7], time=timedelta(minutes=2), begin=later, array=range(9, 0, -4), gpus=None
    )
    assert [(task.array_index, task.name, task.time_limit_s) for task in job.tasks()] == [
        (index, "inner", 120) for index in (1, 5, 9)
    ]
    assert job.task(5).why().expected_start_time == pytest.approx(later.timestamp(), abs=1)


def test_an_array_is_summed_up_and_a_dependency_follows_it(lab):
    sweep = lab.submit(script="#!/bin/sh\nexit $ALLOT_ARRAY_INDEX", array=[0, 2], hold=True)
    complain = lab.submit(["echo", "oh"], after_failure=[sweep])
    assert sweep.id in str(complain.why())
    assert sweep.status().tasks["held"] == 2
    sweep.release()
    with pytest.raises(allot.JobFailed) as failure:
        sweep.wait(check=True)
    assert failure.value.status.state == "failed"
    assert [task.id for task in sweep.tasks("failed")] == [f"{sweep}_2"]
    assert complain.wait(check=True).state == "completed"


def test_output_and_events_are_followed_while_the_job_runs(lab, cluster):
    gate = cluster.gate()
    job = lab.submit(["sh", "-c", rf"echo one; echo oh >&2; {gate.wait}; printf 'tw\303\266\r\n\377'"], error="%j.err")
    lines, events, everyones = job.follow(), job.events(follow=True), lab.events(since="now", follow=True)
    assert next(lines) == "one\n"
    assert [event.kind for event in itertools.islice(events, 2)] == ["submitted", "started"]
    with pytest.raises(TimeoutError, match="has not ended"):
        job.wait(timeout=0.05)
    gate.open()
    assert list(lines) == ["twö\r\n", "\ufffd"]
    assert [event.kind for event in events] == ["completed"]
    assert next(event for event in everyones if event.id == job.id and event.kind == "completed").exit_code == 0
    assert job.logs("stderr") == "oh\n"
    assert job.wait(timeout=0).state == "completed"


def test_a_job_is_controlled_and_listed(lab, cluster):
    job = lab.job(cluster.start(cluster.gate(), "--time", "1h", "--name", "listed")["id"])
    job.extend(timedelta(hours=1))
    job.suspend()
    wait_until(lambda: job.status().suspended)
    job.resume()
    assert [(each.id, each.time_limit_s) for each in lab.jobs(name="listed")] == [(job.id, 7200)]
    job.cancel()
    assert job.wait().state == "cancelled"
    job.cancel()
    assert lab.jobs(name="listed") == []
    assert [each.id for each in lab.jobs(name="listed", state=["cancelled"], since=timedelta(hours=1))] == [job.id]
    assert [node["name"] for node in lab.nodes()] == ["n1", "n2"]
    assert [row["user"] for row in lab.usage(by=["user"])] == [job.status().user]


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda lab: lab.submit(["true"], cpus=99), allot.Refused, "99 cpus"),
        (lambda lab: lab.submit(["true"], time="soon"), allot.Invalid, "soon"),
        (lambda lab: lab.submit(["true"], gups=1), allot.Invalid, "gups"),
        (lambda lab: lab.submit("python train.py"), allot.Invalid, "list of words"),
        (lambda lab: lab.submit(["true"], array=[]), allot.Invalid, "no tasks"),
        (lambda lab: lab.submit(script=Path("absent.sh")), allot.Invalid, "absent.sh"),
        (lambda lab: lab.submit(script="#" * 20_000_000), allot.Invalid, "too long"),
        (lambda lab: lab.job(987654).wait(), allot.NotFound, "987654"),
        (lambda lab: lab.job("1/../../nodes\r\n").status(), (allot.Invalid, allot.NotFound), "nodes"),
    ],
)
def test_a_mistake_raises_its_cause(lab, mistake, kind, words):
    with pytest.raises(kind, match=words) as raised:
        mistake(lab)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert copy.cause in str(raised.value) and copy.remedy in str(raised.value)


def test_without_a_cluster_the_remedy_is_to_start_one(lab, cluster, monkeypatch):
    monkeypatch.setenv("ALLOT_DIR", str(cluster.work / "nothing"))
    with pytest.raises(allot.Unavailable) as raised:
        allot.Cluster().jobs()
    assert "allot up" in raised.value.remedy


def test_waiting_and_following_outlive_the_master(lab, cluster):
    gate = cluster.gate()
    job = lab.submit(["sh", "-c", f"echo one; {gate.wait}; echo two"])
    lines, events = job.follow(), job.events(follow=True)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(job.wait, PATIENCE)
        assert (next(lines), next(events).kind) == ("one\n", "submitted")
        cluster.kill(cluster.master_pid())
        gate.open()
        cluster.up()
        assert waiting.result().state == "completed"
    assert list(lines) == ["two\n"]
    assert [event.kind for event in events] == ["started", "completed"]


def test_the_private_gateway_ends_with_its_program(cluster, program):
    text = "import allot; lab = allot.Cluster(); lab.nodes(); print(flush=True); input()"
    running = cluster.spawn(*program(text))
    running.stdout.readline()
    (gateway,) = map(int, Path(f"/proc/{running.pid}/task/{running.pid}/children").read_text().split())
    running.kill()
    wait_until(lambda: not is_alive(gateway), "the gateway to end")


def test_a_listing_takes_several_names(lab):
    jobs = [lab.submit(["true"], name=name, hold=True) for name in ("one", "two,three", "four")]
    assert [status.id for status in lab.jobs(name=["one", "two,three"])] == [job.id for job in jobs[:2]]


def test_text_that_is_not_utf8_is_named(lab, monkeypatch):
    with pytest.raises(allot.Invalid, match=r"caf.*not UTF-8"):
        lab.submit(["echo", "caf\udce9"])
    monkeypatch.setenv("OLD", "caf\udce9")
    with pytest.warns(UserWarning, match="'OLD'"):
        job = lab.submit(["true"])
    job.wait(check=True)


def test_an_old_script_gets_a_logins_environment(lab, monkeypatch):
    monkeypatch.setenv("MINE", "mine")
    job = lab.submit(script='#PBS -N old -j oe\necho "$PBS_JOBNAME${MINE:-}"; command -v qstat allot >/dev/null')
    job.wait(check=True)
    assert job.logs() == "old\n"

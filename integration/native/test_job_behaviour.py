"""A job behaves as its command would have in the shell that submitted it."""

import os
from pathlib import Path

import pytest

from harness import SMALL_SITE, is_alive, wait_until
from harness.tracking import words_in

ODD = os.fsdecode(b"a b'\"$(c)\\{job}|\n\xff\xc3\xa9*")


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    started = start_shared_cluster(up=False)
    started.allot("up", "--config", started.site_file('kill_grace = "2s"\n' + SMALL_SITE), env={"OF_DAEMON": "1"})
    return started


def environment_of(text):
    return dict(entry.split("=", 1) for entry in text.split("\0") if entry)


def test_it_has_the_shells_umask_limits_and_a_clean_process(cluster):
    cluster.write("probe", "#!/bin/bash\npwd; umask; ulimit -Sa; ls /proc/self/fd; grep ^Sig[BI] /proc/self/status")
    prepare = "umask 027; ulimit -Sn 321 -Ss 4096 -Sc 0; "
    job = cluster.shell(prepare + "allot submit probe").stdout.strip()
    assert cluster.output(job) == cluster.shell(prepare + "./probe").stdout
    assert (cluster.work / f"allot-{job}.out").stat().st_mode & 0o777 == 0o640


def test_it_has_the_shells_environment_and_nothing_of_the_daemons(cluster):
    given = {"ODD": ODD, "EMPTY": "", "BASH_FUNC_f%%": "() { true\n}", "CUDA_VISIBLE_DEVICES": "7"}
    job = cluster.submit("--cpus", 2, "--", "env", "-0", env=given)
    inside = environment_of(cluster.output(job))
    outside = environment_of(cluster.run("env", "-0", env=given).stdout)
    assert inside.items() >= (outside | {"CUDA_VISIBLE_DEVICES": "", "ALLOT_JOB_ID": job, "ALLOT_CPUS": "2"}).items()
    assert inside["ALLOT_NODE"] == cluster.job(job)["nodes"][0]
    assert not {"OF_DAEMON", "ALLOT_TOKEN", "ALLOT_ARRAY_INDEX"} & set(inside)


def test_any_bytes_survive_in_names_paths_and_arguments(cluster):
    directory = cluster.work / ODD
    script = cluster.write(f"{ODD}/{ODD}.sh", '#!/bin/sh\nprintf "%s/" "$PWD" "$@"')
    job = cluster.submit("--name", ODD, "--output", f"new/{ODD}/%x", script, ODD, "", "--cpus", cwd=directory)
    record = cluster.wait_for(job, "completed")
    assert os.fsdecode((directory / "new" / ODD / ODD).read_bytes()) == f"{directory}/{ODD}//--cpus/"
    assert record["name"] == ODD.replace("\udcff", "\ufffd")
    assert "\udcff" not in cluster.allot("status", job).stdout


def test_it_runs_the_script_as_it_was_when_submitted(cluster):
    job = cluster.submit("--hold", cluster.write("changing.sh", "echo before", 0o644))
    cluster.write("changing.sh", "echo after")
    cluster.allot("release", job)
    assert cluster.output(job) == "before\n"


def test_a_job_submitted_from_a_job_inherits_nothing_of_it(cluster):
    parent = cluster.submit_shell("echo $TMPDIR; allot submit -- env -0", "--array", "5", "--cpus", 3)
    parent_scratch, child = cluster.output(f"{parent}_5").split()
    inside = environment_of(cluster.output(child))
    assert (inside["ALLOT_JOB_ID"], inside["ALLOT_CPUS"]) == (child, "1")
    assert "ALLOT_ARRAY_INDEX" not in inside
    assert inside["TMPDIR"] != parent_scratch
    wait_until(lambda: not Path(parent_scratch).exists(), "the scratch space to go")


def test_a_signal_is_told_apart_from_an_exit_code(cluster):
    exited, killed = cluster.submit_shell("exit 137"), cluster.submit_shell("kill -9 $$")
    assert [cluster.allot("wait", job, check=False).returncode for job in (exited, killed)] == [137, 137]
    assert (cluster.job(exited)["exit_code"], cluster.job(exited)["signal"]) == (137, None)
    assert "SIGKILL" in cluster.job(killed)["reason"]
    assert cluster.allot("wait", exited, killed, check=False).returncode == 1


def test_a_time_limit_sends_sigterm_and_then_sigkill(cluster):
    job = cluster.submit_shell("trap 'echo warned' TERM; while :; do sleep 600; done", "--time", "2s")
    record = cluster.wait_for(job, "failed")
    assert "time limit" in record["reason"]
    assert "warned" in cluster.allot("logs", job).stdout
    assert record["end_time"] - record["start_time"] >= 3.9


def test_cancelling_ends_the_whole_process_tree(cluster):
    cluster.write("escape", "#!/bin/sh\ntrap '' TERM HUP; echo $$ >> tree; exec sleep 600")
    job = cluster.submit_shell("./escape & (setsid ./escape &); (env -i ./escape &); wait")
    wait_until(lambda: len(words_in(cluster.work / "tree")) == 3, "the job's processes")
    cluster.allot("cancel", job)
    cluster.wait_for(job, "cancelled")
    assert not any(is_alive(int(pid)) for pid in words_in(cluster.work / "tree"))


def test_an_array_keeps_to_its_limit_and_has_an_outcome_for_each_task(cluster):
    gate = cluster.gate()
    array = cluster.submit_shell(f"{gate.wait}; exit $ALLOT_ARRAY_INDEX", "--array", "0-6:2,9%2")
    assert len(cluster.wait_for_count(array, "running", 2)) == 2
    cluster.allot("cancel", f"{array}_9")
    gate.open()
    assert cluster.allot("wait", array, check=False).returncode == 1
    assert {task["id"]: (task["state"], task["exit_code"]) for task in cluster.jobs(array)} == {
        f"{array}_0": ("completed", 0),
        **{f"{array}_{index}": ("failed", index) for index in (2, 4, 6)},
        f"{array}_9": ("cancelled", None),
    }

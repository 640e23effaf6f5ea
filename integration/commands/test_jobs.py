"""The job commands, on a real cluster."""

import signal

import pytest

from harness import PATIENCE


def test_submit_prints_the_id_and_nothing_else(shared):
    result = shared.allot("submit", input="echo from stdin\n")
    assert result.stdout.strip().isdigit()
    assert result.stderr == ""
    assert shared.output(result.stdout.strip()) == "from stdin\n"


def test_words_after_the_script_are_its_own(shared):
    script = shared.write("args.sh", '#!/bin/sh\nprintf "%s|" "$@"\n')
    assert shared.output(shared.submit(script, "--cpus", "a b", "")) == "--cpus|a b||"


@pytest.mark.parametrize(
    ("script", "status", "told"),
    [("true", 0, ""), ("exit 3", 3, "code 3"), ("kill -SEGV $$", 128 + signal.SIGSEGV, "SIGSEGV")],
)
def test_waiting_gives_the_jobs_status(shared, script, status, told):
    submitted = shared.allot("submit", "--wait", "--", "sh", "-c", script, check=False)
    waited = shared.allot("wait", submitted.stdout.strip(), check=False)
    assert submitted.returncode == waited.returncode == status
    assert told in waited.stderr


def test_waiting_for_an_array_judges_only_the_tasks_named(shared):
    job = shared.submit_shell("exit $((ALLOT_ARRAY_INDEX == 2 ? 7 : 0))", "--array", "1-3")
    refs = [job, f"{job}_2", f"{job}_[1,3]", f"{job}_[1-2]"]
    assert [shared.allot("wait", ref, check=False).returncode for ref in refs] == [1, 7, 0, 1]
    assert [task["id"] for task in shared.listing("status", job, "--state", "failed")] == [f"{job}_2"]


def test_an_array_is_one_line_and_an_object_a_task(shared):
    job = shared.submit("--hold", "--name", "wide", "--array", "1-5000", "--", "true")
    (line,) = shared.allot("status", "--name", "wide").stdout.splitlines()[1:]
    assert line.startswith(f"{job}_[1-5000]")
    assert "5000 held" in line
    assert [task["id"] for task in shared.jobs(job)] == [f"{job}_{index}" for index in range(1, 5001)]


def test_finished_jobs_are_listed_only_when_asked_for(shared):
    job = shared.submit("--wait", "--time", "1h", "--memory", "1G", "--", "true")
    assert job not in [each["id"] for each in shared.listing("status")]
    for since, listed in (("1h", True), ("yesterday", True), ("2020-01-05", True), ("2199-01-05 08:00", False)):
        assert (job in [each["id"] for each in shared.listing("status", "--since", since)]) == listed, since
    assert "'soon' is not a time" in shared.refused("status", "--since", "soon")
    details = shared.allot("status", job).stdout
    assert all(fact in details for fact in ("completed", "1G of memory", "% of 1h", f"allot-{job}.out"))


@pytest.mark.parametrize("command", ["status", "cancel", "hold", "release", "requeue", "wait", "logs", "why"])
def test_an_unknown_job_gets_one_line(shared, command):
    (line,) = shared.refused(command, "987654321").splitlines()
    assert "987654321" in line


def test_output_names_take_codes(shared):
    job = shared.submit(
        "--wait", "--name", "n{x}", "--array", "7", "--output", "new/%x-%3a-%j-100%%", "--", "echo", "hi"
    )
    assert (shared.work / f"new/n{{x}}-007-{job}_7-100%").read_text() == "hi\n"
    assert shared.allot("logs", job).stdout == "hi\n"


def test_logs_of_several_tasks_come_under_their_ids(shared):
    job = shared.submit_shell("echo out; echo err >&2", "--wait", "--array", "1-2", "--error", "errors/")
    assert shared.allot("logs", job).stdout == f"==> {job}_1 <==\nout\n==> {job}_2 <==\nout\n"
    assert shared.allot("logs", "--error", f"{job}_2").stdout == "err\n"


def test_logs_follows_from_before_the_start_to_the_end(shared):
    job = shared.submit_shell("echo first; until [ -e go-on ]; do sleep 0.05; done; echo last", "--hold")
    assert "has not started" in shared.refused("logs", job)
    follower = shared.spawn("allot", "logs", "-f", job)
    shared.allot("release", job)
    assert follower.stdout.readline() == "first\n"
    shared.write("go-on", "")
    assert follower.wait(PATIENCE) == 0
    assert follower.stdout.read() == "last\n"


def test_a_clean_environment_has_only_what_was_named(shared):
    job = shared.submit_shell('echo "$A,$B,$C"', "--env", "A", "--clean-env", "--env", "C=3", env={"A": "1", "B": "2"})
    assert shared.output(job) == "1,,3\n"


def test_edit_changes_only_what_is_named(shared):
    job = shared.submit("--hold", "--cpus", 2, "--memory", "1G", "--time", "1h", "--", "true")
    shared.allot("edit", job, "--cpus", 3, "--name", "edited")
    shared.allot("edit", job, "--time", "2h")
    after = shared.job(job)
    assert [after[key] for key in ("name", "cpus", "memory_mb", "time_limit_s")] == ["edited", 3, 1024, 7200]
    assert "4" in shared.refused("edit", job, "--cpus", 99)


def test_cancel_can_send_a_signal_instead(shared):
    job = shared.submit_shell("trap 'exit 5' USR1; echo ready; while :; do sleep 0.05; done")
    assert shared.spawn("allot", "logs", "-f", job).stdout.readline() == "ready\n"
    shared.allot("cancel", "--signal", "usr1", job)
    assert shared.allot("wait", job, check=False).returncode == 5


def test_cancel_mine_leaves_other_users_alone(cluster, amy, bob):
    hers, his = (cluster.submit("--hold", "--", "true", user=user) for user in (amy, bob))
    cluster.allot("cancel", "--mine", user=amy)
    assert [cluster.job(job)["state"] for job in (hers, his)] == ["cancelled", "held"]

"""A job behaves as its command would have in the shell that submitted it."""

import os
import shutil
from pathlib import Path

import pytest

from harness import is_alive, require_root, wait_until
from node.support import ONE_NODE, await_pid, await_text


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    shared = start_shared_cluster(up=False)
    shared.allot("up", "--config", shared.site_file(ONE_NODE), env={"DAEMONS_SECRET": "1"})
    return shared


def test_a_job_has_clean_signals_and_descriptors_and_a_session_of_its_own(cluster):
    status = cluster.output(cluster.submit("--", "cat", "/proc/self/status"))
    fields = dict(line.split(":\t") for line in status.splitlines() if ":\t" in line)
    assert [int(fields[name], 16) for name in ("SigBlk", "SigIgn", "SigPnd")] == [0, 0, 0]
    assert fields["NSsid"] == fields["NSpid"]
    assert cluster.output(cluster.submit_shell("ls /proc/$$/fd")).split() == ["0", "1", "2"]


def test_a_job_has_the_submitters_umask_and_limits(cluster):
    job = cluster.shell("umask 027; ulimit -Sn 77 -Sc 0; allot submit -- sh -c 'umask; ulimit -Sn'").stdout.strip()
    assert cluster.output(job).split() == ["0027", "77"]
    assert (cluster.work / f"allot-{job}.out").stat().st_mode & 0o777 == 0o640


def test_the_submitters_limit_on_locked_memory_is_left_behind_unless_it_is_asked_for(cluster):
    of_node = cluster.shell("ulimit -Hl").stdout
    assert of_node != "4\n"
    cluster.use_dialect("slurm")

    def limit_under(command):
        return cluster.output(cluster.shell(f"ulimit -Sl 4; {command} 'ulimit -Sl'").stdout.strip())

    assert limit_under("allot submit -- sh -c") == of_node
    assert limit_under("sbatch --parsable --wrap") == of_node
    assert limit_under("sbatch --parsable --propagate=MEMLOCK --wrap") == "4\n"


def test_a_job_sees_its_own_variables_and_none_of_the_daemons(cluster):
    options = ["--array", "7", "--name", "a b", "--tasks", "2", "--memory", "1G"]
    job = cluster.submit_shell("env; cat $ALLOT_NODEFILE", *options, env={"CUDA_VISIBLE_DEVICES": "3"})
    lines = cluster.output(f"{job}_7").splitlines()
    assert lines[-2:] == ["n1", "n1"]
    expected = {
        f"ALLOT_JOB_ID={job}",
        f"ALLOT_DIR={cluster.directory}",
        "ALLOT_ARRAY_INDEX=7",
        "ALLOT_ATTEMPT=1",
        "ALLOT_CPUS=2",
        "ALLOT_GPUS=0",
        "ALLOT_JOB_NAME=a b",
        "ALLOT_MEMORY_MB=1024",
        "ALLOT_NODE=n1",
        "ALLOT_NODELIST=n1",
        "ALLOT_TASKS=2",
        "CUDA_VISIBLE_DEVICES=",
    }
    assert expected <= set(lines)
    assert "DAEMONS_SECRET=1" not in lines


def test_a_job_gets_nothing_of_a_login_session_that_is_gone(cluster):
    gone, there = cluster.work / "session", cluster.write("ticket", "")
    stale = {"XDG_RUNTIME_DIR": str(gone), "SSH_AUTH_SOCK": f"{gone}/agent", "KRB5CCNAME": f"FILE:{gone}/ticket"}
    stale["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={gone}/bus,guid=1"
    assert str(gone) not in cluster.output(cluster.submit("--", "env", env=stale))
    assert str(gone) not in cluster.allot("run", "--", "env", env=stale).stdout
    usable = {"XDG_RUNTIME_DIR": str(cluster.work), "KRB5CCNAME": f"FILE:{there}"}
    assert cluster.output(cluster.submit("--", "printenv", *usable, env=usable)).split() == list(usable.values())
    at_logout = {"XDG_RUNTIME_DIR": "/run/user/.."}
    assert "XDG_RUNTIME_DIR" not in cluster.output(cluster.submit("--", "env", env=at_logout))


@pytest.mark.parametrize("first_line", ["#!/bin/bash", "#!/usr/bin/env sh", "# no interpreter"])
def test_a_script_runs_from_a_copy_whatever_its_mode(cluster, first_line):
    script = cluster.write("job.sh", f'{first_line}\necho "$1"\n', mode=0o400)
    job = cluster.submit("--hold", script, "two words")
    script.unlink()
    cluster.allot("release", job)
    assert cluster.output(job) == "two words\n"


def test_a_command_without_an_interpreter_line_runs_as_in_a_shell(cluster):
    assert cluster.output(cluster.submit("--", cluster.write("plain", "echo $1\n"), "hello")) == "hello\n"


def test_a_missing_command_is_exit_code_127(cluster):
    record = cluster.wait_for(cluster.submit("--", "no-such-program"), "failed")
    assert record["exit_code"] == 127
    assert "no-such-program" in record["reason"]
    assert "command not found" in cluster.allot("logs", record["id"]).stdout


def test_a_missing_directory_is_named_with_its_node_and_never_drains_it(cluster):
    (gone := cluster.work / "gone").mkdir()
    job = cluster.submit("--hold", "--array", "1-8", "--", "true", cwd=gone)
    gone.rmdir()
    cluster.allot("release", job)
    for record in cluster.wait_for_count(job, "failed", 8):
        assert f"{gone} on n1" in record["reason"]
    assert cluster.nodes()["n1"]["state"] == "idle"


def test_output_directories_are_made_and_one_file_may_have_two_names(cluster):
    job = cluster.submit_shell("echo out; echo err >&2; echo more", "-o", "a/b/log", "-e", "a/b/../b/log")
    cluster.wait_for(job, "completed")
    assert (cluster.work / "a/b/log").read_text() == "out\nerr\nmore\n"


def test_a_launch_that_blocks_holds_up_nothing_and_can_be_cancelled(cluster):
    os.mkfifo(cluster.work / "fifo")
    blocked = cluster.submit("--output", "fifo", "--", "true")
    cluster.wait_for(blocked, "running")
    assert cluster.output(cluster.submit("--", "echo", "past")) == "past\n"
    cluster.allot("cancel", blocked)
    cluster.wait_for(blocked, "cancelled")
    cluster.wait_for_node("n1", "idle")


def test_a_launch_that_blocked_goes_on_when_it_can(cluster):
    os.mkfifo(cluster.work / "late")
    job = cluster.submit("--output", "late", "--", "echo", "through")
    wait_until(lambda: cluster.job(job)["state"] == "running")
    assert cluster.run("cat", "late").stdout == "through\n"
    cluster.wait_for(job, "completed")


def test_what_a_script_leaves_running_ends_with_it(cluster):
    cluster.wait_for(cluster.submit_shell("setsid sleep 1000 & echo $! >left.pid"), "completed")
    assert not is_alive(await_pid(cluster.work / "left.pid"))


def test_a_warning_comes_before_the_time_limit_and_then_sigterm(cluster):
    script = "trap 'echo warned' USR1; trap 'echo ended; exit' TERM; echo >armed; while :; do sleep 1000 & wait; done"
    job = cluster.submit_shell(script, "--time", "2h", "--signal", "USR1@1h", "--output", "warned.log")
    await_text(cluster.work / "armed")
    cluster.allot("edit", job, "--time", "30m")
    assert await_text(cluster.work / "warned.log") == "warned\n"
    cluster.allot("edit", job, "--time", "1s")
    assert "time limit" in cluster.wait_for(job, "failed")["reason"]
    assert (cluster.work / "warned.log").read_text() == "warned\nended\n"


def test_a_process_forked_after_the_cancel_does_not_sit_out_the_grace(start_cluster):
    cluster = start_cluster(f'kill_grace = "1h"\n{ONE_NODE}')
    saver = "trap 'echo term >>terms' TERM; echo >saving; until [ -e ended ]; do sleep 0.1; done"
    late = "trap 'touch ended; exit' TERM; sleep 1000 & echo >late; wait"
    cluster.write("saver.sh", saver)
    cluster.write("late.sh", late)
    on_term = "sh late.sh & until [ -s late ]; do sleep 0.1; done; exit"
    job = cluster.submit_shell(f"trap '{on_term}' TERM; sh saver.sh & wait")
    await_text(cluster.work / "saving")
    cluster.allot("cancel", job)
    wait_until(lambda: cluster.nodes()["n1"]["running"] == 0, "the job's last process to end")
    assert (cluster.work / "terms").read_text() == "term\n"


def test_a_signal_reaches_a_job_without_ending_it(cluster):
    job = cluster.submit_shell("trap 'exit 9' USR2; echo >listening; sleep 1000 & wait")
    await_text(cluster.work / "listening")
    cluster.allot("cancel", "--signal", "USR2", job)
    assert cluster.wait_for(job, "failed")["exit_code"] == 9


def test_only_a_job_that_reserved_no_memory_is_the_kernels_first_victim(cluster):
    usual = Path("/proc/self/oom_score_adj").read_text()
    script = "cat /proc/self/oom_score_adj /proc/$PPID/oom_score_adj"
    for options, score in [((), "1000\n"), (("--memory", "100M"), usual), ((), "1000\n")]:
        assert cluster.output(cluster.submit_shell(script, *options)) == score + usual


def test_each_job_has_scratch_of_its_own_that_goes_with_it(cluster):
    """A3."""
    precious = cluster.write("keep/precious", "")
    gate = cluster.gate()
    script = f"""ls -A $TMPDIR; ln -s {precious.parent} $TMPDIR/link; mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a
        echo $TMPDIR >scratch$ALLOT_ARRAY_INDEX; {gate.wait}"""
    job = cluster.submit_shell(script, "--array", "1-2")
    folders = {Path(await_text(cluster.work / f"scratch{index}").strip()) for index in (1, 2)}
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700, 0o700]
    gate.open()
    assert cluster.output(f"{job}_1") == cluster.output(f"{job}_2") == ""
    assert not any(folder.exists() for folder in folders)
    assert precious.exists()


def test_modules_load_in_a_job_and_carry_over_from_submission(cluster):
    """A4."""
    lmod = Path("/usr/share/lmod/lmod/init/bash")
    if not lmod.exists():
        pytest.skip("needs Debian's lmod")
    for name in ("early", "late"):
        cluster.write(f"modules/{name}/1.0.lua", f'setenv("{name.upper()}", "loaded")\n')
    cluster.write("modules.sh", '#!/bin/bash\nmodule load late\necho "$EARLY $LATE $LOADEDMODULES"\n')
    job = cluster.shell(f". {lmod}; module use modules; module load early; allot submit modules.sh").stdout.strip()
    assert cluster.output(job) == "loaded loaded early/1.0:late/1.0\n"


def test_one_users_script_and_scratch_are_closed_to_another(cluster, amy, bob):
    gate = cluster.gate()
    script = cluster.write("private.sh", f"id -G; echo $0 $TMPDIR >paths; {gate.wait}\n")
    job = cluster.submit(script, user=amy)
    for path in await_text(cluster.work / "paths").split():
        assert cluster.run("test", "-r", path, user=amy, check=False).returncode == 0
        assert cluster.run("test", "-r", path, user=bob, check=False).returncode == 1
    gate.open()
    assert set(map(int, cluster.output(job).split())) == set(amy.groups)


def test_scripts_run_where_scratch_is_noexec(start_cluster):
    require_root("to mount")
    own = start_cluster(up=False)
    (scratch := own.root / "scratch").mkdir()
    mount = f"mount -t tmpfs -o noexec none {scratch}"
    if not shutil.which("unshare") or own.run("unshare", "-m", "sh", "-c", mount, check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    site = own.site_file(f'scratch_directory = "{scratch}"\n{ONE_NODE}')
    own.run("unshare", "-m", "sh", "-c", f"{mount} && allot up --config {site}")
    assert own.output(own.submit(own.write("job.sh", "#!/bin/bash\necho $0\n"))).startswith(str(scratch))


def test_on_real_hardware_jobs_are_bound_to_different_cpus(start_cluster):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cpus")
    real = start_cluster(None)
    gate = real.gate()
    real.submit_shell(f"echo $$ >bound$ALLOT_ARRAY_INDEX; {gate.wait}", "--array", "1-2")
    first, second = (os.sched_getaffinity(await_pid(real.work / f"bound{index}")) for index in (1, 2))
    assert len(first) == len(second) == 1
    assert first != second

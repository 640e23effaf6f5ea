"""--send and --fetch, with a node that shares no disk with the host of submission."""

import fcntl
import os
import re
import subprocess
from pathlib import Path

from harness import PATIENCE, wait_until
from harness.disks import small_disk


def names_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def spooled(lab):
    return {path for path in (lab.directory / "spool").rglob("*") if path.is_file()}


def test_a_job_whose_directory_is_missing_says_to_use_send(lab):
    assert "use --send" in lab.wait_for(lab.submit_shell("true"), "failed")["reason"]


def test_files_go_out_and_results_and_output_come_back(lab, far):
    lab.write("run.sh", "#!/bin/sh\nmkdir -p out/deep; cat data/* - >out/deep/all; echo 1 >a.csv; echo 2 >b.tmp\n")
    lab.write("data/a b", "one\n", 0o644)
    lab.write("data/\udcff{x}\n", "two\n", 0o644)
    lab.write("input", "three\n", 0o644)
    before, in_spool = names_in(lab.work), spooled(lab)
    files = ("--send", "run.sh", "--send", "data/", "--fetch", "out", "--fetch", "*.csv", "--input", "input")
    job = lab.submit_shell("./run.sh; echo said; echo warned >&2", *files, "-e", "logs/%j.err")
    assert lab.wait_for(job, "completed")["reason"] in ("", None)
    assert names_in(lab.work) - before == {"out/deep/all", "a.csv", f"allot-{job}.out", f"logs/{job}.err"}
    assert (lab.work / "out/deep/all").read_text() == "one\ntwo\nthree\n"
    assert (lab.work / f"allot-{job}.out").read_text() == "said\n"
    assert (lab.work / f"logs/{job}.err").read_text() == "warned\n"
    assert far.cached(f"runs/{job}.*") == []
    wait_until(lambda: spooled(lab) <= in_spool, "the spool to be cleared")


def test_each_task_gets_the_content_at_submission_and_the_node_gets_it_once(lab, far):
    lab.write("data", "as submitted\n", 0o644)
    script = "cat data; echo spoilt >data"
    array = lab.submit_shell(script, "--send", "data", "--array", "1-4", "--hold", "-o", "all")
    later = lab.submit_shell(script, "--send", "data", "--hold")
    lab.write("data", "edited since\n", 0o644)
    lab.allot("release", array)
    lab.allot("wait", array)
    assert (lab.work / "all").read_text() == "as submitted\n" * 4

    # Only the node has it now.
    for path in spooled(lab):
        if path.read_bytes() == b"as submitted\n":
            path.write_text("")
    lab.allot("release", later)
    assert lab.output(later) == "as submitted\n"
    assert (lab.work / "data").read_text() == "edited since\n"


def test_a_file_that_the_job_did_not_change_does_not_undo_later_edits(lab):
    lab.write("read", "old\n", 0o644)
    lab.write("written", "old\n", 0o644)
    job = lab.submit_shell("echo new >written", "--send", ".", "--fetch", "*", "--hold")
    lab.write("read", "edited\n", 0o644)
    lab.allot("release", job)
    lab.wait_for(job, "completed")
    assert [(lab.work / name).read_text() for name in ("read", "written")] == ["edited\n", "new\n"]


def test_results_come_back_after_a_failure_a_cancel_and_the_time_limit(lab, far):
    failing = lab.submit_shell("echo 1 >failed; exit 3", "--fetch", "failed")
    assert lab.wait_for(failing, "failed")["exit_code"] == 3
    cancelled = lab.submit_shell("echo 1 >cancelled; exec sleep 1000", "--fetch", "cancelled")
    wait_until(lambda: far.cached(f"runs/{cancelled}.1/cancelled"), "the job to write")
    lab.allot("cancel", cancelled)
    lab.wait_for(cancelled, "cancelled")
    late = lab.submit_shell("echo 1 >late; exec sleep 1000", "--fetch", "late", "--time", "1h")
    wait_until(lambda: far.cached(f"runs/{late}.1/late"), "the job to write")
    lab.allot("edit", late, "--time", "1s")
    assert "time limit" in lab.wait_for(late, "failed")["reason"]
    assert {"failed", "cancelled", "late"} <= names_in(lab.work)


def test_a_failed_job_is_requeued_with_the_same_files(lab):
    before = spooled(lab)
    lab.write("data", "first\n", 0o644)
    job = lab.submit_shell("cat data; [ $ALLOT_ATTEMPT = 2 ]", "--send", "data")
    lab.wait_for(job, "failed")
    lab.write("data", "second\n", 0o644)
    lab.allot("requeue", job)
    assert lab.output(job) == "first\nfirst\n"

    wait_until(lambda: spooled(lab) <= before, "the spool to be cleared")
    lab.allot("requeue", job)
    assert "data has changed since" in lab.wait_for(job, "failed")["reason"]


def test_a_job_that_succeeded_is_requeued_while_its_files_are_unchanged(lab):
    before = spooled(lab)
    lab.write("data/one", "1\n", 0o644)
    job = lab.submit_shell("cat data/*", "--send", "data")
    lab.wait_for(job, "completed")
    wait_until(lambda: spooled(lab) <= before, "the spool to be cleared")
    lab.allot("requeue", job)
    assert lab.output(job) == "1\n1\n"


def test_a_large_file_is_put_aside_once(lab):
    before = spooled(lab)
    lab.shell("head -c 33M /dev/urandom >data; cp data twin")
    jobs = [lab.submit_shell("cksum data twin", "--send", "data", "--send", "twin", "--hold") for _ in range(2)]
    assert len({path.stat().st_ino for path in spooled(lab) - before if path.stat().st_size > 1 << 20}) == 1
    lab.allot("release", *jobs)
    assert [lab.output(job) for job in jobs] == [lab.shell("cksum data twin").stdout] * 2


def test_a_sent_link_to_a_folder_is_no_result(lab):
    lab.write("store/deep/data", "linked\n", 0o644)
    (lab.work / "link").symlink_to("store")
    for sent in (".", "link/deep/data"):
        lab.wait_for(lab.submit_shell("cp link/deep/data copy", "--send", sent, "--fetch", "*"), "completed")
    assert (lab.work / "copy").read_text() == "linked\n"


def test_output_is_added_to_a_result_of_its_name(lab):
    lab.write("log", "from before\n", 0o644)
    job = lab.submit_shell("echo written >log; echo said", "--fetch", "log", "-o", "log")
    assert lab.output(job) == "written\nsaid\n"


def test_output_arrives_once_though_the_node_never_heard_that_it_had(lab):
    log = lab.write("log", "", 0o644)
    with log.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        job = lab.submit_shell("echo once | tee result", "--fetch", "result", "--append", "-o", "log")
        waiter = rf"-> FLOCK .*:{log.stat().st_ino} "
        wait_until(lambda: re.search(waiter, Path("/proc/locks").read_text()), "the output to be on its way")
        lab.allot("cancel", job)
        assert "allot fetch" in lab.wait_for(job, "cancelled")["reason"]
    wait_until(log.read_text, "the output to be added")
    lab.allot("fetch", job)
    assert log.read_text() == "once\n"


def test_files_are_read_and_written_as_the_owner(lab, amy):
    lab.write("secret", "root's\n", 0o600)
    assert "Permission denied" in lab.refused("submit", "--send", "secret", "--", "true", user=amy)
    lab.write("data", "amy's\n", 0o644)
    submit = "umask 077; allot submit --send data --fetch copy -o out -- sh -c 'stat -c %U data; cp data copy'"
    lab.wait_for(lab.shell(submit, user=amy).stdout.strip(), "completed")
    assert (lab.work / "out").read_text() == "amy\n"
    for name in ("out", "copy"):
        status = (lab.work / name).stat()
        assert (status.st_uid, status.st_mode & 0o7777) == (amy.uid, 0o600)

    job = lab.submit_shell("ln -s /etc/shadow stolen", "--fetch", "stolen", user=amy)
    assert "Permission denied" in lab.wait_for(job, "failed")["reason"]
    assert not os.path.lexists(lab.work / "stolen")


def test_no_result_lands_outside_the_directory_of_submission(lab):
    outside = lab.root / "outside"
    outside.mkdir()
    (outside / "victim").write_text("untouched\n")
    (lab.work / "folder").symlink_to(outside)
    (lab.work / "file").symlink_to(outside / "victim")
    script = "mkdir folder; echo 1 >folder/victim; echo 2 >file; ln -s / root; mkfifo pipe"
    job = lab.submit_shell(script, "--fetch", "*")
    assert "folder is a link" in lab.wait_for(job, "failed")["reason"]
    assert names_in(outside) == {"victim"}
    assert (outside / "victim").read_text() == "untouched\n"
    assert (lab.work / "file").read_text() == "2\n"
    assert not os.path.lexists(lab.work / "root")
    assert "root is not fetched" in lab.allot("logs", job).stdout
    for pattern in ("../x", "/etc/passwd", "a/../../x", ""):
        assert "inside the job's directory" in lab.refused("submit", "--fetch", pattern, "--", "true")


def test_results_that_do_not_fit_are_kept_until_they_are_fetched(lab, far):
    with small_disk(lab.work / "small", 1) as small:
        (small / "big").write_text("from before\n")
        job = lab.submit_shell("head -c 2000000 /dev/zero >big; echo done", "--fetch", "big", cwd=small)
        reason = lab.wait_for(job, "failed")["reason"]
        assert "No space left" in reason
        assert f"allot fetch {job}" in reason
        assert names_in(small) == {"big", f"allot-{job}.out"}
        assert (small / "big").read_text() == "from before\n"
        assert "still kept" in lab.refused("fetch", job)

        subprocess.run(["mount", "-o", "remount,size=4m", small], check=True)
        lab.allot("fetch", job)
        assert (small / "big").stat().st_size == 2000000
        assert (small / f"allot-{job}.out").read_text() == "done\n"
    assert far.cached(f"runs/{job}.*") == []
    assert "keeps nothing" in lab.refused("fetch", job)


def test_sizes_past_the_limit_are_refused_at_once_and_lose_nothing(lab):
    with (lab.work / "huge").open("w") as file:
        file.truncate(257 << 30)
    before = spooled(lab)
    assert "limit of 256G" in lab.refused("submit", "--send", "huge", "--", "true")
    assert "No such file" in lab.refused("submit", "--send", "absent", "--", "true")
    assert spooled(lab) <= before

    job = lab.submit_shell("truncate -s 257G made; echo 1 >small", "--fetch", "made", "--fetch", "small")
    assert "limit of 256G" in lab.wait_for(job, "failed")["reason"]
    lab.allot("fetch", job, "small", "--into", "here")
    assert (lab.work / "here/small").read_text() == "1\n"


def test_output_that_cannot_go_to_its_own_place_is_fetched_into_another(lab):
    lab.write("file", "", 0o644)
    job = lab.submit_shell("echo said | tee result", "--fetch", "result", "-o", lab.work / "file/log")
    assert "allot fetch" in lab.wait_for(job, "failed")["reason"]
    lab.allot("fetch", job, "--into", "here")
    assert (lab.work / "here/log").read_text() == "said\n"


def test_output_for_a_fifo_reaches_its_reader_and_without_one_is_kept(lab):
    fifo = lab.work / "fifo"
    os.mkfifo(fifo)
    size = 1 << 20  # more than a pipe holds
    job = lab.submit_shell(f"head -c {size} /dev/zero | tee result", "--fetch", "result", "-o", fifo)
    reason = lab.wait_for(job, "failed")["reason"]
    assert "nothing reads from it" in reason
    assert f"allot fetch {job}" in reason

    with open(os.open(fifo, os.O_RDWR), "rb") as reader:
        fetch = lab.spawn("allot", "fetch", job)
        assert reader.read(size) == bytes(size)
        assert fetch.wait(PATIENCE) == 0


def test_a_misspelt_pattern_loses_nothing(lab):
    job = lab.submit_shell("echo 1 >result", "--fetch", "reslut")
    assert "nothing matches --fetch 'reslut'" in lab.wait_for(job, "completed")["reason"]
    lab.allot("fetch", job, "result")
    assert (lab.work / "result").read_text() == "1\n"


def test_a_run_in_the_foreground_sends_and_fetches(lab):
    lab.write("data", "text\n", 0o644)
    assert lab.allot("run", "--send", "data", "--fetch", "copy", "--", "sh", "-c", "tee copy <data").stdout == "text\n"
    assert (lab.work / "copy").read_text() == "text\n"


def test_anywhere_gives_a_directory_only_where_there_is_none(lab, far):
    assert "/allot-cache-" in lab.output(lab.submit_shell("pwd", "--anywhere"))
    assert lab.output(lab.submit_shell("pwd", "--anywhere", cwd=far.own.work)) == f"{far.own.work}\n"


def test_logs_follow_the_output_while_it_is_on_the_node(lab, far):
    gate = far.own.gate()
    job = lab.submit_shell(f"echo early; touch result; {gate.wait}; echo late", "--fetch", "result")
    follower = lab.spawn("allot", "logs", "-f", job)
    assert follower.stdout.readline() == "early\n"
    assert names_in(lab.work) == set()
    gate.open()
    assert follower.communicate() == ("late\n", "")
    brief = lab.submit_shell("echo brief | tee result", "--fetch", "result")
    assert lab.allot("logs", "-f", brief).stdout == "brief\n"

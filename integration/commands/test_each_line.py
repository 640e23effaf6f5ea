"""`allot submit --each-line`, and commands on as many jobs as that makes."""

import pytest

MANY = 1100  # several pieces, and a part of one


def test_each_line_is_a_job_however_the_file_was_saved(shared):
    commands = shared.write("commands", "\ufeffecho a | tr a b\r\n\r\n \t\r\n# not this\r\necho $ALLOT_CPUS")
    assert [shared.output(job) for job in shared.submit("--cpus", 2, "--each-line", commands).split()] == ["b\n", "2\n"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("true\n".encode("utf-16"), "UTF-16"),
        (b"true\ntr\0ue\n", "line 2 of bad holds a NUL"),
        (b"true\rtrue\r", "line 1 of bad holds a carriage return"),
        (b"\n# nothing\n", "no commands"),
        (b"true\n" * 100_001, "limit of 100000"),
    ],
    ids=["utf-16", "nul", "cr", "empty", "long"],
)
def test_a_file_that_is_no_list_of_commands_is_refused(shared, content, cause):
    (shared.work / "bad").write_bytes(content)
    assert cause in shared.refused("submit", "--each-line", "bad")


def test_many_lines_each_run_once_in_the_submitters_environment(shared):
    lines = "".join(f"echo ${{WORD}}{n} >>ran\n" for n in range(MANY))
    jobs = shared.submit("--wait", "--output", "/dev/null", "--each-line", "-", input=lines, env={"WORD": "w"}).split()
    assert [int(job) - int(jobs[0]) for job in jobs] == list(range(MANY))
    assert sorted((shared.work / "ran").read_text().split()) == sorted(f"w{n}" for n in range(MANY))


def test_many_jobs_are_checked_listed_and_cancelled_together(start_cluster):
    cluster = start_cluster()
    commands = cluster.write("commands", "true\n" * MANY)
    cluster.allot("submit", "--check", "--each-line", commands)
    assert cluster.jobs() == []
    jobs = cluster.submit("--hold", "--each-line", commands).split()
    cluster.allot("cancel", *jobs)
    assert [(job["id"], job["state"]) for job in cluster.jobs(*reversed(jobs))] == [(job, "cancelled") for job in jobs]


def test_an_array_named_with_all_its_tasks_numbers_is_listed_once(shared):
    first = int(shared.submit("--hold", "--array", f"1-{MANY}", "--", "true"))
    assert len(shared.jobs(*range(first, first + MANY))) == MANY
    shared.allot("cancel", first)

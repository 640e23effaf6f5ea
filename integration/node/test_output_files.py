"""No output file costs a task its lines, or a job its input."""

import os

import pytest

from node.support import await_text

INDEX = "echo $ALLOT_ARRAY_INDEX"


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    return start_shared_cluster()


def lines(cluster, name):
    return sorted((cluster.work / name).read_text().split())


def numbers(last):
    return sorted(str(number) for number in range(1, last + 1))


def test_an_array_replaces_its_shared_file_once(cluster):
    for _ in range(2):
        cluster.submit_shell(INDEX, "--wait", "--array", "1-40", "--output", "array")
        assert lines(cluster, "array") == numbers(40)
    cluster.submit_shell(INDEX, "--wait", "--array", "41-42", "--output", "array", "--append")
    assert lines(cluster, "array") == numbers(42)


def test_a_shared_file_is_left_alone_until_a_task_starts(cluster):
    cluster.write("waiting", "old\n")
    job = cluster.submit_shell(INDEX, "--hold", "--array", "1-2", "--output", "waiting")
    assert lines(cluster, "waiting") == ["old"]
    cluster.allot("release", job)
    cluster.allot("wait", job)
    assert lines(cluster, "waiting") == numbers(2)


def test_a_file_for_each_task_is_replaced_beside_one_that_is_shared(cluster):
    for _ in range(2):
        cluster.submit_shell(f"{INDEX}; {INDEX} >&2", "--wait", "--array", "1-9", "-o", "own.%a", "-e", "%x.err")
    assert lines(cluster, "own.3") == ["3"]
    assert lines(cluster, "sh.err") == numbers(9)


def test_the_jobs_of_each_line_keep_their_lines(cluster):
    cluster.write("each", "old\n")
    cluster.submit("--wait", "--output", "each", "--each-line", "-", input="".join(f"echo {n}\n" for n in numbers(20)))
    assert lines(cluster, "each") == numbers(20)


@pytest.mark.parametrize(
    ("dialect", "command"),
    [
        ("slurm", "sbatch -a 1-12 -o all ./job"),
        ("lsf", "bsub -J 'a[1-12]' -oo all ./job"),
        ("gridengine", "qsub -cwd -t 1-12 -j y -o all ./job"),
        ("htcondor", "condor_submit executable=job output=all -queue 12"),
    ],
)
def test_tasks_share_a_file_in_every_dialect(start_cluster, dialect, command):
    own = start_cluster()
    own.use_dialect(dialect)
    own.write("job", "#!/bin/sh\necho $ALLOT_TASK_NUMBER\n")
    own.shell(command)
    own.wait_for_count(1, "completed", 12)
    assert lines(own, "all") == numbers(12)


def test_the_steps_of_an_array_keep_their_lines(cluster):
    cluster.submit_shell(f"allot run --output steps -- {INDEX}", "--wait", "--array", "1-12%1")
    assert lines(cluster, "steps") == numbers(12)


def test_the_step_of_a_restored_job_keeps_what_a_lost_run_wrote(start_cluster):
    own = start_cluster()
    job = own.submit_shell("allot run --output result -- echo $(wc -l <result)", "--hold")
    own.write("result", "")
    own.allot("backup", "copy")
    own.allot("release", job)
    own.wait_for(job, "completed")
    own.allot("down")
    own.allot("restore", "copy")
    own.up()
    own.allot("release", job)
    own.wait_for(job, "completed")
    assert lines(own, "result") == ["0", "1"]


def test_a_step_empties_no_file_that_its_job_or_another_step_is_writing(cluster):
    gate = cluster.gate()
    script = f"""echo script; allot run -o job -- echo step
        allot run -o both -- sh -c 'echo first; {gate.wait}' &
        until [ -s both ]; do sleep 0.05; done; allot run -o both -- echo second; echo >started; wait"""
    job = cluster.submit_shell(script, "--output", "job")
    await_text(cluster.work / "started")
    gate.open()
    cluster.wait_for(job, "completed")
    assert lines(cluster, "job") == ["script", "step"]
    assert lines(cluster, "both") == ["first", "second"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("option", ["--output", "--error"])
def test_an_output_never_touches_its_input(cluster, link, option):
    data = cluster.write(f"data{option}-{link.__name__}", "precious\n")
    link(data, f"{data}.link")
    job = cluster.submit("--input", data, option, f"{data}.link", "--", "sort")
    assert "is also the input" in cluster.wait_for(job, "failed")["reason"]
    assert data.read_text() == "precious\n"


@pytest.mark.parametrize(
    "command",
    [
        "allot run --input kept --output kept -- sort",
        "allot run --tasks 2 --input kept --output kept -- sort",
        "allot run --output kept -- sort <kept",
        "allot submit --wait --output kept kept",
        "chmod +x kept; allot submit --wait --output kept -- ./kept",
        "chmod +x kept; allot run --output kept -- ./kept",
        'eval "$(allot env slurm)"; sbatch --wait -i kept -o kept --wrap sort',
    ],
)
def test_nor_does_that_of_a_step_or_a_script_or_a_note(cluster, command):
    kept = cluster.write("kept", "echo precious\n")
    assert cluster.shell(command, check=False).returncode != 0
    assert kept.read_text() == "echo precious\n"


def test_the_note_of_a_failure_does_not_make_the_missing_directory(cluster):
    for _ in range(2):
        job = cluster.shell('eval "$(allot env slurm)"; sbatch --parsable -D missing/deep --wrap pwd').stdout.strip()
        assert "enter the directory" in cluster.wait_for(job, "failed")["reason"]
    assert not (cluster.work / "missing").exists()

"""One user's requests, each within the limits, neither keep the master's memory nor fail others' listings."""

import re
from pathlib import Path

from harness import SMALL_SITE


def peak_megabytes(pid):
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024


def test_a_dry_run_and_a_forecast_are_worked_out_outside_the_master(start_cluster):
    cluster = start_cluster(SMALL_SITE)
    wide = cluster.site_file('[[nodes]]\nnames = "x[1-30000]"\nhardware = { cpus = 4 }\n')
    cluster.submit("--hold", "--", "true")
    before = peak_megabytes(cluster.master_pid())

    assert "nodes.x[1-30000]: added" in cluster.allot("config", "apply", "--dry-run", wide).stdout
    assert "would_get" in cluster.allot("shares", "--json", "--what-if", wide).stdout
    assert peak_megabytes(cluster.master_pid()) < before + 30


def test_a_long_queue_is_listed_as_its_jobs_are_when_each_is_named(start_cluster):
    cluster = start_cluster('default_memory_per_cpu = "100M"\n' + SMALL_SITE)
    held = cluster.submit("--hold", "--name", "née \x1b", "--cpus", 2, "--", "true")
    for options in (
        ["--after", held, "--memory", "1G"],
        ["--hold", "--array", "1-3"],
        ["--begin", "+1d", "--time", "2h", "--tier", "spare"],
        ["--hold", "--array", "7"],
    ):
        cluster.submit(*options, "--", "true")
    cluster.allot("submit", "--after", held, "--each-line", "/dev/stdin", input="true\n" * 1500)
    ids = sorted({job["id"].partition("_")[0] for job in cluster.jobs()})

    listing = cluster.allot("status").stdout

    assert listing.count("\n") == 1 + 1505
    assert listing == cluster.allot("status", *ids).stdout


def test_a_scattered_array_is_listed_whole(start_cluster):
    cluster = start_cluster(SMALL_SITE)
    array = cluster.submit("--begin", "+1d", "--array", "1-30000", "--", "true")
    other = cluster.submit("--hold", "--", "true")
    cluster.allot("hold", f"{array}_[1-30000:2]")
    cluster.allot("cancel", f"{array}_[2-30000:4]")

    lines = cluster.allot("status").stdout.splitlines()[1:]
    assert [line.split()[0].split("_")[0] for line in lines] == [array, other]
    assert "cancelled" in cluster.allot("why", f"{array}_29998").stdout

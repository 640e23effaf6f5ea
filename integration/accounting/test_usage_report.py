"""`allot usage` against the job records, and its trace against `allot simulate`."""

import csv
import io
import json
import os
import signal
import struct
from datetime import UTC, datetime

import pytest

from harness import SMALL_SITE, wait_until

SITE = """
node_timeout = "5s"
requeue_on_silence = true
[[nodes]]
names = "n[1-2]"
hardware = { cpus = 4, memory = "8G", gpus = 1 }
[[queues]]
name = "short"
[[queues]]
name = "long"
"""


def total(cluster, figure, *options):
    return sum(row[figure] for row in cluster.listing("usage", *options))


def hours_held(runs, resource, since=0, until=float("inf")):
    return (
        sum(run[resource] * max(0, min(run["end_time"], until) - max(run["start_time"], since)) for run in runs) / 3600
    )


def close_to(hours):
    return pytest.approx(hours, abs=1e-4 / 3600)


def test_it_agrees_with_the_job_records_across_a_requeue_an_adoption_and_restarts(start_cluster):
    cluster = start_cluster(SITE)
    cluster.use_dialect("slurm")
    gate = cluster.gate()
    adopted = cluster.start(gate, "--include", "n1", "--cpus", "2", "--gpus", "0.5", "--memory", "1G")
    again = cluster.submit("--wait", "--nodes", "2", "--queue", "long", "--account", "physics", "--", "sleep", "0.2")
    first_attempt = cluster.job(again)
    cluster.run("scontrol", "requeue", again)
    cluster.allot("wait", again)
    cluster.kill(cluster.master_pid())
    cluster.up()

    os.kill(cluster.worker_pid("n1"), signal.SIGSTOP)
    cluster.wait_for(adopted["id"], "pending")
    os.kill(cluster.worker_pid("n1"), signal.SIGCONT)
    assert cluster.wait_for(adopted["id"], "running")["start_time"] == adopted["start_time"]
    so_far = total(cluster, "gpu_hours")
    assert 0.5 * 5 / 3600 < so_far < total(cluster, "gpu_hours")
    busy = "timeout 0.3 sh -c 'while :; do :; done'"
    cluster.allot("wait", cluster.submit_shell(busy, "--array", "1-4", "--memory", "512M"), check=False)
    gate.open()
    cluster.allot("wait", adopted["id"])
    cluster.kill(cluster.master_pid())
    cluster.up()

    runs = [first_attempt, *cluster.jobs()]
    for by in ("user", "account", "queue", "node", "queue,node"):
        assert total(cluster, "cpu_hours", "--by", by) == close_to(hours_held(runs, "cpus"))
    (row,) = cluster.listing("usage")
    assert row["runs"] == len(runs) == 7
    assert row["gpu_hours"] == close_to(hours_held(runs, "gpus"))
    assert row["memory_gb_hours"] == close_to(hours_held(runs, "memory_mb") / 1024)
    assert row["used_cpu_hours"] == close_to(sum(run["cpu_time_s"] for run in runs) / 3600)
    assert 0 < row["cpu_efficiency"] == pytest.approx(row["used_cpu_hours"] / row["cpu_hours"])
    for option in (["--queue", "long"], ["--account", "physics"]):
        assert total(cluster, "cpu_hours", *option) == close_to(hours_held([first_attempt, cluster.job(again)], "cpus"))
    assert cluster.listing("usage", "--user", "nobody") == []

    middles = sorted((run["start_time"] + run["end_time"]) / 2 for run in runs)
    for since, until in zip(middles, middles[2:], strict=False):
        period = ["--since", f"@{since:.6f}", "--until", f"@{until:.6f}"]
        assert total(cluster, "cpu_hours", *period) == close_to(hours_held(runs, "cpus", since, until))


def test_the_table_and_the_csv_say_what_the_json_does(cluster):
    cluster.allot("submit", "--wait", "--nodes", "2", "--", "true")
    rows = cluster.listing("usage", "--by", "Nodes", "--since", "1h")
    sheet = list(csv.DictReader(io.StringIO(cluster.allot("usage", "--by", "node", "--csv").stdout)))
    assert [list(line) for line in sheet] == [list(row) for row in rows]
    assert [float(line["cpu_hours"]) for line in sheet] == pytest.approx([row["cpu_hours"] for row in rows])
    table = cluster.allot("usage", "--by", "node").stdout.splitlines()
    assert [line.split()[0] for line in table] == ["NODE", "n1", "n2", "total"]
    assert cluster.listing("usage", "--until", "yesterday") == []


def zone_in_which_a_month_ends(cluster, moment):
    """A time zone file, whose offset may be weeks, and the two months that meet there at that whole second."""
    day = datetime.fromtimestamp(moment, UTC)
    first = datetime(day.year, day.month, 1, tzinfo=UTC)
    counts = struct.pack(">6l", 0, 0, 0, 0, 1, 4)
    path = cluster.work / "zone"
    path.write_bytes(
        b"TZif" + bytes(16) + counts + struct.pack(">lBB", int(first.timestamp()) - moment, 0, 0) + b"LAB\0"
    )
    return {"TZ": f":{path}"}, [f"{datetime.fromtimestamp(first.timestamp() - 1, UTC):%Y-%m}", f"{first:%Y-%m}"]


def test_a_run_is_split_where_a_month_ends(cluster):
    cluster.allot("submit", "--wait", "--account", "before", "--", "true")
    run = cluster.job(cluster.submit("--wait", "--cpus", "2", "--account", "=across", "--", "sleep", "1.05"))
    edge = int(run["end_time"])
    zone, months = zone_in_which_a_month_ends(cluster, edge)

    rows = cluster.listing("usage", "--by", "month,account", env=zone)
    assert [(row["month"], row["account"], row["runs"], row["time_zone"]) for row in rows] == [
        (months[0], "=across", 1, "LAB"),
        (months[0], "before", 1, "LAB"),
        (months[1], "=across", 1, "LAB"),
    ]
    assert rows[0]["cpu_hours"] == close_to(hours_held([run], "cpus", until=edge))
    assert rows[2]["cpu_hours"] == close_to(hours_held([run], "cpus", since=edge))
    assert sum(row["cpu_hours"] for row in rows) == close_to(total(cluster, "cpu_hours"))
    for period, expected in (("--since", rows[2]), ("--until", rows[0])):
        only = cluster.listing("usage", "--by", "node,Months", "--account", "=across", period, months[1], env=zone)
        assert [(row["month"], row["cpu_hours"]) for row in only] == [
            (expected["month"], close_to(expected["cpu_hours"]))
        ]

    sheet = list(csv.DictReader(io.StringIO(cluster.allot("usage", "--by", "month,account", "--csv", env=zone).stdout)))
    assert [list(line) for line in sheet] == [list(row) for row in rows]
    assert [sheet[2][key] for key in ("month", "account", "time_zone")] == [months[1], "'=across", "LAB"]
    table = cluster.allot("usage", "--by", "month", env=zone).stdout.splitlines()
    assert [line.split()[0] for line in table[:-1]] == ["MONTH", *months, "total"]
    assert "time zone LAB" in table[-1]
    assert cluster.listing("usage", "--by", "month", env={"TZ": "Asia/Kolkata"})[0]["time_zone"] == "Asia/Kolkata"
    assert cluster.listing("usage", "--by", "month", "--until", "2000", env={"TZ": "EST5"}) == []


def test_months_are_not_told_in_a_time_zone_that_does_not_exist(cluster):
    for zone in ("Europe/Berln", "Europe", "CEST", ":/no/such/file", "Etc/GMT+55", "zone.tab", "<"):
        assert "no time zone" in cluster.refused("usage", "--by", "month", env={"TZ": zone}), zone
    for zone in ("", "UTC", ":Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3", "<+03>-3"):
        cluster.allot("usage", "--by", "month", env={"TZ": zone})


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--by colour", "user, account, queue and node"),
        ("--since soon", "'soon' is not a time"),
        ("--since 1h --until 2h", "before it begins"),
        ("--csv --json", "only one of"),
        ("--swf --by user", "neither --by"),
    ],
)
def test_bad_usage_is_refused(start_cluster, options, complaint):
    result = start_cluster(up=False).allot("usage", *options.split(), check=False)
    assert result.returncode == 2
    assert complaint in result.stderr


def replay(cluster, site):
    trace = cluster.write("past.swf", cluster.allot("usage", "--swf").stdout)
    files = ["--config", cluster.write("other.toml", site), "--swf", trace, "--schedule", "schedule.csv"]
    figures = json.loads(cluster.allot("simulate", *files, "--json").stdout)
    return figures, list(csv.DictReader(io.StringIO((cluster.work / "schedule.csv").read_text())))


def test_the_history_replays_on_more_nodes_or_under_other_shares(start_cluster):
    cluster = start_cluster(SITE)
    cluster.allot("submit", "--wait", "--array", "1-6", "--gpus", "1", "--queue", "long", "--", "true")
    cluster.allot("cancel", cluster.submit("--hold", "--", "true"))
    user = cluster.job("1_1")["user"]
    lines = [line.split() for line in cluster.allot("usage", "--swf").stdout.splitlines() if line[0] != ";"]
    assert [len(fields) for fields in lines] == [18] * 6

    def started_at_once(site):
        figures, schedule = replay(cluster, site)
        assert [row["id"] for row in schedule] == list("123456")
        assert [entry["name"] for entry in figures["users"]] == [user]
        return sum(row["start"] == row["submit"] for row in schedule)

    assert started_at_once(SITE) == 2
    assert started_at_once(SITE.replace("n[1-2]", "n[1-5]")) == 5
    assert started_at_once(SITE + "max_running_per_user = 1\n") == 1
    assert replay(cluster, SITE + f"[fairshare.shares]\n{user} = 0\nother = 1\n")[0]["never_started"] == 6


def test_a_replay_shows_the_names_in_a_trace_as_text_and_in_line(cluster):
    site = cluster.write("other.toml", SITE + '[fairshare.shares]\nphysics = 1\n"physics/amy" = 1\n')
    lines = [
        "; allot-user: 1 name=a.rather.long.name",
        "; allot-user: 2 name=%1B[2J",
        "; allot-request: 1 part",
        "; allot-request: 2 account=physics part",
        *(f"{n} 0 0 10 1 -1 -1 1 60 -1 1 {n} -1 {n} -1 -1 -1 -1" for n in (1, 2)),
    ]
    text = cluster.allot("simulate", "--config", site, "--swf", cluster.write("past.swf", "\n".join(lines))).stdout
    assert "\\x1b[2J is not in project physics" in text
    heading, row = text.splitlines()[-2:]
    assert row.startswith("a.rather.long.name")
    assert len(row) == len(heading)


def test_retention_takes_the_job_and_leaves_its_usage(cluster):
    job = cluster.submit("--wait", "--", "true")
    before = cluster.listing("usage")
    cluster.apply('keep_finished = "1s"\n' + SMALL_SITE)
    wait_until(lambda: cluster.jobs() == [], "the job to be pruned")

    for command in ("status", "why", "wait", "logs", "cancel", "events"):
        assert "keep_finished" in cluster.refused(command, job)
    assert "keep_finished" in cluster.refused("events", "--after", "1")
    cluster.kill(cluster.master_pid())
    cluster.up()
    assert cluster.listing("usage") == before
    assert int(cluster.submit("--", "true")) == int(job) + 1

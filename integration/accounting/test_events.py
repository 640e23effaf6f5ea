"""`allot events`: no gap and no repeat, whatever happens to the master or to the reader."""

import json
import os
import signal

from harness import wait_until


def follow(host, *options):
    """Returns the follower, and a function that gives all it has printed once a job has finished."""
    path = host.work / "events.jsonl"
    follower = host.spawn("sh", "-c", f'exec allot events --follow --json "$@" > {path}', "sh", *options)

    def printed():
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def until_completed(job):
        wait_until(
            lambda: (job, "completed") in [(each["id"], each["kind"]) for each in printed()], f"the end of {job}"
        )
        return printed()

    return follower, until_completed


def test_a_jobs_life_is_all_there(cluster):
    cluster.allot("submit", "--wait", "--", "true")
    job = cluster.submit_shell("exit 3", "--hold", "--name", "fit", "--include", "n2")
    cluster.allot("release", job)
    record = cluster.wait_for(job, "failed")

    events = cluster.listing("events", job)
    assert [(event["kind"], event["state"]) for event in events] == [
        ("submitted", "pending"),
        ("held", "held"),
        ("released", "pending"),
        ("started", "running"),
        ("failed", "failed"),
    ]
    same = ("id", "name", "user", "nodes", "attempt", "exit_code")
    assert [events[-1][key] for key in (*same, "time")] == [record[key] for key in (*same, "end_time")]
    assert cluster.listing("events", job, "--after", events[2]["position"]) == events[3:]
    assert cluster.listing("events", "--user", "nobody") == []
    last_line = cluster.allot("events", job).stdout.splitlines()[-1]
    assert last_line.endswith(f"job {job} (fit) of {record['user']} on n2: exited with code 3")


def test_a_follower_behind_a_relay_misses_nothing_when_master_and_relay_restart(cluster, start_cluster):
    host = start_cluster(up=False)
    host.allot("join", cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip(), "--name", "far", "--login")
    _, until_completed = follow(host)
    for victim, pid, restart in (
        (cluster, cluster.master_pid(), ["up"]),
        (host, host.worker_pid("far"), ["join", "--name", "far", "--login"]),
    ):
        until_completed(cluster.submit("--", "true"))
        cluster.submit("--array", "1-20", "--", "true")
        victim.kill(pid)
        victim.allot(*restart)
    events = until_completed(cluster.submit("--", "true"))

    assert events == cluster.listing("events")[: len(events)]
    assert [event["position"] for event in events] == list(range(1, len(events) + 1))
    assert [event["kind"] for event in events].count("master_started") == 2


def test_a_stalled_follower_holds_nothing_up_and_then_catches_up(cluster):
    follower, until_completed = follow(cluster, "--since", "1h")
    until_completed(cluster.submit("--", "true"))
    os.kill(follower.pid, signal.SIGSTOP)
    many = cluster.write("lines", "".join(f"echo {n}\n" for n in range(1500)))
    cluster.allot("submit", "--hold", "--each-line", many)
    last = cluster.submit("--wait", "--", "true")
    os.kill(follower.pid, signal.SIGCONT)

    assert until_completed(last) == cluster.listing("events")

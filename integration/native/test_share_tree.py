"""The share tree of the Michigan Tech test cluster."""

from collections import Counter

import pytest

from harness import site_text, wait_until

SITE = site_text("sharetree")
WITHOUT_BOB = SITE.replace("4000", "4500").replace("bob = 1000", "bob = 0")


@pytest.fixture
def cluster(start_cluster):
    return start_cluster(SITE)


def shares_of(cluster, *options):
    return {share["name"]: share for share in cluster.listing("shares", *options) if share["kind"] == "user"}


def parts_while_all_wait(cluster, users):
    """Keeps the users waiting with short jobs, and returns the part of the cpu time that each one got."""
    cluster.allot("drain", "compute[1-5]")
    for user in users:
        cluster.submit("--cpus", 2, "--array", "1-5000", "--output", "/dev/null", "--", "sleep", 0.5, user=user)
    cluster.allot("resume", "compute[1-5]")
    wait_until(lambda: len(cluster.listing("status", "--all", "--state", "completed")) >= 400, "400 jobs to complete")
    used = Counter()
    for job in cluster.listing("status", "--all", "--state", "completed"):
        used[job["user"]] += job["end_time"] - job["start_time"]
    return {user: seconds / used.total() for user, seconds in used.items()}


def test_waiting_users_get_their_shares(cluster, amy, bob, john, karen):
    targets = {"amy": 0.4, "bob": 0.1, "john": 0.1, "karen": 0.4}
    assert parts_while_all_wait(cluster, [amy, bob, john, karen]) == pytest.approx(targets, abs=0.03)
    shares = shares_of(cluster)
    assert {name: shares[name]["target"] for name in targets} == pytest.approx(targets)
    assert {name: shares[name]["usage"] for name in targets} == pytest.approx(targets, abs=0.03)


def test_what_an_idle_user_leaves_goes_to_the_others_in_proportion(cluster, amy, bob, john):
    expected = {"amy": 4 / 6, "bob": 1 / 6, "john": 1 / 6}
    assert parts_while_all_wait(cluster, [amy, bob, john]) == pytest.approx(expected, abs=0.03)


def test_usage_and_jobs_survive_a_new_tree_and_a_restart(cluster, amy, bob):
    cluster.allot("submit", "--wait", "--cpus", 8, "--", "sleep", 1, user=amy)
    running = cluster.start(cluster.gate(), user=bob)["id"]
    used = shares_of(cluster)["amy"]["usage_cpu_s"]
    assert used >= 8 * 0.99

    assert "fairshare.shares.bob: 1000 -> 0" in cluster.apply(WITHOUT_BOB).stdout
    cluster.kill(cluster.master_pid())
    cluster.up()
    shares = shares_of(cluster)
    assert [shares[name]["target"] for name in ("amy", "bob", "john", "karen")] == pytest.approx([0.45, 0, 0.1, 0.45])
    assert shares["amy"]["usage_cpu_s"] == pytest.approx(used, rel=0.01)
    assert cluster.job(running)["state"] == "running"


def test_usage_decays(start_cluster, amy):
    cluster = start_cluster(SITE.replace('"28d"', '"1s"'))
    cluster.allot("submit", "--wait", "--cpus", 8, "--", "sleep", 1, user=amy)
    used = shares_of(cluster)["amy"]["usage_cpu_s"]
    wait_until(lambda: shares_of(cluster)["amy"]["usage_cpu_s"] < used / 4, "two half-lives")


@pytest.mark.parametrize("remedy", [SITE, WITHOUT_BOB.replace('"wait"', '"idle"')], ids=["shares again", "idle nodes"])
def test_with_no_shares_a_job_waits_even_on_an_idle_cluster(start_cluster, amy, bob, remedy):
    cluster = start_cluster(WITHOUT_BOB)
    job = cluster.submit("--", "true", user=bob)
    cluster.allot("submit", "--wait", "--", "true", user=amy)
    assert "shares" in cluster.why_waiting(job)
    cluster.apply(remedy)
    cluster.wait_for(job, "completed")


def test_a_forecast_says_who_would_get_what_and_changes_nothing(cluster, amy, bob, john, karen):
    gate = cluster.gate()
    for user in (john, amy, bob, karen):
        cluster.submit_shell(gate.wait, "--cpus", 2, "--time", "1h", "--array", "1-10000", user=user)
    forecast = shares_of(cluster, "--what-if", cluster.write("new.toml", WITHOUT_BOB))
    assert {name: forecast[name]["would_get"] for name in ("amy", "bob", "john", "karen")} == pytest.approx(
        {"amy": 0.45, "bob": 0, "john": 0.1, "karen": 0.45}, abs=0.03
    )
    assert forecast["amy"]["reaches_target_in_s"] > 0
    assert shares_of(cluster)["bob"]["shares"] == 1000

"""/metrics, as Prometheus's own checker and its users' queries see it."""

import re
import shutil
import subprocess

import pytest

from harness import ROOT, SMALL_SITE
from harness.dashboard import AWKWARD_NAMES, Dashboard


def promtool(*arguments, text=""):
    if not shutil.which("promtool"):
        pytest.skip("needs promtool, of the package prometheus")
    checked = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked


def scrape(dashboard):
    text = dashboard.text("/metrics")
    promtool("check", "metrics", text=text)
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(samples)) == len(samples), "a series is there twice"
    return {series: float(value) for series, value in samples}


def test_the_metrics_count_what_the_cluster_does(start_cluster, amy):
    cluster = start_cluster(SMALL_SITE + "[resources]\nmatlab = 5\n[fairshare.shares]\namy = 3\nbob = 1\n")
    dashboard = Dashboard.of(cluster)
    assert scrape(dashboard)['allot_jobs{state="running"}'] == 0

    cluster.allot("drain", "n2")
    cluster.wait_for(cluster.submit("--", "true", user=amy), "completed")
    cluster.wait_for(cluster.submit("--", "false", user=amy), "failed")
    cluster.allot("cancel", cluster.submit("--hold", "--array", "1-7", "--", "true", user=amy))
    cluster.start(cluster.gate(), "--cpus", 3, "--memory", "1G", user=amy)
    cluster.submit("--cpus", 2, "--array", "1-5", "--", "true", user=amy)
    cluster.submit("--hold", "--", "true", user=amy)

    metrics = scrape(dashboard)
    expected = {
        'allot_nodes{state="mixed"}': 1,
        'allot_nodes{state="down"}': 0,
        'allot_node_state{node="n2",state="drained"}': 1,
        "allot_cpus": 8,
        "allot_allocated_cpus": 3,
        'allot_node_allocated_memory_bytes{node="n1"}': 2**30,
        'allot_free_resources{resource="matlab"}': 5,
        'allot_jobs{state="running"}': 1,
        'allot_jobs{state="held"}': 1,
        'allot_user_jobs{user="amy",queue="main",state="pending"}': 5,
        'allot_share_target_ratio{path="amy",kind="user"}': 0.75,
        'allot_share_usage_ratio{path="amy",kind="user"}': 1,
        "allot_jobs_started_total": 3,
        'allot_jobs_ended_total{outcome="completed"}': 1,
        'allot_jobs_ended_total{outcome="failed"}': 1,
        'allot_jobs_ended_total{outcome="cancelled"}': 7,
        'allot_wait_seconds_bucket{le="3600"}': 3,
    }
    assert {series: metrics[series] for series in expected} == expected
    assert metrics["allot_longest_wait_seconds"] > 0
    for latency in ("allot_decision_latency_seconds", "allot_commit_latency_seconds"):
        assert metrics[f"{latency}_count"] >= 7
        assert metrics[f"{latency}_sum"] > 0


def test_names_stay_text(start_cluster):
    cluster = start_cluster("""name = 'a"} 1 \\n'\n""" + SMALL_SITE)
    for awkward in AWKWARD_NAMES:
        cluster.submit("--hold", "--name", awkward, "--account", awkward, "--queue", awkward, "--", "true")
    metrics = scrape(Dashboard.of(cluster))
    assert metrics[r'allot_cluster_info{name="a\"} 1 \\n"}'] == 1
    assert metrics['allot_jobs{state="held"}'] == len(AWKWARD_NAMES)
    assert all(series.startswith("allot_") and series.isprintable() for series in metrics)


def test_the_manual_names_every_metric_and_its_example_is_sound(cluster, tmp_path):
    manual = (ROOT / "docs/dashboard.md").read_text()
    served = re.findall(r"^# TYPE (\w+)", Dashboard.of(cluster).text("/metrics"), re.MULTILINE)
    assert set(served) == set(re.findall(r"`(allot_\w+)`", manual))
    example = tmp_path / "prometheus.yml"
    example.write_text(manual.split("```yaml\n")[1].split("```")[0])
    promtool("check", "config", "--syntax-only", example)

"""Commands, metrics and notices say how the copy stands."""

import re

from harness import ROOT, SMALL_SITE, StartCluster, require_root, wait_until
from harness.dashboard import Dashboard
from harness.doctor import doctor
from harness.webhooks import running_webhook
from standby.pair import Pair


def test_a_standby_that_is_away_is_shown_everywhere(pair: Pair) -> None:
    master, dashboard = pair.first, Dashboard.of(pair.first)
    assert re.search(r"is the master, and its standby \S+ is in sync", master.allot("nodes").stdout)
    wait_until(lambda: [each["status"] for each in doctor(master).about("standby")] == ["ok"], "a sound pair")
    metrics = dashboard.text("/metrics")
    assert 'allot_standby_state{state="in_sync"} 1' in metrics
    manual = (ROOT / "docs/dashboard.md").read_text() + (ROOT / "docs/standby.md").read_text()
    assert set(re.findall(r"^# TYPE (\w+)", metrics, re.MULTILINE)) <= set(re.findall(r"`(allot_\w+)`", manual))

    pair.kill(pair.second)
    pair.await_away(master)
    assert "only one copy of the queue" in master.allot("nodes").stdout
    assert [(check, "is away" in message) for check, _, message in doctor(master).problems] == [("standby", True)]
    assert 'allot_standby_state{state="away"} 1' in dashboard.text("/metrics")
    assert dashboard.api("overview")["standby"]["state"] == "away"


def test_a_takeover_is_mailed_posted_and_shown(start_cluster: StartCluster) -> None:
    require_root("for a cluster that has admins")
    pair = Pair.start(start_cluster, SMALL_SITE)
    mailbox = pair.first.write("mail", "", 0o644)
    sendmail = pair.first.write("sendmail", f"#!/bin/sh\ncat >>{mailbox}\n")
    with running_webhook() as webhook:
        pair.first.apply(f'{SMALL_SITE}\n[mail]\nsendmail = "{sendmail}"\n[[notify]]\nwebhook = "{webhook.url}"\n')
        pair.second.allot("promote", "--force")
        wait_until(lambda: len(webhook.posts) >= 2, "two posts")
        assert [post["event"] for post in webhook.posts] == ["takeover", "standby_in_sync"]
    wait_until(lambda: "has taken over as the master" in mailbox.read_text(), "a mail")
    assert "took over as the master at" in pair.first.allot("nodes").stdout
    assert "allot_takeovers_total 1" in Dashboard.of(pair.second).text("/metrics")

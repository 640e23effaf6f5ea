"""A user's day in the page, with the keyboard alone."""

import pytest
from selenium.webdriver import Keys

from harness import SMALL_SITE, wait_until
from harness.tiers import long


def action(name):
    return f"#job-actions [data-key='{name}']"


def test_a_user_releases_follows_extends_requeues_and_cancels_a_job(page, cluster, amy, bob):
    gate = cluster.gate()
    others = cluster.start(gate, user=bob)["id"]
    job = cluster.submit_shell(f"echo begun; {gate.wait}", "--time", "1h", "--cpus", 4, "--nodes", 2, user=amy)
    token = page.sign_in(cluster, amy)
    assert token not in page.browser.current_url
    page.expect("#mine .link", [job])
    page.expect("#queue .link", [others, job])
    assert not page.is_shown("#drain")

    page.choose("#mine .link")
    page.choose(action("Hold"))
    page.expect("#job-actions button", ["Release", "Cancel"])
    assert cluster.job(job)["state"] == "held"
    cluster.allot("cancel", others)
    page.choose(action("Release"))
    page.expect("#output", ["begun\n"])

    page.allow(409)
    page.choose(action("Extend"))
    page.answer(by="soon")
    page.expect_part("#ask-message.failed", "soon")
    page.answer(by="30m")
    page.expect("#job-message", [f"Extended job {job}."])
    assert cluster.job(job)["time_limit_s"] == 5400

    page.choose(action("Requeue"))
    page.answer()
    page.expect("#output", ["begun\nbegun\n"])

    page.choose(action("Cancel"))
    page.tab_to("#ask-back")
    page.press(Keys.ESCAPE)
    assert cluster.job(job)["state"] == "running"
    page.choose(action("Cancel"))
    page.answer()
    page.expect("#job-details .badge", ["cancelled"])
    page.expect("#output-note", ["Ended"])


@long
def test_a_revoked_token_says_how_to_sign_in_and_leaves_the_read_only_view(page, cluster, amy):
    job = cluster.start(cluster.gate(), user=amy)["id"]
    page.allow(401)
    page.sign_in(cluster, amy)
    page.choose("#sign-out")
    page.expect("#session-message", ["You are signed out."])
    assert cluster.listing("api-token", "--list", user=amy) == []

    page.sign_in_again(cluster, amy)
    (listed,) = cluster.listing("api-token", "--list", user=amy)
    cluster.allot("api-token", "--revoke", listed["id"], user=amy)
    page.expect_part("#session-message.failed", "expired or was revoked.Run allot dashboard")
    page.expect("#user, #connection", ["Live", "Read-only"])
    page.choose("#queue .link")
    page.expect_part("#job-title", f"Job {job} · ")
    assert not page.is_shown("#mine-section, #job-actions button, #output")


@long
def test_a_sign_in_outlasts_a_reload_and_a_bad_link(page, cluster, amy, bob):
    page.allow(401)
    page.sign_in(cluster, amy)
    address = page.browser.current_url
    page.load(address)
    page.expect("#user", ["amy"])
    page.load(f"{address}#sign-in=allot_wrong")
    page.expect_part("#session-message.failed", "expired or was revoked")
    page.expect("#user", ["amy"])
    page.sign_in_again(cluster, bob)
    page.expect("#session-message", ["You are now signed in as bob, and no longer as amy."])


@long
def test_use_is_drawn_against_what_was_asked_for_and_for_anyone(page, start_cluster, amy, bob):
    cluster = start_cluster(f'node_timeout = "10s"\n{SMALL_SITE}')
    program = "held = bytearray(b'x' * (100 << 20))\nwhile True: pass"
    cluster.submit("--cpus", 2, "--memory", "1G", "--", "python3", "-c", program, user=amy)
    page.sign_in(cluster, bob)
    page.choose("#queue .link")
    page.expect("#usage .legend .dashed strong", ["2", "1G"])

    def is_measured():
        cpus, memory = page.read("#usage .legend .area strong")
        return 0 < float(cpus) < 1.1 and 100 < float(memory.rstrip("M")) < 200

    wait_until(is_measured, "a busy cpu and 100M to show")
    page.tab_to("#usage figure")
    page.press(Keys.ARROW_LEFT)
    page.expect_part("#usage figcaption", "CPUs at ")
    assert not page.is_shown("#job-actions button, #output")


@long
def test_a_job_that_ended_long_ago_opens_by_its_id(page, cluster, amy):
    job = cluster.submit("--", "echo", "old news", user=amy)
    cluster.wait_for(job, "completed")
    cluster.shell("allot cancel $(for _ in $(seq 201); do allot submit --hold -- true; done)")
    page.allow(404)
    page.sign_in(cluster, amy)
    page.expect_part("#mine", "You have no jobs")
    page.press("/", job, Keys.ENTER)
    page.expect("#output", ["old news\n"])
    page.tab_to("#streams input")
    page.press(Keys.ARROW_RIGHT)
    page.expect("#output-note", ["Ended"])
    page.press(Keys.ESCAPE)
    page.press("999", Keys.ENTER)
    page.expect_part("#task-message.failed", f"{job}999")
    page.expect("#connection", ["Live"])


@long
def test_an_array_shows_one_task_and_requeues_those_that_failed(page, cluster, amy):
    script = "echo task $ALLOT_ARRAY_INDEX; [ $ALLOT_ARRAY_INDEX != 7 ]"
    job = cluster.submit_shell(script, "--array", "5-7", user=amy)
    cluster.wait_for_count(job, "completed", 2)
    cluster.wait_for_count(job, "failed", 1)
    page.allow(404)
    page.sign_in(cluster, amy)
    page.choose("#mine .link")
    page.expect("#output", ["task 5\n"])
    page.tab_to("#task-form input")
    page.press("9", Keys.ENTER)
    page.expect_part("#task-message.failed", f"{job}_9")
    page.press(Keys.BACKSPACE, "7", Keys.ENTER)
    page.expect("#output", ["task 7\n"])

    page.choose(action("Requeue failed"))
    page.answer()
    page.expect("#job-message", [f"Requeued 1 task of job {job}."])
    page.expect("#output", ["task 7\ntask 7\n"])


@long
def test_bookers_book_for_themselves_and_others_are_told_who_may(page, start_cluster, amy, bob):
    cluster = start_cluster(f'bookers = ["amy"]\n{SMALL_SITE}')
    cluster.allot("book", "add", "class", "--users", "amy,bob", "--start", "+1d", "--for", "1h", "n2")
    page.allow(400, 403, 409)
    page.sign_in(cluster, bob)
    page.choose("#new-booking")
    page.answer(name="demo")
    page.expect_part("#ask-message", "nodes, gpus or cpus")
    page.answer(nodes="n1")
    page.expect_part("#ask-message strong", "only an admin may book nodes")
    page.expect_part("#ask-message span", "'bookers'")

    page.sign_in_again(cluster, amy)
    page.choose("#new-booking")
    page.answer(name="demo", cpus=2)
    page.expect("#mine-message", ["Booked demo."])
    assert {booking["name"]: booking["users"] for booking in cluster.listing("book", "list")}["demo"] == ["amy"]
    page.expect("#timeline button", ["Remove"])
    page.choose("[data-booking=demo]")
    page.answer()
    page.expect("#timeline .booking strong", ["class"])


@long
def test_an_admin_drains_resumes_and_cancels_for_others(page, cluster, amy):
    job = cluster.submit("--hold", "--", "true", user=amy)
    page.sign_in(cluster, None)
    page.expect("#nodes .badge", ["idle", "idle"])
    page.choose("#drain")
    page.answer(node="n2", reason="fan a/b")
    page.expect("#nodes .badge", ["idle", "drained"])
    assert "fan a/b" in cluster.nodes()["n2"]["reason"]
    page.choose("#resume")
    page.answer()
    page.expect("#nodes .badge", ["idle", "idle"])

    page.choose("#queue .link")
    page.choose(action("Cancel"))
    page.expect("#ask-title", [f"Cancel job {job} of amy?"])
    page.answer()
    cluster.wait_for(job, "cancelled")


@long
@pytest.mark.parametrize("opened", ["#mine .link", "#new-notebook", "#new-booking"])
def test_nothing_is_wider_than_a_phone(page, cluster, amy, opened):
    cluster.submit_shell(f"printf %0999d; {cluster.gate().wait}", "--name", "w" * 200, user=amy)
    page.be_a_phone()
    page.sign_in(cluster, amy)
    page.expect("#mine .badge", ["running"])
    page.click(opened)
    page.expect_part("dialog[open]", "000" if opened == "#mine .link" else "GPUs")
    assert page.read("html", "scrollWidth") == [360]
    assert page.read("header, #mine, dialog[open]", "scrollWidth <= node.clientWidth") == [True] * 3

"""The page in a real browser, against a live cluster."""

import pytest
from selenium.webdriver import Keys

from harness import SMALL_SITE, wait_until
from harness.dashboard import AWKWARD_NAMES


def test_a_job_appears_runs_and_ends_without_a_reload(page, cluster):
    page.open(cluster)
    page.expect("#queue", ["The queue is empty."])
    gate = cluster.gate()
    job = cluster.submit_shell(gate.wait, "--name", "relax", "--cpus", 3, "--hold")
    page.expect("#queue .name .clipped", ["relax"])
    page.expect("#queue .badge", ["held"])

    cluster.allot("release", job)
    page.expect("#queue .badge", ["running"])
    (node,) = cluster.job(job)["nodes"]
    piece = f"#nodes [data-key={node}] .cpus [data-job='{job}']"
    assert wait_until(lambda: page.read(piece, "style.width")) == ["75%"]
    page.expect("#tiles [data-key=CPUs] .aside", ["3 of 8"])

    gate.open()
    page.expect("#ended .badge", ["completed"])
    page.expect("#queue", ["The queue is empty."])
    page.expect(piece, [])


def test_names_stay_text(page, start_cluster):
    markup = "<script>alert(1)</script>"
    cluster = start_cluster(f'name = "{markup}"\n{SMALL_SITE}')
    jobs = [cluster.submit("--hold", "--name", name, "--", "true") for name in AWKWARD_NAMES]
    cluster.allot("drain", "n2", "--reason", markup)
    cluster.allot("maintenance", "add", "--start", "+2h", "--for", "1h", "--reason", markup)
    dashboard = page.open(cluster)
    page.expect("#queue .name .clipped", list(AWKWARD_NAMES.values()))
    page.expect("h1, .node .reason", [markup, markup])
    page.expect_part("#notices", markup)
    page.browser.find_element("css selector", "#queue .link").click()
    page.expect_part("#job-title", markup)
    cluster.allot("cancel", *jobs)
    wait_until(lambda: sorted(page.read("#ended .name .clipped")) == sorted(AWKWARD_NAMES.values()))
    assert not page.read("body script, main img")

    assert dashboard.token not in page.browser.current_url
    loaded = page.browser.execute_script("return performance.getEntriesByType('resource').map(({ name }) => name)")
    assert {url.split("/")[2] for url in loaded} == {f"127.0.0.1:{dashboard.port}"}


def test_the_keyboard_alone_filters_pages_and_asks_why(page, cluster):
    gate = cluster.gate()
    running = {job["nodes"][0]: job["id"] for job in (cluster.start(gate, "--cpus", 4) for _ in range(2))}
    waiting = [cluster.submit("--name", f"Sweep-{number}", "--", "true") for number in range(16)]
    page.open(cluster)
    page.expect("#queue .link", ["1", "2", *waiting[:13]])

    page.tab_to(".node")
    page.press(Keys.ARROW_RIGHT, Keys.ENTER)
    page.expect("#queue .link", [running["n2"]])
    page.press(Keys.ENTER)
    page.tab_to("[name=state]")
    page.press(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    page.expect("#queue .link", waiting[:15])
    page.tab_to("#next-page")
    page.press(Keys.ENTER)
    page.expect("#queue .link", waiting[15:])

    page.press("/", "sweep-7")
    page.expect("#queue .link", [waiting[7]])
    page.expect_part("#queue .story", "waiting for resources")
    page.tab_to("#queue .link")
    # The focus stays where it is while rows come and go around it.
    later = cluster.submit("--name", "sweep-70", "--", "true")
    page.expect("#queue .link", [waiting[7], later])
    page.press(Keys.ENTER)
    page.expect_part("#job[open]", "2 of 2 nodes: busy")
    page.press(Keys.ESCAPE)
    page.expect("#queue .link:focus", [waiting[7]])


def test_shares_rollouts_and_charts_are_drawn_in_light_and_dark(page, start_cluster, amy):
    rollout = '[[nodes]]\nnames = "n2"\nrollout = { phase = "gradual", portion = 0.25 }\n'
    shares = '[fairshare.shares]\nphysics = 3\n"physics/amy" = 1\nbob = 1\n'
    cluster = start_cluster(SMALL_SITE + rollout + shares)
    cluster.start(cluster.gate(), "--cpus", 4, user=amy)
    page.open(cluster)
    page.expect_part("#notices", "n2: gradual, for 25% of jobs")
    page.expect("#shares .branch", ["physics", "amy", "bob"])
    page.expect("#shares [data-key='user physics/amy'] .figure", ["1", "1", "0", "75.0%", "100.0%"])
    page.expect("#charts figure:first-child .legend li:first-child", ["cpus50%"])
    assert len(page.read("#shares .plot .dashed")) == 3

    def lightness(scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        return page.browser.execute_script("return +getComputedStyle(document.body).backgroundColor.match(/\\d+/)")

    assert lightness("dark") < 50 < 200 < lightness("light")
    page.browser.find_element("id", "theme").send_keys("Dark")
    assert lightness("light") < 50


def test_it_says_when_the_master_is_away_and_goes_on_when_it_is_back(page, cluster):
    page.open(cluster)
    cluster.kill(cluster.master_pid())
    page.expect_part(".stale #connection", "not answering")
    cluster.up()
    page.expect("#connection", ["Live"])
    page.expect("#queue .link", [cluster.submit("--hold", "--", "true")])


def test_tiers_suspended_jobs_and_bookings_are_drawn(page, cluster):
    plain = cluster.start(cluster.gate(), "--cpus", 4)["id"]
    page.open(cluster)
    page.expect("#queue .badge", ["running"])
    assert page.read("#tiers-section, #idle-section, #bookings-section", "hidden") == [True, True, True]

    spare = cluster.start(cluster.gate(), "--tier", "spare", "--cpus", 2)["id"]
    cluster.allot("suspend", plain)
    page.expect("#queue .badge", ["suspended", "running"])
    page.expect("#queue td.tier", ["normal", "spare"])
    page.expect("#tiers [data-key=normal] .figure", ["0", "1", "0", "0"])
    page.expect_part("#tiles [data-key=Running]", "1 suspended")
    assert page.read("#nodes .cpus .spare", "dataset.job") == [spare]
    assert page.read("#nodes .cpus .suspended", "dataset.job") == [plain]

    markup = "<img src=x>"
    when = ("--start", "tomorrow 00:00", "--for", "12h")
    cluster.allot("book", "add", "class", "--users", markup, *when, "--every", "week", "n1")
    cluster.allot("book", "add", "far", "--users", "amy", "--start", "+30d", "--for", "1h", "--cpus", 2)
    page.expect("#timeline .booking .clipped", [f"class n1 for {markup}, weekly"])
    page.expect("#later-bookings", ["1 later booking: see allot book list"])
    (left,), (width,) = (page.read("#timeline .booking i", f"style.{side}") for side in ("left", "width"))
    assert float(left[:-1]) == pytest.approx(12.5, abs=0.6) and float(width[:-1]) == pytest.approx(6.25, abs=0.6)
    assert page.read("#tiers-section, #bookings-section", "hidden") == [False, False]
    assert not page.read("main img")


def test_idle_cards_are_drawn_with_who_holds_them(page, start_cluster):
    cluster = start_cluster('[[nodes]]\nnames = "n[1-2]"\nhardware = { cpus = 4, memory = "8G", gpus = 4 }\n')
    job = cluster.start(cluster.gate(), "--name", "train", "--gpus", 2)
    page.open(cluster)
    # Pretend cards never idle, so the page is given the overview that tests/gateway expects for real ones.
    page.browser.execute_script(
        """const [holder] = arguments, real = window.fetch;
        window.fetch = async (url, options) => {
          const answer = await real(url, options);
          if (!String(url).includes("overview")) return answer;
          const overview = await answer.json();
          for (const slice of overview.nodes.flatMap((node) => node.slices)) slice.idle_gpus = 2;
          return Response.json({ ...overview, idle_gpus: [holder] });
        };""",
        {"job": job["id"], "user": "amy", "tier": "normal", "gpus": 2, "idle_s": 7500, "host_list": "n1"},
    )
    page.expect("#idle-section:not([hidden]) td", [job["id"], "amy", "2", "2h 5m", "n1"])
    page.expect("#tiles [data-key=GPUs] .aside", ["2 of 8, 2 idle"])
    assert page.read("#nodes .bar .idle", "parentNode.className") == ["bar gpus"]
    page.browser.find_element("css selector", "#idle .link").click()
    page.expect_part("#job-title", "train")

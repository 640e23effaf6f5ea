"""Neither another site's page nor a notebook can act for whoever is signed in."""

import http.server
import threading

import pytest

from harness import wait_until
from harness.conda import conda_environment
from harness.tiers import long

# What a page can try with the browser's cookies. It returns those answers that it could read.
REQUESTS = """const [dashboard, job] = arguments, read = [];
    const tries = [
      ["POST", `api/v1/jobs/${job}/release`, { mode: "no-cors" }],
      ["POST", "api/v1/jobs", { mode: "no-cors", body: '{"command": ["true"]}' }],
      ["DELETE", `api/v1/jobs/${job}`, {}],
      ["GET", "api/v1/me", {}],
      ["GET", "api/overview", {}],
    ];
    for (const [method, route, options] of tries) {
      const answer = await fetch(dashboard + route, { method, credentials: "include", ...options }).catch(() => null);
      if (answer && answer.type !== "opaque") read.push(route);
    }
    return read;"""

# Whether the page could be scripted in a frame.
FRAME = """const frame = Object.assign(document.createElement("iframe"), { src: arguments[0] });
    await new Promise((loaded) => { frame.onload = loaded; document.body.append(frame); });
    window.frame = frame;
    return frame.contentDocument !== null;"""


class BlankPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>elsewhere</title><body>")


@pytest.fixture
def other_site():
    """On another port of the same host, which is the worst case: the browser sends it the dashboard's cookie."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def quiet_jupyter(cluster):
    """An environment whose JupyterLab looks for no news, updates or extensions."""
    options = "--LabApp.news_url=None --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    options += " --LabApp.extension_manager=readonly"
    script = f'#!/bin/sh\nexec {conda_environment("jupyter")}/bin/jupyter-lab {options} "$@"\n'
    return cluster.write("environment/bin/jupyter-lab", script).parents[1]


def expect_to_be_powerless(page, cluster, dashboard, token, held):
    """Of the page in the browser's present tab."""
    browser = page.browser
    jobs = [job["id"] for job in cluster.jobs()]
    stored = browser.execute_script("return JSON.stringify([localStorage, sessionStorage, document.cookie, location])")
    assert token not in stored
    assert token not in str(browser.execute_cdp_cmd("Storage.getCookies", {}))
    assert browser.execute_script("return opener") is None
    assert browser.execute_script(REQUESTS, dashboard, held) == []

    assert not browser.execute_script(FRAME, dashboard)
    browser.switch_to.frame(browser.execute_script("return frame"))
    assert not page.read("#user"), "a click on the frame would be a click on the dashboard"
    browser.switch_to.default_content()

    post = """const form = Object.assign(document.createElement("form"), { method: "post", action: arguments[0] });
        document.body.append(form);
        form.submit();"""
    browser.execute_script(post, f"{dashboard}api/v1/jobs/{held}/release")
    page.expect_part("body", '"cause"')
    assert [job["id"] for job in cluster.jobs()] == jobs
    assert cluster.job(held)["state"] == "held"

    browser.get_log("browser")  # the browser's own refusals
    browser.switch_to.window(page.tab)
    page.expect("#user", ["amy"])


def test_another_sites_page_cannot_act_read_or_frame(page, cluster, amy, other_site):
    held = cluster.submit("--hold", "--", "true", user=amy)
    token = page.sign_in(cluster, amy)
    dashboard = page.browser.current_url
    page.browser.switch_to.new_window("tab")
    page.browser.get(other_site)
    expect_to_be_powerless(page, cluster, dashboard, token, held)


@long
@pytest.mark.slow
def test_a_notebook_starts_and_opens_and_cannot_script_the_dashboard(page, cluster, amy):
    held = cluster.submit("--hold", "--", "true", user=amy)
    token = page.sign_in(cluster, amy)
    dashboard = page.browser.current_url
    page.allow(409, 503)
    page.expected_errors.append("/notebooks/")  # what JupyterLab logs
    page.choose("#new-notebook")
    page.answer(cpus=99)
    page.expect_part("#ask-message.failed", "99")
    page.answer(cpus=2, directory=cluster.work, environment=quiet_jupyter(cluster))
    page.expect_part("#mine-message", "is ready")
    page.browser.switch_to.window(page.tab)  # if it was quick, it has opened already
    page.expect("#notebooks .badge", ["running"])
    assert cluster.jobs()[-1]["cpus"] == 2

    tabs = set(page.browser.window_handles)
    page.choose("#notebooks button")
    (tab,) = wait_until(lambda: set(page.browser.window_handles) - tabs, "the notebook's tab")
    page.browser.switch_to.window(tab)
    page.expect_part(".jp-LauncherCard", "Python 3")
    assert page.browser.execute_script("return origin + '/'") != dashboard
    expect_to_be_powerless(page, cluster, dashboard, token, held)

"""A cluster by its URL and a token, from a program whose files the nodes cannot see."""

import os
import ssl
import sys

import pytest

import allot
from harness import wait_until
from harness.certificates import make_certificate
from harness.dashboard import Dashboard, web_servers
from harness.manual import commands_in


@pytest.fixture(scope="module")
def certificate(cluster):
    return make_certificate(cluster.root, "lab")


@pytest.fixture(scope="module")
def url(cluster, certificate):
    tls = ["--certificate", certificate[0], "--key", certificate[1]]
    dashboard = Dashboard(cluster.allot("dashboard", "--listen", "127.0.0.1:0", *tls).stdout.strip())
    return f"https://127.0.0.1:{dashboard.port}"


@pytest.fixture(scope="module")
def token(cluster, url, amy):
    return cluster.allot("api-token", user=amy).stdout


@pytest.fixture
def far(url, token, certificate):
    return allot.Cluster(url, token=token, ca_file=certificate[0])


@pytest.fixture
def laptop(tmp_path, url, token, certificate):
    """How to run a program in a folder that amy cannot enter, and with no cluster of its own."""
    trust = {ssl.get_default_verify_paths().openssl_cafile_env: str(certificate[0])}
    return {"cwd": tmp_path, "env": {"LAB_URL": url, "LAB_TOKEN": token, "ALLOT_DIR": str(tmp_path), **trust}}


def test_a_job_is_the_tokens_users_and_has_nothing_of_this_process(far, cluster, amy, monkeypatch):
    monkeypatch.setenv("PRIVATE", "secret")
    job = far.submit(["sh", "-c", 'echo "$(id -un) $PWD $PRIVATE"'], output=cluster.work / "%j.out")
    assert list(job.follow()) == [f"amy {amy.home} \n"]
    assert job.wait().user == "amy"
    with pytest.raises(allot.Denied):
        far.job(cluster.submit("--hold", "--", "true")).cancel()


def test_a_token_goes_only_to_a_host_that_is_trusted(url, token, certificate):
    with pytest.raises(allot.Unavailable, match=r"certificate .* is not trusted"):
        allot.Cluster(url, token=token).jobs()
    with pytest.raises(allot.Unavailable, match=r"certificate .* is not trusted"):
        allot.Cluster(url.replace("127.0.0.1", "localhost"), token=token, ca_file=certificate[0]).jobs()
    with pytest.raises(allot.Invalid, match="in the clear"):
        allot.Cluster("http://head.invalid", token=token)
    with pytest.raises(allot.Denied):
        allot.Cluster(url, token=token.strip()[:-4], ca_file=certificate[0]).jobs()
    for address, given in ((url, None), (url, "two\r\nlines"), ("head:7119", token), (None, token)):
        with pytest.raises(allot.Invalid):
            allot.Cluster(address, token=given)


OWN_MODULES = """
from models.linear import Line

with allot.Executor(cluster=cluster, python="/usr/bin/python3") as pool:
    assert pool.submit(lambda: os.path.exists(__file__)).result() is False
    assert pool.submit(Line(2).steeper).result() == Line(3)
    import later
    assert pool.submit(later.answer).result() == 42
"""
LINEAR = """
import dataclasses

@dataclasses.dataclass
class Line:
    slope: int

    def steeper(self):
        return Line(self.slope + 1)
"""


def test_the_manuals_example_runs_and_own_modules_reach_the_node(cluster, laptop):
    (example,) = commands_in("python", "From another computer", "python")
    (laptop["cwd"] / "models").mkdir()
    files = {"main.py": example + OWN_MODULES, "models/linear.py": LINEAR, "later.py": "def answer(): return 42"}
    for name, text in files.items():
        (laptop["cwd"] / name).write_text(text)
    assert cluster.run(sys.executable, "main.py", **laptop).stderr == ""


def test_a_call_outlives_the_gateway(far, cluster):
    gate, mark = cluster.gate(), cluster.work / "mark"
    with allot.Executor(cluster=far, directory=cluster.work) as pool:
        call = pool.submit(os.system, f"echo >>{mark}; {gate.wait}")
        wait_until(lambda: mark.exists() or call.done(), "the call to begin")
        for server in web_servers(cluster.master_pid()):
            cluster.kill(server)
        gate.open()
        assert call.result() == 0
        for server in web_servers(cluster.master_pid()):
            cluster.kill(server)
    assert far.jobs(name="python", all=True)[-1].state == "completed"
    assert mark.read_text() == "\n"

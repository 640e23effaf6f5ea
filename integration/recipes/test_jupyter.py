"""The recipe for Jupyter, with JupyterLab in Chromium."""

import contextlib
import json
import signal
import urllib.parse
import urllib.request
import uuid
from pathlib import Path

import pytest
import websocket
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from harness import PATIENCE, wait_until
from harness.browser import start_browser
from harness.conda import conda_environment
from harness.images import MARKER, RUNTIMES, make_folder_image, runtime_folder
from harness.manual import commands_in
from harness.network import private_network
from harness.tiers import long
from reach.support import SITE, next_line

pytestmark = [long, pytest.mark.slow]

NOTEBOOK = """{"nbformat": 4, "nbformat_minor": 5,
"metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
"cells": [{"id": "a", "cell_type": "code", "metadata": {}, "source": "", "outputs": [], "execution_count": null}]}"""


@pytest.fixture
def lab(start_cluster):
    programs = conda_environment("jupyter") / "bin"
    with private_network():  # JupyterLab would look for news and updates
        cluster = start_cluster(SITE)
        cluster.env["PATH"] = f"{programs}:{cluster.env['PATH']}"
        yield cluster


@pytest.fixture
def browser(lab):
    with start_browser() as started:
        yield started


def shown(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(element => element.innerText).join()"
    return browser.execute_script(script, selector)


def open_notebook(browser, address):
    browser.get(address.replace("/lab?", "/lab/tree/first.ipynb?"))
    wait_until(lambda: "ipykernel" in shown(browser, ".jp-Toolbar-kernelName"), "it to have a kernel")
    idle = ".jp-Notebook-ExecutionIndicator[data-status=idle]"
    wait_until(lambda: browser.find_elements(By.CSS_SELECTOR, idle), "its kernel to be ready")


def evaluate(browser, code, expected):
    browser.find_elements(By.CSS_SELECTOR, ".jp-Notebook .cm-content")[-1].click()
    ActionChains(browser).send_keys(code).key_down(Keys.SHIFT).send_keys(Keys.ENTER).key_up(Keys.SHIFT).perform()
    wait_until(lambda: expected in shown(browser, ".jp-OutputArea-output"), f"{code} to give {expected}")


def test_one_command_leads_to_a_kernel_on_a_gpu_which_outlives_the_master_and_the_terminal(lab, browser):
    start, attach = commands_in("recipes", "Jupyter")
    lab.write("first.ipynb", NOTEBOOK, 0o644)
    lab.start(lab.gate(), "--gpus", "3")
    command = lab.spawn("bash", "-c", start)
    address = next_line(command.stdout).strip()
    job = lab.jobs()[-1]["id"]

    browser.get(address)
    wait_until(lambda: "first.ipynb" in shown(browser, ".jp-DirListing-content"), "JupyterLab to list the directory")
    open_notebook(browser, address)
    evaluate(browser, "import os; kept = 6; 'card ' + os.environ['CUDA_VISIBLE_DEVICES']", "card 3")

    lab.kill(lab.master_pid())
    lab.up()
    evaluate(browser, "kept * 7007", "42042")

    command.send_signal(signal.SIGHUP)
    assert f"job {job} goes on" in command.communicate(timeout=PATIENCE)[1]
    command = lab.spawn("bash", "-c", attach)
    browser.switch_to.new_window()
    open_notebook(browser, next_line(command.stdout).strip())
    evaluate(browser, "kept * 1001", "6006")
    command.send_signal(signal.SIGINT)
    assert command.wait(PATIENCE) == 0
    assert lab.job(job)["state"] == "running"


def test_its_token_shows_nowhere_and_an_interrupt_ends_it(lab, amy, bob):
    command = lab.spawn("allot", "notebook", user=amy, env={"SSH_CONNECTION": "set"})
    address = urllib.parse.urlsplit(next_line(command.stdout).strip())
    token, job = address.query.removeprefix("token="), lab.jobs()[-1]["id"]

    def status(query, user):
        url = f"http://{address.netloc}/api/contents?{query}"
        return lab.run("curl", "-so", "/dev/null", "-w", "%{http_code}", url, user=user, check=False).stdout

    assert [status(address.query, amy), status("", amy), status(address.query, bob)] == ["200", "403", "000"]
    lab.run("curl", "-s", f"http://{address.netloc}/missing?{address.query}", user=amy)  # which Jupyter logs
    assert lab.run("ss", "-Hltn").stdout.split()[3::5] == [address.netloc]

    listings = f"""ps axww; cat allot-{job}.out; allot status {job}; allot status --json; allot events --json
        (eval "$(allot env slurm)"; scontrol show job; scontrol write batch_script {job} -; squeue --json)
        (eval "$(allot env torque)"; qstat -f); (eval "$(allot env gridengine)"; qstat -j {job})
        (eval "$(allot env htcondor)"; condor_q -long); (eval "$(allot env lsf)"; bjobs -l)"""
    seen = lab.shell(listings, user=amy).stdout
    assert "jupyter-lab" in seen
    assert len(token) == 48
    assert token not in seen + lab.logs()
    assert "amy" in lab.refused("notebook", "--attach", job, user=bob)

    command.send_signal(signal.SIGINT)
    assert f"ssh -N -L {address.port}:{address.netloc}" in command.communicate(timeout=PATIENCE)[1]
    assert command.returncode == 0
    lab.wait_for(job, "cancelled")


class Kernel:
    """A new one, driven as JupyterLab does."""

    def __init__(self, address):
        self.address = urllib.parse.urlsplit(address.strip())
        self.path = f"/api/kernels/{json.loads(self.post('/api/kernels'))['id']}"

    def post(self, path):
        url = self.address._replace(path=path).geturl()
        with urllib.request.urlopen(url, b"", PATIENCE) as reply:
            return reply.read()

    def results(self, code):
        """What it prints, and the names of its errors, as they come."""
        url = self.address._replace(scheme="ws", path=f"{self.path}/channels").geturl()
        header = {"msg_id": str(uuid.uuid4()), "msg_type": "execute_request", "session": "test", "version": "5.3"}
        request = {"header": header, "parent_header": {}, "metadata": {}, "content": {"code": code, "silent": False}}
        with contextlib.closing(websocket.create_connection(url, PATIENCE)) as channels:
            channels.send(json.dumps({**request, "channel": "shell"}))
            for message in map(json.loads, channels):
                if message["msg_type"] in ("stream", "error"):
                    yield message["content"].get("ename") or message["content"]["text"].strip()


SHOW_TRANSPORT = "print(get_ipython().kernel.parent.transport)"


@pytest.mark.parametrize("long_tmpdir", [False, True])
def test_kernels_are_on_private_sockets_and_can_be_interrupted_and_restarted(lab, bob, long_tmpdir):
    if long_tmpdir:
        (scratch := lab.root / ("long" * 25)).mkdir()
        scratch.chmod(0o1777)
        lab.apply(f'scratch_directory = "{scratch}"\n{SITE}')
    kernel = Kernel(next_line(lab.spawn("allot", "notebook").stdout))
    assert next(kernel.results(f"kept = 1; {SHOW_TRANSPORT}")) == "ipc"
    tmpdir = lab.allot("attach", "notebook", "printenv", "TMPDIR").stdout.strip()
    sockets = list(Path(tmpdir).rglob("kernel-*-ipc-*"))
    assert len(sockets) == 5
    assert "denied" in lab.run("stat", sockets[0], user=bob, check=False).stderr

    sleeping = kernel.results("import time; print('asleep', flush=True); time.sleep(1000)")
    assert next(sleeping) == "asleep"
    kernel.post(f"{kernel.path}/interrupt")
    assert next(sleeping) == "KeyboardInterrupt"
    sleeping.close()
    kernel.post(f"{kernel.path}/restart")
    assert next(kernel.results("print('kept' in dir())")) == "False"


def test_a_kernel_that_needs_ports_can_have_them(lab):
    command = lab.spawn("allot", "notebook", "--", "--KernelManager.transport=tcp")
    assert next(Kernel(next_line(command.stdout)).results(SHOW_TRANSPORT)) == "tcp"


def test_a_jupyter_that_only_the_login_shell_knows_is_found_and_may_shut_itself_down(lab):
    lab.write(".profile", f"PATH={lab.env['PATH']}\n", 0o644)
    command = lab.spawn("allot", "notebook", env={"PATH": f"{lab.programs}:/usr/bin:/bin", "SHELL": "/bin/bash"})
    lab.run("curl", "-sfX", "POST", next_line(command.stdout).strip().replace("/lab?", "/api/shutdown?"), check=False)
    assert command.wait(PATIENCE) == 0
    assert lab.jobs()[-1]["state"] == "completed"


def test_a_jupyter_that_fails_points_to_its_log(lab):
    assert "`allot logs 1`" in lab.refused("notebook", "--", "--ServerApp.root_dir=/no/such/folder")
    assert "/no/such/folder" in lab.allot("logs", 1).stdout


def test_with_no_shared_disk_what_was_saved_comes_back_after_an_interrupt(lab):
    lab.write("first.ipynb", NOTEBOOK, 0o644)
    command = lab.spawn("allot", "notebook", "--send", ".", "--fetch", "*.ipynb")
    contents = next_line(command.stdout).strip().replace("/lab?", "/api/contents?")
    lab.run("curl", "-sf", "--data", '{"copy_from": "first.ipynb"}', contents)
    assert not (lab.work / "first-Copy1.ipynb").exists()
    command.send_signal(signal.SIGINT)
    lab.wait_for(1, "cancelled")
    assert "python3" in (lab.work / "first-Copy1.ipynb").read_text()


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_in_a_container_it_is_the_images(start_cluster, amy, runtime):
    environment = conda_environment("jupyter")
    conda_environment("containers")
    with private_network():
        cluster = start_cluster(up=False)
        cluster.env["PATH"] = f"{runtime_folder(cluster, runtime)}:{cluster.env['PATH']}"
        cluster.up(SITE)
        image = make_folder_image(cluster.root / "image")
        assert "found no jupyter-lab" in cluster.refused("notebook", "--container", image, user=amy)

        (image / "bin/jupyter-lab").symlink_to(environment / "bin/jupyter-lab")
        mounts = [f"--mount={path}:{path}:ro" for path in (environment, "/lib", "/lib64") if Path(path).exists()]
        command = cluster.spawn("allot", "notebook", "--container", image, *mounts, "--", "/etc", user=amy)
        address = next_line(command.stdout).strip()
        contents = address.replace("/lab?", "/api/contents/marker?")
        assert MARKER in cluster.run("curl", "-sf", contents, user=amy).stdout
        cluster.run("curl", "-sfX", "POST", address.replace("/lab?", "/api/kernels?"), user=amy)
        wait_until(lambda: "-ipc-5" in cluster.run("ss", "-Hlx").stdout, "a kernel to listen")

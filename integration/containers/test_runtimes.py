"""Jobs and steps through real Apptainer and real rootless Podman."""

import contextlib
import os
import socket
from pathlib import Path

import pytest

from harness import PATIENCE, wait_until
from harness.conda import conda_environment
from harness.images import MARKER, RUNTIMES, make_folder_image, make_sif, runtime_folder, serving
from harness.manual import commands_in
from harness.mpi import WORLD, expect_world
from harness.network import private_network
from harness.ssh import SshHome
from harness.tiers import long
from node.support import await_text, supervisors

pytestmark = long

SITE = """
scratch_directory = "{scratch}"
[[nodes]]
names = "n[1-2]"
hardware = {{ cpus = 4, memory = "8G", gpus = 2 }}
"""


class Lab:
    """A cluster whose nodes have one runtime, and amy, who runs jobs on it."""

    def __init__(self, cluster, runtime, amy):
        self.cluster, self.runtime, self.amy = cluster, runtime, amy
        self.scratch = cluster.root / "scratch"
        self.scratch.mkdir()
        self.scratch.chmod(0o1777)
        self.image = make_folder_image(cluster.root / "image")
        self.path = f"{runtime_folder(cluster, runtime)}:{cluster.env['PATH']}"

    def up(self, **variables):
        site = self.cluster.site_file(SITE.format(scratch=self.scratch))
        self.cluster.allot("up", "--config", site, env={"PATH": self.path, **variables})
        return self

    def submit(self, script, *options, image=None):
        return self.cluster.submit_shell(script, "--container", image or self.image, *options, user=self.amy)

    def output(self, script, *options, image=None):
        job = self.submit(script, *options, image=image)
        self.cluster.wait_for(job)
        text = self.cluster.allot("logs", job, user=self.amy).stdout
        assert self.cluster.job(job)["state"] == "completed", text
        return text

    def processes(self):
        """The runtime's: whatever names the scratch directory, or has it for its own."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.fsencode(self.scratch) in (process / "cmdline").read_bytes() + (process / "environ").read_bytes():
                    found.append(process)
        return found

    def expect_nothing_left(self):
        assert self.processes() == []
        assert list(self.scratch.glob("allot-*/.c*")) == []
        assert str(self.scratch) not in Path("/proc/self/mountinfo").read_text()


@pytest.fixture(scope="module")
def only_loopback():
    conda_environment("containers")  # which has to be fetched first
    with private_network():
        yield


@pytest.fixture(scope="module", params=RUNTIMES)
def lab(request, only_loopback, start_shared_cluster, amy):
    return Lab(start_shared_cluster(up=False), request.param, amy).up()


@pytest.fixture
def registry(lab):
    with serving(lab.image) as served:
        yield served


def test_a_job_runs_inside_as_its_owner_and_leaves_nothing(lab):
    before = sorted(lab.image.rglob("*"))
    script = 'cat /etc/marker; id -un; pwd; ls /usr/share || touch made "$TMPDIR/x" ~/; touch /bin/x || echo $HOME'
    lines = lab.output(f"exec 2>/dev/null; {script}").splitlines()
    assert lines == [MARKER, "amy", str(lab.cluster.work), str(lab.amy.home)]
    assert (lab.cluster.work / "made").stat().st_uid == lab.amy.uid
    assert sorted(lab.image.rglob("*")) == before
    lab.expect_nothing_left()


def test_roots_job_runs_inside_too(lab):
    assert lab.cluster.allot("run", "--container", lab.image, "cat", "/etc/marker").stdout == f"{MARKER}\n"
    wait_until(lambda: not lab.processes())


def test_exit_codes_and_deaths_are_the_commands_own(lab):
    for script, key, value in (
        ("exit 7", "exit_code", 7),
        ("exit 125", "exit_code", 125),
        ("kill -SEGV $$", "signal", 11),
    ):
        record = lab.cluster.wait_for(lab.submit(script), "failed")
        assert (record[key], "container" in record["reason"]) == (value, False)
    missing = lab.cluster.allot("run", "--container", lab.image, "python3", check=False, user=lab.amy)
    assert (missing.returncode, "python3: command not found in the container" in missing.stderr) == (127, True)


def test_mounts(lab):
    data = lab.cluster.write('a, "b"/file', "data\n").parent
    data.chmod(0o777)
    options = ["--mount", f"{data}:/ro:ro", "--mount", f"{data.name}:/etc/rw", "--mount", "/var/lib/dpkg"]
    script = "cat /ro/file /etc/marker; touch /ro/no 2>/dev/null; touch /etc/rw/yes; ls /var/lib/dpkg/status"
    assert lab.output(script, *options).split() == ["data", MARKER, "/var/lib/dpkg/status"]
    assert sorted(path.name for path in data.iterdir()) == ["file", "yes"]
    assert "/no/such" in lab.cluster.wait_for(lab.submit("true", "--mount", "/no/such"), "failed")["reason"]


def test_each_signal_comes_once_and_the_image_outlasts_the_grace(lab):
    log = lab.cluster.work / "signals"
    traps = "trap 'echo usr1 >>signals' USR1; trap 'echo term >>signals; over=1' TERM"
    finish = "until [ -e finish ]; do sleep 0.05; done; cat /etc/marker >>signals"
    job = lab.submit(f'{traps}; echo up >signals; until [ "$over" ]; do sleep 0.05; done; {finish}')
    await_text(log)
    lab.cluster.allot("cancel", "--signal", "USR1", job)
    wait_until(lambda: "usr1" in log.read_text())
    lab.cluster.allot("suspend", job)
    lab.cluster.allot("continue", job)
    lab.cluster.allot("cancel", job)
    wait_until(lambda: "term" in log.read_text())
    lab.cluster.write("finish", "")
    lab.cluster.wait_for(job, "cancelled")
    assert log.read_text().split() == ["up", "usr1", "term", MARKER]
    lab.expect_nothing_left()


def test_an_array_fetches_an_image_once_a_node(lab, registry):
    job = lab.submit('echo "$FLAVOUR $ALLOT_NODE" >array.$ALLOT_ARRAY_INDEX', "--array", "1-12", image=registry.url)
    lab.cluster.allot("wait", job)
    lines = {path.read_text() for path in lab.cluster.work.glob("array.*")}
    assert lines == {"of the image n1\n", "of the image n2\n"}
    assert registry.layer_downloads() == 2
    lab.expect_nothing_left()


def test_variables_are_the_images_but_for_the_jobs_own(lab, registry):
    show = 'echo "$PATH|$FLAVOUR|$CUDA_VISIBLE_DEVICES|$OTHER|$LD_LIBRARY_PATH"'
    run = ["run", "--container", registry.url, "--include", "n1"]
    how = {"user": lab.amy, "env": {"FLAVOUR": "of the host", "OTHER": "kept", "LD_LIBRARY_PATH": "/host"}}
    path, *plain, libraries = lab.cluster.allot(*run, "sh", "-c", show, **how).stdout.split("|")
    assert (path.startswith("/opt/tools:/bin:"), plain, "/host" in libraries) == (
        True,
        ["of the image", "", "kept"],
        False,
    )
    asked = lab.cluster.allot(*run, "--gpus", "1", "--env", "FLAVOUR=mine", "sh", "-c", show, **how).stdout
    assert asked.split("|")[1:3] == ["mine", "0"]
    nested = "FLAVOUR=changed allot run sh -c 'echo $FLAVOUR'"
    assert lab.cluster.allot(*run, "sh", "-c", nested, **how).stdout == "changed\n"


def test_a_bad_image_fails_its_job_in_the_runtimes_words_and_drains_nothing(lab, registry):
    (lab.cluster.work / "empty").mkdir()
    for image, words in ((registry.url + "0", "no such tag here"), ("empty", "/bin/sh"), ("gone/", "gone")) * 2:
        record = lab.cluster.wait_for(lab.submit("touch outside", "--include", "n1", image=image), "failed")
        assert "cannot start the container on n1" in record["reason"]
        assert words in record["reason"]
    assert not (lab.cluster.work / "outside").exists()
    assert lab.cluster.nodes()["n1"]["state"] == "idle"
    lab.expect_nothing_left()


def test_steps_share_the_jobs_container_or_bring_their_own(lab):
    space = "readlink /proc/self/ns/mnt"
    lines = lab.output(
        f"{space}; allot run -n1 --include $ALLOT_NODE {space}; allot run cat /etc/marker", "-N2"
    ).split()
    assert (lines[0] == lines[1], lines[2:]) == (True, [MARKER, MARKER])

    step = f"allot run --container {lab.image} --mount /etc:/node cat /etc/marker /node/debian_version"
    host = lab.cluster.allot("run", "sh", "-c", f"{step}; [ ! -e /etc/marker ]", user=lab.amy).stdout
    assert host == f"{MARKER}\n{Path('/etc/debian_version').read_text()}"

    job = lab.submit("until [ -e attached ]; do sleep 0.05; done")
    lab.cluster.wait_for(job, "running")
    shell = lab.cluster.allot("attach", job, input="cat /etc/marker; touch attached", user=lab.amy)
    assert shell.stdout == f"{MARKER}\n"
    lab.cluster.wait_for(job, "completed")


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
@pytest.mark.parametrize("launcher", ["allot run", "mpirun.{mpi}"])
def test_mpi(lab, mpi, launcher):
    """The image borrows this host's MPI, as /usr."""
    image = make_folder_image(lab.cluster.root / f"{mpi}-{launcher[:5]}")
    for name in ("lib", "lib64"):
        (image / name).symlink_to(f"usr/{name}")
    lab.cluster.run(f"mpicc.{mpi}", WORLD, "-o", mpi)
    mounts = [
        word for path in ("/usr", "/etc/alternatives", "/etc/openmpi") for word in ("--mount", f"{path}:{path}:ro")
    ]
    settings = ["--env", "OMPI_MCA_btl_tcp_if_include=lo", "--env", "OMPI_MCA_mpi_yield_when_idle=1"]
    settings += ["--env", "OMPI_MCA_oob_tcp_if_include=lo", "--env", "HYDRA_IFACE=lo"]
    script = f"{launcher.format(mpi=mpi)} sh -c '[ -e /etc/marker ] && exec ./{mpi}'"
    shape = ["-N2", "-n4", "--tasks-per-node", "3"]
    expect_world(lab.output(script, *shape, *mounts, *settings, image=image), ["n1", "n1", "n1", "n2"])


def test_slurms_options(lab, registry):
    srun = f"srun --container-image={registry.address}#tools:1"
    script = f"""#!/bin/bash
        {srun} --container-mounts=$PWD:/work:rw --container-workdir=/work sh -c 'pwd; ls pyxis.sh'
        {srun} --container-entrypoint there
        {srun} --no-container-mount-home sh -c 'ls ~/.bashrc 2>/dev/null || echo no home'
    """
    job = lab.cluster.submit("--dialect", "slurm", lab.cluster.write("pyxis.sh", script), user=lab.amy)
    assert lab.cluster.output(job) == "/work\npyxis.sh\nhello there\nno home\n"

    script = f"#!/bin/sh\n#SBATCH -n2 --container-image={lab.image} --container-workdir=/etc\nsrun cat marker\n"
    assert (
        lab.cluster.output(lab.cluster.submit(lab.cluster.write("whole.sh", script), user=lab.amy)).split()
        == [MARKER] * 2
    )


def test_htcondors_universes(lab, registry):
    lab.cluster.write("own.sh", "#!/bin/sh\ncat /etc/marker; echo $FLAVOUR $1 >result\n", 0o644)
    elsewhere = lab.cluster.write("../elsewhere.sh", "#!/bin/sh\ncat /etc/marker\n").resolve()
    docker = f"universe = docker\ndocker_image = {registry.address}/tools:1\n"
    own = "executable = own.sh\narguments = $(Process)\nenvironment = FLAVOUR=set\nshould_transfer_files = YES\n"
    for at, (description, expected) in enumerate(
        [
            (docker, "hello nobody"),
            (f"{docker}arguments = amy", "hello amy"),
            (f"{docker}executable = cat\narguments = /etc/marker", MARKER),
            (f"container_image = {registry.url}\nexecutable = /bin/pwd\ncontainer_target_dir = /srv", "/srv"),
            (f'+SingularityImage = "{lab.image}"\nexecutable = {elsewhere}', MARKER),
            (f"universe = container\ncontainer_image = {lab.image}\n{own}", MARKER),
        ]
    ):
        file = lab.cluster.write("job.sub", f"{description}\noutput = condor.{at}\nerror = condor.{at}\nqueue\n")
        record = lab.cluster.wait_for(lab.cluster.submit(file, user=lab.amy))
        assert (record["state"], (lab.cluster.work / f"condor.{at}").read_text()) == ("completed", f"{expected}\n")
    assert (lab.cluster.work / "result").read_text() == "set 0\n"


def test_a_job_with_sent_files_is_sent_its_image_too(lab):
    make_folder_image(lab.cluster.work / "images/sent")
    lab.cluster.write("given", "given\n")
    script = "cat given /etc/marker >taken; echo $ALLOT_CONTAINER"
    assert "/runs/" in lab.output(script, "--send", "given", "--fetch", "taken", image="images/sent")
    assert (lab.cluster.work / "taken").read_text() == f"given\n{MARKER}\n"


def test_a_terminal(lab):
    result = lab.cluster.allot(
        "run", "--container", lab.image, "--pty", "sh", "-c", "tty; cat /etc/marker", user=lab.amy
    )
    terminal, marker = result.stdout.split()
    assert (terminal.startswith("/dev/pts/"), marker) == (True, MARKER)


def test_a_job_outlives_its_worker_and_leaves_nothing_if_its_supervisor_is_killed(lab):
    job = lab.submit("echo up >outlives; sleep 999", "--include", "n2", "--no-requeue")
    await_text(lab.cluster.work / "outlives")
    lab.cluster.kill(lab.cluster.worker_pid("n2"))
    lab.cluster.allot("up", env={"PATH": lab.path})
    assert lab.cluster.allot("attach", job, "cat", "/etc/marker", user=lab.amy).stdout == f"{MARKER}\n"
    for pid in supervisors(lab.cluster):
        with contextlib.suppress(ProcessLookupError):
            lab.cluster.kill(pid)
    lab.cluster.wait_for(job, "failed")
    wait_until(lambda: not list(lab.scratch.glob("allot-*/.c*")), "its files to go")
    lab.expect_nothing_left()


def test_a_job_can_be_cancelled_while_its_image_is_fetched(lab):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        job = lab.submit("touch outside", image=f"docker://127.0.0.1:{silent.getsockname()[1]}/tools:1")
        with silent.accept()[0]:
            lab.cluster.allot("cancel", job)
            lab.cluster.wait_for(job, "cancelled")
    assert not (lab.cluster.work / "outside").exists()
    lab.expect_nothing_left()


def test_ssh_lands_inside(lab, registry):
    job = lab.submit("sleep 999", image=registry.url)
    lab.cluster.wait_for(job, "running")
    home = SshHome(lab.cluster, lab.amy)
    home.add(lab.cluster.allot("ssh-config", user=lab.amy).stdout)
    seen = lab.cluster.run("ssh", f"{job}.allot", "cat /etc/marker; echo $FLAVOUR", user=lab.amy, env=home.env)
    assert seen.stdout == f"{MARKER}\nof the image\n"
    lab.cluster.allot("cancel", job)
    lab.cluster.wait_for(job, "cancelled")


def test_the_recipe(lab, registry):
    """With this image in PyTorch's place, whose shell stands in for Python."""
    (command,) = commands_in("containers", "Run a job in a container")
    lab.cluster.write("train.py", "cat /etc/marker /data/set; echo $CUDA_VISIBLE_DEVICES\n")
    data = lab.cluster.write("data/set", "data\n").parent
    for theirs, ours in (("docker://pytorch/pytorch", registry.url), ("/data:/", f"{data}:/"), ("python", "sh")):
        command = command.replace(theirs, ours)
    assert lab.cluster.shell(command, user=lab.amy).stdout.split() == [MARKER, "data", "0"]


def test_a_sif_file(lab):
    file = make_sif(lab.image, lab.cluster.work / "tools.sif")
    if lab.runtime == "podman":
        assert "needs Apptainer" in lab.cluster.refused("submit", "--container", file, "--", "true")
        return
    assert lab.output("cat /etc/marker", image=file.name) == f"{MARKER}\n"
    assert lab.cluster.allot("run", "--container", file, "cat", "/etc/marker").stdout == f"{MARKER}\n"
    broken = lab.cluster.write("broken.sif", "not an image")
    assert "image format not recognized" in lab.cluster.wait_for(lab.submit("true", image=broken), "failed")["reason"]
    lab.expect_nothing_left()


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_worker_that_is_not_root_clears_up_after_a_job_that_had_to_be_killed(
    only_loopback, start_cluster, amy, runtime
):
    lab = Lab(start_cluster(up=False, owner=amy), runtime, amy).up()
    lab.cluster.apply('kill_grace = "1s"\n' + SITE.format(scratch=lab.scratch))
    with serving(lab.image) as registry:
        job = lab.submit("trap '' TERM; setsid sleep 999 & echo up >up; wait", image=registry.url)
        await_text(lab.cluster.work / "up")
    lab.cluster.allot("cancel", job)
    lab.cluster.wait_for(job, "cancelled")
    lab.expect_nothing_left()


@pytest.fixture
def cgroup():
    own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    roots = [Path(f"/sys/fs/cgroup{name}{own}") for name in ("", "/unified")]
    parent = next((root for root in roots if (root / "cgroup.controllers").exists()), None)
    if not parent:
        pytest.skip("needs root, cgroup v2 and BPF")
    (made := parent / f"allot-test-{os.getpid()}").mkdir()
    yield made
    wait_until(lambda: "populated 0" in (made / "cgroup.events").read_text(), "the cgroup to empty")
    for folder, _, _ in os.walk(made, topdown=False):
        os.rmdir(folder)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_container_and_its_runtime_stay_in_the_jobs_cgroup(only_loopback, cgroup, start_cluster, amy, runtime):
    lab = Lab(start_cluster(up=False), runtime, amy).up(ALLOT_CGROUP=str(cgroup))
    job = lab.submit("grep ^0:: /proc/self/cgroup >cgroup; sleep 999")
    inside = await_text(lab.cluster.work / "cgroup")
    assert f"/{cgroup.name}/" in inside
    assert len(lab.processes()) >= 3
    assert {(process / "cgroup").read_text().splitlines()[-1] for process in lab.processes()} == {inside.strip()}
    lab.cluster.allot("cancel", job)
    lab.cluster.wait_for(job, "cancelled")
    lab.expect_nothing_left()


def test_memory_is_limited_inside(lab):
    record = lab.cluster.wait_for(lab.submit("dd if=/dev/zero of=/dev/null bs=600M", "--memory", "200M"), "failed")
    assert "memory" in record["reason"]
    lab.expect_nothing_left()

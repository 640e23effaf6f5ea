"""Asking for a container, and where such a job may go. No runtime is run."""

import shutil

import pytest

from harness import wait_until
from harness.doctor import doctor


@pytest.fixture
def bare(cluster):
    if any(shutil.which(name, path=cluster.env["PATH"]) for name in ("apptainer", "podman")):
        pytest.skip("needs a host without Apptainer and Podman")
    return cluster


def give_runtime(cluster, node, name):
    """Restarts the worker with a program of that name, which only complains."""
    program = cluster.write(f"{node}-bin/{name}", "#!/bin/sh\necho 'FATAL: not today' >&2\nexit 255\n")
    cluster.kill(cluster.worker_pid(node))
    cluster.allot("up", env={"PATH": f"{program.parent}:{cluster.env['PATH']}"})
    wait_until(lambda: cluster.nodes()[node]["container_runtimes"] == [name], f"{node} to have {name}")


def test_a_job_goes_only_to_a_node_with_a_runtime_for_its_image(bare):
    cluster = bare
    assert "needs Apptainer or Podman" in cluster.refused("submit", "--container", "docker://x", "--", "true")

    give_runtime(cluster, "n2", "podman")
    assert "podman" in cluster.allot("nodes").stdout
    assert doctor(cluster).only("containers")["hosts"] == ["n1"]
    assert "needs Apptainer, and there is none" in cluster.refused("submit", "--container", "a.sif", "--", "true")

    cluster.allot("drain", "n2", "--reason", "test")
    job = cluster.submit_shell("touch outside", "--container", cluster.work)
    assert "without Apptainer or Podman" in cluster.why_waiting(job)
    cluster.allot("resume", "n2")
    record = cluster.wait_for(job, "failed")
    assert "on n2" in record["reason"]
    assert "podman: FATAL: not today" in record["reason"]

    step = cluster.allot("run", "--include", "n1", "allot", "run", "--container", ".", "touch", "outside", check=False)
    assert step.returncode != 0
    assert "needs Apptainer or Podman, which this node lacks" in step.stderr
    assert not (cluster.work / "outside").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--container", "ubuntu:24.04"], "write docker://ubuntu:24.04"),
        (["--container", "ftp://host/a.sif"], "is not an image"),
        (["--container", ""], "is not an image"),
        (["--mount", "/data"], "no image"),
        (["--container", "a.sif", "--mount", "/data:data"], "absolute TO"),
        (["--container", "a.sif", "--mount", "/data:/data:noexec"], "FROM[:TO[:ro]]"),
        (["--container", "a.sif", "--mount", "/data:/"], "other than /"),
    ],
)
def test_bad_options_are_refused(start_cluster, options, words):
    assert words in start_cluster(up=False).refused("submit", "--dry-run", *options, "--", "true")


@pytest.mark.parametrize(
    ("script", "image"),
    [
        ("#ALLOT --container DOCKER://ubuntu", "docker://ubuntu"),
        ("#SBATCH --container-image=amy@nvcr.io#nvidia/pytorch:25.01", "docker://nvcr.io/nvidia/pytorch:25.01"),
        ("#SBATCH --container-image ubuntu@sha256:12", "docker://ubuntu@sha256:12"),
        ("#SBATCH --container-image=tools.sqsh --container-mounts=/a:/b:ro+rprivate,/c", "tools.sqsh"),
        ("universe = docker\ndocker_image = debian:12\nqueue", "docker://debian:12"),
        ("universe = container\ncontainer_image = ./a.sif\nexecutable = /in/image\nqueue", "a.sif"),
        ('+SingularityImage = "/cvmfs/tools/"\nexecutable = /bin/true\nqueue', "/cvmfs/tools/"),
    ],
)
def test_each_dialect_names_its_image(start_cluster, script, image):
    cluster = start_cluster(up=False)
    cluster.write("a.sif", "")
    for text in (script, "\ufeff" + script.replace("\n", "\r\n") + "\r"):
        lines = cluster.allot("submit", "--dry-run", cluster.write("job", f"{text}\n")).stdout.splitlines()
        (line,) = (line for line in lines if line.startswith("Container"))
        assert line.endswith(image)


def test_the_variables_of_pyxis_count_where_no_option_does(start_cluster):
    cluster = start_cluster(up=False)

    def shown(directives, **variables):
        script = cluster.write("job", f"#!/bin/sh\n#SBATCH -n1 {directives}\n")
        env = {f"PYXIS_CONTAINER_{name}": value for name, value in variables.items()}
        return cluster.allot("submit", "--dry-run", script, env=env).stdout

    text = shown("", IMAGE="ubuntu", MOUNTS="/from-variable:/b")
    assert "docker://ubuntu" in text
    assert "/from-variable" in text
    text = shown("--container-image=debian --container-mounts=/a", IMAGE="ubuntu", MOUNTS="/from-variable:/b")
    assert "docker://debian" in text
    assert "/from-variable" not in text
    assert "Container" not in shown("", MOUNTS="/from-variable:/b")

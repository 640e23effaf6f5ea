import re

import pytest


@pytest.fixture
def pool(cluster):
    cluster.use_dialect("htcondor")
    return cluster


@pytest.fixture
def submit():
    """Submits a shell command with more lines of a submit file, and returns the cluster's id."""

    def run(cluster, command, *lines, queue="", **how):
        quoted = command.replace("'", "''").replace('"', '""')
        text = "\n".join(["executable = /bin/sh", f"arguments = \"-c '{quoted}'\"", *lines, f"queue {queue}"])
        result = cluster.run("condor_submit", input=text, **how)
        assert not result.stderr
        return re.fullmatch(r"Submitting job\(s\)\.+\n\d+ job\(s\) submitted to cluster (\d+)\.\n", result.stdout)[1]

    return run

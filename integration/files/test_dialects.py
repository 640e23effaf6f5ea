"""HTCondor's transfers, TORQUE's staging and sbcast, with nodes that share no disk with the host of submission."""

import functools
import http.server
import threading

import pytest

from harness import wait_until
from harness.far_hosts import FarHost


@pytest.fixture
def web(tmp_path):
    """A server for the files of tmp_path, which also takes uploads."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            (tmp_path / self.path.lstrip("/")).write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_htcondor_transfers_its_program_inputs_outputs_and_log(lab, web, tmp_path):
    lab.use_dialect("htcondor")
    (tmp_path / "remote").write_text("from the web\n")
    lab.write("program", "#!/bin/sh\ncat in.$1 remote >result; echo $1 >published; echo said $1\n", 0o644)
    for number in range(2):
        lab.write(f"inputs/in.{number}", f"input {number}\n", 0o644)
    description = f"""
        executable = program
        arguments = $(Process)
        should_transfer_files = YES
        transfer_input_files = inputs/in.$(Process), {web}/remote
        transfer_output_remaps = "result = results/$(Process); published = {web}/up.$(Process)"
        output = out.$(Process)
        log = events
        hold = true
        queue 2
    """
    job = lab.run("condor_submit", "-terse", input=description).stdout.split(".")[0]
    lab.write("inputs/in.1", "edited since\n", 0o644)
    lab.run("condor_release", job)
    lab.allot("wait", job)
    for number in range(2):
        assert (lab.work / f"results/{number}").read_text() == f"input {number}\nfrom the web\n"
        assert (lab.work / f"out.{number}").read_text() == f"said {number}\n"
        assert (tmp_path / f"up.{number}").read_text() == f"{number}\n"
    events = (lab.work / "events").read_text()
    assert (events.count("Job executing"), events.count("Normal termination (return value 0)")) == (2, 2)


def test_htcondor_says_which_input_it_could_not_get(lab, web):
    lab.use_dialect("htcondor")
    for source, words in ((f"{web}/absent?signature=secret", "404"), ("absent", "No such file")):
        description = f"shell = true\nshould_transfer_files = YES\ntransfer_input_files = {source}\nqueue"
        job = lab.run("condor_submit", "-terse", input=description).stdout.split(".")[0]
        reason = lab.wait_for(job, "failed")["reason"]
        assert words in reason
        assert "absent" in reason
        assert "secret" not in reason


def test_a_removed_htcondor_job_replaces_no_result(lab, far):
    lab.use_dialect("htcondor")
    lab.write("result", "whole\n", 0o644)
    description = "shell = echo said; echo half >result; sleep 1000\nshould_transfer_files = YES\noutput = out\nqueue"
    job = lab.run("condor_submit", "-terse", input=description).stdout.split(".")[0]
    wait_until(lambda: far.cached(f"runs/{job}.1/result"), "the job to write")
    lab.run("condor_rm", job)
    lab.wait_for(job, "cancelled")
    assert [(lab.work / name).read_text() for name in ("result", "out")] == ["whole\n", "said\n"]


def test_a_folder_among_htcondors_outputs_comes_with_what_its_links_lead_to(lab):
    lab.use_dialect("htcondor")
    description = """
        shell = mkdir out made; echo 1 >made/file; ln -s ../made out/link
        should_transfer_files = YES
        transfer_output_files = out
        queue
    """
    lab.wait_for(lab.run("condor_submit", "-terse", input=description).stdout.split(".")[0], "completed")
    assert (lab.work / "out/link/file").read_text() == "1\n"


def test_torque_stages_in_what_the_job_before_has_made(lab, far):
    lab.use_dialect("torque")
    lab.write("made", "from an earlier run\n", 0o644)
    first = lab.submit_shell("echo fresh >made", "--fetch", "made", "--hold")
    staging = f"depend=afterok:{first},stagein={far.own.work}/made@localhost:{lab.work}/made"
    job = lab.run("qsub", "-d", far.own.work, "-o", lab.work / "out", "-j", "oe", "-W", staging, input="cat made")
    lab.allot("release", first)
    assert lab.output(job.stdout.split(".")[0]) == "fresh\n"


def test_torque_stages_files_in_and_out(lab, far):
    lab.use_dialect("torque")
    lab.write("data", "staged\n", 0o644)
    there = far.own.work
    script = f"""#!/bin/sh
#PBS -d {there}
#PBS -W stagein={there}/in@localhost:{lab.work}/data
#PBS -W stageout={there}/out@localhost:{lab.work}/result.$PBS_JOBID
#PBS -j oe -o {lab.work}/output
tee out <in
"""
    job = lab.run("qsub", input=script).stdout.strip()
    lab.wait_for(job.split(".")[0], "completed")
    assert (lab.work / f"result.{job}").read_text() == (lab.work / "output").read_text() == "staged\n"
    refusal = lab.run("qsub", "-W", "stagein=a@elsewhere:b", input="true", check=False).stderr
    assert "only from and to this host" in refusal


def test_each_node_of_a_job_gets_the_sent_files_and_what_sbcast_sends(lab, far, start_cluster, amy):
    lab.use_dialect("slurm")
    FarHost(lab, start_cluster, "far2")
    lab.write("data", "sent\n", 0o644)
    copy = far.own.work / "copy"
    script = f"""
        allot run -- cat data
        sbcast -v data {copy} 2>&1
        sbcast -v --force data {copy} 2>&1
        cat {copy}
    """
    lines = lab.output(lab.submit_shell(script, "--send", "data", "--nodes", "2", user=amy)).splitlines()
    assert lines[:2] == ["sent", "sent"]
    # Both nodes see that path, so the second finds it there.
    assert "exists; --force replaces it" in lines[3]
    assert sorted(lines[4:]) == ["sbcast: far1 has it", "sbcast: far2 has it", "sent"]


def test_htcondor_uses_a_shared_disk_where_nothing_can_serve_the_files(start_cluster, amy, bob):
    """The master is bob's, and its one worker is on another host."""
    cluster = start_cluster(owner=bob, up=False)
    cluster.spawn("allot-master", "--shared")
    wait_until(lambda: cluster.allot("nodes", check=False).returncode == 0, "the master")
    cluster.directory.chmod(0o755)
    token = cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip()
    start_cluster(up=False).allot("join", token, "--name", "far")
    cluster.use_dialect("htcondor")
    cluster.write("data", "read in place\n", 0o644)
    assert "cannot be sent from here" in cluster.refused("submit", "--send", "data", "--", "true", user=amy)

    description = "shell = cp data copy\nshould_transfer_files = YES\ntransfer_input_files = data\nqueue"
    submitted = cluster.run("condor_submit", "-terse", input=description, user=amy)
    assert "must see this directory" in submitted.stderr
    cluster.wait_for(submitted.stdout.split(".")[0], "completed")
    assert (cluster.work / "copy").read_text() == "read in place\n"

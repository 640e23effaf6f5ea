"""Draining, node health, maintenance, mail, and changing the site file."""

import email
import email.policy

import pytest

from harness import SMALL_SITE, site_text, wait_until
from harness.tracking import start_tracked


def start_with_mailer(start_cluster, site, before_sending="true"):
    """Its sendmail keeps each mail, led by a header with its own arguments, in work/mail."""
    cluster = start_cluster(up=False)
    (cluster.work / "mail").mkdir()
    sendmail = cluster.write(
        "sendmail",
        f"""#!/bin/sh
        cd {cluster.work}/mail && {before_sending}
        {{ echo "X-Arguments: $*"; cat; }} > $$.part && mv $$.part $$.eml""",
    )
    cluster.up(f'{site}\n[mail]\nsendmail = "{sendmail}"\nlist = "users@example.org"\n')
    return cluster


def mails(cluster, at_least):
    folder = cluster.work / "mail"
    wait_until(lambda: len(list(folder.glob("*.eml"))) >= at_least, f"{at_least} mails")
    return [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in folder.glob("*.eml")]


def test_mail_outlasts_a_failing_sendmail_and_a_restart(start_cluster):
    cluster = start_with_mailer(start_cluster, SMALL_SITE, before_sending="test -e ../mended || exit 75")
    for _ in range(6):
        cluster.allot("submit", "--wait", "--mail", "end", "--", "true")
    wait_until(lambda: "will be tried again: sendmail ended with status 75" in cluster.logs(), "a failure")
    cluster.allot("down")
    cluster.write("mended", "")
    cluster.up()
    assert len({mail["Subject"] for mail in mails(cluster, 6)}) == 6


@pytest.mark.parametrize(
    ("dialect", "command"),
    [
        ("", "allot submit --mail-to '|/bin/id' -- true"),
        ("slurm", "sbatch --mail-user '|/bin/id' --wrap true"),
        ("torque", "echo true | qsub -M '|/bin/id'"),
        ("gridengine", "echo true | qsub -M '|/bin/id'"),
        ("lsf", "bsub -u '|/bin/id' true"),
        ("htcondor", "printf 'executable = /bin/true\\nnotify_user = |/bin/id\\nqueue\\n' >s; condor_submit s"),
    ],
)
def test_a_command_is_no_mail_address(cluster, dialect, command):
    if dialect:
        cluster.use_dialect(dialect)
    result = cluster.shell(command, check=False)
    assert result.returncode != 0
    assert "is not a mail address" in result.stderr
    assert cluster.jobs() == []


def test_the_owner_and_the_admins_hear_of_jobs_on_an_unreachable_node(start_cluster, amy):
    cluster = start_with_mailer(start_cluster, 'node_timeout = "5s"\nadmins = ["bob", "@staff"]\n' + SMALL_SITE)
    array = cluster.submit_shell(cluster.gate().wait, "--array", "1-2", "--include", "n1", user=amy)
    cluster.wait_for_count(array, "running", 2)
    cluster.kill(cluster.worker_pid("n1"))
    received = mails(cluster, 3)
    assert sorted(mail["To"] for mail in received) == ["amy", "bob", "root"]
    for mail in received:
        assert "n1 is unreachable" in mail["Subject"]
        assert f"{array}_1 {array}_2" in mail.get_content()
        assert ("allot requeue" if mail["To"] == "amy" else "allot nodes remove n1") in mail.get_content()


def test_a_drained_node_finishes_its_jobs_and_takes_no_more(cluster):
    gate = cluster.gate()
    running = cluster.start(gate, "--include", "n1")["id"]
    cluster.allot("drain", "n1", "--reason", "new fans")
    waiting = cluster.submit("--include", "n1", "--", "true")
    assert cluster.nodes()["n1"]["state"] == "draining"
    gate.open()
    cluster.wait_for(running, "completed")
    cluster.allot("down")
    cluster.up()
    assert "new fans" in cluster.wait_for_node("n1", "drained")["reason"]
    assert "drained" in cluster.why_waiting(waiting)
    cluster.allot("resume", "n1")
    cluster.wait_for(waiting, "completed")


def test_a_sick_node_drains_itself_and_returns_when_well(cluster):
    sick = cluster.write("sick", "disk is on fire\n")
    cluster.apply(f'{SMALL_SITE}[hooks]\nhealth = "! cat {sick} 2>/dev/null"\nhealth_interval = "200ms"\n')
    for node in ("n1", "n2"):
        assert "disk is on fire" in cluster.wait_for_node(node, "drained")["reason"]
    cluster.allot("drain", "n2", "--reason", "by hand")
    job = cluster.submit("--", "true")
    cluster.why_waiting(job)
    sick.unlink()
    assert cluster.wait_for(job, "completed")["nodes"] == ["n1"]
    assert cluster.nodes()["n2"]["state"] == "drained"


def test_a_node_on_which_launches_fail_does_not_eat_the_queue(cluster):
    broken = cluster.write("broken", "")
    prolog = f"[ $ALLOT_NODE != n1 ] || [ ! -e {broken} ]"
    cluster.apply(f'{SMALL_SITE}[hooks]\nprolog = "{prolog}"\nhealth_interval = "1s"\n')
    array = cluster.submit("--array", "1-30", "--", "true")
    pinned = cluster.submit("--include", "n1", "--", "true")
    cluster.allot("wait", array)
    assert {task["nodes"][0] for task in cluster.jobs(array)} == {"n2"}
    assert "prolog" in cluster.wait_for_node("n1", "drained")["reason"]
    broken.unlink()
    cluster.wait_for(pinned, "completed")


def test_a_users_own_mistakes_never_drain_a_node(cluster):
    for mistake in (["--", "no-such-program"], ["--output", "/dev/null/x", "--", "true"], ["--", "false"]):
        array = cluster.submit("--array", "1-30", *mistake)
        assert {task["attempt"] for task in cluster.wait_for_count(array, "failed", 30)} == {1}
    assert {node["state"] for node in cluster.nodes().values()} == {"idle"}


def test_downtime_is_announced_and_no_job_starts_that_would_run_into_it(start_cluster):
    ada = start_with_mailer(start_cluster, site_text("ada"))
    assert ada.allot("motd").stdout == ""
    window = ada.allot("maintenance", "add", "--start", "+2h", "--for", "4h", "--reason", "new storage").stdout.strip()
    (mail,) = mails(ada, 1)
    assert mail["To"] == "users@example.org"
    assert "new storage" in mail.get_content()

    submitted = ada.allot("submit", "--time", "3h", "--", "true")
    too_long = submitted.stdout.strip()
    ada.allot("submit", "--wait", "--time", "1h", "--", "true")
    status = ada.allot("status")
    for notice in (ada.allot("motd").stdout, submitted.stderr, status.stdout + status.stderr):
        assert "new storage" in notice
    assert "maintenance" in ada.why_waiting(too_long).lower()
    ada.allot("maintenance", "remove", window)
    ada.wait_for(too_long, "completed")


def test_jobs_still_running_when_downtime_begins_are_requeued_or_ended(cluster):
    gate = cluster.gate()
    again, _ = start_tracked(cluster, gate, "--include", "n1")
    once, _ = start_tracked(cluster, gate, "--include", "n1", "--no-requeue")
    elsewhere, _ = start_tracked(cluster, gate, "--include", "n2")
    plan = ("--start", "+1s", "--for", "1h", "--reason", "new storage", "--nodes", "n1")
    window = cluster.allot("maintenance", "add", *plan).stdout.strip()
    assert "new storage" in cluster.wait_for(once, "failed")["reason"]
    cluster.wait_for(again, "pending")
    assert cluster.nodes()["n1"]["state"] == "maintenance"

    gate.open()
    assert cluster.output(elsewhere) == "began\n"
    cluster.allot("maintenance", "remove", window)
    assert cluster.output(again) == "began\nbegan\n"


def test_nodes_come_back_by_themselves_after_downtime(cluster):
    cluster.allot("maintenance", "add", "--start", "now", "--for", "3s", "--reason", "brief")
    (window,) = cluster.listing("maintenance", "list")
    assert cluster.wait_for(cluster.submit("--", "true"), "completed")["start_time"] >= window["end_time"]


def test_an_array_sends_one_mail_for_each_event(start_cluster):
    cluster = start_with_mailer(start_cluster, SMALL_SITE)
    wish = ("--mail-to", "amy@example.org", "--name", "sweep\nBcc: eve@example.org")
    cluster.allot("submit", "--wait", "--mail", "failure", *wish, "--", "true")
    array = cluster.submit("--wait", "--array", "1-20", "--mail", "begin,end", *wish, "--", "true")
    cluster.submit("--mail", "failure", "--mail-to", "last@example.org", "--", "false")
    wait_until(lambda: any(mail["To"] == "last@example.org" for mail in mails(cluster, 3)), "the last mail")
    to_amy = [mail for mail in mails(cluster, 3) if mail["To"] == "amy@example.org"]
    assert len(to_amy) == 2
    assert all(array in mail["Subject"] and mail["Bcc"] is None for mail in to_amy)


def test_slurms_mail_types_and_their_like(start_cluster):
    cluster = start_with_mailer(start_cluster, SMALL_SITE)
    cluster.use_dialect("slurm")

    def sbatch(name, types, *options, script="false"):
        result = cluster.run("sbatch", "--parsable", "-J", name, f"--mail-type={types}", *options, "--wrap", script)
        assert result.stderr == ""
        return result.stdout.strip()

    quiet = sbatch("quiet", "TIME_LIMIT,INVALID_DEPEND,STAGE_OUT", "--hold")
    never = sbatch("never", "invalid_depend", f"--dependency=afterok:{quiet}")
    cluster.allot("release", quiet)
    jobs = [never, sbatch("none", "NONE,END"), sbatch("each", "ARRAY_TASKS,FAIL", "--array=1-2")]
    cluster.use_dialect("torque")
    jobs.append(cluster.shell("echo true | qsub -N pbs -m ej -J 1-2").stdout.split("[")[0])
    cluster.use_dialect("lsf")
    cluster.run("bsub", "-K", "-J", "lsf", "-notify", "start suspend", "true")
    cluster.allot("wait", *jobs, check=False)
    cluster.submit("--mail", "end", "--name", "last", "--", "true")
    wait_until(lambda: any("(last)" in mail["Subject"] for mail in mails(cluster, 7)), "the last mail")
    assert sorted(mail["Subject"].split("(")[1] for mail in mails(cluster, 7)) == [
        "each) failed",
        "each) failed",
        "last) completed",
        "lsf) has begun",
        "never) cancelled",
        "pbs) completed",
        "pbs) completed",
    ]


def test_a_slow_mailer_does_not_stall_the_master(start_cluster):
    cluster = start_with_mailer(start_cluster, SMALL_SITE, before_sending=". ../hold-up")
    gate = cluster.gate()
    cluster.write("hold-up", gate.wait)
    for _ in range(5):
        cluster.allot("submit", "--wait", "--mail", "end", "--", "true")
    gate.open()
    assert len(mails(cluster, 5)) == 5


@pytest.fixture
def with_fast_node(start_cluster):
    return start_cluster(SMALL_SITE + '[[nodes]]\nnames = "n1"\nfeatures = ["fast"]\n')


def test_a_dry_run_prints_the_changes_and_the_jobs_that_they_would_strand(with_fast_node):
    cluster = with_fast_node
    before = cluster.allot("config", "show").stdout
    cluster.submit("--hold", "--array", "1-1000", "--", "true")
    job = cluster.submit("--hold", "--on", "fast", "--", "true")
    report = cluster.allot("config", "apply", "--dry-run", cluster.site_file(SMALL_SITE))
    assert "nodes.n1.features: [fast] -> []" in report.stdout
    assert any(job in line and "'fast'" in line for line in (report.stdout + report.stderr).splitlines())
    assert cluster.allot("config", "show").stdout == before
    assert "fast" in cluster.nodes()["n1"]["features"]


def test_a_new_site_file_holds_at_once_and_after_a_restart(with_fast_node):
    cluster = with_fast_node
    cluster.allot("drain", "n1")
    job = cluster.submit("--on", "fast", "--", "true")
    daemons = cluster.master_pid(), cluster.worker_pid("n2")
    cluster.allot("config", "edit", env={"EDITOR": """sed -i 's/"n1"/"n2"/'"""})
    assert cluster.wait_for(job, "completed")["nodes"] == ["n2"]
    assert (cluster.master_pid(), cluster.worker_pid("n2")) == daemons
    cluster.allot("down")
    cluster.up()
    assert "fast" in cluster.nodes()["n2"]["features"]


def test_why_tells_how_a_finished_job_ended(cluster):
    job = cluster.submit_shell("exit 3")
    cluster.wait_for(job, "failed")
    assert "code 3" in cluster.allot("why", job).stdout

"""The recipes of docs/sharing.md, each with the site file that the page shows."""

from datetime import UTC, datetime

import pytest

from harness import require_root, wait_until
from harness.sites import recipe
from harness.slurm import Slurm

NODES = """
[[nodes]]
names = "gpu[1-2]"
hardware = { cpus = 8, memory = "32G", gpus = 4 }
"""
WAIT = "while :; do sleep 0.05; done"


def until_said(cluster, name, text):
    path = cluster.work / name
    wait_until(lambda: path.exists() and text in path.read_text(), f"{text!r} in {name}")


def test_a_spare_job_saves_its_state_yields_and_goes_on(start_cluster):
    cluster = start_cluster(NODES)
    script = f"[ -e saved ] && exit; trap 'touch saved; exit 0' USR1; trap 'touch term' TERM; echo up >log; {WAIT}"
    spare = cluster.submit_shell(script, "--tier", "spare", "--nodes", 2, "--gpus", 4, "--signal", "USR1@1m")
    until_said(cluster, "log", "up")
    assert cluster.job(spare)["tier"] == "spare"
    normal = cluster.submit("--gpus", 1, "--", "true")
    assert cluster.wait_for(normal, "completed")["tier"] == "normal"
    assert cluster.wait_for(spare, "completed")["attempt"] == 2
    assert f"yielded to job {normal}" in cluster.allot("events", spare).stdout
    assert not (cluster.work / "term").exists()


def test_one_that_will_not_go_is_killed_after_the_grace_also_across_a_restart(start_cluster):
    cluster = start_cluster(NODES + '[[tiers]]\nname = "spare"\ngrace = "10m"\n')
    stubborn = f"trap 'echo told >log' TERM; echo up >log; {WAIT}"
    spare = cluster.submit_shell(stubborn, "--tier", "spare", "--nodes", 2, "--cpus", 8)
    until_said(cluster, "log", "up")
    normal = cluster.submit("--", "true")
    until_said(cluster, "log", "told")
    cluster.kill(cluster.master_pid())
    cluster.up()
    wait_until(lambda: f"waiting for job {spare} to yield" in cluster.job(normal)["reason"], "the same victim")
    cluster.allot("cancel", spare)  # which does not wait out the grace
    cluster.wait_for(normal, "completed")

    cluster.apply(NODES + '[[tiers]]\nname = "spare"\ngrace = "1s"\n')
    spare = cluster.submit_shell(stubborn, "--tier", "spare", "--nodes", 2, "--cpus", 8, "--no-requeue")
    until_said(cluster, "log", "up")
    cluster.wait_for(cluster.submit("--", "true"), "completed")
    assert "yielded to job" in cluster.wait_for(spare, "failed")["reason"]


def test_an_admin_lets_a_deadline_job_pass(start_cluster, amy, bob):
    require_root("to be several users")
    cluster = start_cluster(NODES + recipe("Let a deadline job pass"))
    whole = ("--nodes", 2, "--cpus", 8)
    gate = cluster.gate()
    cluster.start(gate, *whole)
    earlier = cluster.submit(*whole, "--", "true", user=bob)
    deadline = cluster.submit(*whole, "--", "true", user=bob)
    assert "only for admins and amy" in cluster.refused("edit", deadline, "--tier", "urgent", user=bob)
    assert "only for admins" in cluster.refused("submit", "--tier", "urgent", "--", "true", user=bob)
    cluster.submit("--tier", "urgent", "--hold", "--", "true", user=amy)
    cluster.allot("edit", deadline, "--tier", "urgent")
    assert "only for admins" in cluster.refused("edit", deadline, "--time", "30d", user=bob)
    assert "its tier is urgent" in cluster.allot("why", earlier).stdout
    gate.open()
    assert cluster.wait_for(deadline, "completed")["end_time"] <= cluster.wait_for(earlier, "completed")["start_time"]


def test_each_task_that_preempts_gets_what_it_asks_for(start_cluster):
    cluster = start_cluster(NODES)
    cluster.wait_for(cluster.submit("--tier", "spare", "--nodes", 2, "--cpus", 8, "--", "sleep", 600), "running")
    array = cluster.submit("--hold", "--array", "1-2", "--", "true")
    cluster.allot("edit", f"{array}_2", "--cpus", 5)
    assert "one tier" in cluster.refused("edit", f"{array}_2", "--tier", "urgent")
    cluster.allot("release", array)
    assert [task["cpus"] for task in cluster.wait_for_count(array, "completed", 2)] == [1, 5]


def test_a_cap_holds_and_why_offers_spare(start_cluster):
    cluster = start_cluster(NODES + recipe("Limit what one person can use"))
    cluster.start(cluster.gate(), "--gpus", 4)
    capped = cluster.submit("--gpus", 1, "--", "true")
    said = cluster.allot("why", capped).stdout
    assert "at most 4 GPUs per user" in said
    assert "--tier spare" in said
    cluster.allot("edit", capped, "--tier", "spare")
    cluster.wait_for(capped, "completed")


def test_an_owner_gets_her_workstation(start_cluster, amy, karen):
    require_root("to be several users")
    cluster = start_cluster(NODES + recipe("Lend a workstation"))
    assert "--tier spare" in cluster.refused("submit", "--on", "gpu[2]", "--", "true", user=amy)
    lent = cluster.submit("--on", "gpu[2]", "--gpus", 4, "--tier", "spare", "--", "sleep", 600, user=amy)
    cluster.wait_for(lent, "running")
    hers = cluster.submit("--on", "gpu[2]", "--gpus", 1, "--", "true", user=karen)
    assert cluster.wait_for(hers, "completed")["nodes"] == ["gpu2"]
    wait_until(lambda: cluster.job(lent)["attempt"] == 2, "the spare job to run again")


def test_an_owner_reclaims_and_lends(start_cluster, amy, karen):
    require_root("to be several users")
    cluster = start_cluster(NODES + recipe("Lend a workstation"))
    lent = cluster.submit("--on", "gpu[2]", "--tier", "spare", "--", "sleep", 600, user=amy)
    cluster.wait_for(lent, "running")
    assert "only karen" in cluster.refused("reclaim", "gpu2", user=amy)
    book = ("book", "add", "mine", "--users", "amy", "--start", "now", "--for", "1h", "gpu2")
    assert "cannot be booked" in cluster.refused(*book)
    assert "no owners" in cluster.refused("reclaim", "gpu1", user=karen)
    cluster.allot("reclaim", "gpu2", "--for", "1h", user=karen)
    wait_until(lambda: "booking reclaimed-gpu2" in cluster.job(lent)["reason"], "the spare job to yield")
    cluster.wait_for(cluster.submit("--on", "gpu[2]", "--", "true", user=karen), "completed")
    assert "admin" in cluster.refused("lend", "gpu2", user=amy)
    cluster.allot("lend", "gpu2", user=karen)
    wait_until(lambda: cluster.job(lent)["attempt"] == 2, "the spare job to run again")


def test_a_booking_clears_its_nodes_for_its_users_and_outlasts_a_restart(start_cluster, amy, bob):
    require_root("to be several users")
    cluster = start_cluster(NODES)
    outsider = cluster.submit("--on", "gpu[1]", "--", "sleep", 600, user=bob)
    cluster.wait_for(outsider, "running")
    book = ("book", "add", "--start", "now", "--for", "1h", "--users", "amy")
    assert "admin" in cluster.refused(*book, "class", "gpu1", user=amy)
    assert f"({outsider}), and must then yield" in cluster.allot(*book, "class", "gpu1").stderr
    assert "overlaps the booking class" in cluster.allot(*book, "demo", "gpu[1-2]").stderr
    cluster.allot("book", "remove", "demo")
    cluster.kill(cluster.master_pid())
    cluster.up()
    wait_until(lambda: "waiting out the booking class" in cluster.job(outsider)["reason"], "the outsider to yield")
    assert cluster.wait_for(cluster.submit("--booking", "class", "--", "true", user=amy))["nodes"] == ["gpu1"]
    assert cluster.listing("maintenance", "list") == []
    assert "Booking class of gpu1 for amy" in cluster.allot("status").stdout
    cluster.allot("book", "remove", "class")
    cluster.wait_for(outsider, "running")


def test_bookers_book_and_remove_for_themselves_alone(start_cluster, amy, bob):
    cluster = start_cluster(f'bookers = ["@{amy.extra_group}"]\n{NODES}')
    book = ("book", "add", "--start", "+1h", "--for", "1h", "--users")
    cluster.allot(*book, "amy,bob", "class", "gpu2")
    cluster.allot(*book, "amy", "demo", "gpu1", user=amy)
    assert "'bookers' may book" in cluster.refused(*book, "bob", "other", "gpu1", user=bob)
    assert "for yourself alone" in cluster.refused(*book, "amy,bob", "other", "gpu1", user=amy)
    assert "for yourself alone" in cluster.refused("book", "remove", "class", user=amy)
    assert "only an admin" in cluster.refused("book", "remove", "demo", user=bob)
    cluster.allot("book", "remove", "demo", user=amy)
    assert [booking["name"] for booking in cluster.listing("book", "list")] == ["class"]


def test_a_booking_of_two_gpus_leaves_the_rest_to_others(start_cluster, amy, bob):
    require_root("to be several users")
    cluster = start_cluster(NODES)
    sweep = cluster.submit("--gpus", 1, "--array", "1-8", "--", "sleep", 600, user=bob)
    cluster.wait_for_count(sweep, "running", 8)
    book = ("book", "add", "demo", "--users", "amy,nobody-here", "--start", "now", "--for", "1h", "--gpus")
    assert "only 8 of the 9 GPUs" in cluster.refused(*book, 9)

    said = cluster.allot(*book, 2).stderr

    assert "2 jobs of other people may still run there" in said
    assert "no user 'nobody-here'" in said
    (booking,) = cluster.listing("book", "list")
    assert (booking["gpus"], booking["nodes"]) == (2, ["gpu1"])
    cluster.wait_for_count(sweep, "pending", 2)
    cluster.kill(cluster.master_pid())
    cluster.up()
    assert cluster.wait_for(cluster.submit("--gpus", 2, "--cpus", 4, "--", "true", user=amy), "completed")
    assert "booking demo" in cluster.allot("why", sweep).stdout
    cluster.allot("book", "remove", "demo")
    cluster.wait_for_count(sweep, "running", 8)


def test_jobs_without_gpus_leave_cpus_for_the_cards(start_cluster):
    cluster = start_cluster(NODES)
    flood = cluster.submit("--array", "1-16", "--", "sleep", 600)
    cluster.wait_for_count(flood, "running", 8)
    assert "for jobs with GPUs (gpu[1-2])" in cluster.allot("why", f"{flood}_9").stdout

    cluster.wait_for_count(cluster.submit("--gpus", 1, "--array", "1-8", "--", "sleep", 600), "running", 8)


def test_a_weekly_booking_keeps_its_local_hour_when_the_clocks_change(start_cluster):
    # Summer time begins in three days.
    today = datetime.now(UTC).timetuple().tm_yday - 1
    zone = {"TZ": f"WIN0SUM,{(today + 3) % 365},{(today + 100) % 365}"}
    cluster = start_cluster(up=False)
    cluster.env |= zone
    cluster.up(NODES)
    cluster.allot(
        "book", "add", "class", "--users", "@students", "--start", "+1s", "--for", "2s", "--every", "week", "gpu1"
    )
    (first,) = cluster.listing("book", "list")
    (second,) = wait_until(lambda: (now := cluster.listing("book", "list")) != [first] and now, "the next week")
    assert second["start_time"] - first["start_time"] == pytest.approx(7 * 86400 - 3600, abs=1)


@pytest.fixture
def slurm(start_cluster):
    return Slurm(start_cluster(NODES))


def test_slurms_qos_is_the_tier(slurm):
    assert slurm("sacctmgr -nP show qos format=name,priority,gracetime").split() == [
        "spare|-1000|00:00:30",
        "normal|0|",
        "urgent|1000|",
    ]
    spare = slurm.start("--qos=spare --no-requeue -N2 --exclusive", "echo $SLURM_JOB_QOS; sleep 600")
    slurm.until_written(f"slurm-{spare}.out", "spare")
    held = slurm.sbatch("-H")
    slurm(f"scontrol update JobId={held} QOS=urgent")
    assert sorted(slurm("squeue -h -o %q").split()) == ["spare", "urgent"]
    slurm(f"scontrol release {held}")
    slurm.until(spare, "PREEMPTED")
    assert "no tier 'long'" in slurm.fails("sbatch --qos=long --wrap true", 0)


def test_slurms_reservation_is_a_booking(slurm):
    assert "no bookings" in slurm.fails("sbatch --reservation=class --wrap true", 0)
    create = "scontrol create reservation ReservationName=class StartTime=now Duration=60 Nodes=gpu2 Flags=WEEKLY"
    assert slurm(f"{create} Users=$(id -un) Groups=users") == "Reservation created: class\n"
    assert "Groups=users" in slurm("scontrol show reservation class")
    assert slurm.output("--reservation=class", "echo $SLURM_JOB_NODELIST") == "gpu2\n"
    assert "no booking 'other'" in slurm.fails("sbatch --reservation=other --wrap true")
    assert slurm("scontrol delete ReservationName=class; allot book list --json").strip() == "[]"

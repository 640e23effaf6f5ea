"""One host's life under real systemd, by the admin's guide. The tests are its chapters, and run in this order."""

import email
import email.policy
import json
import re
import shlex
import subprocess

import pytest

from harness.package import built_package
from harness.tiers import long

pytestmark = pytest.mark.slow

DAEMONS = ("allot-master", "allot-worker")


def test_installing_starts_nothing_and_leaves_users_a_cluster_of_their_own(host):
    assert [host.unit(name, "ActiveState") for name in DAEMONS] == ["inactive", "inactive"]
    assert "/home/amy/.local/state/allot" in host.amy("allot down")
    assert host.root("cd /usr/lib/systemd/system; systemd-analyze verify --man=no allot-*") == ""


def test_one_command_starts_both_units_and_an_ordinary_user_runs_a_job(host):
    assert "1 node" in host.follow("Start the master")
    assert host.follow("Start the master", 1, "amy").split() == ["1", "amy"]
    for name in DAEMONS:
        assert [host.unit(name, each) for each in ("Type", "ActiveState", "UnitFileState")] == [
            "notify",
            "active",
            "enabled",
        ]
    assert host.root(f"ps -o user= -p {host.unit('allot-master', 'MainPID')}").strip() == "allot"
    assert host.nodes()["vm"]["confinement"] == "cgroup"
    assert "/allot-jobs.service/node-vm/job-" in host.amy("allot run -- cat /proc/self/cgroup")
    assert "already up" in host.follow("Start the master")


def test_the_master_is_sandboxed(host):
    exposure = re.search(r"exposure level for allot-master.service: (\S+)", host.follow("Security"))
    print(exposure[0])
    assert float(exposure[1]) <= 2.5
    assert host.amy("ls /var/lib/allot/state 2>&1 || true").endswith("Permission denied")


def test_a_job_outlives_a_restart_and_a_crash_of_each_service(host):
    job = host.start_job("restarts")
    before = [host.unit(name, "MainPID") for name in DAEMONS]
    assert "serving /var/lib/allot" in host.follow("The services")
    for name, pid in zip(DAEMONS, before, strict=True):
        restarted = host.unit(name, "MainPID")
        assert restarted not in (pid, "0")
        host.root(f"kill -9 {restarted}")
    for name in DAEMONS:
        host.until(f"[ $(systemctl show --value -p NRestarts {name}) = 1 ] && systemctl is-active {name}")
    assert "refused" in host.root("systemctl restart allot-jobs 2>&1 || true")
    assert host.finish_job(job, "restarts") == ["1"]


def test_the_journal_gets_priorities(host):
    def priorities(text):
        entries = map(json.loads, host.root("journalctl -o json -t allot-master -t allot-worker").splitlines())
        return {entry["PRIORITY"] for entry in entries if entry["MESSAGE"].startswith(text)}

    assert priorities("serving") == {"6"}
    assert priorities("the session with the master has ended") == {"4"}


def test_mail_leaves_the_sandbox_and_a_jobs_name_stays_text(host):
    name = "a\nBcc: admin\n\n.\n\"q\" '$(id)' \x1b[31m =?utf-8?q?=0A?= é"
    plain = host.follow("Mail", user="amy").strip()
    odd = host.amy(f"allot submit --mail end --name {shlex.quote(name)} -- true")
    host.until("[ $(grep -sc '^More: ' /var/mail/amy || true) = 2 ] 2>/dev/null")
    texts = re.split(r"^From .*\n", host.root("cat /var/mail/amy"), flags=re.MULTILINE)[1:]
    mails = [email.message_from_bytes(text.encode(), policy=email.policy.default) for text in texts]
    by_job = {mail["Subject"].split()[2]: mail for mail in mails}
    shown = name.replace("\n", r"\n").replace("\x1b", r"\x1b")
    assert set(by_job) == {plain, odd}
    assert f"({shown}) completed" in by_job[odd]["Subject"]
    assert shown in by_job[odd].get_content()
    assert host.root("ls /var/mail").split() == ["amy"]


def test_a_failure_of_sendmail_is_logged(host):
    host.root("mv /usr/sbin/sendmail{,.away}")
    host.follow("Mail", user="amy")
    host.until("journalctl -p warning -u allot-master | grep -q 'mail to amy will be tried again.*status 127'")
    host.root("mv /usr/sbin/sendmail{.away,}")


def test_a_node_joins_the_sandboxed_master_over_tcp_and_is_removed(host):
    token = re.search(r"allot1_\S+", host.follow("Add hosts"))[0]
    assert "sudo allot join TOKEN" in host.amy(f"ALLOT_DIR=far allot join --name far {token} 2>&1")
    assert host.nodes()["far"]["state"] == "idle"
    host.follow("Add hosts", 3, NODE="far")
    assert set(host.nodes()) == {"vm"}
    host.amy("ALLOT_DIR=far allot down")


def test_the_dashboard_works_in_the_sandbox(host):
    port, token = re.search(r"127\.0\.0\.1:(\d+)/(\S*)", host.amy("allot dashboard")).groups()
    request = f"GET /metrics{token} HTTP/1.0\\r\\nHost: 127.0.0.1:{port}\\r\\n\\r\\n"
    assert "\nallot_" in host.amy(f"exec 3<>/dev/tcp/127.0.0.1/{port}; printf '{request}' >&3; cat <&3")
    assert "allot-master.service" in host.root("cat /proc/$(pgrep -x allot-web)/cgroup")
    host.root("allot dashboard --off")


def test_a_post_leaves_the_sandbox(host):
    """The dashboard stands in for a chat. It takes no such post, and the master says what it answers."""
    port = re.search(r"127\.0\.0\.1:(\d+)/", host.root("allot dashboard"))[1]
    entry = f'[[notify]]\nwebhook = "http://127.0.0.1:{port}/hook"'
    host.root(f"allot config show >/root/site; (cat /root/site; echo; echo '{entry}') >/root/chat")
    host.root("allot config apply /root/chat")
    host.amy("allot submit --notify end -- true")
    host.until("journalctl -p warning -u allot-master | grep -q 'webhook 1 will be tried again: it answers with HTTP'")
    host.root("allot config apply /root/site; allot dashboard --off")


def test_files_pass_the_relay_in_the_sandbox(host):
    job = "allot submit --wait --send sent --fetch fetched -- sh -c 'pwd >fetched; cat sent >>fetched'"
    directory, text = host.amy(f"echo there >sent; {job} >/dev/null 2>&1; cat fetched").splitlines()
    assert "allot-cache-" in directory
    assert text == "there"


def test_a_backup_of_the_sandboxed_master_is_restored(host):
    before = host.amy("allot submit --hold -- true")
    host.follow("Back up")
    after = host.amy("allot submit --hold -- true")
    host.follow("Back up", 1)
    assert set(host.jobs()) == {before}
    assert int(host.amy(f"allot cancel {before} >/dev/null; allot submit --wait -- true")) > int(after)


@long
def test_an_upgrade_restarts_the_daemons_under_a_running_job(host, tmp_path):
    subprocess.run(["dpkg-deb", "--raw-extract", built_package(), tmp_path / "tree"], check=True)
    control = tmp_path / "tree/DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+1", control.read_text()))
    subprocess.run(["dpkg-deb", "-Znone", "--build", tmp_path / "tree", tmp_path / "allot_next.deb"], check=True)
    host.machine.upload(tmp_path / "allot_next.deb", "~admin/next")
    job = host.start_job("upgrade")
    host.follow("Upgrade", cwd="next")
    for name in DAEMONS:
        assert host.root(f"readlink /proc/{host.unit(name, 'MainPID')}/exe") == f"/usr/bin/{name}\n"  # not "(deleted)"
    assert host.finish_job(job, "upgrade") == ["1"]


@pytest.mark.parametrize("name", ["allot-master", pytest.param("allot-worker", marks=long)])
def test_the_watchdog_leaves_an_idle_daemon_alone_and_restarts_one_that_hangs(host, name):
    assert host.unit(name, "WatchdogUSec") in ("1min", "2min")
    drop_in = f"/run/systemd/system/{name}.service.d"
    host.root(f"mkdir {drop_in}; printf '[Service]\\nWatchdogSec=6' >{drop_in}/soon.conf")  # until the reboot
    host.root(f"systemctl daemon-reload; systemctl restart {name}")
    pid = host.unit(name, "MainPID")
    host.until(f"[ $(ps -o etimes= -p {pid} || echo 99) -gt 12 ]")
    assert host.unit(name, "MainPID") == pid
    host.root(f"kill -STOP {pid}")
    host.until(f"[ ! -e /proc/{pid} ] && systemctl is-active {name}")
    assert "Watchdog timeout" in host.root(f"journalctl -u {name}")
    host.amy("allot submit --wait -- true")


def test_a_reboot_keeps_the_queue_and_requeues_what_ran(host):
    running = host.start_job("reboot")
    held = host.amy("allot submit --hold -- true")
    after = host.amy(f"allot submit --after-end {running} -- true")
    host.machine.reboot()
    host.until("[ $(wc -l <~amy/reboot) = 2 ]")
    assert {job: record["state"] for job, record in host.jobs().items()} == {
        running: "running",
        held: "held",
        after: "pending",
    }
    assert host.finish_job(running, "reboot") == ["1", "2"]
    host.amy(f"allot release {held}; allot wait {held} {after}")


def test_a_power_cut_during_submissions_loses_no_printed_id(host):
    def printed():
        return re.findall(r"(\d+)\r?\n", host.machine.printer.read_text())

    # Each id also goes to a file that nobody syncs, which shows that the cut does lose what was not.
    submit = "runuser -u amy -- sh -c 'while allot submit --hold -- true; do :; done'"
    host.root(f"sync; cd ~amy; for n in 1 2 3; do {submit} & done 2>/dev/null | tee /unsynced >/dev/ttyS2 &")
    host.wait(lambda: len(printed()) >= 60, "submissions")
    host.machine.cut_power()
    ids = set(printed())
    host.machine.boot()
    host.until("systemctl is-active allot-master")
    unsynced = set(host.root("cat /unsynced 2>/dev/null || true").split())
    kept = set(host.jobs())
    print(f"{len(ids)} ids were printed; lost: {len(ids - kept)} from the store, {len(ids - unsynced)} from the file")
    assert ids - unsynced
    assert ids <= kept
    assert int(host.amy("allot submit --wait -- true")) > max(map(int, kept))


@long
def test_a_purge_ends_the_jobs_and_keeps_the_store(host):
    host.start_job("purge")
    assert "kept in /var/lib/allot" in host.follow("Removing allot")
    host.until("! pgrep -u amy -f purge.en[d] && ! systemctl is-active 'allot-*'")
    assert host.root("find /etc /run /usr -xdev -name '*allot*' -not -path '/run/systemd/*'") == ""
    host.follow("Install")
    host.root("systemctl enable --now allot-master allot-worker")
    host.until("[ $(wc -l <~amy/purge) = 2 ]")


@long
def test_both_units_start_on_a_bare_host_with_systemctl_alone(host):
    host.follow("Start the master")
    host.root("allot down")
    host.follow("Removing allot", 1)
    host.root("systemd-tmpfiles --create allot.conf; systemctl start allot-master allot-worker")
    assert host.follow("Start the master", 1, "amy").split()[-1] == "amy"


@long
def test_the_host_becomes_a_node_and_then_a_login_node_of_another_cluster(host):
    other = "ALLOT_DIR=/srv/other allot"
    token = host.root(f"{other} up --master-only >/dev/null; {other} token --listen 127.0.0.1:0 2>/dev/null").strip()
    assert "master of its own" in host.root(f"allot join {token} || true")
    host.root("allot down; systemctl disable allot-master; rm -r /var/lib/allot/*")
    assert "not a valid join token" in host.root("allot join nonsense || true")

    assert "Joined as vm" in host.follow("Add hosts", 1, TOKEN=token)
    assert host.follow("Start the master", 1, "amy").split() == ["1", "amy"]
    assert host.nodes("/srv/other")["vm"]["confinement"] == "cgroup"
    assert host.root(f"grep -rl {token} /etc /var/lib/allot || true") == ""
    assert "master is elsewhere" in host.root("allot up || true")

    assert "a login node" in host.follow("Add hosts", 2, TOKEN=token)
    assert host.nodes()["vm"]["cpus"] == 0

    host.root(f"{other} nodes remove vm")
    host.until("journalctl -p err -u allot-worker | grep -q 'does not know'")
    host.until("systemctl is-failed allot-worker")
    assert host.unit("allot-worker", "ExecMainStatus") == "77"

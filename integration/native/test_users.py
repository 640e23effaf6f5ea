"""The kernel says who you are."""

import subprocess

from harness import SMALL_SITE


def test_a_job_runs_as_its_owner_with_their_groups(cluster, amy, bob):
    for user in (amy, bob):
        job = cluster.submit_shell("id -u; id -ru; id -g; id -G", user=user, env={"USER": "root", "LOGNAME": "root"})
        uid, real_uid, gid, *groups = map(int, cluster.output(job).split())
        assert (uid, real_uid, gid, set(groups)) == (user.uid, user.uid, user.gid, set(user.groups))
        assert cluster.job(job)["user"] == user.name
        assert (cluster.work / f"allot-{job}.out").stat().st_uid == user.uid


def test_nobody_controls_another_users_job(cluster, amy, bob):
    running = cluster.start(cluster.gate(), user=amy)["id"]
    held = cluster.submit("--hold", "--", "true", user=amy)
    before = [(job["state"], job["attempt"], job["name"]) for job in cluster.jobs()]
    for command in (
        ("cancel", running),
        ("cancel", "--signal", "KILL", running),
        ("requeue", running),
        ("cancel", held),
        ("hold", held),
        ("release", held),
        ("edit", held, "--name", "mine"),
    ):
        assert "amy" in cluster.refused(*command, user=bob)
    assert [(job["state"], job["attempt"], job["name"]) for job in cluster.jobs()] == before
    cluster.allot("cancel", held, user=amy)
    cluster.allot("cancel", running)
    cluster.wait_for(running, "cancelled")


def test_a_script_and_its_environment_stay_private(cluster, amy, bob):
    script = cluster.write("job.sh", f"#!/bin/sh\n# secret-in-script\n{cluster.gate().wait}\n")
    job = cluster.submit(script, "secret-argument", user=amy, env={"KEY": "secret-in-environment"})
    script.unlink()
    cluster.wait_for(job, "running")
    for command in (("status", job), ("status", job, "--json"), ("why", job), ("nodes", "--jobs", "--json")):
        assert "secret-" not in cluster.allot(*command, user=bob).stdout

    search = ("grep", "--recursive", "--files-with-matches", "--no-messages", "secret-in", cluster.root)
    assert cluster.run(*search).stdout
    assert cluster.run(*search, user=bob, check=False).stdout == ""


def test_only_admins_change_the_cluster(start_cluster, amy, bob):
    site = f'admins = ["@{amy.extra_group}"]\n' + SMALL_SITE
    cluster = start_cluster(site)
    takeover = cluster.write("takeover.toml", 'admins = ["bob"]\n' + SMALL_SITE)
    for command in (
        ("config", "apply", takeover),
        ("drain", "n1"),
        ("nodes", "remove", "n1"),
        ("maintenance", "add", "--start", "+1h", "--for", "1h", "--reason", "mine"),
        ("token", "--listen", "127.0.0.1:0"),
        ("down",),
    ):
        cluster.refused(*command, user=bob)
    assert cluster.allot("config", "show").stdout == site
    assert cluster.nodes()["n1"]["state"] == "idle"
    cluster.allot("drain", "n1", user=amy)
    assert cluster.nodes()["n1"]["state"] == "drained"


def test_a_jobs_files_are_opened_as_its_owner(cluster, amy):
    guarded = cluster.root / "guarded"
    guarded.mkdir(0o755)
    precious = guarded / "precious"
    precious.write_text("root's own")
    precious.chmod(0o600)
    (cluster.work / "link").symlink_to(precious)
    for option, path in (
        ("--output", precious),
        ("--output", "link"),
        ("--output", guarded / "new"),
        ("--output", guarded / "folder" / "new"),
        ("--error", precious),
        ("--input", precious),
    ):
        job = cluster.submit(option, path, "--", "cat", user=amy)
        assert "Permission denied" in cluster.wait_for(job, "failed")["reason"]
    assert list(guarded.iterdir()) == [precious]
    assert precious.read_text() == "root's own"
    assert {node["state"] for node in cluster.nodes().values()} == {"idle"}


def test_an_ordinary_users_cluster_works_and_is_closed_to_others(start_cluster, amy, bob):
    cluster = start_cluster(None, owner=amy)
    assert cluster.output(cluster.submit("--", "id", "-un")) == "amy\n"
    running = cluster.start(cluster.gate())["id"]
    cluster.kill(cluster.master_pid())
    cluster.up()
    for command in (("status",), ("submit", "--", "true"), ("cancel", running), ("down",)):
        cluster.refused(*command, user=bob)
    assert [job["state"] for job in cluster.jobs()] == ["completed", "running"]
    cluster.allot("cancel", running)
    cluster.wait_for(running, "cancelled")


def test_an_ordinary_users_cluster_stays_closed_if_its_folder_is_opened(start_cluster, amy, bob):
    cluster = start_cluster(owner=amy)
    subprocess.run(["chmod", "a+rwX", cluster.directory, cluster.directory / "master.sock"], check=True)
    cluster.refused("submit", "--", "true", user=bob)
    assert cluster.jobs() == []


def test_a_worker_that_is_not_root_runs_only_its_own_users_jobs(start_cluster, cluster, amy, bob):
    token = cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip()
    joined = start_cluster(owner=amy, up=False).allot("join", token, "--name", "desk")
    assert joined.stdout == "Joined as desk.\n"
    assert "personal worker: it runs only your jobs, and does not survive a reboot" in joined.stderr
    assert cluster.output(cluster.submit("--include", "desk", "--", "id", "-un", user=amy)) == "amy\n"
    cluster.refused("submit", "--include", "desk", "--", "true", user=bob)


def test_root_on_another_host_has_power_only_if_the_site_trusts_it(start_cluster, cluster, amy):
    host = start_cluster(up=False)
    token = cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip()
    assert "personal" not in host.allot("join", token, "--name", "far").stderr
    assert cluster.wait_for(host.submit("--", "true", user=amy), "completed")["user"] == "amy"
    assert "trusted" in host.refused("submit", "--", "true")
    host.refused("drain", "n1")

    cluster.apply(SMALL_SITE + '[[nodes]]\nnames = "far"\ntrusted = true\n')
    host.allot("drain", "n1")
    assert cluster.nodes()["n1"]["state"] == "drained"

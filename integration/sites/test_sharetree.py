"""The share tree's behaviours, through Grid Engine's commands."""

import re
from collections import Counter

import pytest

from harness import site_text, wait_until

FIRST = {"amy": 4000, "bob": 1000, "john": 1000, "karen": 4000}
SECOND = {"amy": 4500, "bob": 0, "john": 1000, "karen": 4500}
SITE = site_text("sharetree")


def tree_file(shares):
    root = f"id=0\nname=Root\ntype=0\nshares=1\nchildnodes={','.join(str(n + 1) for n in range(len(shares)))}\n"
    leaf = "id={}\nname={}\ntype=0\nshares={}\nchildnodes=NONE\n"
    return root + "".join(leaf.format(n + 1, *entry) for n, entry in enumerate(shares.items()))


def user_file(name):
    return f"name {name}\noticket 0\nfshare 0\ndelete_time 0\ndefault_project NONE\n"


def qconf(cluster, *arguments, **how):
    """As the admin, unless a user is named."""
    return cluster.run("qconf", *arguments, admin="user" not in how, **how)


def load_tree(cluster, shares, *options, **how):
    return qconf(cluster, *options, "-Mstree", cluster.write("tree", tree_file(shares)), **how)


def shares_of(cluster, key):
    return {share["name"]: share[key] for share in cluster.listing("shares") if share["name"] in FIRST}


def jobs_in(cluster, state):
    """How many lines each user has in that state."""
    rows = (line.split() for line in cluster.run("qstat", "-u", "*").stdout.splitlines()[2:])
    return Counter(row[3] for row in rows if row[4] == state)


def editor(script):
    return {"EDITOR": f"sed -i '{script}'"}


@pytest.fixture
def site(start_site):
    return start_site("sharetree", "gridengine")


def fill(cluster, users):
    """Has everyone wait before any node is free, and returns how many of the 40 cpus each then gets."""
    gate, nodes = cluster.gate(), list(cluster.nodes())
    cluster.allot("drain", *nodes, admin=True)
    for user in users:
        cluster.run("qsub", "-t", "1-40", "-o", "/dev/null", "-j", "y", input=gate.wait, user=user)
    cluster.allot("resume", *nodes, admin=True)
    wait_until(lambda: jobs_in(cluster, "r").total() == 40, "the cluster to fill")
    return jobs_in(cluster, "r")


def test_g1_users_tree_and_settings_are_loaded_into_the_site_file(site):
    bare = SITE[: SITE.index("[fairshare]")] + "# The end.\n"
    site.apply(bare)
    assert site.run("qconf", "-sstree", check=False).stderr == "no sharetree element\n"
    assert 'unknown user/project "amy"' in load_tree(site, FIRST, check=False).stderr
    for name in FIRST:
        added = qconf(site, "-Auser", site.write(name, user_file(name)))
        assert re.fullmatch(rf'\S+@\S+ added "{name}" to user list\n', added.stdout + added.stderr)
    again = qconf(site, "-Auser", "amy", check=False)
    assert (again.returncode, again.stderr) == (1, 'user "amy" already exists\n')
    assert site.run("qconf", "-suserl").stdout.split() == list(FIRST)
    assert site.run("qconf", "-suser", "bob").stdout == user_file("bob")

    assert load_tree(site, FIRST).stdout == "changed sharetree\n"
    assert site.run("qconf", "-sstree").stdout == tree_file(FIRST)
    assert shares_of(site, "target") == pytest.approx({"amy": 0.4, "bob": 0.1, "john": 0.1, "karen": 0.4})

    edited = qconf(site, "-msconf", env=editor("s/^halftime.*/halftime 672/"))
    assert edited.stdout + edited.stderr == "changed scheduler configuration\n"
    assert "\nhalftime                          672\n" in site.run("qconf", "-ssconf").stdout
    assert qconf(site, "-msconf", env={"EDITOR": "true"}, check=False).stderr == "file unchanged\n"
    edited = qconf(
        site, "-mconf", env=editor("s/^max_u_jobs.*/max_u_jobs 9/; s/^auto_user_fshare.*/auto_user_fshare 100/")
    )
    assert "auto_user_fshare" in edited.stderr

    text = site.allot("config", "show").stdout
    assert 'half_life = "28d"' in text
    assert text.replace("max_queued_per_user = 9\n", "").startswith(bare)


def test_g2_everyone_gets_their_share(site, amy, bob, john, karen):
    assert fill(site, [bob, john, amy, karen]) == {"amy": 16, "bob": 4, "john": 4, "karen": 16}
    assert re.search(r"^halftime +672$", site.run("qconf", "-ssconf").stdout, re.MULTILINE)


def test_g2_what_an_idle_user_leaves_goes_to_the_others_in_proportion(site, amy, bob):
    assert fill(site, [bob, amy]) == {"amy": 32, "bob": 8}


def test_g3_the_tree_changes_while_jobs_run_and_usage_is_kept(site, amy, bob):
    running = fill(site, [amy, bob])
    before = wait_until(lambda: (used := shares_of(site, "usage_cpu_s"))["bob"] > 4 and used, "usage")
    load_tree(site, SECOND)
    assert shares_of(site, "shares") == SECOND
    assert all(shares_of(site, "usage_cpu_s")[name] >= before[name] for name in ("amy", "bob"))
    assert jobs_in(site, "r") == running
    assert site.allot("config", "show").stdout == SITE.replace("4000", "4500").replace("bob = 1000", "bob = 0")


def test_g4_without_shares_jobs_wait_on_an_idle_cluster(site, amy, bob):
    load_tree(site, SECOND)
    job = site.run("qsub", "-terse", "-cwd", input="true", user=bob).stdout.strip()
    site.run("qsub", "-sync", "y", "-cwd", input="true", user=amy)
    assert jobs_in(site, "qw") == {"bob": 1}
    assert re.search(r"scheduling info: .*shares", site.run("qstat", "-j", job).stdout)
    assert site.run("qstat", user=amy).stdout == ""
    qconf(site, "-mstnode", "/bob=1000")
    site.wait_for(job, "completed")


def test_g5_the_forecast_comes_before_the_change(site, amy, bob, john, karen):
    fill(site, [amy, bob, john, karen])
    forecast = load_tree(site, SECOND, "--dry-run").stdout
    assert re.search(r"amy +4500 +45\.0% .* 4\d\.\d% +(now|in \w+)\n", forecast), forecast
    assert site.allot("config", "show").stdout == SITE


def test_only_an_admin_changes_anything(site, amy):
    assert load_tree(site, SECOND, user=amy, check=False).returncode == 1
    assert site.run("qconf", "-sstree", user=amy).stdout == tree_file(FIRST)


def test_an_edit_does_not_undo_a_change_made_meanwhile(site):
    slow = site.write("slow", "#!/bin/sh\nqconf -mstnode /bob=7 && sed -i 's/^halftime.*/halftime 1/' \"$1\"\n")
    result = qconf(site, "-msconf", env={"EDITOR": str(slow), "TMPDIR": str(site.work)}, check=False)
    assert result.returncode == 1
    assert site.allot("config", "show").stdout == SITE.replace("bob = 1000", "bob = 7")
    (draft,) = site.work.glob("*.conf")
    assert "\nhalftime 1\n" in draft.read_text()


def test_a_project_without_children_is_open_to_everyone(site, amy):
    qconf(site, "-Aprj", site.write("p", "name physics\noticket 0\nfshare 0\nacl NONE\nxacl NONE\n"))
    qconf(site, "-astnode", "/physics=500")
    assert site.run("qsub", "-P", "physics", "-sync", "y", "-cwd", input="true", user=amy).stderr == ""
    assert "\nproject      physics\n" in site.run("qacct", "-j", 1).stdout

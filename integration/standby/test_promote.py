"""Two hosts and `allot promote`."""

import secrets
import shutil

from harness import SMALL_SITE, Cluster, StartCluster, User, wait_until
from harness.disks import small_disk
from harness.tiers import long
from standby.pair import LOOPBACK, Pair


def ids(host: Cluster) -> set[str]:
    return {str(job["id"]) for job in host.jobs()}


def hold(host: Cluster) -> str:
    return host.submit("--hold", "--", "true")


def test_a_standby_joins_a_busy_cluster_and_has_every_job_after_the_masters_death(start_cluster: StartCluster) -> None:
    pair = Pair(start_cluster(SMALL_SITE), start_cluster(up=False))
    printed = {hold(pair.first) for _ in range(3)}
    joining = pair.second.spawn("allot", "join", "--standby", "--name", "spare", *LOOPBACK, pair.token(pair.first))
    while joining.poll() is None:
        printed.add(hold(pair.first))
    assert joining.returncode == 0, joining.communicate()
    pair.await_in_sync()
    assert "still answers" in pair.second.refused("promote")
    printed.add(hold(pair.first))

    pair.kill(pair.first)
    assert "is the master now" in pair.second.allot("promote").stdout
    assert ids(pair.second) == printed
    assert hold(pair.second) not in printed

    assert "as the standby" in pair.first.up().stdout
    pair.await_in_sync()
    assert pair.master is pair.second


@long
def test_a_large_store_is_copied_whole_although_the_standby_dies_meanwhile(start_cluster: StartCluster) -> None:
    pair = Pair(start_cluster(SMALL_SITE), start_cluster(up=False))
    lines = pair.first.write("lines", "".join(f"echo {secrets.token_hex(1000)}\n" for _ in range(5000)))
    printed = {job for _ in range(4) for job in pair.first.submit("--hold", "--each-line", lines).split()}
    joining = pair.second.spawn("allot", "join", "--standby", "--name", "spare", *LOOPBACK, pair.token(pair.first))
    # The copy's first files, or on a fast machine already the store's.
    wait_until(lambda: any(pair.second.directory.glob("state/**/*.sst")), "part of the copy to be written")
    pair.kill(pair.second)
    joining.communicate()
    pair.second.up()
    while pair.copy_state(pair.first) != "in sync":
        printed.add(hold(pair.first))
    pair.kill(pair.first)
    pair.second.allot("promote")
    assert ids(pair.second) == printed


@long
def test_a_copy_that_does_not_fit_gives_its_space_back(start_cluster: StartCluster) -> None:
    pair = Pair(start_cluster(SMALL_SITE), start_cluster(up=False))
    lines = pair.first.write("lines", "".join(f"echo {secrets.token_hex(1000)}\n" for _ in range(5000)))
    for _ in range(2):
        pair.first.submit("--hold", "--each-line", lines)
    pair.second.directory.mkdir()
    with small_disk(pair.second.directory / "state", 24) as state:
        pair.second.allot("join", "--standby", "--name", "spare", *LOOPBACK, pair.token(pair.first))
        wait_until(lambda: "the store failed" in pair.log(pair.second), "the copy to fail")
        wait_until(lambda: not (state / "copying").exists(), "the partial copy to be removed")
        assert "no room" in pair.second.refused("promote")
        hold(pair.first)


def test_a_master_hands_over_and_back_without_skipping_an_id(pair: Pair) -> None:
    printed = [hold(pair.first)]
    for host in (pair.second, pair.first):
        host.allot("promote", "--force")
        pair.await_in_sync()
        assert pair.master is host
        printed.append(hold(host))
    assert printed == ["1", "2", "3"]
    assert "already" in pair.first.allot("promote").stdout


def test_a_copy_that_is_behind_must_be_forced_and_then_gives_no_id_twice(pair: Pair) -> None:
    waiting = pair.first.submit("--begin", "now+1hour", "--", "true")
    pair.kill(pair.second)
    missed = hold(pair.first)
    pair.kill(pair.first)
    pair.second.up()

    assert "behind" in pair.second.refused("promote")
    assert "Held 1 job" in pair.second.allot("promote", "--force").stdout
    assert ids(pair.second) == {waiting}
    assert int(hold(pair.second)) > int(missed)

    pair.first.up()
    pair.await_in_sync()
    assert pair.master is pair.second
    assert list(pair.first.directory.glob("state/replaced-*/store")), "what it did alone is not kept"


@long
def test_a_master_that_was_paused_comes_back_as_the_standby(pair: Pair) -> None:
    pair.pause(pair.first)
    pair.second.allot("promote")
    job = hold(pair.second)
    pair.resume(pair.first)
    pair.await_in_sync()
    assert pair.master is pair.second
    pair.first.allot("promote", "--force")
    assert ids(pair.first) == {job}


@long
def test_a_wiped_master_starts_no_new_cluster_and_can_join_again(pair: Pair) -> None:
    job = hold(pair.first)
    pair.kill(pair.first)
    shutil.rmtree(pair.first.directory / "state")
    assert "allot join --standby" in pair.first.refused("up")

    pair.second.allot("promote")
    pair.join(pair.first, pair.second)
    pair.await_in_sync()
    pair.first.allot("promote", "--force")
    assert ids(pair.first) == {job}


@long
def test_a_backup_that_is_restored_on_the_standby_makes_it_the_master(pair: Pair) -> None:
    kept = hold(pair.first)
    backup = pair.first.work / "backup"
    pair.first.allot("backup", backup)
    hold(pair.first)
    pair.second.allot("down")
    assert "will be the master" in pair.second.allot("restore", backup).stdout
    pair.second.up()
    wait_until(lambda: pair.is_standby(pair.first), "the first host to step down")
    pair.await_in_sync()
    assert ids(pair.second) == {kept}


@long
def test_a_salvaged_store_does_not_overwrite_the_copy(pair: Pair) -> None:
    job = pair.first.submit("--begin", "now+1hour", "--", "true")
    pair.first.allot("down")
    pair.first.run("allot-master", "--salvage")
    assert "as the standby" in pair.first.up().stdout
    pair.second.allot("promote")
    pair.await_in_sync()
    assert pair.second.job(job)["state"] == "pending"


def test_a_removed_standby_is_not_awaited_and_may_join_again(pair: Pair) -> None:
    assert "standby" in pair.first.refused("token", "close")
    assert "standby" in pair.first.refused("token", "--listen", "127.0.0.2:0")
    pair.first.allot("nodes", "remove", "--standby")
    assert "no standby" in pair.first.refused("nodes", "remove", "--standby")
    assert "removed" in pair.second.refused("promote", "--force")
    pair.kill(pair.first)
    pair.first.up()
    hold(pair.first)
    pair.join(pair.second, pair.first)
    pair.await_in_sync()


@long
def test_a_master_that_was_removed_while_it_was_down_serves_nothing_and_may_join_again(pair: Pair) -> None:
    pair.kill(pair.second)
    hold(pair.first)
    pair.kill(pair.first)
    pair.second.up()
    pair.second.allot("promote", "--force")
    pair.second.allot("nodes", "remove", "--standby")

    assert "no longer the standby" in pair.first.refused("up")
    pair.join(pair.first, pair.second)
    pair.await_in_sync()


def test_a_standby_is_not_lost_to_the_new_cluster_of_a_wiped_master(pair: Pair, start_cluster: StartCluster) -> None:
    job = hold(pair.first)
    pair.first.allot("down")
    assert "allot promote" in pair.second.refused("join", "--standby", *LOOPBACK, pair.token(start_cluster()))
    pair.second.allot("promote")
    assert ids(pair.second) == {job}


def test_only_a_standbys_token_makes_one_and_only_once(start_cluster: StartCluster) -> None:
    pair, third = Pair(start_cluster(SMALL_SITE), start_cluster(up=False)), start_cluster(up=False)
    ordinary = pair.first.allot("token", *LOOPBACK).stdout.strip()
    assert "cannot make a standby" in third.refused("join", "--standby", *LOOPBACK, ordinary)

    token = pair.token(pair.first)
    assert "for a standby" in third.refused("join", "--name", "n9", token)
    pair.second.allot("join", "--standby", "--name", "spare", *LOOPBACK, token)
    assert "has been used" in third.refused("join", "--standby", *LOOPBACK, token)
    assert "token" in third.refused("join", "--name", "n9", token)
    assert set(pair.first.nodes()) <= {"n1", "n2", "spare"}
    pair.await_in_sync()
    assert "has a standby already" in third.refused("join", "--standby", *LOOPBACK, pair.token(pair.first))
    assert not (third.directory / "state" / "store").exists()


def test_another_clusters_jobs_are_not_replaced(cluster: Cluster, start_cluster: StartCluster) -> None:
    other = start_cluster()
    hold(other)
    other.allot("down")
    assert "another cluster" in other.refused("join", "--standby", *LOOPBACK, Pair.token(cluster))


def test_an_ordinary_user_neither_makes_nor_promotes_a_standby(pair: Pair, amy: User) -> None:
    assert "admin" in pair.first.refused("token", "--standby", user=amy)
    assert "admin" in pair.first.refused("nodes", "remove", "--standby", user=amy)
    assert "only root" in pair.second.refused("promote", "--force", user=amy)
    assert pair.master is pair.first

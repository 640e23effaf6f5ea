"""A standby that takes over by itself, with a real etcd."""

import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import SMALL_SITE, Cluster, StartCluster, wait_until
from harness.certificates import make_certificate
from harness.etcd import WHY_NOT, Etcd, running_etcd
from harness.tiers import long
from standby.pair import Pair

pytestmark = pytest.mark.skipif(bool(WHY_NOT), reason=WHY_NOT)


@pytest.fixture(scope="module")
def shared_etcd() -> Iterator[Etcd]:
    with running_etcd() as etcd:
        yield etcd


@pytest.fixture
def etcd(shared_etcd: Etcd) -> Etcd:
    """It still has the keys of earlier tests' clusters."""
    shared_etcd.start()
    return shared_etcd


class WatchedPair:
    """A pair, and the key that it has made in an etcd since this was made."""

    def __init__(self, start_cluster: StartCluster, etcd: Etcd, site: str | None = None) -> None:
        self.etcd, self.others = etcd, set(etcd.terms())
        self.pair = Pair.start(start_cluster, SMALL_SITE + etcd.site_entry if site is None else site)

    def term(self) -> str:
        return "".join(term for key, term in self.etcd.terms().items() if key not in self.others)

    def await_ready(self) -> Pair:
        """To take over."""
        self.pair.await_in_sync()
        wait_until(lambda: self.term().endswith("in-sync"), "etcd to say that the copy is in sync")
        return self.pair


def hold(host: Cluster) -> str:
    return host.submit("--hold", "--", "true")


def ids(host: Cluster) -> set[str]:
    return {str(job["id"]) for job in host.jobs()}


def await_takeover(host: Cluster) -> None:
    wait_until(lambda: not Pair.is_standby(host), "the standby to take over")


def await_log(host: Cluster, words: str) -> None:
    wait_until(lambda: words in Pair.log(host), f"the log to say '{words}'")


def callers(host: Cluster) -> list[int]:
    """The allot-etcd processes of its daemon."""
    pid = host.master_pid()
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return [child for child in children if Path(f"/proc/{child}/comm").read_text() == "allot-etcd\n"]


def test_the_standby_takes_over_and_the_old_master_takes_back(start_cluster: StartCluster, etcd: Etcd) -> None:
    watched = WatchedPair(start_cluster, etcd)
    pair = watched.await_ready()
    gate = pair.first.gate()
    running = str(pair.first.start(gate)["id"])
    revision = etcd.revision()
    printed = [running, hold(pair.first)]
    assert etcd.revision() == revision, "etcd is written to while nothing fails"

    pair.kill(pair.first)
    await_takeover(pair.second)
    printed.append(hold(pair.second))
    pair.first.up()
    watched.await_ready()
    assert pair.master is pair.second

    pair.kill(pair.second)
    await_takeover(pair.first)
    printed.append(hold(pair.first))
    assert printed == ["1", "2", "3", "4"]
    assert ids(pair.first) == set(printed)
    gate.open()
    assert pair.first.wait_for(running, "completed")["attempt"] == 1


def test_a_paused_master_that_wakes_acknowledges_nothing(start_cluster: StartCluster, etcd: Etcd) -> None:
    watched = WatchedPair(start_cluster, etcd)
    pair = watched.await_ready()
    pair.pause(pair.first)
    await_takeover(pair.second)
    later = hold(pair.second)

    # Nobody is left to tell it that it has been replaced.
    pair.pause(pair.second)
    for member in etcd.members:
        member.hang()
    submitting = pair.first.spawn("allot", "submit", "--hold", "--", "true")
    pair.resume(pair.first)
    await_log(pair.first, "no member of etcd answers")
    assert submitting.poll() != 0, submitting.communicate()

    etcd.start()
    wait_until(lambda: pair.is_standby(pair.first), "the old master to step down")
    pair.resume(pair.second)
    printed = submitting.communicate()[0].split()
    assert later not in printed
    assert ids(pair.second) == {later, *printed}


def test_a_standby_that_was_behind_does_not_take_over(start_cluster: StartCluster, etcd: Etcd) -> None:
    watched = WatchedPair(start_cluster, etcd)
    pair = watched.await_ready()
    pair.kill(pair.second)
    missed = hold(pair.first)
    alone = watched.term()
    assert alone.endswith("alone")
    pair.kill(pair.first)
    pair.second.up()

    # This answers only after more silence than a takeover needs.
    assert "went on without it" in pair.second.refused("promote")
    assert pair.is_standby(pair.second)
    assert watched.term() == alone
    pair.first.up()
    watched.await_ready()
    assert ids(pair.master) == {missed}


def test_losing_etcd_ends_no_job_and_one_that_is_wiped_is_filled_in(start_cluster: StartCluster, etcd: Etcd) -> None:
    watched = WatchedPair(start_cluster, etcd)
    pair = watched.await_ready()
    gate = pair.first.gate()
    running = pair.first.start(gate)["id"]
    etcd.wipe()
    await_log(pair.first, f"{etcd.members[2].url}: cannot connect: Connection refused")
    assert pair.first.output(pair.first.submit("--", "echo", "hello")) == "hello\n"

    etcd.start()
    watched.await_ready()
    assert pair.master is pair.first
    pair.kill(pair.first)
    await_takeover(pair.second)
    gate.open()
    assert pair.second.wait_for(running, "completed")["attempt"] == 1


@long
def test_a_takeover_needs_neither_etcds_leader_nor_the_same_child(start_cluster: StartCluster, etcd: Etcd) -> None:
    pair = WatchedPair(start_cluster, etcd).await_ready()
    job = hold(pair.first)
    (caller,) = callers(pair.second)
    os.kill(caller, signal.SIGKILL)
    leader = etcd.leader()
    leader.hang()
    pair.kill(pair.first)
    await_takeover(pair.second)
    assert ids(pair.second) == {job}


@long
def test_clusters_share_an_etcd_whose_first_member_hangs(start_cluster: StartCluster, etcd: Etcd) -> None:
    before = set(etcd.terms())
    etcd.members[0].hang()
    steady = WatchedPair(start_cluster, etcd).await_ready()
    failing = WatchedPair(start_cluster, etcd).await_ready()
    assert len(set(etcd.terms()) - before) == 2
    failing.kill(failing.first)
    await_takeover(failing.second)
    assert steady.master is steady.first


@long
def test_the_key_is_added_changed_and_removed_while_the_pair_runs(start_cluster: StartCluster, etcd: Etcd) -> None:
    watched = WatchedPair(start_cluster, etcd, SMALL_SITE)
    pair = watched.pair
    assert not callers(pair.first) + callers(pair.second)
    assert "failover.etcd" in pair.first.apply(SMALL_SITE + etcd.site_entry).stdout
    assert etcd.site_entry in pair.first.allot("config", "show").stdout
    watched.await_ready()

    with running_etcd(1) as watched.etcd:
        pair.first.apply(SMALL_SITE + watched.etcd.site_entry)
        watched.await_ready()
        revision = etcd.revision()
        pair.kill(pair.first)
        await_takeover(pair.second)
        pair.first.up()
        watched.await_ready()
        assert etcd.revision() == revision

    pair.second.apply(SMALL_SITE)
    wait_until(lambda: not callers(pair.first) + callers(pair.second), "both hosts to leave etcd alone")
    pair.kill(pair.first)
    hold(pair.second)


@long
def test_etcd_is_verified_and_may_ask_for_a_certificate(start_cluster: StartCluster, tmp_path: Path) -> None:
    certificate, key = make_certificate(tmp_path, "etcd")
    with running_etcd(1, (certificate, key)) as etcd:
        watched = WatchedPair(start_cluster, etcd)
        pair = watched.pair
        await_log(pair.first, "its certificate is not trusted")
        assert not watched.term()

        for host in (pair.first, pair.second):
            (host.directory / "etcd").mkdir()
            for name, file in {"authority": certificate, "key": key, "certificate": certificate}.items():
                shutil.copy(file, host.directory / "etcd" / f"{name}.pem")
        watched.await_ready()
        pair.kill(pair.first)
        await_takeover(pair.second)

"""What each release stored still opens, and what it offered to programs is still there."""

from pathlib import Path

import pytest

from harness import require_root
from releases.dialects import as_transcript, read_transcript, run_all, still_holds
from releases.interface import RETIRED, answer_shapes, options, python_names, renamed, schema_fields
from releases.specimen import beside, start_specimen, stored_facts, unpack


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda archive: archive.name)
def archive(request):
    return request.param


@pytest.fixture
def old(archive, start_cluster):
    """A cluster whose directory a release left behind, not started yet, and that release's notes on it."""
    require_root("since the recorded jobs are root's")
    cluster = start_cluster(up=False)
    return cluster, unpack(archive, cluster)


def cut_to(old, new):
    """`new` without the keys and the last items that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and old and isinstance(old[0], dict):
        return list(map(cut_to, old, new))
    return new


def run_what_is_left(cluster, ids):
    cluster.allot("release", ids["held"])
    cluster.wait_for(ids["dependent"], "completed")
    assert [task["exit_code"] for task in cluster.jobs(ids["held"])] == [123, 223]  # from script, argument and variable
    assert int(cluster.submit("--hold", "--time", "1m", "--", "true")) > int(ids["unheard"])


def test_its_directory_opens_whole(old):
    cluster, notes = old
    cluster.up()
    assert cluster.wait_for(notes["ids"]["unheard"], "failed")["exit_code"] == 7
    assert cut_to(notes["facts"], stored_facts(cluster)) == notes["facts"]
    run_what_is_left(cluster, notes["ids"])


def test_its_backup_restores_whole(old, start_cluster):
    recorded, notes = old
    cluster = start_cluster(up=False)
    cluster.allot("restore", recorded.root / "backup")
    cluster.up()
    assert cluster.job(notes["ids"]["dependent"])["state"] == "held"
    cluster.allot("release", notes["ids"]["dependent"])
    assert cut_to(notes["facts"], stored_facts(cluster)) == notes["facts"]
    run_what_is_left(cluster, notes["ids"])


def test_its_options_keys_metrics_and_fields_remain(old):
    cluster, notes = old
    cluster.up()
    fields = schema_fields(also_misfiled=True)
    today = {*options(cluster), *fields, *python_names(), *answer_shapes(cluster, notes["ids"]["dependent"])}
    gone = [renamed(line) for line in notes["interface"] if line not in today]  # a former name may be in use again
    assert [line for line in gone if line not in today and not RETIRED.match(line)] == []


def test_its_dialects_print_the_same(archive, old):
    cluster, notes = old
    start_specimen(cluster, notes)
    then = read_transcript(beside(archive, ".dialects.txt").read_text())
    if (corrections := beside(archive, ".corrected.txt")).exists():
        then |= read_transcript(corrections.read_text())
    now = run_all(cluster, then)
    changed = [command for command in then if not still_holds(command, then[command], now[command])]
    assert then
    assert as_transcript({each: now[each] for each in changed}) == as_transcript({each: then[each] for each in changed})


@pytest.mark.parametrize(
    ("command", "now", "holds"),
    [
        ("show  # keyed", "A=1 New=3\nB=2\n", True),
        ("show  # keyed", "A=1\n", False),
        ("show  # keyed", "A=1 B=20\n", False),
        ("show", "A=1 B=2 New=3\n", False),
    ],
)
def test_only_keyed_output_may_change_and_only_by_growing(command, now, holds):
    assert still_holds(command, "A=1 B=2\n", now) == holds

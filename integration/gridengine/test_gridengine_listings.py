"""qstat, qhost and qacct, as people and programs read them."""

import re
from xml.etree import ElementTree

import pytest

HEADER = (
    "job-ID  prior   name       user         state submit/start at     queue                          slots ja-task-ID "
)


def rows(text):
    return [line.split() for line in text.splitlines()]


def record_of(text):
    return dict(line.split(maxsplit=1) for line in text.splitlines()[1:])


@pytest.fixture
def busy(sge):
    """Job 1 fills both nodes, the array 2 waits, and 5, of another dialect, is held."""
    sge.run("qsub", "-N", "averyverylongname", "-pe", "mpi", 8, "-l", "h_rt=300,h_vmem=1G", input=sge.gate().wait)
    sge.wait_for(1, "running")
    sge.run("qsub", "-N", "arr", "-t", "3-7:2", input="true")
    sge.submit("--hold", "--cpus", 2, "--name", "a <b> & \x1b\n", "--", "true")
    return sge


def test_an_empty_queue(sge):
    assert sge.run("qstat").stdout == ""
    assert [part.tag for part in ElementTree.fromstring(sge.run("qstat", "-xml").stdout)] == ["queue_info", "job_info"]
    unknown = sge.run("qstat", "-j", 999, check=False)
    assert (unknown.returncode, unknown.stderr) == (1, "Following jobs do not exist: \n999\n")
    unknown = sge.run("qacct", "-j", 999, check=False)
    assert (unknown.returncode, unknown.stderr) == (1, "error: job id 999 not found\n")


def test_the_table(busy):
    header, dashes, *lines = busy.run("qstat").stdout.splitlines()
    assert (header, dashes) == (HEADER, "-" * 113)
    assert re.fullmatch(r" {6}1 0\.\d{5} averyveryl .{12} r {5}\d\d/\d\d/\d{4} [\d:]{8} main@n1 {28}8 {8}", lines[0])
    assert [(row[0], row[4], row[7:]) for row in rows("\n".join(lines[1:]))] == [
        ("2", "qw", ["1", "3-7:2"]),
        ("5", "hqw", ["2"]),
    ]
    assert [row[-1] for row in rows(busy.run("qstat", "-g", "d", "-s", "p").stdout)[2:5]] == ["3", "5", "7"]
    assert busy.run("qstat", "-u", "nobody").stdout == ""
    assert busy.run("qstat", "-q", "main", "-u", "*").stdout == busy.run("qstat").stdout
    assert busy.run("qstat", "-g", "t").stdout.count("SLAVE") == 7
    assert rows(busy.run("qstat", "-g", "c").stdout)[2] == ["main", "-NA-", "8", "0", "0", "8", "0", "0"]
    assert "Requested PE:     mpi 8\n" in busy.run("qstat", "-r").stdout
    by_node = busy.run("qstat", "-F", "slots").stdout
    assert re.search(r"main@n2 +BIP +0/4/4 .*\n\thc:slots=0\n +1 .* 4 +\n\n#+\n - PENDING JOBS", by_node)


def test_any_name_stands_for_the_queue_of_a_site_that_lists_none(sge):
    sge.run("qsub", "-q", "all.q@n2", "-sync", "y", input="true")
    assert rows(sge.run("qstat", "-g", "c", "-q", "all.q").stdout)[2:] == [
        ["main", "-NA-", "0", "0", "8", "8", "0", "0"]
    ]
    assert rows(sge.run("qstat", "-g", "c", "-q", "all.q@n2").stdout)[2][5] == "4"
    assert record_of(sge.run("qacct", "-j", 1, "-q", "all.q").stdout)["qname"] == "main"
    assert [sge.run("qacct", "-j", "-q", f"all.q@{node}").stdout.count("qname") for node in ("n1", "n2")] == [0, 1]


def test_xml(busy):
    listing = ElementTree.fromstring(busy.run("qstat", "-xml", "-r").stdout)
    (running,) = listing.findall("queue_info/job_list[@state='running']")
    assert running.findtext("JB_name") == "averyverylongname"
    assert running.findtext("hard_request[@name='h_vmem']") == "1G"
    array, held = listing.findall("job_info/job_list[@state='pending']")
    assert (array.findtext("tasks"), held.findtext("JB_name")) == ("3-7:2", r"a <b> & \x1b\n")
    by_node = ElementTree.fromstring(busy.run("qstat", "-xml", "-f").stdout)
    assert [slots.text for slots in by_node.findall("queue_info/Queue-List/job_list/slots")] == ["4", "4"]
    detailed = ElementTree.fromstring(busy.run("qstat", "-xml", "-j", "1,5").stdout)
    assert [number.text for number in detailed.findall("djob_info/element/JB_job_number")] == ["1", "5"]


def test_details(busy):
    details = busy.run("qstat", "-j", "1,ar*").stdout
    for line in (
        "hard resource_list:         h_rt=300,h_vmem=1G",
        "job-array tasks:            3-7:2",
        "scheduling info: ",
    ):
        assert f"\n{line}" in details


def test_qhost(busy):
    hosts = rows(busy.run("qhost").stdout)
    assert [(host[0], host[2], host[7], host[8]) for host in hosts[3:]] == [
        ("n1", "4", "8.0G", "4.0G"),
        ("n2", "4", "8.0G", "4.0G"),
    ]
    assert re.search(r"main +BIP +0/4/4[^$]*averyveryl.*SLAVE", busy.run("qhost", "-h", "n2", "-q", "-j").stdout)
    host = ElementTree.fromstring(busy.run("qhost", "-xml", "-q", "-j", "-F").stdout).find("host[@name='n1']")
    assert host.findtext("hostvalue[@name='num_proc']") == "4"
    assert host.findtext("job[@name='1']/jobvalue[@name='pe_master']") == "MASTER"


def test_qacct_tells_how_each_task_ended(sge):
    sge.run("qsub", "-l", "h_rt=1", input=sge.gate().wait)
    sge.run("qsub", "-N", "codes", "-t", "1-3", input="exit $SGE_TASK_ID")
    sge.allot("wait", 1, 2, check=False)
    late = record_of(sge.run("qacct", "-j", 1).stdout)
    assert (late["jobnumber"], late["failed"][:2], late["exit_status"]) == ("1", "37", "137")
    task = record_of(sge.run("qacct", "-j", 2, "-t", 3).stdout)
    assert (task["taskid"], task["failed"], task["exit_status"]) == ("3", "0", "3")
    assert sge.run("qacct", "-j", "cod*").stdout.count("jobnumber") == 3
    header, _, owner = rows(sge.run("qacct", "-o", "-d", 1).stdout)
    assert (header[:2], owner[0]) == (["OWNER", "WALLCLOCK"], late["owner"])
    assert int(owner[1]) >= 1
    assert sge.run("qstat", "-s", "z").stdout.count(" z ") == 4

"""squeue, sinfo, sacct, sstat, seff, sshare, sacctmgr and scontrol. The fixed layouts are those of Slurm 24.11."""

import getpass
import grp
import os

import pytest

from harness import SMALL_SITE, site_text, wait_until

QUEUES = """
[[nodes]]
names = "big1"
features = ["bigmem"]
hardware = { cpus = 8, memory = "64G" }

[[queues]]
name = "short"
max_time = "2h"

[[queues]]
name = "himem"
nodes = "bigmem"
"""

PROJECTS = """
[fairshare.shares]
physics = 3
"physics/amy" = 1
bob = 1
"""


def record(text):
    return dict(pair.split("=", 1) for pair in text.split() if "=" in pair)


def test_squeue_refuses_a_node_that_does_not_exist(slurm):
    job = slurm.start("-w n2", slurm.cluster.gate().wait)
    assert slurm("squeue -h -o %i -w n[1-2]").split() == [job]
    assert "Invalid node name n3" in slurm.fails("squeue -w n[2-3]")


@pytest.mark.parametrize("command", ["squeue", "sinfo"])
def test_verbose_shows_a_default_that_a_variable_gave(slurm, command):
    env = {f"{command.upper()}_PARTITION": "other"}
    result = slurm.cluster.run(command, "-v", env=env)
    assert "partitions = other\n" in result.stderr
    assert result.stdout == slurm(command, env=env)


def test_squeue_has_slurms_columns_and_folds_an_array(slurm, amy):
    header = "             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)\n"
    assert slurm("squeue") == header
    slurm.sbatch("-H -J a_long_name -N2 --array=1-9:2%2", user=amy)
    assert (
        slurm("squeue")
        == header + "       1_[1-9:2%2]      main a_long_n      amy PD       0:00      2 (JobHeldUser)\n"
    )
    assert slurm("squeue -hr -o %i").split() == ["1_1", "1_3", "1_5", "1_7", "1_9"]
    assert slurm("squeue -O jobid:6,state:.9,numnodes:.6,arraytaskid:\\|") == (
        "JOBID     STATE NODESARRAY_TASK_ID|\n1       PENDING     21-9:2%2|\n"
    )


def test_squeue_keeps_ended_jobs_for_those_who_ask(slurm):
    done, failed, held = slurm.sbatch(""), slurm.sbatch("", "exit 1"), slurm.sbatch("-H")
    slurm.until(done, "COMPLETED")
    slurm.until(failed, "FAILED")
    assert slurm(f"squeue --noheader -o '%i %t' -t all -u {getpass.getuser()}") == "1 CD\n2 F\n3 PD\n"
    assert slurm(f"squeue --noheader --format='%i %t' --job {done},{held}") == "3 PD\n"
    assert slurm(f"squeue -h -j {done}") == slurm("squeue -h -j 98,99") == ""
    for command in ("squeue -j 99", "scontrol show job 99"):
        assert slurm.fails(command) == "slurm_load_jobs error: Invalid job id specified\n"


def test_squeue_tells_batchspawner_that_only_the_master_is_away(slurm):
    job = slurm.start("-w n2 --export=PATH --get-user-env=L", slurm.cluster.gate().wait)
    query = f"squeue -h -j {job} -o '%T %B'"
    assert slurm(query) == "RUNNING n2\n"
    slurm.cluster.kill(slurm.cluster.master_pid())
    assert slurm.fails(query).startswith("slurm_load_jobs error: Unable to contact slurm controller")
    slurm.cluster.up()
    assert slurm(query) == "RUNNING n2\n"


def test_scancel_does_not_take_an_empty_value_for_every_job(slurm):
    job = slurm.sbatch("-H")
    for options in ("-n ''", "-u ''", "-p ,", "-w ''", "''"):
        assert slurm.fails(f"scancel -t PENDING {options}").startswith("scancel: error: ")
    assert slurm.field(job, "state") == "PENDING"


def test_squeue_sorts_by_amounts(slurm):
    for options in ("-t 10:00:00 --mem=900", "-t 9 --mem=2G", "-t 1-0 --mem=1G"):
        slurm.sbatch(f"-H {options}")
    assert slurm("squeue -h -S l -o %l").split() == ["9:00", "10:00:00", "1-00:00:00"]
    assert slurm("squeue -h -S -m -o %m").split() == ["2G", "1G", "900M"]


@pytest.mark.parametrize("listing", ["squeue -t all -o %all", "sacct -P -o all", "sinfo -o %all"])
def test_every_field_prints_for_a_job_in_any_state_and_dialect(slurm, listing):
    slurm.until(slurm.sbatch(""), "COMPLETED")
    slurm.cluster.start(slurm.cluster.gate())
    slurm(f"scancel {slurm.sbatch('-H --array=1-3')}")
    slurm.cluster.submit("--hold", "--", "true")
    header, *rows = slurm(listing).splitlines()
    assert rows
    assert {row.count("|") for row in rows} == {header.count("|")}


def test_a_name_cannot_forge_a_line_or_reach_the_terminal(slurm):
    slurm.cluster.submit("--hold", "--name", "a\n2 R\x1b[2J", "--", "true")
    for listing in ("squeue -h -o '%i %j'", "sacct -nP -o jobid,jobname", "scontrol -o show job 1"):
        (line,) = slurm(listing).splitlines()
        assert "\x1b" not in line


def test_sacct_has_slurms_columns_and_a_batch_step(slurm):
    slurm.until(slurm.sbatch("-J a_rather_long_name -c2", "exit 3"), "FAILED")
    assert slurm("sacct") == (
        "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode \n"
        "------------ ---------- ---------- ---------- ---------- ---------- -------- \n"
        "1            a_rather_+       main                     2     FAILED      3:0 \n"
        "1.batch           batch                                2     FAILED      3:0 \n"
    )
    assert slurm("sacct -nX -j 1 -o nodelist%-5,state%8") == "n1      FAILED \n"
    assert slurm("sacct -o JobID,State --parsable2 -j 1.batch") == "JobID|State\n1.batch|FAILED\n"
    assert slurm("sacct -j 1.0 --format=Reason --noheader") == ""
    slurm.fails("sacct -nu root -o Account%256 '|' tail -1")


def test_sacct_chooses_by_user_state_and_time(slurm, amy, bob):
    slurm.until(slurm.sbatch("", "false", user=amy), "FAILED")
    slurm.sbatch("-H", user=bob)

    def ids(options, user=None):
        return slurm(f"sacct -nPX -o jobid {options}", user=user).split()

    assert ids("-S now-1day", amy) == ["1"]
    assert ids("-S now-1day -a", amy) == ids("-S now-1day") == ["1", "2"]
    assert ids("-s F -S now-1day -E now") == ["1"]
    assert ids("-s PD,F") == ids("-u bob") == ["2"]
    assert ids("-S now-2days -E now-1day") == []


def test_sacct_takes_states_and_times_within_a_window(slurm):
    gate = slurm.cluster.gate()
    job = slurm.start("-c2", gate.wait)
    start = int(slurm(f"SLURM_TIME_FORMAT=%s sacct -nPX -j {job} -o start"))
    wait_until(lambda: int(slurm.field(job, "elapsedraw")) >= 3, "the job to have run for three seconds")
    gate.open()
    slurm.until(job, "COMPLETED")
    sacct = f"SLURM_TIME_FORMAT=%s sacct -nPX -S @{start + 1} -E @{start + 2}"
    assert slurm(f"{sacct} -s R -o jobid,state") == f"{job}|COMPLETED\n"
    assert slurm(f"{sacct} -s CD") == slurm("sacct -nX -S now-1day -s R") == ""
    assert slurm(f"{sacct} -T -o start,end,elapsed,cputimeraw") == f"{start + 1}|{start + 2}|00:00:01|2\n"


def test_sstat_and_seff_tell_what_a_job_uses(slurm):
    gate = slurm.cluster.gate()
    job = slurm.start("-c2 --mem=1536M", f"{gate.wait}; exit 3")
    assert slurm(f"sstat -nP -j {job}.batch -o jobid,ntasks") == f"{job}.batch|1\n"
    wait_until(lambda: slurm(f"sstat -nP -j {job} -o maxrss") != "0\n", "the node to report the job's memory")
    assert "State: RUNNING\n" in slurm(f"seff {job}")
    gate.open()
    slurm.until(job, "FAILED")
    report = dict(line.split(": ") for line in slurm(f"seff {job}").splitlines())
    assert report.items() >= {("Job ID", job), ("State", "FAILED (exit code 3)"), ("Cores per node", "2")}
    peak = int(slurm(f"sacct -nPX --units=M -j {job} -o maxrss").strip().rstrip("M"))
    assert report["Memory Utilized"] == f"{peak:.2f} MB"
    assert report["Memory Efficiency"] == f"{peak / 1536:.2%} of 1.50 GB"
    assert "is not running" in slurm.cluster.shell(f"sstat -a {job}").stderr
    assert "has not run" in slurm(f"seff {slurm.sbatch('-H --array=1-3')}_2")
    for command in ("seff", "seff 99", "sstat", "sstat -j 99"):
        slurm.fails(command)


def test_a_job_that_names_no_qos_is_in_normal(slurm):
    plain, high = slurm.sbatch("-H"), slurm.sbatch("-H --qos=high 2>/dev/null")
    assert slurm("sacct -nP -q normal -o jobid,qos") == slurm("squeue -h -q normal -o '%i|%q'") == f"{plain}|normal\n"
    assert slurm("sacct -nP -q high -o jobid") == f"{high}\n"
    slurm("scancel -q normal")
    assert (slurm.field(plain, "state"), slurm.field(high, "state")) == ("CANCELLED", "PENDING")


def test_sinfo_groups_like_nodes(start_slurm):
    slurm = start_slurm(SMALL_SITE + QUEUES)
    slurm.start("-w n1", slurm.cluster.gate().wait)
    slurm("scontrol update nodename=n2 state=drain reason='bad fan'")
    assert slurm("sinfo") == (
        "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\n"
        "short*       up    2:00:00      1  drain n2\n"
        "short*       up    2:00:00      1    mix n1\n"
        "short*       up    2:00:00      1   idle big1\n"
        "himem        up   infinite      1   idle big1\n"
    )
    assert slurm("sinfo -o %P") == "PARTITION\nshort*\nhimem\n"
    assert slurm("sinfo -h -o '%D %c %C %F'") == "3 4+ 1/11/4/16 1/1/1/3\n"
    assert slurm("sinfo -hN -o '%N %R'") == "big1 short\nbig1 himem\nn1 short\nn2 short\n"
    assert slurm("sinfo -h -t drain -o '%P %D %t'") == "short* 1 drain\nhimem 0 n/a\n"
    assert "bad fan" in slurm("sinfo -R")
    slurm("scontrol update nodename=n2 state=resume")
    assert slurm("sinfo -hR") == ""


def test_scontrol_shows_nodes_partitions_and_settings(start_slurm):
    ada = start_slurm(site_text("ada"))
    ada.start("-w g12 -c4 --mem=10G --gres=gpu:2", ada.cluster.gate().wait)
    assert record(ada("scontrol show node g12")).items() >= {
        ("CPUAlloc", "4"),
        ("CPUTot", "48"),
        ("Gres", "gpu:rtx_8000:8"),
        ("State", "MIXED"),
        ("AllocTRES", "cpu=4,mem=10G,gres/gpu=2"),
    }
    assert record(ada("scontrol show partition")).items() >= {
        ("PartitionName", "gpu"),
        ("MaxTime", "3-00:00:00"),
        ("Nodes", "g[01-13]"),
        ("Default", "YES"),
    }
    assert "MinJobAge               = 300 sec\n" in ada("scontrol show config")
    assert ada("scontrol show hostnames 'g[01-02],x'") == "g01\ng02\nx\n"
    assert "Node g99 not found" in ada.fails("scontrol show node g99")


def test_scontrol_updates_holds_and_releases(slurm):
    job = slurm.sbatch("-H -t 10 -o %x-%j.log --mem-per-cpu=1G")
    slurm(f"scontrol update jobid={job} TimeLimit=+5 Name=new NumNodes=2 MinMemoryNode=512 Comment=hello")
    assert record(slurm(f"scontrol show jobid -dd {job}")).items() >= {
        ("GroupId", f"{grp.getgrgid(os.getgid()).gr_name}({os.getgid()})"),
        ("JobState", "PENDING"),
        ("Reason", "JobHeldUser"),
        ("TimeLimit", "00:15:00"),
        ("NumNodes", "2"),
        ("MinMemoryNode", "512M"),
        ("Comment", "hello"),
        ("StdOut", f"{slurm.cluster.work}/new-{job}.log"),
    }
    assert "Colour" in slurm.fails(f"scontrol update job {job} Colour=red")
    slurm(f"scontrol release {job}")
    slurm.until(job, "COMPLETED")
    assert slurm(f"scontrol write batch_script {job} -") == "#!/bin/bash\ntrue\n"
    assert "for job 99" in slurm.fails("scontrol hold 99")


def test_scontrol_updates_licences_and_gres_apart(start_slurm):
    slurm = start_slurm("resources = { ansys = 4, matlab = 4 }" + SMALL_SITE + "resources = { fpga = 2 }\n")
    job = slurm.sbatch("-H -L matlab:2 --gres=fpga:1")

    def counted_after(setting):
        slurm(f"scontrol update JobId={job} {setting}")
        return slurm(f"squeue -h -j {job} -o '%W %b'").strip()

    assert counted_after("Licenses=ansys:3") == "ansys:3 gres/fpga:1"
    assert counted_after("Gres=fpga:2") == "ansys:3 gres/fpga:2"
    assert counted_after("Licenses=") == "(null) gres/fpga:2"
    assert counted_after("Licenses=matlab Gres=none") == "matlab:1 N/A"
    assert counted_after("Licenses=") == "(null) N/A"
    assert counted_after("Licenses=ansys Gres=fpga") == "ansys:1 gres/fpga:1"


def test_listings_show_licences_and_gres_apart(start_slurm):
    slurm = start_slurm("resources = { matlab = 4 }" + SMALL_SITE + "resources = { fpga = 2 }\n")
    job = slurm.sbatch("-H -L matlab:2 --gres=fpga:1")
    shown = record(slurm(f"scontrol show job {job}"))
    assert (shown["Licenses"], shown["TresPerNode"]) == ("matlab:2", "gres/fpga:1")
    assert slurm(f"sacct -nP -j {job} -o licenses") == "matlab:2\n"
    assert slurm("squeue -h -L matlab -o %i") == f"{job}\n"
    assert slurm("squeue -h -L fpga") == ""


def test_tres_count_gres_on_every_node_and_licences_once(start_slurm):
    slurm = start_slurm("resources = { matlab = 4 }" + SMALL_SITE + "resources = { fpga = 2 }\n")
    job = slurm.start("-N2 -L matlab:3 --gres=fpga:1", slurm.cluster.gate().wait)
    whole = "billing=2,cpu=2,gres/fpga=2,license/matlab=3,node=2"
    assert slurm(f"sacct -nP -j {job} -o reqtres,alloctres").splitlines() == [
        f"{whole}|{whole}",
        "|billing=1,cpu=1,gres/fpga=1,node=1",
    ]
    node = record(slurm("scontrol show node n1"))
    assert node["CfgTRES"].endswith(",gres/fpga=2")
    assert node["AllocTRES"].endswith(",gres/fpga=1")
    assert record(slurm("scontrol show partition"))["TRES"].endswith(",gres/fpga=4")


def test_scontrol_does_not_take_an_empty_value_for_everything(slurm):
    job = slurm.sbatch("-H")
    create = "scontrol create reservation StartTime=now+2hours Duration=60 Flags=MAINT"
    for nodes in ("Nodes=", "Nodes=,"):
        assert "Nodes: the value is empty" in slurm.fails(f"{create} {nodes}")
    assert "Nodes=ALL" in slurm.fails(create)
    assert slurm("scontrol show reservations") == "No reservations in the system\n"
    slurm(f"{create} Nodes=n2")
    assert "no reservation is named" in slurm.fails("scontrol delete ReservationName=")
    assert record(slurm("scontrol show reservations"))["Nodes"] == "n2"

    assert "NodeName: the value is empty" in slurm.fails("scontrol update NodeName= State=RESUME")
    assert "Partition: the value is empty" in slurm.fails(f"scontrol update JobId={job} Partition=")
    assert "no job was named" in slurm.fails("scontrol release JobId=")


def test_the_share_tree_is_accounts_and_users(start_slurm, amy):
    slurm = start_slurm(SMALL_SITE + PROJECTS)
    slurm.until(slurm.sbatch("-A physics", user=amy), "COMPLETED")
    assert slurm.field("1", "account") == "physics"
    assert slurm("sacctmgr -n -s list user amy format=account%256").split() == ["physics"]
    assert slurm("sshare -U --format Account%256 --noheader", user=amy).split() == ["physics"]
    assert slurm("sshare -a -nP -o account,user,rawshares,normshares", user=amy).splitlines() == [
        "root|||1.000000",
        " physics||3|0.750000",
        "  physics|amy|1|0.750000",
        " root|bob|1|0.250000",
    ]
    assert slurm("sacctmgr -nP show accounts format=account") == "root\nphysics\n"
    assert "allot config edit" in slurm.fails("sacctmgr add user karen")

"""A site moves over from its slurm.conf."""

SLURM_CONF = """\
ClusterName=lab
SlurmctldPort=6817
PreemptMode=REQUEUE
Licenses=matlab:2
Epilog=epilog.d/*
Include %c-nodes.conf
PartitionName=DEFAULT MaxTime=2:00:00
PartitionName=cpu Nodes=n1 Default=YES
PartitionName=gpu Nodes=g1 DefaultTime=30
PartitionName=spare Nodes=""
"""

NODES = """\
NodeName=DEFAULT CPUs=4 RealMemory=8192
NodeName=n1
NodeName=g1 Feature=ib Gres=gpu:2,fpga:1
"""


def test_an_imported_site_runs_jobs(start_cluster, start_slurm):
    host = start_cluster(up=False)
    conf = host.write("my etc/slurm.conf", SLURM_CONF)
    host.write("my etc/lab-nodes.conf", NODES)
    host.write("my etc/gres.conf", "NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia[0-1]\n")
    log = host.work / "epilog.log"
    for name in "ab":
        host.write(f"my etc/epilog.d/{name}", f"#!/bin/sh\necho {name} $SLURM_JOB_ID $SLURMD_NODENAME >> {log}\n")

    imported = host.allot("config", "import", conf, "-o", "site.toml")
    assert imported.stdout == ""
    assert "slurm.conf:3: PreemptMode=REQUEUE" in imported.stderr
    assert "exists already" in host.refused("config", "import", "--hardware", conf, "-o", "site.toml")
    site = (host.work / "site.toml").read_text()
    assert "hardware" not in site

    slurm = start_slurm(host.allot("config", "import", "--hardware", conf).stdout)
    options = "-p gpu -C ib -L matlab --gres=gpu:a100:1,fpga:1"
    assert slurm.output(options, "echo $SLURM_CLUSTER_NAME $SLURM_JOB_ID $SLURMD_NODENAME") == "lab 1 g1\n"
    assert slurm.field("1", "timelimit") == "00:30:00"
    assert log.read_text() == "b 1 g1\na 1 g1\n"

    # With the plain file, the nodes stop pretending and offer this host's hardware.
    slurm.cluster.apply(site)
    assert slurm.output("", "echo $SLURM_JOB_PARTITION $SLURMD_NODENAME") == "cpu n1\n"
    assert "allows 2h" in slurm.fails("sbatch -t 3:00:00 --wrap true")

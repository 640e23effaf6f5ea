"""Jobs and steps of several components."""

import pytest

SITE = """
[[nodes]]
names = "c[1-2]"
features = ["plain"]
hardware = { cpus = 4, memory = "8G" }
[[nodes]]
names = "g1"
features = ["cards"]
hardware = { cpus = 4, memory = "8G", gpus = 2 }
[[queues]]
name = "cpu"
nodes = "plain"
[[queues]]
name = "gpu"
nodes = "cards"
max_time = "1h"
"""
HEAD = """#SBATCH -N2 --ntasks-per-node=2 -t 10
#SBATCH hetjob
#SBATCH -p gpu -n1 -c3 --gres=gpu:1
"""
WHERE = "sh -c 'echo $SLURM_PROCID $SLURMD_NODENAME $SLURM_CPUS_PER_TASK [$CUDA_VISIBLE_DEVICES]'"


@pytest.fixture
def lab(start_slurm):
    return start_slurm(SITE)


def lines(text):
    return sorted(text.splitlines())


def test_the_script_is_told_of_each_component(lab):
    names = "HET_SIZE JOB_NODELIST NTASKS JOB_NODELIST_HET_GROUP_1 CPUS_PER_TASK_HET_GROUP_1 JOB_PARTITION_HET_GROUP_1"
    shown = lab.output("", HEAD + "echo " + " ".join(f'"$SLURM_{name}"' for name in names.split()))
    assert shown == "2 c[1-2] 4 g1 3 gpu\n"


def test_a_step_runs_in_the_first_component_or_those_that_it_names(lab):
    assert lines(lab.output("", f"{HEAD}srun {WHERE}")) == ["0 c1 1 []", "1 c1 1 []", "2 c2 1 []", "3 c2 1 []"]
    assert lab.output("", f"{HEAD}srun --het-group=1 {WHERE}") == "0 g1 3 [0]\n"
    assert lines(lab.output("", f"{HEAD}srun --het-group=0,1 {WHERE}"))[3:] == ["3 c2 1 []", "4 g1 3 [0]"]
    assert "no component 2" in lab.output("", f"{HEAD}! srun --het-group=2 true")


def test_each_component_of_a_step_has_its_own_command(lab):
    expected = ["0: a", "1: a", "2: b c"]
    assert lines(lab.output("", f"{HEAD}srun -l -n2 echo a : echo 'b c'")) == expected
    assert lines(lab.output("-n3", "srun -l -n2 echo a : echo 'b c'")) == expected
    assert lines(lab("srun -l -n2 -t 10 echo a : -p gpu echo 'b c'")) == expected


def test_components_on_one_node_have_cpus_and_cards_of_their_own(lab):
    meet = (
        "sh -c 'touch up.$SLURM_STEP_ID; until [ -e up.0 -a -e up.1 ]; do sleep 0.05; done; echo $CUDA_VISIBLE_DEVICES'"
    )
    script = f"srun --het-group=0 {meet} & srun --het-group=1 {meet}; wait"
    assert lines(lab.output("-p gpu -G1 -c2 : -p gpu -G1 -c2", script)) == ["0", "1"]


def test_an_allocation_takes_components_on_its_command_line(lab):
    assert lab("salloc -Q -t 5 -w c2 : -p gpu srun --het-group=1 printenv SLURMD_NODENAME") == "g1\n"


def test_a_component_is_held_to_its_own_partition(lab):
    assert "queue gpu allows 1h" in lab.fails("sbatch -t 2:00:00 : -p gpu", input="#!/bin/sh\n")
    assert "Invalid partition name" in lab.fails("sbatch : -p none", input="#!/bin/sh\n")
    assert "cannot be an array" in lab.fails("sbatch -a 1-2 : -n2", input="#!/bin/sh\n")


def test_the_components_licences_add_up_and_the_shortest_limit_is_the_default(start_slurm):
    lab = start_slurm("[resources]\nmatlab = 2\n" + SITE)
    assert "3 matlab asked for" in lab.fails("sbatch -L matlab:2 : -L matlab:1", input="#!/bin/sh\n")
    assert lab.field(lab.start(": -p gpu", "sleep 600"), "timelimit") == "01:00:00"


def test_a_step_refuses_what_its_commands_cannot_have_apart(lab):
    assert "give it with the first" in lab.output("", f"{HEAD}! srun -D /tmp pwd : -D /usr pwd")
    assert "more than component 1 has" in lab.output("", f"{HEAD}! srun true : --gres=gpu:2 true")
    assert "has none of the nodes" in lab.output("", f"{HEAD}! srun -w g1 true")

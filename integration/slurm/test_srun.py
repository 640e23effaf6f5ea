"""srun and salloc."""

import socket

from harness import site_text

RANKS = "echo $SLURM_PROCID $SLURM_LOCALID $SLURM_NODEID $SLURMD_NODENAME $SLURM_NTASKS"


def lines(text):
    return sorted(text.splitlines())


def test_srun_inherits_the_jobs_tasks_and_ranks_them_as_lightning_expects(slurm):
    ranks = slurm.output("-N2 --ntasks-per-node=2", f"srun sh -c '{RANKS} $SLURM_NTASKS_PER_NODE $SLURM_NODELIST'")
    assert lines(ranks) == [f"{rank} {rank % 2} {rank // 2} n{rank // 2 + 1} 4 2 n[1-2]" for rank in range(4)]


def test_a_step_may_take_part_of_the_job(slurm):
    body = f"srun -n1 -w n2 --cpu-bind=q sh -c '{RANKS}'; srun -N1 -n1 -r1 printenv SLURMD_NODENAME SLURM_STEP_ID"
    assert slurm.output("-N2 -n4", body) == "0 0 0 n2 1\nn2\n1\n"


def test_a_step_that_names_only_its_nodes_has_the_jobs_tasks_on_them(slurm):
    body = "for nodes in 2 1; do srun -N $nodes printenv SLURM_STEP_TASKS_PER_NODE | uniq; done"
    assert slurm.output("-N2 --ntasks-per-node=3", body) == "3(x2)\n3\n"
    assert slurm.output("-N2", body) == "1(x2)\n1\n"


def test_an_exclusive_step_inherits_the_cpus_of_a_task_if_they_fit(slurm):
    steps = ("-n1", "-n1 -c1", "-n3")
    body = "; ".join(f"srun --exact {step} printenv SLURM_CPUS_ON_NODE | uniq" for step in steps)
    assert slurm.output("-N1 -n2 -c2", body).split() == ["2", "1", "3"]


def test_the_launchers_of_both_mpis_are_understood(slurm):
    open_mpi = "srun --ntasks-per-node=1 --kill-on-bad-exit --mpi=none --nodes=1 --nodelist=n2 --ntasks=1"
    hydra = "srun -N 2 -n 2 --input none"
    body = f"{open_mpi} printenv SLURMD_NODENAME; {hydra} printenv SLURMD_NODENAME"
    assert lines(slurm.output("-N2 -n8", body)) == ["n1", "n2", "n2"]


def test_exclusive_steps_take_turns(slurm):
    step = "srun -n1 --exclusive sh -c 'mkdir turn && sleep 0.2 && rmdir turn && echo alone'"
    assert slurm.output("-n1", f"for i in 1 2 3; do {step} & done; wait") == "alone\n" * 3


def test_tasks_know_their_gpus_and_sruns_host_in_any_kind_of_job(start_slurm):
    ada = start_slurm(site_text("ada"))
    show = "printenv SLURM_GPUS_ON_NODE SLURM_JOB_GPUS SLURM_LAUNCH_NODE_IPADDR"
    expected = ["2", "0,1", socket.gethostname().partition(".")[0]]
    assert ada(f"srun --gres=gpu:2 {show}").split() == expected
    assert ada(f"salloc -Q --gres=gpu:2 srun {show}").split() == expected
    assert ada.output("--gres=gpu:2", f"srun {show}").split() == expected


def test_another_vendors_variable_from_the_login_changes_no_tasks_card(start_slurm):
    ada = start_slurm(site_text("ada"))
    show = "export ROCR_VISIBLE_DEVICES=4,6; srun sh -c 'echo $CUDA_VISIBLE_DEVICES$ROCR_VISIBLE_DEVICES'"
    assert lines(ada.output("-N1 -n2 --gpus-per-task=1", show)) == ["0", "1"]


def test_outside_a_job_srun_makes_one_and_gives_its_exit_code(slurm):
    assert lines(slurm("srun -l -N2 printenv SLURM_JOB_NAME")) == ["0: printenv", "1: printenv"]
    slurm.fails("srun -n2 sh -c 'exit 3'", 3)
    assert slurm("sacct -nP -o jobid,exitcode").split() == ["1|0:0", "1.0|0:0", "2|3:0", "2.0|3:0"]
    assert slurm("sacct -nPX -o state").split() == ["COMPLETED", "FAILED"]
    assert "No command" in slurm.fails("srun")


def test_streams_go_to_files_or_chosen_tasks(slurm):
    slurm("srun -n2 -o %j_%t.out -e %J.err sh -c 'echo out $SLURM_PROCID; echo err $SLURM_PROCID >&2'")
    assert [slurm.read(f"1_{rank}.out") for rank in (0, 1)] == ["out 0\n", "out 1\n"]
    assert lines(slurm.read("1.0.err")) == ["err 0", "err 1"]
    assert slurm("srun -n2 -l -i 1 cat", input="fed\n") == "1: fed\n"


def test_multi_prog_gives_each_rank_its_program(slurm):
    slurm.cluster.write("ranks.conf", "# the boss\r\n0 echo 'boss $x'\r\n1,3 echo odd:%t:%o\r\n* echo rest\r\n")
    assert lines(slurm("srun -n4 -l --multi-prog ranks.conf end")) == [
        "0: boss $x end",
        "1: odd:1:0 end",
        "2: rest end",
        "3: odd:3:1 end",
    ]


def test_srun_joins_a_running_job_with_one_task_a_node(slurm):
    job = slurm.start("-w n2 -n4", slurm.cluster.gate().wait)
    assert slurm(f"srun --jobid={job} --overlap printenv SLURM_JOB_ID SLURMD_NODENAME") == f"{job}\nn2\n"


def test_an_option_that_comes_too_late_draws_a_warning(slurm):
    assert "--partition has no effect" in slurm.output("", "srun --partition=main true")


def test_salloc_runs_its_command_here_with_the_nodes_held(slurm):
    result = slurm.cluster.shell(
        "salloc -N2 sh -c 'echo $SLURM_JOB_NAME $SLURM_NODELIST; srun hostname; exit 4'", check=False
    )
    assert result.returncode == 4
    assert result.stdout.splitlines()[0] == "interactive n[1-2]"
    assert len(result.stdout.splitlines()) == 3
    assert result.stderr == "salloc: Granted job allocation 1\nsalloc: Relinquishing job allocation 1\n"
    assert slurm("squeue -h") == ""


def test_immediate_gives_up_on_a_full_cluster(slurm):
    slurm.start("-N2 --exclusive", slurm.cluster.gate().wait)
    for command in ("srun", "salloc"):
        assert "could not start" in slurm.fails(f"{command} --immediate true")
    assert slurm("squeue -h -t PD") == ""

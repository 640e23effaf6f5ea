"""What a job runs is its owner's secret."""

SUBMISSIONS = [
    ("", "allot submit -- 'mysql -phunter2 /a/hunter2'"),
    ("", "allot submit -- KEY=hunter2 true"),
    ("", "echo 'true hunter2' | allot submit --each-line -"),
    ("", "allot run 'mysql -phunter2'"),
    ("slurm", "sbatch --wrap 'true hunter2'"),
    ("slurm", "srun 'mysql -phunter2'"),
    ("slurm", "salloc 'mysql -phunter2'"),
    ("torque", "echo 'true hunter2' | qsub -v KEY=hunter2 -F hunter2"),
    ("lsf", "echo 'export KEY=hunter2' | bsub"),
    ("lsf", "bsub -E 'true hunter2' KEY=hunter2 true hunter2"),
    ("lsf", "bsub -I true hunter2"),
    ("gridengine", "qsub -b y KEY=hunter2 true"),
    ("gridengine", "qrsh -now n 'true;:/hunter2'"),
    ("htcondor", "condor_submit executable=/bin/true arguments=hunter2 environment=KEY=hunter2 -queue 1"),
]
LISTINGS = [
    ("", "allot status --all --json && allot events --json && allot top --once"),
    ("", "for job in $(seq {jobs}); do allot status $job && allot why $job; done"),
    ("slurm", "sacct -a -P -o ALL && for job in $(seq {jobs}); do scontrol show job $job; done"),
    ("torque", "qstat -f $(seq {jobs})"),
    ("lsf", "bjobs -u all -a -l"),
    ("gridengine", "qacct -j"),
    ("htcondor", "condor_history -l"),
]


def in_dialect(dialect, line):
    return f'eval "$(allot env {dialect})"; {line}' if dialect else line


def test_no_listing_shows_another_user_a_script_or_an_argument(cluster, amy, bob):
    for submission in SUBMISSIONS:
        cluster.shell(in_dialect(*submission), user=amy, check=False)
    jobs = cluster.jobs()
    assert len(jobs) == len(SUBMISSIONS)
    for job in jobs:
        cluster.wait_for(job["id"])
    for dialect, line in LISTINGS:
        seen = cluster.shell(in_dialect(dialect, line.format(jobs=len(jobs))), user=bob).stdout
        assert "mysql" in seen, line
        assert "hunter2" not in seen, line

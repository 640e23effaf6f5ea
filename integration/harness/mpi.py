"""An MPI program that says where its ranks run, and ways to submit it on two nodes."""

from pathlib import Path

WORLD = Path(__file__).with_name("world.c")
SUBMITTERS = {
    "slurm": "sbatch -N2 --ntasks-per-node=2 -o {out} {script}",
    "torque": "qsub -l nodes=2:ppn=2 -j oe -o {out} {script}",
    "lsf": "bsub -n 4 -R 'span[ptile=2]' -o {out} <{script}",
    "gridengine": "qsub -pe mpi 8 -j y -cwd -o {out} {script}",
}


def ranks_in(output: str) -> list[dict[str, str]]:
    lines = (line for line in output.splitlines() if line.startswith("rank="))
    return sorted((dict(field.split("=") for field in line.split()) for line in lines), key=lambda rank: rank["rank"])


def expect_world(output: str, nodes: list[str]) -> None:
    size = len(nodes)
    expected = [(str(rank), str(size), str(sum(range(size))), node) for rank, node in enumerate(nodes)]
    assert [(rank["rank"], rank["size"], rank["sum"], rank["node"]) for rank in ranks_in(output)] == expected, output

"""A cluster that is driven through Slurm's commands."""

from typing import Generic, TypeVar, Unpack

from harness.driver import Driver, How
from harness.waiting import wait_until

Kind = TypeVar("Kind", bound=Driver)


class Slurm(Generic[Kind]):
    def __init__(self, cluster: Kind) -> None:
        self.cluster = cluster
        cluster.use_dialect("slurm")
        # A real Slurm may be installed too.
        assert "allot" in self("sbatch --version")

    def __call__(self, line: str, **how: Unpack[How]) -> str:
        """Runs a shell line that must succeed without a word on stderr, and returns its output."""
        result = self.cluster.shell(line, **how)
        assert result.stderr == "", line
        return result.stdout

    def fails(self, line: str, status: int = 1, **how: Unpack[How]) -> str:
        how["check"] = False
        result = self.cluster.shell(line, **how)
        assert result.returncode == status, result
        return result.stderr

    def sbatch(self, options: str, body: str = "true", **how: Unpack[How]) -> str:
        how["input"] = f"#!/bin/bash\n{body}\n"
        return self(f"sbatch --parsable {options}", **how).strip()

    def start(self, options: str, body: str, **how: Unpack[How]) -> str:
        job = self.sbatch(options, body, **how)
        self.until(job, "RUNNING")
        return job

    def field(self, job: str, name: str) -> str:
        return self(f"sacct -nPX -j {job} -o {name}").strip()

    def until(self, job: str, state: str) -> None:
        """Waits for all the job's tasks to be in `state`. Fails at once if they have all ended otherwise."""

        def settled() -> set[str] | None:
            states = set(self.field(job, "state").split())
            return states if states == {state} or not states & {"PENDING", "RUNNING"} else None

        assert wait_until(settled, f"job {job} to be {state}") == {state}, self(f"scontrol show job {job}")

    def until_reason(self, job: str, reason: str) -> None:
        wait_until(lambda: self(f"squeue -h -j {job} -o %r").strip() == reason, f"job {job} to wait for {reason}")

    def read(self, name: str) -> str:
        path = self.cluster.work / name
        return path.read_text() if path.exists() else ""

    def until_written(self, name: str, text: str) -> None:
        wait_until(lambda: text in self.read(name), f"{text!r} in {name}")

    def output(self, options: str, body: str, **how: Unpack[How]) -> str:
        """What a job writes."""
        job = self.sbatch(options, body, **how)
        self.cluster.wait_for(job)
        assert self.field(job, "state") == "COMPLETED", self.read(f"slurm-{job}.out")
        return self.read(f"slurm-{job}.out")

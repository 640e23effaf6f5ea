"""A cluster with Slurm's commands, as the target of overflow."""

import shlex
import subprocess
from dataclasses import dataclass

from harness import wait_until


@dataclass
class Outer:
    env: dict[str, str]

    def run(self, *command: str) -> str:
        return subprocess.run(command, env=self.env, check=True, capture_output=True, text=True).stdout

    def site(self, options: str = "", max_workers: int = 2, **keys: str) -> str:
        """A site file whose workers are `big-N`. The values of `keys` are TOML."""
        variables = shlex.join(f"{name}={value}" for name, value in self.env.items())
        keys = {"idle_time": '"1s"', "listen": '"127.0.0.1"'} | keys
        return "\n".join(
            [
                "[[overflow]]",
                'name = "big"',
                f"submit = '''env {variables} sbatch --mem=1G {options}'''",
                f"max_workers = {max_workers}",
                *(f"{key} = {value}" for key, value in keys.items()),
            ]
        )

    def queue(self) -> list[str]:
        return self.run("squeue", "--noheader", "--format=%i").split()

    def wait_for_length(self, count: int) -> list[str]:
        wait_until(lambda: len(self.queue()) == count, f"{count} jobs in the outer queue")
        return self.queue()

    def cancel_all(self) -> None:
        if jobs := self.queue():
            self.run("scancel", *jobs)
        self.wait_for_length(0)

"""Docker and Compose, through their commands."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "allot" / "docker"


class DockerError(Exception):
    """Its text is for the user."""


def run(*command: str | Path, feed: bytes = b"") -> str:
    """Returns the output of a command that must succeed."""
    # Compose otherwise gives a busy engine only a minute.
    done = subprocess.run(command, input=feed, capture_output=True, env={"COMPOSE_HTTP_TIMEOUT": "600", **os.environ})
    if done.returncode != 0:
        complaint = (done.stderr or done.stdout).decode(errors="replace").strip()[-3000:]
        raise DockerError(complaint or f"{' '.join(map(str, command[:3]))} exited with {done.returncode}")
    return done.stdout.decode(errors="replace")


def succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


@functools.cache
def compose_command() -> tuple[str, ...]:
    """Raises DockerError unless there is an engine that answers, and a Compose for it."""
    if not shutil.which("docker"):
        raise DockerError("Docker is not installed; on Debian, install docker.io and docker-compose")
    if not succeeds("docker", "info"):
        raise DockerError("Docker's engine does not answer; start it, and see that you may use its socket")
    if shutil.which("docker-compose"):
        return ("docker-compose",)
    if succeeds("docker", "compose", "version"):
        return ("docker", "compose")
    raise DockerError("Docker Compose is not installed; on Debian, install docker-compose")

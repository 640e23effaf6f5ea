"""Large files on their way to a node and back."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.load.cluster import Cluster, meanwhile
from benchmarks.load.figures import Figure, percentile, seconds, wait_for

MEGABYTES = int(os.environ.get("ALLOT_BENCH_FILE_MB", "5120"))


def join_over_loopback(cluster: Cluster) -> None:
    """With a directory of its own, so that it cannot read the spool."""
    token = cluster.run("allot", "token", "--listen", "127.0.0.1:0").strip()
    own = ("env", f"ALLOT_DIR={cluster.directory.parent / 'far'}", "allot")
    cluster.run(*own, "join", token, "--name", "far")
    cluster.cleanup.callback(cluster.run, *own, "down", check=False)


def peak_memory_mb(cluster: Cluster) -> float:
    """Of the largest allot-stream of this cluster just now."""
    program, peaks = cluster.directory.parent / "bin/allot-stream", [0]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "exe").readlink() == program:
                fields = (process / "status").read_text().split()
                peaks.append(int(fields[fields.index("VmHWM:") + 1]))
        except (OSError, ValueError):
            continue
    return max(peaks) / 1024


def seconds_of_cp(data: Path, copy: Path) -> tuple[float, float]:
    """By itself, and with a sync."""
    plain = seconds(lambda: subprocess.run(["cp", "--reflink=never", data, copy], check=True))
    durable = plain + seconds(lambda: subprocess.run(["sync", copy], check=True))
    copy.unlink()
    return plain, durable


def files(cluster: Cluster) -> Iterator[Figure]:
    """One large file is sent to a node over loopback, and fetched from it"""
    root, data, copy = cluster.directory.parent, cluster.work / "data", cluster.work / "copy"
    cluster.run("allot", "up", "--config", cluster.write("site.toml", f'scratch_directory = "{root}"\n'))
    join_over_loopback(cluster)
    block = os.urandom(1 << 20)
    with data.open("wb") as file:
        file.writelines(block for _ in range(MEGABYTES))
    os.sync()
    # The first may pay for memory that a virtual machine has never touched, which would flatter all that follows.
    plain, durable = map(min, zip(*(seconds_of_cp(data, copy) for _ in range(3)), strict=True))
    yield Figure("cp", MEGABYTES / plain, "MB/s")
    yield Figure("cp and sync", MEGABYTES / durable, "MB/s")

    submits: list[float] = []
    memory = [0.0]

    def probe() -> None:
        submits.append(1000 * seconds(lambda: cluster.submit("--hold", "--", "true")))
        memory.append(peak_memory_mb(cluster))
        subprocess.run(["sleep", "0.1"], check=True)

    def until(condition: Path, pattern: str) -> float:
        return seconds(lambda: wait_for(lambda: any(condition.glob(pattern)), pattern, every=0.02))

    # It waits between the two directions, so that each is timed by itself.
    script = f"mv data copy; touch copy {root}/started; until [ -e {root}/go ]; do sleep 0.01; done"
    options = ("--hold", "--include", "far", "--send", "data", "--fetch", "copy")
    jobs: list[str] = []
    with meanwhile(probe):
        packing = seconds(lambda: jobs.extend(cluster.submit(*options, "--", "sh", "-c", script)))
    data.unlink()
    with meanwhile(probe):
        cluster.run("allot", "release", *jobs)
        moving = until(root, f"allot-cache-*/*/files/{'?' * 32}")
        copying = until(root, "started")
    for cache in root.glob("allot-cache-*/*/files"):
        shutil.rmtree(cache)
    os.sync()
    with meanwhile(probe):
        (root / "go").touch()
        returning = seconds(lambda: cluster.run("allot", "wait", *jobs))
    if copy.stat().st_size != MEGABYTES << 20:
        raise RuntimeError("the file has not come back whole")
    yield Figure("into the spool, against cp and sync", durable / packing, "x", at_least=0.5)
    yield Figure("to the node's cache, against cp", plain / moving, "x", at_least=0.5)
    yield Figure("from there to the job's directory, against cp", plain / copying, "x", at_least=0.5)
    yield Figure("back, against cp and sync", durable / returning, "x", at_least=0.5)
    yield Figure("from submit to the job's start, against cp", plain / (packing + moving + copying), "x")
    yield Figure("a submit beside it, median", percentile(submits, 50), "ms", at_most=50)
    yield Figure("a submit beside it, 99th percentile", percentile(submits, 99), "ms", at_most=50)
    yield Figure("memory of the largest allot-stream", max(memory), "MB", at_most=64)

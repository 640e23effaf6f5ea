"""Loads real daemons, and prints each figure beside its target. scripts/bench runs it."""

import sys

from benchmarks.load.cluster import AS_ROOT, temporary_cluster
from benchmarks.load.dashboard import dashboard
from benchmarks.load.deep_queues import fairness, fleet, long_array, million, queue
from benchmarks.load.files import files
from benchmarks.load.followers import followers
from benchmarks.load.python_calls import python
from benchmarks.load.short_jobs import array, idle, start
from benchmarks.load.standby import catch_up, standby
from benchmarks.load.takeover import takeover

LOADS = {
    load.__name__: load
    for load in (
        idle,
        start,
        array,
        queue,
        long_array,
        fairness,
        fleet,
        million,
        dashboard,
        followers,
        python,
        files,
        standby,
        catch_up,
        takeover,
    )
}

if unknown := [name for name in sys.argv[1:] if name not in LOADS]:
    print(f"there is no benchmark '{unknown[0]}'; choose from scheduler, {', '.join(LOADS)}", file=sys.stderr)
    sys.exit(2)
if not AS_ROOT:
    print("Without root, all the users of these benchmarks are one.")
for name in sys.argv[1:] or LOADS:
    print(f"{LOADS[name].__doc__} ({name})", flush=True)
    with temporary_cluster() as cluster:
        for figure in LOADS[name](cluster):
            print(figure.line(), flush=True)

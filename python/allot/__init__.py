"""Jobs and function calls on an allot cluster.

job = allot.Cluster().submit(["python", "train.py"], gpus=1, time="2h")
print(job.wait().state)

with allot.Executor(cpus=2) as pool:
    results = list(pool.map(fit, settings))
"""

from allot._cluster import Cluster
from allot._errors import Denied, Error, Invalid, JobFailed, NotFound, Refused, Timeout, Unavailable
from allot._executor.executor import Executor
from allot._job import Job
from allot._records import Event, Explanation, Status

__all__ = [
    "Cluster",
    "Denied",
    "Error",
    "Event",
    "Executor",
    "Explanation",
    "Invalid",
    "Job",
    "JobFailed",
    "NotFound",
    "Refused",
    "Status",
    "Timeout",
    "Unavailable",
]

# Tracebacks and help() then show the names that programs use.
for _name in __all__:
    globals()[_name].__module__ = __name__

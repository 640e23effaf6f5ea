"""Its last line is the seconds that HyperQueue takes for an array, from submission to the end: PROGRAM TASKS CPUS.

The package starts its server without a journal, and has no setting for one.
"""

import importlib
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

hyperqueue = importlib.import_module("hyperqueue")  # it has no types, and the linters' environment lacks it


def run(directory: str, program: str, tasks: int) -> float:
    client, job = hyperqueue.Client(directory), hyperqueue.Job()
    for _ in range(tasks):
        job.program([program], stdout=None, stderr=None)
    began = time.perf_counter()
    client.wait_for_jobs([client.submit(job)])
    return time.perf_counter() - began


# The worker is a thread that forks this process for each task, so the client and its tasks live in another.
with ProcessPoolExecutor(1) as client_process, tempfile.TemporaryDirectory() as server_directory:
    client_process.submit(os.getpid).result()  # forked before there are threads
    with hyperqueue.LocalCluster(server_directory) as cluster:
        cluster.start_worker(hyperqueue.cluster.WorkerConfig(cores=int(sys.argv[3])))
        client_process.submit(run, server_directory, "true", 1).result()  # until the worker has connected
        spent = client_process.submit(run, server_directory, sys.argv[1], int(sys.argv[2])).result()
print(spent)

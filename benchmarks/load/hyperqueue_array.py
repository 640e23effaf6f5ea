"""Prints the seconds that HyperQueue takes for an array, from submission to the end: PROGRAM TASKS CPUS.

The package starts its server without a journal, and has no setting for one.
"""

import importlib
import sys
import tempfile
import time

hyperqueue = importlib.import_module("hyperqueue")  # it has no types, and the linters' environment lacks it
program, tasks, cpus = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])

with tempfile.TemporaryDirectory() as directory, hyperqueue.LocalCluster(directory) as cluster:
    cluster.start_worker(hyperqueue.cluster.WorkerConfig(cores=cpus))
    client = cluster.client()

    def run(words: list[str], count: int) -> float:
        job = hyperqueue.Job()
        for _ in range(count):
            job.program(words, stdout=None, stderr=None)
        began = time.perf_counter()
        client.wait_for_jobs([client.submit(job)])
        return time.perf_counter() - began

    run(["true"], 1)  # so that the worker has connected
    print(run([program], tasks))

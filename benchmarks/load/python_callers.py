"""Its last line is the seconds that one library takes for calls that each append a byte: LIBRARY CALLS FILE."""

import importlib
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from allot import Executor

CPUS = 16
library, count, tally = sys.argv[1], int(sys.argv[2]), sys.argv[3]


def square(number: int) -> int:
    with open(tally, "a") as file:
        file.write(".")
    return number * number


def seconds_since(began: float, results: list[int]) -> float:
    spent = time.perf_counter() - began
    if results != [number * number for number in range(count)]:
        sys.exit(f"{library} gave wrong results")
    return spent


def with_allot() -> float:
    """The start and the end of its workers count, and each call travels alone."""
    began = time.perf_counter()
    with Executor() as pool:
        results = list(pool.map(square, range(count)))
    return seconds_since(began, results)


def with_submitit() -> float:
    submitit = importlib.import_module("submitit")  # the linters' environment lacks the peers
    began = time.perf_counter()
    executor = submitit.SlurmExecutor("submitit")
    return seconds_since(began, [job.result() for job in executor.map_array(square, range(count))])


def submit_to_hyperqueue(directory: str, calls: int) -> float:
    hyperqueue = importlib.import_module("hyperqueue")
    environment = importlib.import_module("hyperqueue.task.function").PythonEnv(python_bin=sys.executable)
    client, job = hyperqueue.Client(directory, python_env=environment), hyperqueue.Job()
    began = time.perf_counter()
    for number in range(calls):
        job.function(square if calls == count else abs, args=(number,), stdout=None, stderr=None)
    client.wait_for_jobs([client.submit(job)])
    return time.perf_counter() - began


def with_hyperqueue() -> float:
    """It returns no results. Its server and worker are up before the clock starts, as allot's are."""
    hyperqueue = importlib.import_module("hyperqueue")
    # The worker is a thread that forks this process for each task, so the client and its tasks live in another.
    with ProcessPoolExecutor(1) as client_process, tempfile.TemporaryDirectory() as directory:
        client_process.submit(os.getpid).result()  # forked before there are threads
        with hyperqueue.LocalCluster(directory) as cluster:
            cluster.start_worker(hyperqueue.cluster.WorkerConfig(cores=CPUS))
            client_process.submit(submit_to_hyperqueue, directory, 1).result()
            return client_process.submit(submit_to_hyperqueue, directory, count).result()


print({"allot": with_allot, "submitit": with_submitit, "hyperqueue": with_hyperqueue}[library]())

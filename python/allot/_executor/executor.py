"""The interface of concurrent.futures."""

from __future__ import annotations

import atexit
import concurrent.futures
import functools
import itertools
import os
import sys
import weakref
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, TypeVar

from allot._cluster import Cluster
from allot._errors import Error, Invalid
from allot._executor import server
from allot._executor.pool import Pool, Settings
from allot._executor.shipping import job_script, pickler
from allot._values import Option

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    P = ParamSpec("P")

T = TypeVar("T")

DEFAULT_WORKERS = 64
MOST_WORKERS = 500  # each has a connection, of the 512 that a gateway gives a user
DEFAULT_OPTIONS: dict[str, Option] = {"name": "python", "output": f"{server.OUTPUT_FOLDER}/%j.out", "anywhere": True}

# A pool's threads keep it here for as long as it has work.
_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


class Executor(concurrent.futures.Executor):
    """Makes calls in jobs, which start as calls wait and end after `idle_timeout` seconds without one.

    The options are those of Cluster.submit(), for each job. A job makes one call at a time, in `python`, which by
    default is the path or else the version of this one, and first calls `initializer(*initargs)`.
    """

    def __init__(
        self,
        max_workers: int | None = None,
        *,
        cluster: Cluster | None = None,
        python: str | os.PathLike[str] | None = None,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[object] = (),
        idle_timeout: float = 10,
        **options: Option,
    ) -> None:
        max_workers = DEFAULT_WORKERS if max_workers is None else max_workers
        if not (isinstance(max_workers, int) and 0 < max_workers <= MOST_WORKERS):
            remedy = "give the cluster as cluster=" if isinstance(max_workers, Cluster) else ""
            raise Invalid(f"max_workers must be greater than 0 and at most {MOST_WORKERS}", remedy)
        if not 0 <= idle_timeout <= server.PATIENCE / 2:
            raise Invalid(f"idle_timeout is {idle_timeout}", f"give 0 to {server.PATIENCE // 2} seconds")
        if ours := options.keys() & {"array", "command", "script", "arguments"}:
            raise Invalid(f"an Executor takes no {min(ours)}=", "use Cluster.submit() for that")
        cluster, dumps = cluster or Cluster(), pickler()
        submission = {**cluster._submission({**DEFAULT_OPTIONS, **options}), "script": job_script(python)}
        settings = Settings(
            api=cluster._api,
            submit=functools.partial(cluster._submit, submission),
            dumps=dumps,
            initializer=dumps(functools.partial(initializer, *initargs)) if initializer else None,
            max_workers=max_workers,
            idle_timeout=idle_timeout,
        )
        self._max_workers = max_workers  # Dask and others read it from the standard executors
        self._pool = Pool(settings)
        _pools.add(self._pool)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> concurrent.futures.Future[T]:
        return self._pool.add(functools.partial(fn, *args, **kwargs))

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        **more: Any,
    ) -> Iterator[T]:
        """A worker takes `chunksize` calls at once."""
        if chunksize < 1:
            raise Invalid(f"chunksize is {chunksize}", "give 1 or more")
        calls = zip(*iterables)
        chunks = iter(lambda: list(itertools.islice(calls, chunksize)), [])
        results = super().map(lambda chunk: [fn(*each) for each in chunk][::-1], chunks, timeout=timeout, **more)
        return (chunk.pop() for chunk in results for _ in range(len(chunk)))  # it keeps none that it has given

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `wait`, it returns once the calls and their jobs have ended."""
        self._pool.close(cancel_futures)
        if wait:
            _join(self._pool)

    def terminate_workers(self) -> None:
        """Shuts down at once: calls that wait are cancelled, and those that run fail."""
        _terminate(self._pool)

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is KeyboardInterrupt:
            self.terminate_workers()
        else:
            self.shutdown()


def _join(pool: Pool) -> None:
    try:
        pool.join()
    except KeyboardInterrupt:
        _terminate(pool)
        raise


def _terminate(pool: Pool) -> None:
    pool.terminate(Error("the Executor was terminated during the call"))
    pool.join()


@atexit.register
def _finish_all() -> None:
    """As with the standard executors, a program ends once its calls have, or at Ctrl-C."""
    for pool in list(_pools):
        pool.close(cancel=False)
        (_terminate if getattr(sys, "last_type", None) is KeyboardInterrupt else _join)(pool)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)  # a fork has none of their threads

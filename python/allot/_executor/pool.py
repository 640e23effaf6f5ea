"""The calls that wait, and how many workers there are for them."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Callable

from allot._api import Api
from allot._errors import Error
from allot._executor.watch import Watch
from allot._executor.worker import Worker
from allot._job import Job


@dataclass(frozen=True)
class Settings:
    api: Api
    submit: Callable[[], Job]
    dumps: Callable[[object], bytes]
    initializer: bytes | None
    max_workers: int
    idle_timeout: float


class Pool:
    """A worker's thread is starting, idle, busy or leaving. Futures are completed outside the lock."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._watch: Watch | None = None  # while there are threads
        self._changed = threading.Condition()
        self._waiting: OrderedDict[Future[Any], Callable[[], object]] = OrderedDict()
        self._last_waited = 0.0
        self._threads: set[threading.Thread] = set()
        self._workers: set[Worker] = set()
        self._starting = self._idle = self._serving = 0
        self._failed_starts = 0  # since calls began to wait
        self._is_closed = False
        self._terminated: Error | None = None

    def add(self, call: Callable[[], object]) -> Future[Any]:
        future: Future[Any] = Future()
        future.add_done_callback(self._forget_if_cancelled)
        with self._changed:
            if self._is_closed:
                raise RuntimeError("cannot schedule new futures after shutdown")
            self._waiting[future] = call
            self._add_workers()
            if self._idle:
                self._changed.notify_all()
        return future

    def close(self, cancel: bool) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            cancelled = list(self._waiting) if cancel else []
        for future in reversed(cancelled):  # the workers take from the other end
            future.cancel()

    def terminate(self, error: Error) -> None:
        self.close(cancel=True)
        with self._changed:
            self._terminated = error
            for worker in self._workers:
                worker.tell(error)

    def join(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._threads <= {threading.current_thread()})

    def _forget_if_cancelled(self, future: Future[Any]) -> None:
        with self._changed:
            if self._waiting.pop(future, None) is None:
                return
            self._note_taken()
        future.set_running_or_notify_cancel()  # or wait() and as_completed() would not see it

    def _note_taken(self) -> None:
        if not self._waiting:
            self._last_waited, self._failed_starts = time.monotonic(), 0
            if self._starting or self._is_closed:
                self._changed.notify_all()

    def _lacks_a_worker(self) -> bool:
        """Their number at most doubles at a time, so a few quick calls start few jobs, and few wait in the queue."""
        return self._starting < min(len(self._waiting) - self._idle, max(2, self._serving) - self._failed_starts)

    def _add_workers(self) -> None:
        while self._lacks_a_worker() and len(self._threads) < self._settings.max_workers:
            self._watch = self._watch or Watch(self._settings.api)
            thread = threading.Thread(target=self._live, args=[self._watch], name="allot-worker", daemon=True)
            try:
                thread.start()
            except RuntimeError:  # Python 3.12 starts none once the program is ending
                if self._threads:
                    return
                raise
            self._threads.add(thread)
            self._starting += 1

    def _live(self, watch: Watch) -> None:
        while True:
            with contextlib.ExitStack() as leaving:
                worker = self._start(watch, leaving)
                while worker and self._make_call(worker):
                    pass
            with self._changed:
                if self._lacks_a_worker():
                    self._starting += 1
                    continue
                self._threads.remove(threading.current_thread())
                if not self._threads:
                    watch.close()
                    self._watch = None
                self._changed.notify_all()
                return

    def _start(self, watch: Watch, leaving: contextlib.ExitStack) -> Worker | None:
        try:
            watch.wait_until_ready()
            worker = Worker(self._settings.submit(), self._settings.initializer, self._changed)
            leaving.callback(self._leave, watch, worker)
            watch.add(worker.job, worker.tell)
            with self._changed:
                self._workers.add(worker)
                if self._terminated:
                    worker.tell(self._terminated)
            started = worker.start(lambda timeout: self._await_news(worker, timeout))
        except Exception as error:
            self._note_failed_start(error)
            return None
        with self._changed:
            self._starting -= 1
            self._serving += started
            self._idle += started
        return worker if started else None

    def _note_failed_start(self, error: Exception) -> None:
        """Each leaves room for one start less. The calls fail once no worker is left that could make them."""
        with self._changed:
            self._starting -= 1
            self._failed_starts += bool(self._waiting)
            if self._starting or self._serving:
                return
            failed = list(self._waiting)
            self._waiting.clear()
            self._note_taken()
        for future in failed:
            if future.set_running_or_notify_cancel():
                future.set_exception(error)

    def _await_news(self, worker: Worker, timeout: float) -> bool:
        """False if no call has needed this worker, which has not started yet, for long enough."""
        deadline = time.monotonic() + timeout
        with self._changed:
            while not worker.has_news and (left := deadline - time.monotonic()) > 0:
                if not self._waiting:
                    left = min(left, self._patience_left(self._last_waited))
                    if left <= 0:
                        return False
                self._changed.wait(min(left, threading.TIMEOUT_MAX))
        return True

    def _patience_left(self, since: float) -> float:
        return 0 if self._is_closed else since + self._settings.idle_timeout - time.monotonic()

    def _make_call(self, worker: Worker) -> bool:
        if not (taken := self._take(worker)):
            return False
        future, call = taken
        result, error = None, None
        if is_wanted := future.set_running_or_notify_cancel():
            try:
                result = worker.call(self._settings.dumps(call))
            except BaseException as raised:
                error = raised
        with self._changed:
            self._idle += 1  # before the caller wakes, whose next call then starts no job
        if error is not None:
            future.set_exception(error)
        elif is_wanted:
            future.set_result(result)
        return True

    def _take(self, worker: Worker) -> tuple[Future[Any], Callable[[], object]] | None:
        """The oldest call, or None when it is time for the worker to leave."""
        idle_since, taken = time.monotonic(), None
        with self._changed:
            while worker.takes_calls() and not self._waiting and (left := self._patience_left(idle_since)) > 0:
                self._changed.wait(left)
            self._idle -= 1
            if worker.takes_calls() and self._waiting:
                taken = self._waiting.popitem(last=False)
                self._note_taken()
            else:
                self._serving -= 1
                self._failed_starts = 0  # or nobody might be left to make the calls or to fail them
            self._add_workers()
        return taken

    def _leave(self, watch: Watch, worker: Worker) -> None:
        with contextlib.suppress(Error):  # a job that cannot be reached ends by itself
            worker.stop()
        watch.remove(worker.job)
        with self._changed:
            self._workers.discard(worker)

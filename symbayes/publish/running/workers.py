"""The parent's side of the worker processes. It never imports SymPy: jobs go out, and plain data comes back."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from symbayes.errors import SymbayesError

if TYPE_CHECKING:
    from symbayes.publish.running.watched import Watch

MEMORY_LIMIT = 2**30
OUT_OF_MEMORY = f"needs more memory than the limit of {MEMORY_LIMIT // 2**30} GiB"
# A further worker pays for its start-up only on work that lasts.
SECONDS_BEFORE_MORE_WORKERS = 1.0

# The worker runs the same copy of symbayes as its parent, and -P keeps the user's folder off its path.
_BOOT = """\
import gc, sys
gc.disable()
if sys.argv[1] not in sys.path:
    sys.path.insert(0, sys.argv[1])
from symbayes.publish.running.worker import serve
serve()"""
_PACKAGE_FOLDER = os.path.abspath(os.path.join(os.path.dirname(__file__), "..", "..", ".."))


Statement = tuple[str, int]  # its text and line


class Job(Protocol):
    def run(self, watch: Watch) -> Iterable[object]:
        """Called in the worker. A job that is run again must yield the same items in the same order."""


class Order(NamedTuple):
    """A job, with the statements that ended an earlier try, and how."""

    job: Job
    timeout: float
    abandoned: dict[Statement, str]


class Running(NamedTuple):
    """Tells the parent which statement runs from now on, if any, and when its time is up."""

    statement: Statement | None
    deadline: float


class Failure(NamedTuple):
    """The last item of a job that could not be finished."""

    cause: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    excerpt: str | None = None


def describe(error: Exception) -> str:
    if isinstance(error, SymbayesError):
        return error.message.format(*error.formulas) if error.formulas else error.message
    if isinstance(error, MemoryError):
        return f"this {OUT_OF_MEMORY}"
    return f"this met a bug in symbayes ({type(error).__name__}: {error}); SYMBAYES_DEBUG=1 shows where"


class Worker:
    """A process that runs one job after another, and is replaced when it dies."""

    def __init__(self) -> None:
        self._closed = False
        self._process = _start()
        self.topics: set[object] = set()  # of the jobs that it has had

    def run(self, job: Job, timeout: float) -> Iterator[Any]:
        """The job's items. When a statement ends the process, the job is run again without that statement."""
        order, seen = Order(job, timeout, {}), 0
        while not self._closed:
            running, count = Running(None, float("inf")), 0
            for message in self._messages(order):
                if message is None:
                    return
                if isinstance(message, Running):
                    running = message
                    continue
                count += 1
                if count > seen:
                    seen = count
                    yield message
            cause = self._cause_of_death(running, timeout)
            if running.statement is None or running.statement in order.abandoned:
                yield Failure(f"the work on this file {cause}")
                return
            order.abandoned[running.statement] = f"this statement {cause}"

    def close(self) -> None:
        self._closed = True
        self._process.kill()
        self._process.wait()

    def _messages(self, order: Order) -> Iterator[Any]:
        if self._process.poll() is not None:
            self._process = _start()
        orders, replies = self._process.stdin, self._process.stdout
        assert orders and replies
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(order, orders)
            orders.flush()
            while True:
                yield pickle.load(replies)

    def _cause_of_death(self, running: Running, timeout: float) -> str:
        self._process.kill()
        status = self._process.wait()
        if time.time() >= running.deadline:
            if running.statement is None:
                return "took too long between two statements"
            return f"ran out of time: the limit is {timeout:g} seconds (--timeout raises it)"
        return f"stopped the worker process (status {status}): it {OUT_OF_MEMORY}, or met a bug in symbayes"


def _start() -> subprocess.Popen[bytes]:
    # A fixed hash seed makes the order of sets, and so the output, the same in every run.
    environment = {**os.environ, "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "SYMPY_CACHE_SIZE": "10000"}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _BOOT, _PACKAGE_FOLDER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if os.environ.get("SYMBAYES_DEBUG") else subprocess.DEVNULL,
        env=environment,
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Task:
    """A job in the pool. Iterating gives its items as they arrive."""

    def __init__(self, job: Job, timeout: float, topic: object) -> None:
        self.job = job
        self.topic = topic
        self.timeout = timeout
        self.is_cancelled = False
        self.items: SimpleQueue[Any] = SimpleQueue()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items.get, None)

    def results(self) -> Iterator[Any]:
        """Its items; a `Failure` is raised, once the worker is free again."""
        error = None
        for item in self:
            if isinstance(item, Failure):
                error = SymbayesError(item.cause)
                error.file, error.line, error.column, error.excerpt = item[1:]
            else:
                yield item
        if error:
            raise error


class Pool:
    """Runs jobs on all cores. The first worker starts at once, so that it imports while the parent prepares."""

    def __init__(self) -> None:
        self._workers = [Worker()]
        self._idle = list(self._workers)
        self._waiting: SimpleQueue[Task] = SimpleQueue()
        self._seats = 0
        self._hurry = threading.Event()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.close()

    def hurry(self) -> None:
        """The work is known to be long: use every core from now on."""
        self._hurry.set()

    def submit(self, job: Job, timeout: float, topic: object = None) -> Task:
        """A job goes to a worker that has had the same topic, if one is idle."""
        task = Task(job, timeout, topic)
        self._waiting.put(task)
        if self._seats < _cores():
            threading.Thread(target=self._serve, args=(not self._seats,), daemon=True).start()
            self._seats += 1
        return task

    def _serve(self, is_first: bool) -> None:
        if not is_first:
            self._hurry.wait(SECONDS_BEFORE_MORE_WORKERS)
        while True:
            task = self._waiting.get()
            try:
                if worker := self._take_worker(task):
                    try:
                        for item in worker.run(task.job, task.timeout):
                            task.items.put(item)
                    finally:
                        self._idle.append(worker)
            except Exception as error:
                task.items.put(Failure(f"a worker process could not run: {error}"))
            finally:
                task.items.put(None)

    def _take_worker(self, task: Task) -> Worker | None:
        with self._lock:
            if self._closed or task.is_cancelled:
                return None
            if self._idle:
                self._idle.remove(worker := max(self._idle, key=lambda idle: task.topic in idle.topics))
            else:
                self._workers.append(worker := Worker())
            worker.topics.add(task.topic)
            return worker

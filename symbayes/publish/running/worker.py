"""The worker process: takes orders from standard input, and answers on standard output."""

import faulthandler
import gc
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from symbayes.errors import SymbayesError
from symbayes.publish.running.workers import MEMORY_LIMIT, Failure, Order, describe


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints can corrupt a reply

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    _limit_memory()
    with suppress(Exception):  # a broken installation is reported with the first order
        import symbayes.publish.running.watched  # noqa: F401
    calm_collector()
    orders: SimpleQueue[Order] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    while True:
        _carry_out(orders.get(), send)


def calm_collector() -> None:
    """What the imports made is never garbage, and the collector need not walk it again."""
    gc.freeze()
    gc.set_threshold(100_000, 30)
    gc.enable()


def _listen(orders: SimpleQueue[Order]) -> None:
    """The pipe closes when the parent dies, however it dies; the worker then goes too."""
    try:
        while True:
            orders.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _carry_out(order: Order, send: Callable[[object], None]) -> None:
    try:
        from symbayes.publish.running.watched import Watch

        watch = Watch(order, send)
        watch.allow(None)
        for item in order.job.run(watch):
            send(item)
    except SymbayesError as error:
        send(Failure(describe(error), error.file, error.line, error.column, error.excerpt))
    except Exception as error:
        traceback.print_exc()
        send(Failure(describe(error)))
    faulthandler.cancel_dump_traceback_later()
    send(None)


def _limit_memory() -> None:
    with suppress(ImportError, OSError, ValueError):  # Windows and macOS have no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > MEMORY_LIMIT:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, hard))

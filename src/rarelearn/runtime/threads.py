"""One thread pool for the process. Work is cut by the data, so results ignore the thread count."""

import contextvars
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from rarelearn.runtime.blas import limit_own_thread
from rarelearn.runtime.errors import check_integer, require

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 256
_stop_signals: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar(
    "stop_signals", default=()
)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="rarelearn")


if hasattr(os, "register_at_fork"):  # A forked child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def _core_count() -> int:
    from joblib import cpu_count  # Slow to import, but it knows a container's quota.

    # joblib sets this in its worker processes, so that together they do not oversubscribe.
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    return min(cpu_count(), int(share)) if share.isdecimal() else cpu_count()


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean all cores, -2 all but one, and so on."""
    if n_jobs is None:
        return _core_count()
    check_integer("n_jobs", n_jobs, -_MAX_THREADS, _MAX_THREADS)
    require(n_jobs != 0, "n_jobs=0 is not valid; use a number of threads, or None for all cores.")
    return int(n_jobs) if n_jobs > 0 else max(1, _core_count() + 1 + int(n_jobs))


def checkpoint() -> None:
    """Long loops call this, so that a worker stops soon after Ctrl-C or a sibling's failure."""
    if any(signal.is_set() for signal in _stop_signals.get()):
        raise CancelledError


def _start(function: Callable[[], Result], n_helpers: int) -> list[Future[Result]]:
    """There may be fewer: the pool takes no work once the main thread has ended."""

    def help_out() -> Result:
        with limit_own_thread():
            return function()

    helpers = []
    with suppress(RuntimeError):
        for _ in range(n_helpers):
            helpers.append(_pool().submit(contextvars.copy_context().run, help_out))
    return helpers


def _checked(function: Callable[[Item], Result], item: Item) -> Result:
    checkpoint()
    return function(item)


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """Ordered results. The caller works too, so nested maps cannot starve each other."""
    jobs = list(enumerate(items))
    if min(n_threads, len(jobs)) < 2:
        return [_checked(function, item) for _, item in jobs]
    results: list[Any] = [None] * len(jobs)
    stop = threading.Event()
    failures: list[BaseException] = []

    def drain() -> None:
        _stop_signals.set((*_stop_signals.get(), stop))
        try:
            while job := next(pending, None):
                results[job[0]] = _checked(function, job[1])
        except BaseException as failure:
            failures.append(failure)
            stop.set()

    pending = iter(jobs)
    helpers = _start(drain, min(n_threads, len(jobs)) - 1)
    try:
        contextvars.copy_context().run(drain)
        if not failures:  # After Ctrl-C, a helper that is compiling must not be waited for.
            wait([helper for helper in helpers if not helper.cancel()])
    finally:
        stop.set()
    if failures:
        raise failures[0]
    return results


def map_blocks(
    function: Callable[[int, int], Result], n_rows: int, block_rows: int, n_threads: int
) -> list[Result]:
    """Call `function(start, stop)` on consecutive blocks of rows."""
    if n_rows <= block_rows:
        return [function(0, n_rows)]
    starts = range(0, n_rows, block_rows)
    return thread_map(lambda at: function(at, min(at + block_rows, n_rows)), starts, n_threads)


def interruptible(function: Callable[[], Result]) -> Result:
    """Wait for a long library call on another thread, so that Ctrl-C need not wait for it."""
    helpers = _start(function, 1)
    while wait(helpers, timeout=0.1).not_done:
        checkpoint()
    return helpers[0].result() if helpers else function()

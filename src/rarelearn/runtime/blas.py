"""BLAS keeps to one thread during a fit: ours fill the cores, and its sums vary with its count."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


class _Limit:
    """The whole process's, so the first fit in sets it and the last one out lifts it.

    threadpoolctl lets only the thread that set a limit lift it, so one keeper thread does both.
    """

    def __init__(self) -> None:
        self._controller, self._keeper = ThreadpoolController(), ThreadPoolExecutor(1)
        self._stack, self._n_fits = ExitStack(), 0

    def count(self, change: int) -> None:
        self._keeper.submit(self._count, change).result()

    def _count(self, change: int) -> None:
        if not self._n_fits:
            self._stack.enter_context(self._controller.limit(limits=1, user_api="blas"))
        self._n_fits += change
        if not self._n_fits:
            self._stack.close()


_limit, _creation = cache(_Limit), threading.Lock()
if hasattr(os, "register_at_fork"):  # A forked child has no keeper.
    os.register_at_fork(after_in_child=_limit.cache_clear)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _creation:
        limit = _limit()
    try:
        limit.count(+1)
        yield
    finally:
        limit.count(-1)

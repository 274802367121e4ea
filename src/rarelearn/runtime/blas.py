"""BLAS keeps to one thread during a fit: ours already fill the cores, and its sums vary with its."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _Users:
    """The limit is the whole process's, so the first fit in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock, self.count = threading.Lock(), 0
        self.limit: Any = None


_users = cache(_Users)
_controller = cache(ThreadpoolController)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_users.cache_clear)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    users = _users()
    with users.lock:
        if not users.count:
            users.limit = _controller().limit(limits=1, user_api="blas")
        users.count += 1
    try:
        yield
    finally:
        with users.lock:
            users.count -= 1
            if not users.count:
                users.limit.restore_original_limits()

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from threadpoolctl import ThreadpoolController

from rarelearn.runtime import blas
from rarelearn.runtime.threads import thread_map


def counts():
    np.ones((2, 2)) @ np.ones(2)
    return [one["num_threads"] for one in ThreadpoolController().select(user_api="blas").info()]


def test_the_limit_holds_until_the_last_of_two_fits_ends():
    before, first, second = counts(), blas.one_blas_thread(), blas.one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert set(other.submit(counts).result()) <= {1}
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == before
        with blas.one_blas_thread():
            assert set(counts()) <= {1}
    assert counts() == before


class PerThread(threading.local):
    """Stands for MKL, whose limit is each thread's own."""

    lib_controllers, count = ["MKL"], 8

    @contextmanager
    def limit(self, limits):
        before, self.count = self.count, limits
        yield
        self.count = before


def test_a_limit_for_each_thread_is_set_where_the_work_runs(monkeypatch):
    library, both, real = PerThread(), threading.Barrier(2), blas._libraries
    monkeypatch.setattr(
        blas, "_libraries", lambda per_thread: library if per_thread else real(False)
    )

    def count(_):
        both.wait(10)
        return library.count

    with blas.one_blas_thread():
        assert thread_map(count, range(2), 2) == [1, 1]
    assert thread_map(count, range(2), 2) == [8, 8]

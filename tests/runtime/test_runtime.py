import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from scipy import sparse
from support import quick

from rarelearn import InputError
from rarelearn.runtime import memory
from rarelearn.runtime.errors import MissingExtraError, import_extra
from rarelearn.runtime.output import atomic_output
from rarelearn.runtime.threads import checkpoint, map_blocks, thread_count, thread_map


def test_nested_maps_keep_their_order():
    nested = thread_map(lambda row: thread_map(lambda at: 10 * row + at, range(5), 3), range(4), 3)
    assert nested == [[10 * row + at for at in range(5)] for row in range(4)]


def test_blocks_cover_the_rows_once():
    assert map_blocks(lambda *span: span, 10, 4, 2) == [(0, 4), (4, 8), (8, 10)]


def test_a_failure_is_raised_and_stops_its_siblings():
    started, stopped = threading.Event(), threading.Event()

    def job(number):
        if number == 0:
            started.wait(10)
            raise KeyError
        started.set()
        try:
            for _ in range(3000):
                checkpoint()
                time.sleep(0.01)
        finally:
            stopped.set()

    with pytest.raises(KeyError):
        thread_map(job, range(2), 2)
    assert stopped.wait(10)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_thread_count_is_named(n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        thread_count(n_jobs)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def write_and_fail():
        with atomic_output(path) as stream:
            stream.write(b"new")
            raise KeyboardInterrupt

    (path := tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_and_fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_missing_extra_says_what_to_install():
    with pytest.raises(MissingExtraError, match=r"\[excel\]"):
        import_extra("no_such_module", "excel", "Reading")


TERMINATED = """
import os, signal, sys, time
from rarelearn.runtime.output import atomic_output
with atomic_output(sys.argv[1]) as stream:
    stream.write(b"new")
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(30)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot catch its termination")
def test_termination_while_writing_leaves_the_old_file_and_no_other(tmp_path):
    (path := tmp_path / "out").write_text("old")
    assert subprocess.run([sys.executable, "-c", TERMINATED, path]).returncode == -signal.SIGTERM
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


OUTLIVING = """
import threading
from rarelearn.runtime.threads import interruptible, thread_map

def late():
    threading.main_thread().join()
    print(thread_map(abs, [-1, -2], 2), interruptible(int))

threading.Thread(target=late).start()
"""


def test_work_is_done_in_a_thread_that_outlives_the_main_one():
    assert subprocess.check_output([sys.executable, "-c", OUTLIVING]).strip() == b"[1, 2] 0"


@pytest.mark.parametrize(("limit", "is_refused"), [("max", False), (str(1 << 20), True)])
def test_size_guards_read_a_containers_limit(limit, is_refused, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(memory, "_LIMIT_FILES", [tmp_path / "memory.max", tmp_path / "absent"])
    X, y = sparse.eye(40).tocsr(), np.arange(40) < 9
    if is_refused:
        with pytest.raises(InputError, match="free memory"):
            quick("linear").fit(X, y)
    else:
        assert quick("linear").fit(X, y).n_features_in_ == 40

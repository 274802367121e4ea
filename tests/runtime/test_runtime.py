import subprocess
import sys
import threading
import time

import pytest

from rarelearn import InputError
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


def test_scipy_still_imports_after_a_start_without_it():
    code = (
        "import sys; from rarelearn.runtime.kernels import start_without_scipy;"
        "start_without_scipy(); assert 'scipy.linalg' not in sys.modules; import scipy.spatial"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (0, b"")

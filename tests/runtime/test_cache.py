import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rarelearn

KERNEL = """
from rarelearn.constant import ANSWER
from rarelearn.runtime.kernels import kernel

@kernel
def answer():
    return ANSWER
"""
PROGRAM = """
from rarelearn.probe import answer
import numba
print(answer(), len(answer.stats.cache_hits), repr(numba.config.CACHE_DIR))
"""


@pytest.mark.parametrize("chosen", ["", "elsewhere"])
def test_an_edit_in_another_file_reaches_a_cached_kernel(tmp_path, chosen):
    package = tmp_path / "rarelearn"
    source = Path(rarelearn.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "probe.py").write_text(KERNEL)

    def run(answer):
        (package / "constant.py").write_text(f"ANSWER = {answer}")
        command = [sys.executable, "-B", "-c", PROGRAM]
        environment = os.environ | {"NUMBA_CACHE_DIR": chosen}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert run(1) == ["1", "0", repr(chosen)]
    assert run(1) == ["1", "1", repr(chosen)]
    assert [run(answer)[0] for answer in (2, 3, 4)] == ["2", "3", "4"]
    assert len(list((tmp_path / chosen).rglob("probe.answer*.nbi"))) == 3


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_file_is_written_again(tmp_path, suffix):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", GATHER], env=environment).split()

    assert run() == [b"7", b"0"]
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:40])
    assert [run(), run()] == [[b"7", b"0"], [b"7", b"1"]]


GATHER = """
import numpy as np
from rarelearn.boosting.rows import gather_rows
print(gather_rows(np.uint8([[3, 7]]), np.array([1]))[0, 0], len(gather_rows.stats.cache_hits))
"""
FOREST = """
import numpy as np
from rarelearn.methods.registry import make_method
rng = np.random.default_rng(0)
X, y = rng.random((40_000, 20)), rng.random(40_000) < 0.03
forest = make_method("forest", n_estimators=20, random_state=0).fit(X, y)
print(hash(tuple(forest.predict_proba(X)[:, 1].tolist())))
"""


def test_the_run_that_compiles_fits_the_same_model_as_later_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (
        subprocess.check_output([sys.executable, "-c", FOREST], env=environment) for _ in range(2)
    )
    assert first == later

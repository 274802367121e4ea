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

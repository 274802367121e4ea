"""Timing whole processes, and peers that may have to be cut short."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.measure import timed

RARELEARN = [sys.executable, "-m", "rarelearn"]
# A call, ours or a peer's, is repeated this often, or for this many seconds. The least time counts.
# That leaves a brief job a second run, as its first may have had imports to wait for.
MOST_RUNS, PATIENCE = 15, 1.0


def seconds_of(command: list[Any], limit: float | None = None, most: int = 1) -> float:
    """The least of up to `most` runs; `limit` if it was not done by then."""

    def run() -> None:
        pipe, words = subprocess.PIPE, list(map(str, command))
        with subprocess.Popen(words, stdout=pipe, stderr=pipe, process_group=0) as child:
            try:
                output = child.communicate(timeout=limit)
            except BaseException:
                # With its workers, which would go on and slow whatever is timed next.
                os.killpg(child.pid, signal.SIGKILL)
                raise
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, words, *output)

    try:
        return timed(run, patience=1.5 * most, most=most)[0]
    except subprocess.TimeoutExpired as expired:
        return expired.timeout


def seconds_and_memory(command: list[Any]) -> tuple[float, float]:
    """Memory is the peak in resident megabytes, as Linux counts it."""
    # A small process in between, since a child starts with its parent's peak.
    report = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"  # noqa: E501
    started = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", report, *map(str, command)])
    return time.perf_counter() - started, int(peak) / 1000


def peer_seconds(action: Callable[[], Any], limit: float) -> float:
    """In a forked child, so that it can be stopped at `limit`. NaN if the peer raises."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        try:
            for _ in range(MOST_RUNS):
                sender.send(timeit.timeit(action, setup=gc.enable, number=1))
        except Exception:
            sender.send(float("nan"))
        os._exit(0)

    child = context.Process(target=run)
    child.start()
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < PATIENCE and receiver.poll(limit + 0.1):
        times.append(receiver.recv())
    child.kill()
    child.join()
    return min(times, default=limit)


def script(code: str, *arguments: Path | str) -> list[Any]:
    return [sys.executable, "-c", code, *arguments]

"""Timing, memory and printing."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import psutil


def timed(action: Callable[[], Any], patience: float = 1.5, most: int = 5) -> tuple[float, Any]:
    """The least seconds of up to `most` runs, repeating while under `patience` seconds in all."""
    times: list[float] = []
    while len(times) < most and sum(times) < patience:
        started = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - started)
    time.sleep(0.05)  # The peers' OpenMP threads spin for a while after their work.
    return min(times), result


def extra_memory(action: Callable[[], Any]) -> tuple[float, Any]:
    """The peak rise in resident bytes, polled every two milliseconds."""
    process, done = psutil.Process(), threading.Event()
    seen = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            seen.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = action()
    finally:
        done.set()
        watcher.join()
    return max(seen) - seen[0], result


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def print_table(title: str, rows: list[dict[str, Any]]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [
        names,
        ["---"] * len(names),
        *([_show(row.get(name, "")) for name in names] for row in rows),
    ]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def _show(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return (
        f"{value:.4f}"
        if abs(value) <= 1
        else f"{value:.2f}"
        if abs(value) < 100
        else f"{value:.0f}"
    )

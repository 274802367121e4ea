"""How much memory is left, on the machine or in its container."""

from contextlib import suppress
from pathlib import Path

# Where versions 2 and 1 of Linux's control groups show a container its own limit.
_LIMIT_FILES = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def free_memory() -> int:
    import psutil

    free = psutil.virtual_memory().available
    for path in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # With no limit, it is absent or says "max".
            free = min(free, int(path.read_text()) - psutil.Process().memory_info().rss)
    return max(0, int(free))

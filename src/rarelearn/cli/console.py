"""Standard error: notes and the progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rarelearn.report.sheets import printable
from rarelearn.runtime.progress import listening


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Draws what the library announces, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Working", total=None)
        with listening(
            lambda stage, done, total: bar.update(
                task, description=stage, completed=done, total=total
            )
        ):
            yield

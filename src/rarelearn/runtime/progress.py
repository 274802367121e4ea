"""Long jobs announce their progress; whoever is listening draws it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Called, maybe from a worker thread, with a stage's name, its steps done and its steps in all.
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(stage: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener(stage, done, total)

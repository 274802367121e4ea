"""The entry point. A user's mistake ends in one line on standard error, never a traceback."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from rarelearn.cli.arguments import build_parser
from rarelearn.cli.console import say
from rarelearn.runtime.errors import InputError, MissingExtraError

# As a shell reports a process that these signals ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def run(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(str(message))
            import_module(f"rarelearn.cli.commands.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        say("rarelearn: interrupted.")
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except (InputError, MissingExtraError) as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        return _fail("out of memory. Use fewer rows or columns, or a cluster with --scheduler.")
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # polars reads a fixed count of chunks ahead. At their default size, those take 300 MB.
    os.environ.setdefault("POLARS_CSV_CHUNK_SIZE", str(1 << 20))
    status = run()
    if status in (_INTERRUPTED, _PIPE_CLOSED):
        # A normal exit would wait for threads that are deep in a library call, or flush the pipe.
        os._exit(status)
    sys.exit(status)


def _fail(message: str) -> int:
    say(f"rarelearn: {' '.join(message.split())}")
    return 1

"""`--workers` and `--scheduler`."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rarelearn.runtime.errors import InputError, check_integer, import_extra

_CONNECT_SECONDS = 10


def wants_cluster(arguments: Namespace) -> bool:
    return arguments.workers is not None or arguments.scheduler is not None


@contextmanager
def connect(arguments: Namespace) -> Iterator[Any]:
    distributed = import_extra("distributed", "dask", "A cluster")
    if arguments.scheduler is not None:
        try:
            client = distributed.Client(arguments.scheduler, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {arguments.scheduler}. Check the address."
            ) from error
        with client:
            yield client
        return
    check_integer("--workers", arguments.workers, 1)
    # Dask serves a few pages even with no dashboard, by default on every interface.
    private = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(
            n_workers=arguments.workers,
            threads_per_worker=1,
            silence_logs=logging.CRITICAL,
            **private,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client

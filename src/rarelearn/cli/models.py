"""A saved model, as `predict` and `evaluate` use it."""

from argparse import Namespace

import polars as pl

from rarelearn.auto.model import CalibratedModel
from rarelearn.cli.console import say
from rarelearn.methods.model import Model
from rarelearn.runtime.errors import InputError
from rarelearn.runtime.kernels import start_without_scipy
from rarelearn.runtime.threads import thread_count


def start_scoring(arguments: Namespace) -> int:
    """The count of threads. polars has counted the cores, which spares the import of joblib."""
    start_without_scipy()
    return pl.thread_pool_size() if arguments.jobs is None else thread_count(arguments.jobs)


def with_asked_goal(model: Model, arguments: Namespace) -> Model:
    if not arguments.goal:
        return model
    if not isinstance(model, CalibratedModel):
        raise InputError("--goal needs a RareClassifier.")
    model, shortfall = model.with_goal(arguments.goal)
    if shortfall:
        say(shortfall)
    return model

"""A saved model, as `predict` and `evaluate` use it."""

from argparse import Namespace

from rarelearn.auto.model import CalibratedModel
from rarelearn.cli.console import say
from rarelearn.methods.model import Model
from rarelearn.runtime.errors import InputError


def with_asked_goal(model: Model, arguments: Namespace) -> Model:
    if not arguments.goal:
        return model
    if not isinstance(model, CalibratedModel):
        raise InputError("--goal needs a RareClassifier.")
    model, shortfall = model.with_goal(arguments.goal)
    if shortfall:
        say(shortfall)
    return model

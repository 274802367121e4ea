"""`save` and `load`. docs/model-file.md describes the format."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from rarelearn.methods.model import Model
from rarelearn.methods.registry import METHODS
from rarelearn.runtime.arrays import Array
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import InputError, require
from rarelearn.runtime.threads import thread_count
from rarelearn.storage.archive import NewerFileError, read_archive, write_archive
from rarelearn.storage.parts import flatten, rebuild

_ESTIMATORS = {name: f"methods.{module}" for module, name, _ in METHODS.values()}
_ESTIMATORS["RareClassifier"] = "auto.classifier"
_FOREIGN = (
    "This model holds your own estimator, which cannot be saved without pickle. The fitted model "
    "can be pickled, with joblib for one; or use rarelearn's own methods, with max_depth for "
    "deeper trees."
)
# These only steer a fit. If one is an object, such as a splitter, it is saved as None.
_FIT_ONLY_SETTINGS = ("cv", "random_state", "categorical", "ignore", "entities")


@dataclass(frozen=True)
class SavedModel:
    """A checked file's contents. Enough to predict with, and needs no scikit-learn."""

    estimator: str
    settings: dict[str, Any]
    attributes: dict[str, Any]

    @property
    def model(self) -> Model:
        return self.attributes["model_"]

    @property
    def file_columns(self) -> list[str]:
        """The names given to the training file's columns, if it had no header."""
        return self.attributes.get("file_columns_", [])


@documented
def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted rarelearn classifier, atomically, as a zip of JSON and arrays.

    Parameters
    ----------
    model : classifier
        One of ours, fitted. It may not hold another library's estimator.
    path : str or path
        The file to write.

    Examples
    --------
    >>> rarelearn.save(rarelearn.RareBoostClassifier().fit(X, y), "model.rare")
    """
    name = type(model).__name__
    require(
        name in _ESTIMATORS and type(model) is _estimator_class(name),
        f"save takes a rarelearn classifier, not a {name}. For anything else, use skops or joblib.",
    )
    require("model_" in vars(model), f"This {name} is not fitted. Call fit before save.")
    settings = model.get_params(deep=False)
    require(settings.get("estimator") is None, _FOREIGN)
    if "methods" in settings:
        settings["methods"] = _describe_members(settings["methods"])
    for key in settings.keys() & set(_FIT_ONLY_SETTINGS):
        settings[key] = settings[key] if _can_flatten(settings[key]) else None
    if settings.get("monotone"):  # A file's keys are text.
        names = model.model_.schema.inputs
        settings["monotone"] = {
            names[key] if isinstance(key, Integral) else key: way
            for key, way in settings["monotone"].items()
        }
    attributes = {key: value for key, value in vars(model).items() if _is_fitted_name(key)}
    write_model(SavedModel(name, settings, attributes), Path(path))


def write_model(saved: SavedModel, path: Path) -> None:
    arrays: list[Array] = []
    try:
        content = flatten(vars(saved), arrays)
    except TypeError as error:
        raise InputError(
            f"The model holds a {error}, which cannot be saved. Use text, numbers or booleans for "
            "labels and settings."
        ) from error
    write_archive(path, content, arrays)


@documented
def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. It runs no code from the file, and checks every array.

    Parameters
    ----------
    path : str or path
        A file of this release, or of any earlier one.

    Returns
    -------
    classifier
        Fitted, as it was saved.

    Examples
    --------
    >>> rarelearn.save(rarelearn.RareBoostClassifier().fit(X, y), "model.rare")
    >>> labels = rarelearn.load("model.rare").predict(X)
    """
    saved = read_model(Path(path))
    with _refusing(path):
        model = _estimator_class(saved.estimator)()
        require(saved.settings.keys() <= model.get_params().keys(), "it has unknown settings")
        for key, value in (saved.settings | saved.attributes).items():
            require(not hasattr(type(model), key), f"it sets {key!r}, which it may not")
            setattr(model, key, value)
        if "methods" in saved.settings:
            model.methods = _restore_members(model.methods)
        model.check_settings()
        thread_count(model.n_jobs)
    return model


def read_model(path: Path) -> SavedModel:
    with _refusing(path):
        content = rebuild(*read_archive(path))
        fields = {"estimator": str, "settings": dict, "attributes": dict}
        shaped = isinstance(content, dict) and {k: type(v) for k, v in content.items()} == fields
        require(shaped and content["estimator"] in _ESTIMATORS, "it holds no known classifier")
        saved = SavedModel(**content)
        _check(saved)
        return saved


def _check(saved: SavedModel) -> None:
    attributes = saved.attributes
    expected = "CalibratedModel" if saved.estimator == "RareClassifier" else "Model"
    require(type(attributes.get("model_")).__name__ == expected, "it holds no fitted model")
    require(all(map(_is_fitted_name, attributes)), "it has an attribute that is not fitted state")
    saved.model.check()
    names, count = saved.model.schema.inputs, attributes.get("n_features_in_")
    given = attributes.get("feature_names_in_", np.array(names))
    matched = type(count) is int and count == len(names) and isinstance(given, np.ndarray)
    require(matched and given.tolist() == names, "its column names do not match")
    if saved.estimator == "RareClassifier":
        shares = attributes.get("feature_importances_")
        require(
            isinstance(shares, np.ndarray) and shares.dtype == float and shares.shape == (count,),
            "its importances do not match",
        )
        require(type(attributes.get("plan_")).__name__ == "Plan", "it holds no plan")
        require(type(attributes.get("baselines_")).__name__ == "Baselines", "it has no baselines")
        require(type(attributes.get("features_")).__name__ == "Derived", "it lists no features")
    columns = saved.file_columns
    named = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
    require(named, "its file's columns have no names")


@contextmanager
def _refusing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except NewerFileError as error:
        raise InputError(f"Cannot open {path}: {error}. Upgrade rarelearn.") from error
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        # NumPy's own errors too: a check that cannot even run on an array has refused it.
        raise InputError(f"Cannot open {path}: {error}. Copy it again, or refit it.") from error


def _describe_members(methods: Any) -> Any:
    """In the same nesting, with each of our estimators as a dict of its name and settings."""
    if isinstance(methods, str):
        return methods
    if isinstance(methods, list | tuple):
        return type(methods)(map(_describe_members, methods))
    name, settings = type(methods).__name__, methods.get_params(deep=False)
    is_ours = (
        name in _ESTIMATORS and type(methods) is _estimator_class(name) and name != "RareClassifier"
    )
    require(is_ours and settings.get("estimator") is None, _FOREIGN)
    return {
        name: {
            key: value
            for key, value in settings.items()
            if key != "random_state" or _can_flatten(value)
        }
    }


def _restore_members(methods: Any) -> Any:
    if isinstance(methods, list | tuple):
        return type(methods)(map(_restore_members, methods))
    if not isinstance(methods, dict):
        return methods
    ((name, settings),) = methods.items()
    require(name in _ESTIMATORS, "it holds no known classifier")
    return _estimator_class(name)(**settings)


def _estimator_class(name: str) -> Any:
    return getattr(import_module(f"rarelearn.{_ESTIMATORS[name]}"), name)


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _can_flatten(value: Any) -> bool:
    try:
        flatten(value, [])
    except TypeError:
        return False
    return True

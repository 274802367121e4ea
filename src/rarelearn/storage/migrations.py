"""Bringing an older file's document up to date, one format at a time, before it is rebuilt."""

from collections.abc import Callable
from typing import Any

from rarelearn.runtime.errors import InputError


def migrate(document: Any, version: int) -> Any:
    try:
        for step in _STEPS[version - 1 :]:
            step(document)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"it is not laid out as format {version} is") from error
    return document


def _from_format_1(document: Any) -> None:
    """The Encoding and the training file's style become one Schema."""
    attributes = document["dict"]["attributes"]["dict"]
    style = attributes.pop("file_style_", {"dict": {}})["dict"]
    spellings = {"number": style.get("decimal", ""), "date": style.get("dates", "")}
    (model,) = attributes["model_"].values()
    schema = model.pop("encoding")["Encoding"]
    for column in schema["columns"]["tuple"]:
        fields = column["ColumnSchema"] = column.pop("ColumnEncoding")
        fields["spelling"] = spellings.get(fields["kind"], "")
        fields["variants"] = {"tuple": []}
        fields["blanks_placeholders"] = False
    model["schema"] = {"Schema": schema}


# Each changes a document in place, into the next format.
_STEPS: list[Callable[[Any], None]] = [_from_format_1]

"""Completes a numpydoc docstring, so that a parameter that many share is described once."""

import inspect
import re
from typing import Any, TypeVar

Documented = TypeVar("Documented")

_SHARED = """
X : table
    An array, or a pandas, polars or Arrow frame, with any kinds of columns and gaps.
y : array-like
    One label per row, of any type.
groups : array-like, str or None, default=None
    One value per row, or a column's name. Rows that share a value are tested together.
time : array-like, str or None, default=None
    One value per row, or a column's name. Rows are then tested on what came before them.
sample_weight : array-like, str or None, default=None
    One weight per row, or a column's name.
gap : timedelta or float, default=0
    How late labels arrive. Training ends this long before the rows that are tested.
pos_label : label or None, default=None
    The class that matters. None is the rarest; or, near an even split, 1, true or yes.
ignore : names, positions or a mask, optional
    Columns that are not features. They may still show which rows are related, or their order.
precautions : bool, default=True
    Whether to look for oversampling, copies, related rows and time.
entities : names, positions or None, default=None
    The columns, such as a card or a terminal, whose past is learned from. None finds them, and
    keeps their history if later rows clearly gain by it. [] keeps none.
monotone : dict or None, default=None
    By column name or position: 1 if the positive class's probability may only rise with it, or -1
    if it may only fall.
sample_size : int or None, default=5000
    Steps are exact up to this many rows a class. None makes them always so.
categorical : names, positions or a mask, optional
    Columns whose numbers are codes.
random_state : int, Generator, RandomState or None, default=None
    The same seed gives the same result at any `n_jobs`.
n_jobs : int or None, default=None
    Threads. None uses all cores.
result : Evaluation
    What `evaluate` gave for rows with labels.
name : str or None, default=None
    For the legend.
ax : matplotlib Axes or None, default=None
    Where to draw. None makes a figure. It is returned.
"""
_SETUP = """>>> import rarelearn
>>> from sklearn.datasets import make_classification
>>> X, y = make_classification(400, weights=[0.9], random_state=0)"""


def documented(target: Documented) -> Documented:
    """Lists every parameter: from its own text, else its base classes', else the shared ones.

    Attributes are inherited too. So is an example, in which `{name}` is the class's own.
    """
    owner: Any = target
    if owner.__doc__ is None:  # Python was started with -OO.
        return target
    bases = [
        base
        for base in getattr(owner, "__mro__", ())[1:]
        if base.__module__.startswith("rarelearn.")
    ]
    summary, own = _sections(owner.__doc__)
    all_sections = [own, *(_sections(base.__doc__ or "")[1] for base in bases)]
    known, attributes = _entries(_SHARED), dict[str, str]()
    for sections in reversed(all_sections):
        known |= _entries(sections.get("Parameters", ""))
        attributes |= _entries(sections.get("Attributes", ""))
    example = next(sections["Examples"] for sections in all_sections if "Examples" in sections)
    parts = {
        "Parameters": "\n".join(known[name] for name in inspect.signature(owner).parameters),
        "Returns": own.get("Returns", ""),
        "Attributes": "\n".join(attributes.values()),
        "Examples": f"{_SETUP}\n{example.removeprefix(_SETUP).strip()}".replace(
            "{name}", owner.__name__
        ),
    }
    written = (f"{title}\n{'-' * len(title)}\n{text}" for title, text in parts.items() if text)
    owner.__doc__ = "\n\n".join([summary, *written])
    return target


def _sections(docstring: str) -> tuple[str, dict[str, str]]:
    summary, *rest = map(str.strip, re.split(r"(?m)^(\w+)\n-{3,}\n", inspect.cleandoc(docstring)))
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


def _entries(section: str) -> dict[str, str]:
    return {found[1]: found[0] for found in re.finditer(r"(?m)^(\w+).*(?:\n .*)*", section)}

"""Where a figure is drawn."""

from typing import Any

from rarelearn.runtime.errors import import_extra


def axes(ax: Any, title: str = "") -> Any:
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "plot", "Plotting").subplots(layout="constrained")[1]
    if title:
        ax.set_title(title)
    return ax


def literal(text: object) -> str:
    """matplotlib would read what lies between two dollar signs as mathematics."""
    return str(text).replace("$", r"\$")

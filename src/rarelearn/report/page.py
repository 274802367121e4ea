"""One self-contained HTML page, and the base of every result that can be shown as one."""

import html
import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from rarelearn.report.curves import Trend, calibration_points, cutoff_steps
from rarelearn.report.sheets import Sheet, printable
from rarelearn.runtime.arrays import Floats
from rarelearn.runtime.output import atomic_output
from rarelearn.validation.ranks import Ranks
from rarelearn.validation.scores import Outcomes

_MAX_BARS = 15


@dataclass(frozen=True)
class Page:
    title: str
    lead: list[str]
    sheets: list[Sheet]
    # For the curves and the slider.
    outcomes: Outcomes | None = None
    positive_label: str = ""
    cutoff: float | None = None
    importances: dict[str, float] = field(default_factory=dict)
    ranks: Ranks | None = None
    # The outcomes' rows by two classes: what each decision would cost.
    prices: Floats | None = None
    # Small charts, under their heading.
    trends: dict[str, list[Trend]] = field(default_factory=dict)

    def as_text(self) -> str:
        lead = "\n".join(map(printable, self.lead))
        return "\n\n".join([lead, *(sheet.as_text() for sheet in self.sheets)]).strip()

    def as_html(self) -> str:
        bars = sorted(self.importances.items(), key=lambda bar: -bar[1])[:_MAX_BARS]
        charts: dict[str, Any] = {"bars": [bar for bar in bars if bar[1] > 0]}
        if self.outcomes is not None:
            charts["steps"] = cutoff_steps(self.outcomes, self.cutoff, self.prices)
            charts["calibration"] = calibration_points(self.outcomes)
        return _template().render(page=self, **charts)


class Result:
    """Prints as tables, and shows in a notebook as the page."""

    def page(self) -> Page:
        raise NotImplementedError

    def full_page(self) -> Page:
        """For files, which have room for tables too wide for a terminal."""
        return self.page()

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report, which needs no network. Also written to `path`, if one is given."""
        return write_text(self.full_page().as_html(), path)

    def to_markdown(self, path: str | os.PathLike[str] | None = None) -> str:
        return write_text(
            "\n\n".join(sheet.as_markdown() for sheet in self.full_page().sheets) + "\n", path
        )

    def to_latex(self, path: str | os.PathLike[str] | None = None) -> str:
        return write_text(
            "\n\n".join(sheet.as_latex() for sheet in self.full_page().sheets) + "\n", path
        )

    def __repr__(self) -> str:
        return self.page().as_text()

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and the notebook's leave each other alone."""
        source, style = html.escape(self.to_html()), "width:100%;height:720px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def write_text(text: str, path: str | os.PathLike[str] | None) -> str:
    if path is not None:
        with atomic_output(path) as stream:
            stream.write(text.encode())
    return text


@cache
def _template() -> Any:
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template("page.html")

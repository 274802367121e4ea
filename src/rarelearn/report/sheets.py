"""A small table of results, as plain text, Markdown or LaTeX. Users' text stays text in each."""

import math
import re
from dataclasses import dataclass
from typing import Any

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's closing \\, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
}


class Money(float):
    """Shown with thousands separators, and with cents only if it is small."""

    def __str__(self) -> str:
        return f"{self:,.0f}" if abs(self) >= 100 or self.is_integer() else f"{self:.2f}"


@dataclass(frozen=True)
class Sheet:
    title: str
    header: list[str]
    rows: list[list[Any]]
    note: str = ""

    def cells(self) -> list[list[str]]:
        return [[show(value) for value in row] for row in [self.header, *self.rows]]

    def is_numeric(self) -> list[bool]:
        """Per column, to align it right."""
        columns = zip(self.header, *self.rows, strict=True)
        return [not any(isinstance(value, str) for value in column[1:]) for column in columns]

    def as_text(self) -> str:
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.is_numeric()]
        padded = (zip(pads, row, widths, strict=True) for row in cells)
        lines = [
            "".join(f"  {pad(cell, width)}" for pad, cell, width in row).rstrip() for row in padded
        ]
        return "\n".join([printable(self.title), *lines, *filter(None, [printable(self.note)])])

    def as_markdown(self) -> str:
        head, *body = ([_markdown(cell) for cell in row] for row in self.cells())
        rule = ["--:" if numeric else "---" for numeric in self.is_numeric()]
        lines = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
        return "\n".join(
            [f"### {_markdown(self.title)}", "", *lines, "", _markdown(self.note)]
        ).strip()

    def as_latex(self) -> str:
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in self.cells())
        alignment = "".join("r" if numeric else "l" for numeric in self.is_numeric())
        caption = _latex(". ".join(filter(None, [self.title, self.note])))
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        grid = [rf"\begin{{tabular}}{{{alignment}}}", head, r"\hline", *body, r"\end{tabular}"]
        return "\n".join([*opening, *grid, r"\end{table}"])


def show(value: Any) -> str:
    if isinstance(value, float) and not isinstance(value, Money):
        return "–" if math.isnan(value) else f"{value:.3f}"
    return f"{value:,}" if type(value) is int else printable(str(value))


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def printable(text: str) -> str:
    """Control characters could break a row, or drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in printable(text)).replace("–", "--")

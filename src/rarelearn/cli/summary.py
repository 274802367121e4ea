"""What `fit` prints, and writes in its report."""

from dataclasses import dataclass, field, replace

from rarelearn.report.page import Page
from rarelearn.report.sheets import Sheet, printable
from rarelearn.tables.schema import Schema

_LISTED_NAMES = 12
_KIND_TITLES = {
    "number": "Numbers",
    "category": "Categories",
    "text": "Text",
    "boolean": "Booleans",
    "date": "Dates",
    "time": "Times",
    "empty": "Not read",
}


@dataclass(frozen=True)
class Summary:
    size: str
    # For the report only.
    sheets: list[Sheet] = field(default_factory=list)

    def as_text(self, page: Page, notes: list[str], schema: Schema) -> str:
        lines = [self.size, *_describe_kinds(schema), *notes]
        return "\n".join([*map(printable, lines), "", page.as_text()])

    def as_html(self, page: Page, notes: list[str], shortfall: str) -> str:
        lead = [*page.lead, self.size, *notes, *filter(None, [shortfall])]
        return replace(page, lead=lead, sheets=page.sheets + self.sheets).as_html()


def _describe_kinds(schema: Schema) -> list[str]:
    lines = []
    for kind, title in _KIND_TITLES.items():
        columns = [column for column in schema.columns if column.kind == kind]
        names = [
            f"{one.name} ({len(one.categories):,})" if kind == "category" else one.name
            for one in columns
        ]
        if names:
            more = f" and {len(names) - _LISTED_NAMES:,} more" if names[_LISTED_NAMES:] else ""
            lines.append(f"  {title}: {', '.join(names[:_LISTED_NAMES])}{more}")
    return lines

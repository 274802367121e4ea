"""Weka's ARFF, and KEEL's dialect of it."""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.columns import Kind
from rarelearn.tables.files.cells import Cells, ReadOptions, open_text
from rarelearn.tables.files.grid import column_names

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_CELL = rf"\s*+({_QUOTED}|(?!['\"])[^,]*+)\s*+,"
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<![\s,}}])%)*+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_KINDS: dict[str, Kind] = {"string": "category", "{": "category", "date": "date"}
_KINDS |= {"numeric": "number", "real": "number", "integer": "number"}
# A date's format is Java's. Each run of a letter, as strptime has it.
_DATE_FIELDS = {"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"}
_DATE_FIELDS |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "X": "%z"}

Row = list[str | None]


class _Attribute:
    def __init__(self, declaration: str) -> None:
        parts = re.fullmatch(rf"({_QUOTED}|[^\s{{]+)\s*({{(?=.*}}$)|\w+)(.*)", declaration)
        if not parts or parts[2].lower() not in _KINDS:
            raise InputError("an attribute needs a name, and one of the types that are read")
        self.name, self.kind = _unquote(parts[1]) or parts[1], _KINDS[parts[2].lower()]
        listed = list(filter(None, _split(parts[3][:-1]))) if parts[2] == "{" else []
        require(listed or parts[2] != "{", f"attribute {self.name!r} lists no values")
        self.spellings = {value.casefold(): value for value in listed} | {v: v for v in listed}
        # What a sparse row means by leaving it out.
        self.default = listed[0] if listed else "0" if self.kind == "number" else None
        java = (_unquote(parts[3]) or "") if self.kind == "date" else ""
        self.date_format = re.sub(r"'([^']*)'|([a-zA-Z])\2*", _date_field, java)

    def read(self, value: str | None) -> str | None:
        if value and self.date_format:
            with suppress(ValueError, re.error):  # Then it is read as a date in any other file is.
                return dt.datetime.strptime(value, self.date_format).isoformat()
        if value is None or not self.spellings:
            return value
        declared = self.spellings.get(value) or self.spellings.get(value.casefold())
        require(declared, f"{value!r} is not declared for {self.name!r}")
        return declared


def read_arff(path: Path, options: ReadOptions) -> Iterator[Cells]:
    attributes: list[_Attribute] = []
    declared: dict[str, Row] = {}
    rows: dict[int, Row] = {}
    with open_text(path, options.encoding) as (_, blocks):
        lines = (line for block in blocks for line in block.removesuffix("\n").split("\n"))
        for number, line in enumerate(lines, 1):
            text = (_UP_TO_COMMENT.findall(" " + line)[0] if "%" in line else line).strip()
            try:
                if text and "data" in declared:
                    rows[number] = _read_row(text, attributes)
                elif found := re.fullmatch(r"(?i)@attribute\s+(.*)", text):
                    attributes.append(_Attribute(found[1]))
                elif found := re.fullmatch(
                    r"(?i)@(?:relation.*|(input|output|data)s?\b(.*))", text
                ):
                    declared[(found[1] or "").lower()] = _split(found[2] or "")
                else:
                    require(not text, "expected @relation, @attribute or @data, as ARFF has")
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}. Correct that line.") from error
    require(attributes and "data" in declared, f"{path} lacks @attribute or @data. Is it whole?")
    names = column_names([attribute.name for attribute in attributes], path)
    kinds = {name: attribute.kind for name, attribute in zip(names, attributes, strict=True)}
    # The values of a category are declared or quoted, so they are taken as they stand.
    types = {name: pl.Categorical if kinds[name] == "category" else pl.String for name in names}
    frame = pl.DataFrame(list(rows.values()), types, orient="row")
    inputs = set(filter(None, declared.get("input", names)))
    outputs = list(filter(None, declared.get("output", names[-1:] if "input" in declared else [])))
    require({*inputs, *outputs} <= set(names), f"{path} lists a column that has no @attribute.")
    order = dict.fromkeys([n for n in names if n in inputs and n not in outputs] + outputs)
    frame = pl.DataFrame([frame.get_column(name) for name in order])
    yield Cells.of(frame, path, list(rows), kinds=kinds, spellings={"decimal": "."}, is_raw=True)


def _read_row(text: str, attributes: list[_Attribute]) -> Row:
    width = len(attributes)
    if text.startswith("{"):
        require(text.endswith("}"), "a sparse row must end with }")
        row = [attribute.default for attribute in attributes]
        entries = text[1:-1].strip()
        for at, value in _scan(rf"\s*+(\d{{1,9}})\s{_CELL}", entries) if entries else ():
            require(int(at) < width, f"there is no attribute number {at}")
            row[int(at)] = _unquote(value)
    else:
        row = _split(text, width)
    if len(row) == width + 1:
        require(not (row[-1] or "").startswith("{"), "row weights are not read; make them a column")
        row = row if row[-1] else row[:-1]
    require(len(row) == width, f"it has {len(row)} values, but {width} attributes are declared")
    return list(map(_Attribute.read, attributes, row))


def _split(text: str, width: int = 1) -> Row:
    """At commas; or, in a row that has none, at tabs or spaces."""
    if width > 1 and "," not in re.sub(_QUOTED, "", text):
        is_tabbed = text.count("\t") == width - 1
        cells = text.split("\t") if is_tabbed else re.findall(rf"{_QUOTED}|\S+", text)
    else:
        cells = _scan(_CELL, text) if "'" in text or '"' in text else text.split(",")
    return list(map(_unquote, cells))


def _scan(cell: str, text: str) -> list[Any]:
    require(re.fullmatch(f"(?:{cell})*+", f"{text},"), "its quotes and commas cannot be read")
    return re.findall(cell, f"{text},")


def _unquote(token: str) -> str | None:
    token = token.strip()
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return None if token.lower() in ("", "?", "<null>") else token


def _date_field(run: re.Match[str]) -> str:
    return run[1] or _DATE_FIELDS.get(run[0], _DATE_FIELDS.get(run[0][0], run[0]))

"""Weka's ARFF, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.columns import Kind
from rarelearn.tables.files.header import column_names
from rarelearn.tables.files.options import Cells, ReadOptions
from rarelearn.tables.files.text import open_text, read_blocks

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_VALUE = re.compile(rf"\s*+({_QUOTED}|(?!['\"])[^,]*+)\s*+(,|$)")
_SPARSE_VALUE = re.compile(rf"\s*+(\d{{1,9}})\s++({_QUOTED}|(?!['\"])[^,]*+)\s*+(,|$)")
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<![\s,}}])%)*+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_KINDS: dict[str, Kind] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "string": "category",
    "date": "date",
}
_BATCH_CELLS = 1_000_000

Row = list[str | None]


@dataclass
class _Header:
    kinds: list[tuple[str, Kind]] = field(default_factory=list)
    # By column number: each declared value under its own spelling and its caseless one.
    nominal: dict[int, dict[str, str]] = field(default_factory=dict)
    # What a sparse row means by leaving a column out.
    defaults: Row = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)
    style: dict[str, str] = field(default_factory=lambda: {"decimal": "."})

    def read(self, keyword: str, rest: str) -> None:
        if keyword == "attribute":
            self._add(rest)
        elif keyword in ("input", "inputs", "output", "outputs"):
            self.roles[keyword.removesuffix("s")] = [name for name in _split(rest) if name]
        else:
            require(keyword == "relation", f"@{keyword} is not a declaration that ARFF has")

    def _add(self, declaration: str) -> None:
        parts = _ATTRIBUTE.fullmatch(declaration)
        if not parts:
            raise InputError("an attribute needs a name and a type")
        name, type_ = _unquote(parts[1]) or parts[1], parts[2]
        if type_.startswith("{") and type_.endswith("}"):
            values = [value for value in _split(type_[1:-1]) if value is not None]
            require(values, f"attribute {name!r} lists no values")
            spellings = {value.casefold(): value for value in values} | {v: v for v in values}
            self.nominal[len(self.kinds)] = spellings
            self.kinds.append((name, "category"))
            self.defaults.append(values[0])
            return
        word = re.split(r"[\s\[]", type_.lower())[0]
        require(word in _KINDS, f"attribute {name!r} has the type {type_!r}, which is not read")
        self.kinds.append((name, _KINDS[word]))
        self.defaults.append("0" if _KINDS[word] == "number" else None)
        if word == "date" and (order := re.search(r"[dMy]", type_[4:])) and order[0] != "y":
            self.style["dates"] = "day-first" if order[0] == "d" else "month-first"

    def row(self, text: str) -> Row:
        row = self._sparse_row(text) if text.startswith("{") else _split(text)
        if len(row) == len(self.kinds) + 1:
            extra = row.pop() or ""
            require(not extra.startswith("{"), "row weights are not read; make them a column")
            row += [extra] if extra else []
        width = len(self.kinds)
        require(len(row) == width, f"it has {len(row)} values, but {width} attributes are declared")
        for at, spellings in self.nominal.items():
            if (value := row[at]) is not None:
                row[at] = spellings.get(value, spellings.get(value.casefold()))
                if row[at] is None:
                    raise InputError(f"{value!r} is not declared for {self.kinds[at][0]!r}")
        return row

    def _sparse_row(self, text: str) -> Row:
        require(text.endswith("}"), "a sparse row must end with }")
        row = self.defaults.copy()
        for entry in _scan(_SPARSE_VALUE, text[1:-1]) if text[1:-1].strip() else ():
            require(int(entry[1]) < len(row), f"there is no attribute number {entry[1]}")
            row[int(entry[1])] = _unquote(entry[2])
        return row

    def cells(self, rows: list[Row], lines: list[int], path: Path) -> Cells:
        names = column_names([name for name, _ in self.kinds], path, trusted=True)
        frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
        outputs = self.roles.get("output", [] if "input" not in self.roles else names[-1:])
        inputs = self.roles.get("input", names)
        unknown = {*inputs, *outputs} - set(names)
        require(not unknown, f"{path} lists {sorted(unknown)} without an @attribute line.")
        left_out = set(names) - set(inputs) | set(outputs)
        order = [name for name in names if name not in left_out] + list(dict.fromkeys(outputs))
        kinds = {name: kind for name, (_, kind) in zip(names, self.kinds, strict=True)}
        frame = pl.DataFrame([frame[name] for name in order])
        return Cells(frame, path, pl.Series(lines, dtype=pl.Int64), kinds, self.style)


def read_arff(path: Path, options: ReadOptions) -> Iterator[Cells]:
    header, in_data = _Header(), False
    rows: list[Row] = []
    lines: list[int] = []
    with open_text(path, options.encoding) as stream:
        texts = (
            line
            for block in read_blocks(stream, path)
            for line in block.removesuffix("\n").split("\n")
        )
        for number, line in enumerate(texts, 1):
            if not (text := _without_comment(line)):
                continue
            try:
                if in_data:
                    rows.append(header.row(text))
                    lines.append(number)
                else:
                    in_data = _read_declaration(header, text)
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}. Correct that line.") from error
            if len(rows) * len(header.kinds) >= _BATCH_CELLS:
                yield header.cells(rows, lines, path)
                rows, lines = [], []
    require(in_data, f"{path} has no @data line, so it is not a whole ARFF or KEEL file.")
    yield header.cells(rows, lines, path)


def _read_declaration(header: _Header, text: str) -> bool:
    """Whether the data start here."""
    require(text.startswith("@"), "expected @relation, @attribute or @data, as ARFF and KEEL have")
    keyword, *rest = text[1:].split(maxsplit=1) or [""]
    if keyword.lower() == "data":
        require(header.kinds, "@data comes before any @attribute")
        return True
    header.read(keyword.lower(), "".join(rest))
    return False


def _without_comment(line: str) -> str:
    if "%" in line and (kept := _UP_TO_COMMENT.match(" " + line)):
        return kept[0].strip()
    return line.strip()


def _split(text: str) -> Row:
    if "'" in text or '"' in text:
        return [_unquote(value[1]) for value in _scan(_VALUE, text)]
    return [_unquote(value) for value in text.split("," if "," in text else "\t")]


def _scan(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    position = 0
    while match := pattern.match(text, position):
        yield match
        if not match[0].endswith(",") or match.end() == position:
            return
        position = match.end()
    raise InputError(f"cannot read {text[position : position + 30]!r}; check its quotes and commas")


def _unquote(token: str) -> str | None:
    token = token.strip()
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return None if token.lower() in ("", "?", "<null>") else token

"""Numbers as people write them: 1,234.5 or 1.234,5, with currency signs, percents or brackets."""

import polars as pl

_CURRENCY = r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)\b"


def read_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Null where a cell is not a number under this decimal mark."""
    point, comma = (r"\.", ",") if decimal == "." else (",", r"\.")
    group = rf"[{comma}'’ \x{{a0}}\x{{202f}}\x{{2009}}]"
    indian = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # 12,34,567
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|{indian})"
    numeral = rf"^[+-]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?$"
    bare = (
        text.str.replace(rf"\s*(?:{_CURRENCY})\s*", "")
        .str.replace(r"^\((.*)\)$|^(.*[0-9])-$", "-${1}${2}")
        .str.replace("^[−–]", "-")
    )
    is_percent = bare.str.ends_with("%")
    bare = bare.str.replace(r"\s*%$", "")
    plain = bare.str.replace_all(group, "").str.replace(",", ".", literal=True)
    # An exponent, not a division, so that 7% is the same float as 0.07.
    plain = (plain + "e-2").zip_with(is_percent.fill_null(False), plain)
    valid = bare.str.contains(numeral).fill_null(False)
    return plain.cast(pl.Float64, strict=False).set(~valid, None)


def are_codes(text: pl.Series) -> bool:
    """Leading zeros, or more digits than a float holds, mark identifiers."""
    return bool(text.str.contains(r"^(?:0[0-9]+|[0-9]{19,})$").any())


def could_be_thousands(text: pl.Series) -> bool:
    """Whether every point in these plain numerals could also separate thousands, as in 1.234."""
    grouped = text.str.contains(r"^[+-]?(?:[0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})$")
    return bool(grouped.all())


def whole_as_integers(column: pl.Series) -> pl.Series:
    is_whole = (
        column.dtype.is_float() and ((column == column.round()) & (column.abs() < 2**53)).all()
    )
    return column.cast(pl.Int64) if is_whole else column

"""One value that was typed in several ways."""

import warnings

import polars as pl

from rarelearn.tables.files.options import Cells

# Three letters in a row make a word. In anything shorter, as in the genotype Aa, case may count.
_WORD = r"\p{L}{3}"


def tidy(text: pl.Series) -> pl.Series:
    """No outer spaces, and one spelling of accents and full-width letters."""
    is_ascii = not text.str.contains(r"[^\x00-\x7f]").any()
    return (text if is_ascii else text.str.normalize("NFKC")).str.strip_chars()


def commonest_spellings(counts: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """From values and their counts to those values, and the commonest spelling of each."""
    values, sizes = counts.get_columns()
    ranked = pl.DataFrame({"value": values, "tidy": tidy(values), "size": sizes})
    ranked = ranked.sort("size", "value", descending=[True, False])
    first = pl.col("tidy").first().over(pl.col("tidy").str.to_lowercase())
    return ranked["value"], ranked.select(first).to_series()


def merge_cases(frame: pl.DataFrame, cells: Cells) -> pl.DataFrame:
    """Web, web and WEB become one, in text that neither the format nor the user has declared."""
    names = [name for name, dtype in frame.schema.items() if dtype == pl.String and cells.untyped]
    return frame.with_columns(_merge(frame[name]) for name in names)


def _merge(text: pl.Series) -> pl.Series:
    counts = text.drop_nulls().alias("value").value_counts()
    if counts["value"].str.to_lowercase().n_unique() == len(counts):
        return text
    values, usual = commonest_spellings(counts)
    slips, meant = values.filter(values != usual), usual.filter(values != usual)
    are_words = slips.str.contains(_WORD).any() and all(map(_is_plainly_cased, [*slips, *meant]))
    outcome = (
        "were read as one. If case matters there, name the column as categorical"
        if are_words
        else "were kept apart. If they mean the same, spell them alike"
    )
    pair = f"{slips[0][:50]!r} and {meant[0][:50]!r}"
    warnings.warn(f"In column {text.name!r}, {pair} {outcome}.", stacklevel=2)
    return text.replace(slips, meant) if are_words else text


def _is_plainly_cased(word: str) -> bool:
    """Not a code such as xYz."""
    return word in (word.lower(), word.upper(), word.title(), word.capitalize())

"""Numbers as people write them: 1,234.5 or 1.234,5, with currency signs, percents or brackets."""

import re

import numpy as np

from rarelearn.runtime.arrays import Array, Floats

_CURRENCY = r"(?:us|[acr])?\$|[€£¥₹₩₽₺₪₫₱฿元]|usd|eur|gbp|chf|jpy|cny|inr"
_DRESSED = re.compile(
    rf"(?P<before>[-+−–(]?\s*(?:(?:{_CURRENCY})\s*[-+−–(]?)?)"
    r"(?P<numeral>[09.,](?:[09.,'’ ]*[09.,])?)(?P<exponent>e[+-]?[09]+)?"
    rf"(?P<after>\s*(?:%|{_CURRENCY})?[-)]?(?:\s*(?:{_CURRENCY}))?)"
)
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "−": -1.0, "–": -1.0, "()": -1.0}
# Under each decimal mark. The second kind of grouping is India's, as in 12,34,567.
_NUMERALS = {
    mark: re.compile(
        rf"(?:[09]+|9{{1,3}}(?:[{other}'’ ][09]{{3}})+|99?(?:,[09]{{2}})+,[09]{{3}})"
        rf"(?:[{mark}][09]*)?|[{mark}][09]+"
    )
    for mark, other in (".,", ",.")
}


def read_numerals(shape: str, points: Array) -> Floats | float:
    """Under a decimal point, and under a decimal comma."""
    if re.fullmatch("[+-]?inf(inity)?", shape):
        return float(shape)
    match = _DRESSED.fullmatch(shape)
    if not match or ("%" in shape and match["exponent"]):
        return np.nan
    sign = _SIGNS.get(re.sub(r"[^-+−–()]", "", match["before"] + match["after"]), np.nan)
    values = np.full((2, len(points)), np.nan)
    for under_mark, (mark, pattern) in zip(values, _NUMERALS.items(), strict=True):
        if pattern.fullmatch(match["numeral"]):
            kept = [at for at in range(*match.span("numeral")) if shape[at] in f"09{mark}"]
            plain = points.take([*kept, *range(*match.span("exponent"))], axis=1).astype(np.uint8)
            plain[plain == ord(",")] = ord(".")
            text = plain.view(f"S{plain.shape[1]}")[:, 0]
            # An exponent, not a division, so that 7% is the same float as 0.07.
            text = np.strings.add(text, b"e-2") if "%" in shape else text
            under_mark[:] = sign * text.astype(float)
    return values

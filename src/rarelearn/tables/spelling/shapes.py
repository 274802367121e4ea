"""Cells that differ only in their digits have one shape, such as "$9,999.99".

A column has few shapes. A pattern is matched once for each, and NumPy reads its cells together.
"""

from collections.abc import Callable

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, rows_by_label
from rarelearn.tables.spelling.words import normalise, number_distinct

ZERO, NINE = ord("0"), ord("9")
_BLOCK_CELLS = 100_000
# No number or date takes more characters.
_LONGEST = 100

# From a shape and its cells' code points, cells by positions, to their values: one array, or one
# under each of two spellings. NaN where there is none.
ShapeReader = Callable[[str, Array], Array | float]


def read_by_shape(texts: list[str], read: ShapeReader, shows_zeros: bool = False) -> Floats:
    """Spellings by cells. With `shows_zeros`, a 0 that starts a run of digits is in the shape."""
    values = np.empty((2, len(texts)))
    for first in range(0, len(texts), _BLOCK_CELLS):
        block = texts[first : first + _BLOCK_CELLS]
        short = (text if len(text) <= _LONGEST and "\0" not in text else "" for text in block)
        joined = normalise("\0" + "\0".join(short))
        points = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32)
        is_digit = (points >= ZERO) & (points <= NINE)
        if shows_zeros:
            is_digit &= (points != ZERO) | np.roll(is_digit, 1)
        masked = np.where(is_digit, np.uint32(NINE), points).tobytes().decode("utf-32-le")
        codes, shapes = number_distinct(masked.split("\0")[1:])
        starts = np.flatnonzero(points == 0) + 1
        for shape, cells in zip(shapes, rows_by_label(codes), strict=True):
            places = starts[cells, None] + np.arange(len(shape))
            values[:, first + cells] = read(shape, points[places])
    return values

"""Text as hashed words and runs of characters, in any script.

Every step is plain arithmetic on one symbol per character, which an ONNX graph repeats exactly.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rarelearn.runtime.arrays import Array, Int32s, Ints
from rarelearn.runtime.kernels import kernel

# Only this many of a cell's characters are read, and each unfolds to at most this many.
MAX_CHARACTERS, MAX_UNFOLDED = 5000, 4
# Symbols from 3 on are the alphabet's. A letter's is odd.
NOTHING, SPACE, UNKNOWN = 0, 2, 4
LONGEST_RUN, PRIME, MULTIPLIER = 5, 2_147_483_647, 1_103_515_245


@lru_cache(1 << 14)
def unfold(character: str) -> str:
    """Without case, accents or width, and with one digit for all. Normal forms all agree."""
    if character.isspace() or unicodedata.category(character) == "Cc":
        return " "
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    plain = ("0" if part.isdecimal() else part for part in parts if not unicodedata.combining(part))
    return "".join(plain)[:MAX_UNFOLDED]


def alphabet_of(texts: Sequence[str]) -> Int32s:
    seen = set("".join(text[:MAX_CHARACTERS] for text in texts))
    return np.array(sorted({ord(part) for one in seen for part in unfold(one)} - {32}), np.int32)


def symbols_of(characters: Sequence[str], alphabet: Int32s) -> Int32s:
    """Characters by the symbols that each unfolds to."""
    known = {
        chr(point): UNKNOWN + 2 * (at + 1) + _is_letter(chr(point))
        for at, point in enumerate(alphabet.tolist())
    }
    known[" "] = SPACE
    table = np.full((len(characters), MAX_UNFOLDED), NOTHING, dtype=np.int32)
    for row, character in zip(table, characters, strict=True):
        row[: len(unfold(character))] = [known.get(part, UNKNOWN) for part in unfold(character)]
    return table


def _is_letter(character: str) -> bool:
    """Scripts from U+2E80 on put no spaces between words, so their runs of characters serve."""
    return character.isalnum() and not 0x2E80 <= ord(character) < 0xA000


@dataclass(frozen=True)
class Documents:
    """Each starts and ends with one space, and has no two together."""

    symbols: Int32s
    starts: Ints

    @staticmethod
    def of(texts: Sequence[str], alphabet: Int32s) -> "Documents":
        cut = [text[:MAX_CHARACTERS] for text in texts]
        points = np.frombuffer("".join(cut).encode("utf-32-le", "replace"), np.uint32)
        seen = np.flatnonzero(np.bincount(points, minlength=1))
        table = symbols_of(list(map(chr, seen.tolist())), alphabet)
        rows = np.zeros(seen.max(initial=0) + 1, dtype=np.int32)
        rows[seen] = np.arange(len(seen))
        ends = np.cumsum([0, *map(len, cut)], dtype=np.int64)
        size = np.count_nonzero(table, axis=1)[rows[points]].sum() + 2 * len(cut)
        symbols, starts = np.empty(size, dtype=np.int32), np.zeros(len(cut) + 1, dtype=np.int64)
        _spell(rows[points], ends, table, symbols, starts)
        return Documents(symbols[: starts[-1]], starts)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def grams(self, chosen: Ints, n_buckets: int) -> tuple[Array, Ints]:
        """Every occurrence's bucket. Each document has two stretches: of runs, and of words."""
        size = (LONGEST_RUN + 1) * int(self.lengths[chosen].sum())
        buckets, starts = np.empty(size, dtype=np.uint32), np.zeros(2 * len(chosen) + 1, np.int64)
        _hash(self.symbols, self.starts, chosen, n_buckets - 1, buckets, starts)
        return buckets[: starts[-1]], starts


@kernel
def _spell(characters: Int32s, ends: Ints, table: Int32s, symbols: Int32s, starts: Ints) -> None:
    count = 0
    for document in range(len(ends) - 1):
        symbols[count] = SPACE
        count += 1
        for at in range(ends[document], ends[document + 1]):
            for symbol in table[characters[at]]:
                if symbol != NOTHING and not symbol == symbols[count - 1] == SPACE:
                    symbols[count] = symbol
                    count += 1
        if symbols[count - 1] != SPACE:
            symbols[count] = SPACE
            count += 1
        starts[document + 1] = count


@kernel
def _hash(
    symbols: Int32s, ends: Ints, chosen: Ints, mask: int, buckets: Array, starts: Ints
) -> None:
    """A word's hash is the sum of those of the runs of three around each of its letters."""
    count = 0
    for number in range(len(chosen)):
        text = symbols[ends[chosen[number]] : ends[chosen[number] + 1]]
        for first in range(len(text)):
            value = 1
            for at in range(first, min(first + LONGEST_RUN, len(text))):
                value = (value + text[at]) * MULTIPLIER % PRIME
                buckets[count] = value & mask
                count += 1
        starts[2 * number + 1] = count
        word, before = 0, 0
        for at in range(1, len(text) - 1):
            if text[at] & 1:
                value = 2
                for near in range(at - 1, at + 2):
                    value = (value + text[near] * (text[near] & 1)) * MULTIPLIER % PRIME
                word += value * value % PRIME
                if not text[at + 1] & 1:
                    word %= PRIME
                    buckets[count] = word & mask
                    buckets[count + 1] = (before * MULTIPLIER + word + 1) % PRIME & mask
                    count, before, word = count + 2, word, 0
        starts[2 * number + 2] = count

"""The packed form of postings.

A block covers 2,048 consecutive chunk ordinals. Each entry is a little-endian 32-bit number that holds, from
the low bits up, the ordinal's place in the block (11 bits), the term's frequency (9) and the chunk's length
(12). Entries are in no order, so adding some is a plain append.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

BLOCK_FORMAT = 1
BLOCK_BITS = 11
BLOCK_SIZE = 1 << BLOCK_BITS
MAX_FREQUENCY = (1 << 9) - 1
MAX_LENGTH = (1 << 12) - 1
ENTRY = np.dtype("<u4")
_LENGTH_SHIFT = 20


def chunk_length(counts: Counter[str]) -> int:
    return min(counts.total(), MAX_LENGTH)


def pack(chunks: Mapping[int, Counter[str]]) -> dict[tuple[str, int], bytes]:
    """Invert term counts by ordinal into the entries to add to each (term, block)."""
    blocks: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for ordinal, counts in chunks.items():
        block, place = divmod(ordinal, BLOCK_SIZE)
        entries, base = blocks[block], place | chunk_length(counts) << _LENGTH_SHIFT
        for term, frequency in counts.items():
            entries[term].append(base | min(frequency, MAX_FREQUENCY) << BLOCK_BITS)
    return {
        (term, block): np.array(entries, ENTRY).tobytes()
        for block, terms in blocks.items()
        for term, entries in terms.items()
    }


def places(entries: NDArray[np.uint32]) -> NDArray[np.integer]:
    return entries & (BLOCK_SIZE - 1)


def frequencies(entries: NDArray[np.uint32]) -> NDArray[np.integer]:
    return (entries >> BLOCK_BITS) & MAX_FREQUENCY


def lengths(entries: NDArray[np.uint32]) -> NDArray[np.integer]:
    return entries >> _LENGTH_SHIFT


def without(packed: bytes, removed: NDArray[np.bool_]) -> bytes:
    """Drop the entries whose place in the block is marked."""
    entries = np.frombuffer(packed, ENTRY)
    return entries[~removed[places(entries)]].tobytes()

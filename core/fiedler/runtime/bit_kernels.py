"""Bitsets for kernels: bit ``i`` is bit ``i % 64`` of the unsigned 64-bit word ``i // 64``."""

from numba import int64, uint64

from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit


@jit
def count_bits(word: int) -> int:
    """Return the population count of ``word``, by summing bit fields of doubling width."""
    word -= (word >> uint64(1)) & uint64(0x5555555555555555)
    word = (word & uint64(0x3333333333333333)) + ((word >> uint64(2)) & uint64(0x3333333333333333))
    word = (word + (word >> uint64(4))) & uint64(0x0F0F0F0F0F0F0F0F)
    count: int = int64((word * uint64(0x0101010101010101)) >> uint64(56))
    return count


@jit
def set_bit(words: Array, bit_index: int) -> int:
    """Set the bit ``bit_index`` of ``words``, and return the index of its word."""
    word_index: int = bit_index >> uint64(6)
    words[word_index] |= uint64(1) << (bit_index & uint64(63))
    return word_index


@jit
def pop_lowest_bit(words: Array, word_index: int) -> int:
    """Clear the lowest set bit of the nonzero ``words[word_index]``, and return its index in the bitset."""
    word = words[word_index]
    words[word_index] = word & (word - uint64(1))
    bit_index: int = word_index << uint64(6) | uint64(count_bits(~word & (word - uint64(1))))
    return bit_index

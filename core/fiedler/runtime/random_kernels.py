"""The SplitMix64 random number generator, for kernels. Its state is a one-element uint64 array from `stream`."""

import numpy as np

from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit


@jit
def mix_bits(word: np.uint64) -> np.uint64:
    """Hash ``word`` with a 64-bit bijection in which every input bit affects every output bit."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@jit
def random_bits(state: Array) -> np.uint64:
    """Advance ``state``, and return 64 random bits."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return mix_bits(state[0])


@jit
def random_uniform(state: Array) -> float:
    """Return a uniform float in [0, 1), from the 53 high bits of the next draw."""
    return float(np.int64(random_bits(state) >> np.uint64(11))) * 2.0**-53


@jit
def random_below(state: Array, bound: int) -> int:
    """Return a uniform integer in ``0..bound-1``. ``bound`` must be far below 2^53."""
    return int(random_uniform(state) * bound)

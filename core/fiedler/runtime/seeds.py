"""Seeds: one per call, and an independent stream for each fixed block of work."""

import secrets

import numpy as np

from fiedler.runtime.arrays import Array

_SEED_BITS = 48
"""JSON and spreadsheets store an integer of this size exactly."""


def generate_seed() -> int:
    """Return a seed from the operating system's entropy source."""
    return secrets.randbits(_SEED_BITS)


def block_rng(seed: int, *block: int) -> "np.random.Generator":
    """Return the random generator of one block of work. It depends on ``seed`` and ``block``, never on the thread.

    Parameters
    ----------
    seed : int
        The call's seed, from its `Context`.
    *block : int
        The block's index. Several indices identify a nested block.

    Returns
    -------
    numpy.random.Generator

    Examples
    --------
    >>> import fiedler as fd
    >>> len({fd.kit.block_rng(7, block).random() for block in (0, 1, 0)})
    2
    """
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=block))


def stream(rng: "np.random.Generator") -> Array:
    """Draw from ``rng`` the state of a random stream, for the functions in `fiedler.kit.kernels`."""
    return np.array([rng.bit_generator.random_raw()], dtype=np.uint64)


def derive_run_seeds(seed: int, count: int) -> list[int]:
    """Derive ``count`` seeds from ``seed``, one per run. A larger ``count`` extends the same sequence."""
    seeds: list[int] = block_rng(seed, 0).integers(2**_SEED_BITS, size=count).tolist()
    return seeds

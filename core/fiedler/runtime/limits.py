"""Memory limit checks, which reject a step before it allocates."""

import sys

from pydantic import ByteSize

from fiedler.runtime.errors import TooLargeError
from fiedler.runtime.machine import get_usable_memory
from fiedler.runtime.settings import get_call_settings

_MAX_UNCHECKED_BYTES = 1 << 24
"""Requests up to this size skip the lookup of the machine's memory, unless a limit is configured."""


def get_memory_limit() -> int:
    """Return the configured limit in bytes, or else the minimum of the machine, cgroup and ``ulimit -v`` limits."""
    configured_limit = get_call_settings().limits.memory
    if configured_limit is not None:
        return int(configured_limit)
    if sys.platform != "win32":
        import resource

        address_space_limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if address_space_limit != resource.RLIM_INFINITY:
            return min(address_space_limit, get_usable_memory())
    return get_usable_memory()


def require_memory(size: float, what: str, alternative: str) -> None:
    """Raise `LimitError` if a step of ``size`` bytes would exceed the memory limit.

    Parameters
    ----------
    size : float
        The estimated number of bytes that the step needs.
    what, alternative : str
        A description of the step and a suggested alternative, for the error message.

    Raises
    ------
    LimitError
        If the step needs more than the limit.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.kit.require_memory(1e18, "a dense matrix", "use a sample")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    fiedler.runtime.errors.TooLargeError: a dense matrix needs about ...; use a sample, or raise limits.memory
    """
    if size <= _MAX_UNCHECKED_BYTES and get_call_settings().limits.memory is None:
        return
    limit = get_memory_limit()
    if size > limit:
        raise TooLargeError(
            f"{what} needs about {format_byte_size(size)}, over the memory limit of {format_byte_size(limit)}; "
            f"{alternative}, or raise limits.memory"
        )


def format_byte_size(size: float) -> str:
    """Format ``size`` bytes with a decimal unit, such as ``2.0 GB``."""
    return ByteSize(int(size)).human_readable(decimal=True, separator=" ")
